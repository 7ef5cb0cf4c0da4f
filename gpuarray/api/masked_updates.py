"""`z[mask] = f(z[mask], c[mask])` without compaction.

While the right side is still only recorded, it is recorded again over all rows instead of the selected
ones. The assignment is then a select, and nothing ever asks for the selections.
"""

import functools
from typing import NamedTuple

from ..core import recording
from ..core.array import GPUArray
from ..core.instances import from_node, view_of
from ..core.ranges import Source, pending_operands
from ..trace.layout import Layout, dense, layout_of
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


@functools.lru_cache(4096)
def _keeps_rows(own: Layout, view: Layout, offset: int) -> bool:
    """Whether each row of the view lies within the same row of a result with the layout `own`."""
    return (
        own.shape[:1] == view.shape[:1]
        and own.strides[0] == view.strides[0] == own.nbytes // own.shape[0]
        and offset + view.low >= 0
        and offset + view.high <= own.nbytes
    )


@functools.lru_cache(4096)
def _wide_result(own: Layout, mask: Layout) -> Layout:
    row_order = [len(mask.shape) + axis - 1 for axis in own.order if axis]
    return dense(own.dtype, mask.shape + own.shape[1:], (*mask.order, *row_order))


@functools.lru_cache(4096)
def _wide_view(view: Layout, own: Layout, mask: Layout) -> Layout:
    rank = len(mask.shape)
    leading = _wide_result(own, mask).strides[:rank] if view.strides[0] else (0,) * rank
    return layout_of(view.dtype, mask.shape + view.shape[1:], leading + view.strides[1:])


class _Widening:
    """Every value has the selected rows as its first axis, which the mask's own axes replace."""

    def __init__(self, tape: Tape, mask: Layout, name: object) -> None:
        self._tape, self._mask, self._name = tape, mask, name
        self._operands: dict[Node, list[Source | bytes]] = {}
        self._widened: dict[Node, Node] = {}

    def accepts(self, node: Node, layout: Layout, offset: int) -> bool:
        """Whether row k of this view depends on nothing but row k of selections by the mask."""
        if layout.strides[0] == 0:
            return True
        if not _keeps_rows(node.op.layout, layout, offset):
            return False
        if node in self._operands:
            return True
        operands = pending_operands(node)
        if operands is None or len(self._operands) >= MAX_NODES:
            return False
        self._operands[node] = operands
        if type(node.op) is not Map:
            note = recording.facts(node).get("selection")
            return note is not None and note.mask is self._name
        return all([self.accepts(*operand) for operand in operands if isinstance(operand, Source)])

    def _node(self, node: Node) -> Node:
        op, operands, tape = node.op, self._operands[node], self._tape
        layout = _wide_result(op.layout, self._mask)
        if not isinstance(op, Map):
            assert isinstance(operands[0], Source)
            whole = view_of(from_node(tape, operands[0].node), *node.facts["selection"][1:])
            return recording.copy(whole, layout)._storage.on_device()
        nodes, offsets, data = [], [], b""
        layouts: list[Layout | None] = []
        for operand in operands:
            if isinstance(operand, Source):
                source, view = self.view(operand.node, operand.layout)
                nodes.append(source)
                offsets.append(operand.offset)
                layouts.append(view)
            else:
                data += operand
                layouts.append(None)
        wide = recording.map_op(tape, layout, tuple(layouts), op.text, op.types, op.result_type, op.cost)
        return tape.record(wide, tuple(nodes), tuple(offsets), data)

    def view(self, node: Node, layout: Layout) -> tuple[Node, Layout]:
        wide = _wide_view(layout, node.op.layout, self._mask)
        if layout.strides[0] and node not in self._widened:
            self._widened[node] = self._node(node)
        return self._widened[node] if layout.strides[0] else node, wide


def over_all_rows(value: GPUArray, mask: GPUArray) -> GPUArray | None:
    """What `value`, one row for each true element, would be for every element; None if that is not known."""
    node, found, tape = value._storage.node, census(mask), current_tape()
    if node is None or found.count != len(value) or len(value) < 2:
        return None
    widening = _Widening(tape, mask._layout, found.name)
    if not widening.accepts(node, value._layout, value._offset):
        return None
    if found.positions is not None and found.positions.block is None:
        found.positions = None  # or they would be computed, for being referenced
    node, layout = widening.view(node, value._layout)
    return view_of(from_node(tape, node), layout, value._offset)
