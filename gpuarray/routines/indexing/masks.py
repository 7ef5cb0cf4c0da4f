"""Where a mask is true. The count costs a wait, so it is remembered on the mask's node with the positions."""

from typing import Any

import numpy
from numpy import ndarray

from ...core import recording
from ...core.analysis import recall, remember
from ...core.array import GPUArray
from ...core.base import current_node, device_node, host_view, offset_of, view_of
from ...core.constructors import from_host, from_node, relayout
from ...core.ranges import declare_range
from ...core.transfer import to_scalar
from ...dispatch import captured, current_tape, implements, is_small
from ...dispatch.arguments import as_array
from ...kernels.scan import compact
from ...trace.dtypes import NoWork
from ...trace.layout import MAX_ELEMENTS, Shape, dense
from ...trace.node import Node
from ...trace.ops import Opcode

# Kernels count elements in 32 bits.
POSITION = numpy.dtype(numpy.int32)
# With under one true element in this many, a mask's positions are quicker than a pass over all rows.
MIN_SPARSENESS = 16
# A pass over this many elements takes about as long as the wait for a mask's count.
MIN_WAITED_SIZE = 1 << 23


class MaskAnalysis:
    """What has been found out about one mask."""

    __slots__ = ("count", "positions")

    def __init__(self) -> None:
        self.count: int | None = None
        self.positions: Node | None = None


def analyse_mask(mask: GPUArray) -> MaskAnalysis:
    if mask.size and not is_small(mask):
        device_node(mask)
    found = recall(mask, "mask") or remember(mask, "mask", MaskAnalysis(), holds_memory=True)
    if found.count is None and (mask._layout.size == 0 or is_small(mask)):
        found.count = int(numpy.count_nonzero(host_view(mask))) if mask.size else 0
    return found


def _flags(mask: GPUArray) -> GPUArray:
    return mask if mask._layout.type == "b8" else recording.copy(mask, dense(numpy.dtype(bool), mask.shape))


@captured
def _count(mask: GPUArray) -> GPUArray:
    dtype = POSITION if mask.size <= MAX_ELEMENTS else numpy.dtype(numpy.int64)
    return recording.reduce(numpy.add, _flags(mask), tuple(range(mask.ndim)), dtype)


def count_true(mask: GPUArray) -> int:
    found = analyse_mask(mask)
    if found.count is None:
        found.count = int(to_scalar(_count(mask)))
    return found.count


def is_dense(mask: GPUArray, rows: GPUArray) -> bool:
    """False if the mask is known to be sparse. Only for many long rows is that worth a wait."""
    count = analyse_mask(mask).count
    if count is None and rows.size >= max(MIN_WAITED_SIZE, MIN_SPARSENESS * mask.size):
        count = count_true(mask)
    return count is None or count * MIN_SPARSENESS >= mask.size


def _packed(mask: GPUArray) -> GPUArray:
    flags = _flags(mask)
    fits = flags._layout.c_contiguous and offset_of(flags) % 8 == 0
    return flags if fits else recording.copy(flags, dense(flags.dtype, flags.shape))


@captured
def counted_positions(mask: GPUArray, count: int) -> GPUArray:
    """`true_positions`, without the wait, where their count follows from how the mask was made."""
    if count == 0:
        return from_host(current_tape(), numpy.empty(0, POSITION))
    flags = _packed(mask)
    flat = view_of(flags, dense(flags.dtype, (flags.size,)))
    positions = recording.call(compact, dense(POSITION, (count,)), [flat])
    declare_range(positions, 0, mask.size - 1)
    return positions


def true_positions(mask: GPUArray) -> GPUArray:
    """The numbers, in C order, of the elements that are not zero."""
    tape, found = current_tape(), analyse_mask(mask)
    if found.positions is not None:
        return from_node(tape, found.positions)
    if mask.size and is_small(mask):
        return from_host(tape, numpy.flatnonzero(host_view(mask)).astype(POSITION))
    flags = _packed(mask) if mask.size else mask
    if found.count is None:
        found.count = count_true(flags)
    positions = counted_positions(flags, found.count)
    found.positions = current_node(positions)
    return positions


@captured
def coordinates(positions: GPUArray, shape: Shape, dtype: Any = POSITION) -> list[GPUArray]:
    """Where the elements with these numbers, which are in range, lie along each axis."""
    if positions.size == 0:
        return [from_host(current_tape(), numpy.empty(positions.shape, dtype)) for _ in shape]
    layout = dense(numpy.dtype(dtype), positions.shape)
    result, step = [], 1
    for axis in reversed(range(len(shape))):
        opcode = Opcode("coordinate", "", (axis < len(shape) - 1, axis > 0))
        operands = [positions, step, shape[axis]]
        result.append(recording.record_map(layout, opcode, operands, ["u32"] * 3, "u32", cost=10))
        declare_range(result[-1], 0, shape[axis] - 1)
        step *= shape[axis]
    return result[::-1]


@implements(numpy.nonzero, ndarray.nonzero)
def nonzero(a: Any) -> tuple[GPUArray, ...]:
    a = as_array(a)
    if a.ndim == 0:
        raise NoWork("NumPy has the error for this")
    return tuple(coordinates(true_positions(a), a.shape, numpy.intp))


@implements(numpy.flatnonzero)
def flatnonzero(a: Any) -> GPUArray:
    a = as_array(a)
    return coordinates(true_positions(a), (a.size,), numpy.intp)[0]


@implements(numpy.argwhere)
def argwhere(a: Any) -> GPUArray:
    a = as_array(a)
    if a.ndim == 0:
        raise NoWork("the array is one element")
    columns = numpy.stack(nonzero(a))
    declare_range(columns, 0, max(a.shape) - 1)
    return relayout(columns, columns.T._layout)
