"""Repeating, inserting and deleting elements. Most become index arithmetic in the kernel that uses them."""

import math
import operator
from typing import Any

import numpy
from numpy import ndarray

from ...core import recording
from ...core.array import GPUArray
from ...core.constructors import relayout
from ...core.transfer import summary
from ...dispatch import captured, implements, leave_small
from ...dispatch.arguments import as_array, as_axes, as_shape
from ...trace.dtypes import NoWork
from ...trace.layout import MAX_ELEMENTS, Shape, dense
from ..indexing.advanced import check_bounds, counting, restrided
from ..indexing.assignment import assignable
from ..indexing.bounds import extremes
from ..indexing.masks import POSITION, counted_positions, true_positions
from ..indexing.take import as_indices, cycled, flattened, gathered
from ..statistics.binning import count_keys


def spread(a: GPUArray, shape: Shape, strides: Shape, result: Shape) -> GPUArray:
    """A copy of the array seen under these strides, given the result's shape."""
    copy = recording.copy(restrided(a, shape, strides), dense(a.dtype, shape))
    return relayout(copy, dense(a.dtype, result))


def in_own_order(result: Any, like: GPUArray) -> Any:
    """Fortran order for an array that has only that, and otherwise C order."""
    return as_array(result).astype(like.dtype, "F" if like.flags.fnc else "C", copy=False)


