"""Subscripts with index arrays and masks: which elements they pick, for reading and for writing."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy

from ...core import recording
from ...core.array import GPUArray
from ...core.base import current_node, is_on_host, tape_for, view_of
from ...core.constructors import from_host
from ...core.ranges import declare_range, known_range
from ...core.subscripts import subscript
from ...dispatch import current_tape
from ...dispatch.arguments import MAX_AXES, as_array, holds_arrays
from ...trace.dtypes import NoWork, Unsupported
from ...trace.layout import (
    Shape,
    broadcast,
    broadcast_shapes,
    common_order,
    layout_of,
    reshaped,
    result_layout,
)
from ...trace.ops import Iota, Opcode
from .bounds import extremes
from .masks import POSITION, analyse_mask, coordinates, true_positions

# The host finds the bounds of an index, or counts a mask, of this size in less time than a wait takes.
MAX_SCANNED_BYTES = 1 << 20

_ALL = slice(None)
_NOT_AN_INDEX = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) "
    "and integer or boolean arrays are valid indices"
)


def restrided(array: GPUArray, shape: Shape, strides: Shape) -> GPUArray:
    return view_of(array, layout_of(array.dtype, shape, strides))


def spread_mask(mask: GPUArray, like: GPUArray) -> GPUArray:
    """A mask over the first axes of `like`, repeated along the others."""
    spare = like.ndim - mask.ndim
    return restrided(mask, like.shape, mask.strides + (0,) * spare) if spare else mask


def permuted(array: GPUArray, axes: Sequence[int]) -> GPUArray:
    shape, strides = array.shape, array.strides
    return restrided(array, tuple([shape[k] for k in axes]), tuple([strides[k] for k in axes]))


def counting(extent: int, axis: int = 0, ndim: int = 1, dtype: Any = POSITION) -> GPUArray:
    """0, 1, 2... along one of `ndim` axes."""
    shape = (1,) * axis + (extent,) + (1,) * (ndim - axis - 1)
    if extent == 0:
        return from_host(current_tape(), numpy.empty(shape, dtype))
    numbers = recording.iota(current_tape(), extent, numpy.dtype(dtype))
    return numbers if ndim == 1 else restrided(numbers, shape, (numbers.itemsize,) * ndim)


class Key(NamedTuple):
    """A subscript with its basic part applied. Nothing has been read yet."""

    view: GPUArray  # the axes that the arrays index come first
    arrays: list[GPUArray]  # of integers, for one axis; of bools, for as many as they have
    place: int  # how many of the other axes precede theirs in the result
    axes: list[int]  # the indexed axes' numbers in the array, for messages

    @property
    def only_mask(self) -> GPUArray | None:
        return self.arrays[0] if len(self.arrays) == 1 and self.arrays[0]._layout.type == "b8" else None


def _as_index(item: Any) -> Any:
    """An item of a subscript as an array, a Python integer, a slice, None or the ellipsis."""
    kind = type(item)
    if kind is slice or kind is int or item is None or item is ...:
        return item
    if kind is not GPUArray and not isinstance(item, numpy.ndarray):
        if kind is not bool and kind is not numpy.bool_ and hasattr(kind, "__index__"):
            return operator.index(item)
        if kind not in (list, tuple) or not holds_arrays(item):
            item = numpy.asarray(item)
            item = item if item.size else item.astype(numpy.intp)
            if item.dtype.kind not in "biu":
                raise IndexError(_NOT_AN_INDEX)
    if isinstance(item, numpy.ndarray):
        item = numpy.asarray(item, item.dtype.newbyteorder("="))
    array = as_array(item)
    if array.dtype.kind not in "biu":
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    if type(item) is numpy.ndarray and not is_on_host(array) and item.nbytes <= MAX_SCANNED_BYTES:
        if item.dtype == bool:
            analyse_mask(array).count = int(numpy.count_nonzero(item))
        else:
            declare_range(array, int(item.min()), int(item.max()))
    return array


def _width(item: Any) -> int:
    """How many of the array's axes an item takes."""
    if type(item) is GPUArray and item.dtype == bool:
        return item.ndim
    return 0 if item is None or item is ... else 1


