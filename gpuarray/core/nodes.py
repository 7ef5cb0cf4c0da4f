"""From an op and its arrays to a node on the tape."""

import functools
from collections.abc import Sequence

import numpy

from ..runtime.devices import Device
from ..trace.dtypes import LeftToHost, glsl_type
from ..trace.layout import MAX_WIDE_ELEMENTS, Layout, broadcast, dense
from ..trace.node import Node
from ..trace.ops import COPY, WHERE, Call, Gather, Map, Op, Opcode, Reduce, Update, interned
from ..trace.storage import MAX_COMPARED_BYTES, raw
from ..trace.support import MISALIGNED, checked, checked_result, require
from ..trace.tape import Tape
from .base import ArrayBase, is_addressable
from .errors import STRICT, check_error_state, error_mode

# Software doubles are inlined, and take this many times the code. Kernels too large compile very slowly.
SOFTWARE_COST = 12
# Pinned memory is uploaded whole for a part that is at least one in this many.
MAX_PARTS = 4
# The integer loops that report errors.
_DIVISIONS = ("floor_divide", "remainder", "fmod", "divmod0", "divmod1", "reciprocal")


def check_addressable(array: ArrayBase) -> None:
    if not is_addressable(array):
        glsl_type(array._layout.dtype)
        if array._layout.size > MAX_WIDE_ELEMENTS:
            checked(array.device, array._layout)
        raise LeftToHost(MISALIGNED)


def node_of(tape: Tape, array: ArrayBase) -> Node:
    if array._offset or array._layout.type is None:
        check_addressable(array)
    storage = array._storage
    if storage.tape is tape:
        return storage.node or storage.on_device()
    host = storage.on_host()
    return tape.upload(checked(tape.device, storage.layout), host.ravel("K").view(numpy.uint8))


def is_pinned_part(array: ArrayBase) -> bool:
    """Each use of pinned memory is an upload, so that of a small part takes no more than the part."""
    return (
        2 * (array._layout.high - array._layout.low) < array._storage.layout.nbytes
        and array._storage.is_pinned()
    )


def _pinned_part(tape: Tape, array: ArrayBase) -> tuple[Node, int]:
    """Its node and offset. The few large parts of a vector of parameters share one upload."""
    check_addressable(array)
    storage, layout = array._storage, array._layout
    start, stop = array._offset + layout.low, array._offset + layout.high
    if storage.tape is tape:
        if node := storage.unchanged(start, stop):
            return node, array._offset
        if storage.layout.nbytes <= min(MAX_PARTS * (stop - start), MAX_COMPARED_BYTES):
            return storage.on_device(), array._offset
    span = raw(storage.on_host())[start:stop]
    return tape.upload(dense(layout.dtype, (len(span) // layout.dtype.itemsize,)), span), -layout.low


def _may_raise(op: Op) -> bool:
    """Whether NumPy could report a floating-point error for it."""
    target = (op.operands[0] if type(op) is Update else op.layout).dtype  # type: ignore[union-attr]
    sources = [layout.dtype for layout in op.operands if layout]
    has_floats = any(dtype.kind not in "biu" for dtype in (target, *sources))
    if isinstance(op, Map) and op.opcode not in (COPY, WHERE):
        return has_floats or op.opcode.name in _DIVISIONS or any(name[0] not in "biu" for name in op.types)
    if isinstance(op, Map | Update):
        return has_floats and not all(numpy.can_cast(source, target) for source in sources)
    return has_floats and isinstance(op, Reduce | Call)


def record(tape: Tape, op: Op, arrays: Sequence[ArrayBase], data: bytes = b"") -> Node:
    if error_mode() == STRICT and _may_raise(op):
        check_error_state()
    nodes: list[Node] = []
    offsets = []
    for array in arrays:
        # A gather reads beyond the view of its first operand.
        if array._storage.pinned and (nodes or type(op) is not Gather) and is_pinned_part(array):
            node, offset = _pinned_part(tape, array)
            nodes.append(node)
            offsets.append(offset)
        else:
            nodes.append(node_of(tape, array))
            offsets.append(array._offset)
    return tape.record(op, tuple(nodes), tuple(offsets), data)


@functools.lru_cache(1 << 13)
def map_op(
    device: Device,
    layout: Layout,
    operands: tuple[Layout | None, ...],
    opcode: Opcode,
    types: tuple[str, ...],
    result_type: str,
    cost: int,
) -> Map:
    checked_result(device, layout)
    views = tuple(operand and checked(device, broadcast(operand, layout.shape)) for operand in operands)
    require(device, *(f"from_bits_{type}" for type in (*types, result_type)))
    if not device.stream.capabilities.float64 and not {"f64", "c128"}.isdisjoint((*types, result_type)):
        cost *= SOFTWARE_COST
    return interned(Map, layout, views, opcode, types, result_type, cost)


def packed(array: ArrayBase) -> Node:
    """A dense copy, in the array's memory order."""
    tape, layout = array._storage.tape, array._layout
    result, type = dense(layout.dtype, layout.shape, layout.order), glsl_type(layout.dtype)
    return record(tape, map_op(tape.device, result, (layout,), COPY, (type,), type, 1), (array,))
