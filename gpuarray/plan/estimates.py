"""Looks forward over the steps, to tell fusion, which walks backward, what lies behind each."""

import math
from collections.abc import Iterator, Sequence

from ..codegen.index import Variable
from ..codegen.values import LOAD_COST
from ..trace.ops import Map, Reduce, Roll, Update
from .reductions import MAX_COMPONENTS, MAX_UNROLLED, result_axes
from .steps import Operand, Step
from .views import box, mapping

# Axes are unrolled only if this many elements are left to share out.
MIN_UNROLLED_ROWS = 256
# An operand that costs this much is not recomputed along a short axis that it is broadcast over.
MIN_SHARED_COST = 8


def own_cost(step: Step) -> int:
    if isinstance(step.op, Map):
        return step.op.cost
    if isinstance(step.op, Reduce) and step.geometry is None:
        return step.arrays[0].layout.size // step.layout.size
    return 3 if isinstance(step.op, Update | Roll) else 1


def reads(step: Step) -> list[Operand]:
    """Its operands, as they are read: a fused update reads all of the old storage, and one in place none."""
    operands = step.arrays
    if step.is_in_place:
        return operands[1:]
    if type(step.op) is Update:
        operands[0] = Operand(operands[0].step, step.layout, 0)
    return operands


def _inherited_axes(operand: Operand) -> Iterator[int]:
    """The operand's axes along which its source is unrolled, or is costly and repeated."""
    source, layout, offset = operand
    if operand.is_loaded:
        return
    if source.unrolled:
        variables, coordinates = mapping(layout, offset, source.layout)
        for axis in source.unrolled:
            yield from (variables.index(a) for a, _ in coordinates[axis].terms if isinstance(a, Variable))
    if source.cost >= MIN_SHARED_COST and source.layout.size >= MIN_UNROLLED_ROWS and not source.geometry:
        for axis, stride in enumerate(layout.strides):
            if stride == 0 and (axis != layout.order[-1] or layout.shape[axis] <= MAX_COMPONENTS):
                yield axis


def _unrolled_axes(step: Step) -> frozenset[int]:
    shape, operands = step.layout.shape, reads(step)
    if isinstance(step.op, Reduce):
        kept = [axis for axis in range(len(operands[0].layout.shape)) if axis not in step.op.axes]
        wanted = {kept.index(axis) for axis in _inherited_axes(operands[0]) if axis in kept}
    elif type(step.op) is Update:
        _, region, offset = step.arrays[0]
        found = box(region, offset, step.layout)
        sides = found[1] if found else []
        wanted = {axis for axis, side in enumerate(sides) if side.extent < shape[axis]}
        wanted.update(_inherited_axes(operands[0]))
    else:
        wanted = {axis for operand in operands for axis in _inherited_axes(operand)}
    chosen: list[int] = []
    for axis in sorted(wanted, key=lambda axis: (shape[axis], axis)):
        count = math.prod(shape[other] for other in (*chosen, axis))
        enough = step.layout.size >= count * MIN_UNROLLED_ROWS or step.row_source is not None
        if shape[axis] > 1 and count <= MAX_UNROLLED and enough:
            chosen.append(axis)
    return frozenset(chosen)


def estimate(steps: Sequence[Step]) -> None:
    for step in steps:
        if step.geometry is not None:
            step.row_source = step
            step.unrolled = frozenset(result_axes(step)[1])
            continue
        size = step.layout.size
        step.cost = own_cost(step)
        for source, layout, _ in dict.fromkeys(reads(step)):
            times = layout.size / size
            # A broadcast operand that is costly will be stored.
            if source.in_memory or source.needed or source.geometry or 2 * source.layout.size <= layout.size:
                step.cost += times * LOAD_COST
                step.traffic += min(layout.nbytes, source.layout.nbytes) / size
            else:
                step.cost += times * source.cost
                step.traffic += times * source.traffic
            if source.layout.size == size and not source.in_memory and type(step.op) is Map:
                step.row_source = step.row_source or source.row_source
        step.cost, step.traffic = min(step.cost, 1e6), min(step.traffic, 1e6)
        if not step.is_in_place and isinstance(step.op, Map | Reduce | Roll | Update):
            step.unrolled = _unrolled_axes(step)
