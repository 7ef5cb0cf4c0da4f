"""Chooses which referenced results to leave uncomputed. Most named temporaries are never asked for."""

from collections.abc import Collection, Sequence

from ..runtime.frames import Origin
from ..trace.ops import Op
from .graph import EARLY, STORE_ALL, Graph
from .steps import Step

# Smaller results cost too little to be worth the bookkeeping.
MIN_BYTES = 1 << 20
MAX_STEPS = 24
# What a deferred node may keep alive that would otherwise be freed, as a multiple of its own size.
MAX_PINNED = 1
# A write to an input that a deferred node holds copies that input, so no input may be larger than this multiple.
MAX_INPUT = 2

Kind = tuple[Origin, object]


def kind_of(op: Op) -> Kind:
    """What is the same for an operation at each step of a loop, even one whose shapes change."""
    return op.origin, getattr(op, "opcode", type(op))


def _is_cheap(step: Step) -> bool:
    """Whether computing it again is elementwise work. The last pass of a long reduction only looks so."""
    return not (step.in_memory or step.geometry or any(operand.step.is_partial for operand in step.arrays))


def _sources(step: Step) -> list[Step] | None:
    """The results in memory that it is made from; None if that takes too many steps."""
    inner = [step]
    found: dict[Step, None] = {}
    for current in inner:
        for source, _, _ in current.arrays:
            if source.kept or not _is_cheap(source):
                found[source] = None
            elif source not in inner:
                inner.append(source)
        if len(inner) > MAX_STEPS:
            return None
    return list(found)


def _defer(step: Step) -> bool:
    nbytes = step.layout.nbytes
    if nbytes < MIN_BYTES or not _is_cheap(step):
        return False
    sources = _sources(step)
    if sources is None or any(s.updated_by or s.layout.nbytes > MAX_INPUT * nbytes for s in sources):
        return False
    if sum(s.layout.nbytes for s in sources if not s.referenced) > MAX_PINNED * nbytes + MIN_BYTES:
        return False
    for source in sources:
        source.needed = source.kept = True
    return True


def choose_outputs(steps: Sequence[Step], graph: Graph, wanted: Collection[Kind]) -> None:
    """Mark what this run must leave in memory. Results of the `wanted` kinds have been asked for before."""
    target = len(graph.ops) - 1 if graph.mode == EARLY else graph.target
    for step in steps:
        if step.referenced and step.node is not None and step.op:
            # A deferred node that is used a second time is stored, unless it is a constant.
            first_time = step.node >= graph.deferred and kind_of(step.op) not in wanted
            optional = graph.mode != STORE_ALL and step.node != target and (first_time or not step.arrays)
            if not (optional and _defer(step)):
                step.needed = step.kept = True