def parse(a: GPUArray, key: Any) -> Key:
    if a._layout.type is None:
        raise Unsupported(f"kernels cannot take this array of {a.dtype}")
    if type(key) is GPUArray and tape_for(key) is tape_for(a):
        # The commonest subscripts, which need no view.
        index, shape = key._layout, a._layout.shape
        if index.type == "b8" and index.shape and index.shape == shape[: len(index.shape)]:
            return Key(a, [key], 0, list(range(len(index.shape))))
        if index.type == "i64" and shape:
            return Key(a, [key], 0, [0])
    items = [_as_index(item) for item in (key if isinstance(key, tuple) else (key,))]
    spare = a.ndim - sum(map(_width, items))
    if spare < 0:
        raise IndexError(
            f"too many indices for array: array is {a.ndim}-dimensional, but {a.ndim - spare} were indexed"
        )
    basic: list[Any] = []
    arrays: list[GPUArray] = []
    indexed: list[int] = []  # axes of the view
    axes: list[int] = []
    advanced: list[int] = []  # the items that NumPy broadcasts together, integers included
    axis = view_axis = place = 0
    for number, item in enumerate(items):
        width = spare if item is ... else _width(item)
        if type(item) is GPUArray or type(item) is int:
            place = place if advanced else view_axis
            advanced.append(number)
        if type(item) is not GPUArray:
            basic.append(item)
            view_axis += 1 if item is None else 0 if type(item) is int else width
        else:
            for k, extent in enumerate(item.shape if item.dtype == bool else ()):
                if extent and extent != a.shape[axis + k]:
                    raise IndexError(
                        f"boolean index did not match indexed array along axis {axis + k}; size of axis is "
                        f"{a.shape[axis + k]} but size of corresponding boolean axis is {extent}"
                    )
            # A single bool is a mask over a new axis.
            basic += [_ALL] * width or [None]
            arrays.append(item if width else restrided(item, (1,), (1,)))
            indexed += range(view_axis, view_axis + max(width, 1))
            axes += range(axis, axis + max(width, 1))
            view_axis += max(width, 1)
        axis += width
    if len(indexed) >= MAX_AXES:
        raise NoWork("NumPy judges so many indices")
    view = a
    if any(item is not _ALL for item in basic):
        found = subscript(a._layout, tuple(basic))
        assert found is not None
        view = view_of(a, found[0], found[1])
    if indexed and indexed[-1] >= len(indexed):
        view = permuted(view, indexed + [k for k in range(view.ndim) if k not in indexed])
    adjacent = not advanced or advanced[-1] - advanced[0] < len(advanced)
    return Key(view, arrays, place if adjacent else 0, axes)


def check_bounds(indices: Sequence[GPUArray], extents: Sequence[int], axes: Sequence[int]) -> None:
    """Raise IndexError unless `-extent <= index < extent`. It waits only where the range is not known."""
    doubtful = []
    for index, extent, axis in zip(indices, extents, axes, strict=False):
        low, high = known_range(index)
        if low < -extent or high >= extent:
            doubtful.append((index, extent, axis))
    if not doubtful:
        return
    for (low, high), (_, extent, axis) in zip(
        extremes([entry[0] for entry in doubtful]), doubtful, strict=True
    ):
        if low < -extent or high >= extent:
            wrong = high if high >= extent else low
            raise IndexError(f"index {wrong} is out of bounds for axis {axis} with size {extent}")


def signed(index: GPUArray) -> GPUArray:
    """NumPy takes a uint64 index as an int64, wrapping it."""
    return index.view(numpy.int64) if index.dtype == numpy.uint64 else index


def _counts_up(index: GPUArray, shape: Shape) -> bool:
    """Whether it is a slice of `arange` with as many elements as are picked."""
    node = current_node(index)
    if node is None or type(node.op) is not Iota or index.dtype != node.op.layout.dtype:
        return False
    whole = known_range(index) == (0, node.op.layout.size - 1)
    return whole and index.size == math.prod(shape) and index._layout.is_dense


