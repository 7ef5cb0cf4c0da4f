"""`z[mask] = f(z[mask], c[mask])` without compaction.

While the right side is still only recorded, it is recorded again over all rows instead of the selected
ones. The assignment is then a select, and nothing ever asks for the selections.
"""

from typing import Any, NamedTuple

from ..core import recording
from ..core.array import GPUArray
from ..core.instances import from_node, view_of
from ..core.ranges import Source, pending_operands
from ..trace.layout import Layout, Shape, dense, layout_of
from ..trace.ops import Map
from ..trace.tape import Node, Tape
from .dispatch import current_tape
from .masks import census
from .picks import Key

MAX_NODES = 64


class _Selection(NamedTuple):
    """A note on a gather: it is the rows of this view of its source where the mask is true."""

    mask: object
    layout: Layout
    offset: int


def note_selection(result: GPUArray, key: Key) -> None:
    mask, node = key.only_mask, result._storage.node
    if mask is not None and node is not None and key.place == 0:
        recording.facts(node)["selection"] = _Selection(census(mask).name, key.view._layout, key.view._offset)


class _Widening:
    """Every value has the selected rows as its first axis, which the mask's own axes replace."""

    def __init__(self, tape: Tape, mask: GPUArray, count: int) -> None:
        self._tape, self._name, self._count = tape, census(mask).name, count
        self._shape = mask.shape
        self._order = mask._layout.order
        self._operands: dict[Node, list[Source | bytes]] = {}
        self._widened: dict[Node, GPUArray] = {}

    def _row_bytes(self, node: Node) -> int:
        return node.op.layout.nbytes // self._count

    def _is_selection(self, node: Node) -> bool:
        note = recording.facts(node).get("selection")
        return note is not None and note.mask is self._name

    def accepts(self, source: Source) -> bool:
        """Whether row k of this view depends on nothing but row k of selections by the mask."""
        node, layout, offset = source
        if layout.shape[:1] != (self._count,):
            return False
        if layout.strides[0] == 0:
            return True
        own, row = node.op.layout, self._row_bytes(node)
        if own.shape[:1] != (self._count,) or not own.strides[0] == layout.strides[0] == row:
            return False
        if offset + layout.low < 0 or offset + layout.high > own.nbytes:
            return False
        if node in self._operands:
            return True
        operands = pending_operands(node)
        if operands is None or len(self._operands) >= MAX_NODES:
            return False
        self._operands[node] = operands
        if type(node.op) is not Map:
            return self._is_selection(node)
        return all(self.accepts(operand) for operand in operands if isinstance(operand, Source))

    def _layout(self, own: Layout) -> Layout:
        rank = len(self._shape)
        row_order = [rank + axis - 1 for axis in own.order if axis]
        return dense(own.dtype, self._shape + own.shape[1:], (*self._order, *row_order))

    def _node(self, node: Node) -> GPUArray:
        op, operands, layout = node.op, self._operands[node], self._layout(node.op.layout)
        if not isinstance(op, Map):
            assert isinstance(operands[0], Source)
            note = recording.facts(node)["selection"]
            return recording.copy(view_of(from_node(self._tape, operands[0].node), *note[1:]), layout)
        views = [self.view(operand) if isinstance(operand, Source) else None for operand in operands]
        layouts = tuple(None if view is None else view._layout for view in views)
        wide = recording.map_op(self._tape, layout, layouts, op.text, op.types, op.result_type, op.cost)
        data = b"".join(operand for operand in operands if isinstance(operand, bytes))
        return recording.record(self._tape, wide, [view for view in views if view is not None], data)

    def view(self, source: Source) -> GPUArray:
        node, layout, offset = source
        leading: Shape = (0,) * len(self._shape)
        if layout.strides[0] == 0:
            array = from_node(self._tape, node)
        else:
            if node not in self._widened:
                self._widened[node] = self._node(node)
            array = self._widened[node]
            leading = array.strides[: len(self._shape)]
        shape, strides = self._shape + layout.shape[1:], leading + layout.strides[1:]
        return view_of(array, layout_of(layout.dtype, shape, strides), offset)


def over_all_rows(value: GPUArray, mask: GPUArray) -> Any:
    """What `value`, one row for each true element, would be for every element; None if that is not known."""
    node, found = value._storage.node, census(mask)
    if node is None or found.count is None or found.count < 2:
        return None
    widening, source = (
        _Widening(current_tape(), mask, found.count),
        Source(node, value._layout, value._offset),
    )
    if not widening.accepts(source):
        return None
    if found.positions is not None and found.positions.block is None:
        found.positions = None  # or they would be computed, for being referenced
    return widening.view(source)
