"""After fusion: an elementwise kernel that reads a product may run inside the product's kernel instead."""

from ..codegen.body import size
from ..codegen.epilogue import Epilogue, loads
from ..codegen.index import Variable
from ..codegen.terms import Store
from ..kernels.launcher import TAKE_EPILOGUES
from ..trace.ops import Call
from .groups import Group, Groups, counter
from .steps import Step

# An invocation holds up to 64 results, and the code is repeated for each.
MAX_COST = 64
# Each epilogue compiles the whole kernel again, which a smaller result does not repay.
MIN_SIZE = 4096


def _walk(step: Step, group: Group) -> list[Variable] | None:
    """The group's variables in the result's memory order, if it reads each element once, along its rows."""
    found = [term for term in loads(group.loop) if term.detail is step.buffer]
    if not found or any(t.args or t.type != step.layout.type or t.index != found[0].index for t in found):
        return None
    factors = dict(found[0].index.terms)
    own = [variable for variable in group.loop.kept if variable.extent > 1]
    variables = sorted(own, key=lambda variable: -factors.get(variable, 0))
    fits = size(own) == step.layout.size and counter(variables) == found[0].index
    return variables if fits and variables[-1:] == own[-1:] else None


def _may_merge(step: Step, group: Group, later: list[Group], max_buffers: int) -> bool:
    if group.call is not None or group.loop.geometry is not None or group.loop.wide or group.cost > MAX_COST:
        return False
    written = {store.buffer for store in group.loop.stores}
    return (
        len(step.arrays) + len(written.union(group.loads)) <= max_buffers
        # Other workgroups still read the operands.
        and written.isdisjoint(operand.step.buffer for operand in step.arrays)
        and not any(other.after & group.bit for other in later)
    )


def _merge(groups: Groups, step: Step, group: Group, later: list[Group], variables: list[Variable]) -> None:
    own = step.group
    if step.kept or len(step.readers) > 1:
        value = next(term for term in loads(group.loop) if term.detail is step.buffer)
        group.loop.stores.append(Store(step.buffer, value.index, value))
    group.call, step.group = step, group
    group.epilogue = Epilogue(group.loop, step.buffer, variables)
    group.nodes |= own.nodes
    group.before |= own.before
    groups.remove(own)
    for other in later:
        other.before.pop(own, None)
        groups.order(group, other)


def attach_epilogues(groups: Groups, max_buffers: int) -> None:
    for own in list(groups):
        step = own.call
        if step is None or own.epilogue is not None or step.updated_by or not isinstance(step.op, Call):
            continue
        if step.op.build in TAKE_EPILOGUES and step.layout.size >= MIN_SIZE:
            later = [other for other in groups if own.after & other.bit]
            for group in step.readers:
                if _may_merge(step, group, later, max_buffers) and (variables := _walk(step, group)):
                    _merge(groups, step, group, later, variables)
                    break