@implements(numpy.repeat, ndarray.repeat, always=True)
def repeat(a: Any, repeats: Any, axis: Any = None) -> GPUArray:
    if type(repeats) is not int:
        repeats = as_indices(repeats, "safe")
        if repeats.ndim > 1 or repeats.size == 0:
            raise NoWork("NumPy judges these repeats")
        repeats = int(repeats.item()) if repeats.size == 1 else repeats
    if type(repeats) is int:
        leave_small(numpy.size(a) * repeats, a)
    elif numpy.size(a) == 0:
        raise NoWork("the array is empty")
    a, axis = flattened(a, axis)
    before, n, after = a.shape[: axis + 1], a.shape[axis], a.shape[axis + 1 :]
    if type(repeats) is int:
        strides = (*a.strides[: axis + 1], 0, *a.strides[axis + 1 :])
        return spread(a, (*before, repeats, *after), strides, (*before[:-1], n * repeats, *after))
    if repeats.size != n:
        raise ValueError(f"operands could not be broadcast together with shape ({n},) ({repeats.size},)")
    ends, found = _run_ends(repeats)
    least, total = summary(found).tolist()
    if least < 0:
        raise ValueError("repeats may not contain negative values.")
    leave_small(a.size // n * total if total <= MAX_ELEMENTS else 0, a, repeats)
    return _repeated(a, axis, ends, total)


@captured
def _run_ends(repeats: GPUArray) -> tuple[GPUArray, Any]:
    ends = as_array(repeats.cumsum(dtype=numpy.intp))
    return ends, numpy.stack([repeats.min(), ends[-1]])


@captured
def _repeated(a: GPUArray, axis: int, ends: GPUArray, total: int) -> GPUArray:
    # An element's source is the number of runs that have ended by then.
    return gathered(a, axis, count_keys(ends, total).cumsum(dtype=POSITION))


@implements(numpy.tile, always=True, scalar=False)
def tile(A: Any, reps: Any) -> GPUArray:
    reps = as_shape(reps)
    leave_small(numpy.size(A) * math.prod(reps) if min(reps, default=0) >= 0 else 0, A)
    a = as_array(A)
    a, reps = a[(None,) * (len(reps) - a.ndim) + (...,)], (1,) * (a.ndim - len(reps)) + reps
    if math.prod(reps) == 1:
        return a.copy("K")
    shape = tuple(extent for pair in zip(reps, a.shape, strict=True) for extent in pair)
    strides = tuple(stride for own in a.strides for stride in (0, own))
    return spread(a, shape, strides, tuple(map(operator.mul, reps, a.shape)))


@implements(numpy.resize, always=True, scalar=False)
def resize(a: Any, new_shape: Any) -> GPUArray:
    shape = as_shape(new_shape)
    leave_small(math.prod(shape) if min(shape, default=0) >= 0 and numpy.size(a) else 0, a)
    values = cycled(as_array(a), math.prod(shape))
    return spread(values, values.shape, values.strides, shape)


def _part(a: GPUArray, axis: int, start: Any, stop: Any) -> GPUArray:
    return a[(slice(None),) * axis + (slice(start, stop),)]


def _with_axis(arr: Any, axis: Any) -> tuple[GPUArray, int]:
    if axis is not None and numpy.ndim(arr) == 0:
        raise NoWork("NumPy has the error for this")
    return flattened(arr, axis)


@implements(numpy.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    arr, axis = _with_axis(arr, axis)
    n = arr.shape[axis]
    if isinstance(obj, int | numpy.integer) and type(obj) is not bool:
        if not -n <= obj < n:
            raise IndexError(f"index {obj} is out of bounds for axis {axis} with size {n}")
        obj = slice(int(obj) % n, int(obj) % n + 1)
    if type(obj) is slice and (len(gone := range(n)[obj]) < 2 or abs(gone.step) == 1):
        first = min(gone[0], gone[-1]) if gone else 0
        pieces = [_part(arr, axis, 0, first), _part(arr, axis, first + len(gone), n)]
        return in_own_order(numpy.concatenate(pieces, axis), arr)
    if type(obj) is not slice and numpy.size(obj) and as_array(obj).dtype == bool:
        keep = ~as_array(obj)
        if keep.shape != (n,):
            raise ValueError(
                "boolean array argument obj to delete must be one dimensional "
                f"and match the axis length of {n}"
            )
    else:
        keep = numpy.ones(n, bool, like=arr)
        keep[(obj,)] = False
    if type(obj) is slice:
        return in_own_order(gathered(arr, axis, counted_positions(keep, n - len(gone))), arr)
    result = arr[(slice(None),) * axis + (keep,)]
    return in_own_order(result, arr) if keep.size > 1 == numpy.size(obj) else result


@implements(numpy.insert)
def insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    arr, axis = _with_axis(arr, axis)
    n = arr.shape[axis]
    if type(obj) is slice:
        obj = numpy.arange(*obj.indices(n), like=arr)
    places = as_array(obj)
    if places.dtype.kind not in "iub" or places.ndim > 1 or places.size == 0 or arr.size == 0:
        raise NoWork("NumPy judges these places")
    if places.dtype == bool:
        if places.ndim == 0 or numpy.lib.NumpyVersion(numpy.__version__) < "2.2.0":
            raise NoWork("NumPy judges these places")
        places = true_positions(places)
    if places.size == 1:
        place = int(places.item())
        if not -n <= place <= n:
            raise IndexError(f"index {place} is out of bounds for axis {axis} with size {n}")
        values = as_array(numpy.array(values, arr.dtype, copy=None, ndmin=arr.ndim, like=arr))
        values = numpy.moveaxis(values, 0, axis) if places.ndim == 0 else values
        shape = (*arr.shape[:axis], values.shape[axis], *arr.shape[axis + 1 :])
        middle = numpy.broadcast_to(assignable(values, arr.dtype, arr.ndim), shape)
        pieces = [_part(arr, axis, 0, place), middle, _part(arr, axis, place, n)]
        return in_own_order(numpy.concatenate(pieces, axis), arr)
    if places.size:
        places = places.astype(numpy.intp)
        places = as_array(numpy.where(places < 0, places + n, places))
        if extremes([places])[0][0] < 0:
            raise IndexError(f"an index is out of bounds for axis {axis} with size {n}")
        check_bounds([places], [n + 1], [axis])
        # Each moves on by as many as are inserted before it.
        order = numpy.argsort(places, kind="stable")
        places[order] += counting(places.size)
    is_old = numpy.ones(n + places.size, bool, like=arr)
    is_old[places] = False
    sources = numpy.maximum(is_old.cumsum(dtype=POSITION) - 1, 0)
    result = in_own_order(gathered(arr, axis, as_array(sources)), arr)
    result[(slice(None),) * axis + (places,)] = values
    return result


def _depth(arrays: Any) -> tuple[int, int]:
    """How deep the lists go, and the most axes that an array in them has."""
    if type(arrays) is tuple or (type(arrays) is list and not arrays):
        raise NoWork("NumPy has the error for this")
    if type(arrays) is not list:
        return 0, numpy.ndim(arrays)
    depths, ranks = zip(*map(_depth, arrays), strict=True)
    if len(set(depths)) > 1:
        raise ValueError("List depths are mismatched.")
    return depths[0] + 1, max(ranks)


@implements(numpy.block, scalar=False)
def block(arrays: Any) -> Any:
    depth, rank = _depth(arrays)

    def join(part: Any, level: int) -> Any:
        if level:
            return numpy.concatenate([join(item, level - 1) for item in part], -level)
        return as_array(part)[(None,) * (max(depth, rank) - numpy.ndim(part)) + (...,)]

    return join(arrays, depth) if depth else as_array(arrays).copy()


@captured
def _nonzero_ends(filt: GPUArray, axes: Shape) -> GPUArray:
    ends, flags = [], filt.astype(bool)
    for k in axes:
        numbers, n = counting(filt.shape[k], k, filt.ndim), filt.shape[k]
        ends += [numpy.where(flags, numbers, n).min(), numpy.where(flags, numbers + 1, 0).max()]
    return as_array(ends)


@implements(numpy.trim_zeros, scalar=False)
def trim_zeros(filt: Any, trim: str = "fb", axis: Any = None) -> Any:
    trim = trim.lower()
    if type(filt) is not GPUArray or filt.size == 0 or trim not in ("fb", "bf", "f", "b"):
        raise NoWork("NumPy judges these arguments")
    axes = as_axes(tuple(axis) if numpy.iterable(axis) else axis, filt.ndim)
    if not axes:
        return filt
    key = [slice(None)] * filt.ndim
    for k, (start, stop) in zip(
        axes, summary(_nonzero_ends(filt, axes)).reshape(-1, 2).tolist(), strict=True
    ):
        key[k] = slice(start if "f" in trim else 0, stop if "b" in trim else None) if stop else slice(0)
    return filt[tuple(key)]