class AdvancedIndex(NamedTuple):
    """Rows of a view, one for each element of the broadcast indices. The indices are in bounds."""

    view: GPUArray
    indices: list[GPUArray]  # one for each of the view's first axes
    shape: Shape  # of the indices together
    place: int = 0
    distinct: bool = False  # no row is picked twice

    @property
    def extents(self) -> Shape:
        return self.view.shape[: len(self.indices)]

    @property
    def row_shape(self) -> Shape:
        return self.view.shape[len(self.indices) :]

    @property
    def result_shape(self) -> Shape:
        return self.row_shape[: self.place] + self.shape + self.row_shape[self.place :]

    def linear(self, steps: Sequence[int]) -> GPUArray:
        """The sum of each index, counted from the start of its axis, times its step."""
        axes = []
        operands: list[Any] = []
        for index, extent, step in zip(self.indices, self.extents, steps, strict=False):
            wraps, is_scaled = known_range(index)[0] < 0, step != 1
            axes.append((wraps, is_scaled))
            operands += [index, *[extent] * wraps, *[step] * is_scaled]
        if len(operands) == 1:
            return operands[0]
        layout = result_layout(POSITION, tuple([index._layout for index in self.indices]))
        if not operands:
            return recording.full(current_tape(), layout, 0)
        return recording.record_map(
            layout, Opcode("flat_index", "", tuple(axes)), operands, cost=len(operands)
        )

    def moves(self) -> GPUArray:
        """How many elements after the view's first each row starts."""
        layout, first = self.view._layout, self.indices[0]
        if (
            len(self.indices) == 1
            and layout.strides[0] == layout.dtype.itemsize
            and known_range(first)[0] >= 0
        ):
            return first
        return self.linear(layout.steps)

    def row_numbers(self) -> GPUArray:
        """Each row's number, in C order."""
        return self.linear([math.prod(self.extents[k + 1 :]) for k in range(len(self.indices))])

    def read(self, c_order: bool = False) -> GPUArray:
        """The picked elements, by default in the memory order that NumPy's subscripts give."""
        view = self.view
        if view._layout.size == 0 or 0 in self.shape:
            return from_host(current_tape(), numpy.empty(self.result_shape, view.dtype))
        moves, count, rank, place = self.moves(), len(self.indices), len(self.shape), self.place
        shape, steps, order = self.result_shape, view.strides[count:], None
        if not c_order:
            inner, layouts = (
                [k - count for k in view._layout.order if k >= count],
                [x._layout for x in self.indices],
            )
            outer = common_order(layouts, self.shape) if math.prod(self.row_shape) == 1 else range(rank)
            order = (*[k + place for k in outer], *[k + rank * (k >= place) for k in inner])
        # The view and the moves, each spread over the result's shape.
        source = restrided(view, shape, steps[:place] + (0,) * rank + steps[place:])
        strides = (0,) * place + broadcast(moves._layout, self.shape).strides + (0,) * (len(steps) - place)
        result = recording.gather(source, restrided(moves, shape, strides), order)
        if view.dtype.kind in "iu":
            declare_range(result, *known_range(view))
        return result


def resolve(key: Key) -> AdvancedIndex:
    """Find the masks' positions, and check the indices."""
    view, mask = key.view, key.only_mask
    if mask is not None and mask._layout.size and view._layout.size:
        merged = reshaped(view._layout, (mask.size, *view.shape[mask.ndim :]))
        if merged is not None:
            positions = true_positions(mask)
            return AdvancedIndex(view_of(view, merged), [positions], positions.shape, key.place, True)
    indices: list[GPUArray] = []
    for array in key.arrays:
        if array.dtype != bool:
            indices.append(signed(array))
        else:
            positions = true_positions(array)
            indices += [positions] if array.ndim == 1 else coordinates(positions, array.shape)
    try:
        shape = broadcast_shapes(*[index.shape for index in indices])
    except ValueError:
        shapes = " ".join(str(index.shape).replace(" ", "") for index in indices)
        raise IndexError(
            f"shape mismatch: indexing arrays could not be broadcast together with shapes {shapes}"
        ) from None
    if 0 not in shape:
        check_bounds(indices, view.shape, key.axes)
    distinct = math.prod(shape) == 1 or mask is not None or any(_counts_up(index, shape) for index in indices)
    return AdvancedIndex(view, indices, shape, key.place, distinct)


def along(array: GPUArray, axis: int, index: GPUArray) -> AdvancedIndex:
    """`array[:, ..., index]`, for an index that is in bounds."""
    view = permuted(array, [axis, *range(axis), *range(axis + 1, array.ndim)]) if axis else array
    return AdvancedIndex(view, [index], index.shape, axis)
