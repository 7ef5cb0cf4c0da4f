"""Decides how each partial write is done: as an update in place, or as a fused one.

A fused update computes the whole new storage, "new value inside the region, old value outside", so it pays
only where the writes cover much of it.
"""

from collections.abc import Sequence

from ..trace.dtypes import glsl_type
from ..trace.layout import WIDEST_ACCESS, Layout
from ..trace.ops import COPY, Empty, Map, Update, interned
from .graph import Graph
from .steps import Operand, Step, lower
from .views import box

# Consecutive writes are fused when each covers this share of the storage, and together that share.
MIN_SHARE = 1 / 16
MIN_TOTAL_SHARE = 1 / 2
MAX_THIN_PIECES = 4
# An input of which a run touches less than this share is planned as a span, wherever in it that lies.
MAX_WINDOW_SHARE = 1 / 4


def _is_box(step: Step) -> bool:
    if type(step.op) is not Update or step.arrays[0].symbol is not None:
        return False
    return box(*step.arrays[0][1:], step.layout) is not None


def _first_pieces(step: Step) -> list[Step]:
    """The few writes up to this one, if they began on new memory. In place, they would take all of it."""
    pieces: list[Step] = []
    while len(pieces) < MAX_THIN_PIECES and _is_box(step):
        pieces.insert(0, step)
        step = step.arrays[0].step
    return pieces if type(step.op) is Empty else []


def _fused_updates(steps: Sequence[Step]) -> set[Step]:
    runs: dict[Step, list[Step]] = {}
    for step in steps:
        if (
            type(step.op) is Update
            and step.arrays[0].layout.nbytes >= MIN_SHARE * step.layout.nbytes
            and _is_box(step)
        ):
            old = step.arrays[0].step
            runs[step] = runs.pop(old, []) or _first_pieces(old)
            runs[step].append(step)
    return {
        step
        for run in runs.values()
        if sum(step.arrays[0].layout.nbytes for step in run) >= MIN_TOTAL_SHARE * run[0].layout.nbytes
        for step in run
    }


def _last_users(steps: Sequence[Step]) -> dict[Step, Step]:
    return {operand.step: step for step in steps for operand in step.arrays}


def _may_overwrite(step: Step, last_users: dict[Step, Step]) -> bool:
    old = step.arrays[0].step
    reads_again = any(operand.step is old for operand in step.arrays[1:])
    return not old.referenced and last_users[old] is step and not reads_again


def _copy(source: Step) -> Step:
    layout = source.layout
    type = glsl_type(layout.dtype)
    return Step(
        interned(Map, layout, (layout,), COPY, (type,), type, 0), layout, [Operand(source, layout, 0)]
    )


def choose_writes(steps: Sequence[Step], fuse: bool) -> list[Step]:
    """Mark the updates in place. One whose old contents are still wanted gets a copy of them to write into."""
    fused = _fused_updates(steps) if fuse else set()
    last_users = _last_users(steps)
    result = []
    for step in steps:
        if step in fused:
            _, region, offset = step.arrays[0]
            step.layout = (box(region, offset, step.layout) or [step.layout])[0]
        elif step.overwrites:
            target = step.arrays[0]
            if not _may_overwrite(step, last_users):
                result.append(_copy(target.step))
                step.operands[0] = target = target._replace(step=result[-1])
            step.is_in_place = step.needed = target.step.needed = True
            target.step.updated_by = step
            step.buffer = target.step.buffer
        result.append(step)
    return result


class InputSpan:
    """An input, with the updates made to it, of which a run touches only a small part.

    Its offsets are counted from where that part starts, so a loop over rows needs one plan for all rows.
    """

    def __init__(self, node: int, edges: list[tuple[int, Layout]]) -> None:
        self.node = node
        self.edges = edges

    def rebase(self, offsets: list[int]) -> int:
        start = min([offsets[edge] + layout.low for edge, layout in self.edges]) & -WIDEST_ACCESS
        for edge, _ in self.edges:
            offsets[edge] -= start
        return start

    def narrow(self, step: Step, offsets: Sequence[int]) -> None:
        step.is_span = True
        step.buffer.nbytes = max(offsets[edge] + layout.high for edge, layout in self.edges)


def find_spans(graph: Graph) -> list[InputSpan]:
    # Lowered with each edge's number in place of its offset.
    steps, inputs = lower(graph, range(len(graph.edges)))
    last_users = _last_users(steps)
    roots = {step: step for step in inputs}
    edges: dict[Step, list[tuple[int, Layout]]] = {step: [] for step in inputs}
    for step in steps:
        for place, (source, layout, edge) in enumerate(step.arrays):
            root = roots.get(source)
            if root is None or root not in edges:
                continue
            edges[root].append((edge, layout))
            if place == 0 and step.overwrites:
                roots[step] = root
            if step.reaches_beyond(place) or (
                place == 0 and step.overwrites and not _may_overwrite(step, last_users)
            ):
                del edges[root]
    return [
        InputSpan(root.node, found)
        for root, found in edges.items()
        if root.node is not None
        and 0
        < sum(min(layout.nbytes, layout.high - layout.low) for _, layout in found)
        < MAX_WINDOW_SHARE * root.layout.nbytes
    ]
