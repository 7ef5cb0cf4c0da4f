"""Sorting and searching. Every sort is stable, whatever its `kind`."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy
from numpy import ndarray
from numpy.lib.array_utils import normalize_axis_index

from ...core import recording
from ...core.array import GPUArray
from ...core.base import host_view
from ...core.constructors import relayout
from ...core.ranges import declare_range
from ...dispatch import captured, current_tape, implements, is_small
from ...dispatch.arguments import as_array, as_axis
from ...kernels import sort as kernels
from ...trace.dtypes import NoWork, Unsupported, glsl_type
from ...trace.layout import Shape, dense, named_order
from ...trace.ops import Opcode

INTP = numpy.dtype(numpy.intp)
# Types whose values often leave most digits of their keys unused. Finding those costs one more read.
_SPARSE_KEYS = frozenset(("i32", "u32", "i64", "u64", "f64"))


def orderable(a: Any) -> GPUArray:
    a = as_array(a)
    if a.size == 0:
        raise NoWork("the array is empty")
    glsl_type(a.dtype)
    return a


def in_order(a: GPUArray, order: Shape | None = None) -> GPUArray:
    """A result with its axes in this memory order, C by default."""
    layout = dense(a.dtype, a.shape, order)
    fits = a._layout.is_contiguous(order or range(a.ndim))
    return relayout(a, layout) if fits else recording.copy(a, layout)


def are_short(rows: GPUArray) -> bool:
    """Whether a workgroup can sort a whole row."""
    shared_bytes = current_tape().device.stream.capabilities.max_shared_bytes
    return rows.shape[1] <= kernels.longest_short_row(shared_bytes)


def packed(rows: GPUArray) -> GPUArray:
    """For kernels that read a row several times: a copy, unless its elements are neighbours."""
    return rows if abs(rows.strides[1]) <= rows.itemsize else in_order(rows)


def sort_rows(rows: GPUArray, indices: bool = False) -> GPUArray:
    layout = dense(INTP if indices else rows.dtype, rows.shape)
    if are_short(rows):
        return recording.call(kernels.sort_short, layout, [rows], indices)
    operands, name = [packed(rows)], glsl_type(rows.dtype)
    if name in _SPARSE_KEYS:
        words = dense(numpy.dtype(numpy.uint64), rows.shape)
        pair = [operands[0], operands[0][:, :1]]
        differing = recording.record_map(words, Opcode("differing_bits", name), pair, [name, name])
        operands.append(recording.reduce(numpy.bitwise_or, differing, (0, 1), words.dtype))
    return recording.call(kernels.sort_long, layout, operands, indices)


@captured
def search_rows(rows: GPUArray, values: GPUArray, from_right: bool = False) -> GPUArray:
    """`searchsorted` for each pair of rows of two matrices of one dtype."""
    result = recording.call(kernels.search, dense(INTP, values.shape), [rows, values], from_right)
    declare_range(result, 0, rows.shape[1])
    return result


def _mirrored(a: GPUArray) -> GPUArray:
    """Values in the opposite order, but for NaNs, which stay last. It undoes itself."""
    return -a if a.dtype.kind in "fc" else ~a


def reorder(
    a: Any,
    axis: Any,
    indices: bool,
    descending: Any = False,
    arrange: Callable[[GPUArray, bool], GPUArray] = sort_rows,
) -> GPUArray:
    """Arrange each line along an axis, and give the values or their indices in NumPy's memory order."""
    a = orderable(a)
    if axis is None or (indices and a.ndim == 0):
        a, axis = a.ravel(), -1 if axis is None else axis
    axis = as_axis(axis, a.ndim)
    lines = a if axis == a.ndim - 1 else a.swapaxes(axis, -1)
    rows = lines.reshape(-1, a.shape[axis])
    result = arrange(_mirrored(rows) if descending else rows, indices)
    if descending and not indices:
        result = _mirrored(result)
    result = relayout(result, dense(result.dtype, lines.shape))
    if lines is not a:
        result = result.swapaxes(axis, -1)
    result = in_order(result, None if indices else named_order("K", a._layout, a.ndim))
    if indices:
        declare_range(result, 0, a.shape[axis] - 1)
    return result


def _sort(indices: bool, a: Any, axis: Any = -1, kind: Any = None, order: Any = None, **options: Any) -> Any:
    a = orderable(a)
    if kind is not None or order is not None or options:
        # NumPy judges them, and only its later versions know `descending`.
        numpy.sort([], kind=kind, order=order, **options)
    return reorder(a, axis, indices, options.get("descending"))


sort = implements(numpy.sort)(functools.partial(_sort, False))
argsort = implements(numpy.argsort, ndarray.argsort)(functools.partial(_sort, True))


def check_in_place(a: GPUArray, axis: Any) -> None:
    operator.index(axis)
    if not a.flags.writeable:
        raise ValueError("sort array is read-only")


@implements(ndarray.sort)
def sort_in_place(a: GPUArray, axis: Any = -1, *args: Any, **options: Any) -> None:
    check_in_place(a, axis)
    recording.assign(a, sort(a, axis, *args, **options))


@implements(numpy.lexsort)
def lexsort(keys: Any, axis: Any = -1) -> GPUArray:
    if type(keys) not in (GPUArray, ndarray, list, tuple) or numpy.ndim(keys[0] if len(keys) else 0) == 0:
        raise NoWork("NumPy judges these keys")
    keys = [orderable(key) for key in keys]
    if len({key.shape for key in keys}) > 1:
        raise ValueError("all keys need to be the same shape")
    axis = normalize_axis_index(axis, keys[0].ndim)
    order = argsort(keys[0], axis)
    for key in keys[1:]:
        order = numpy.take_along_axis(order, argsort(numpy.take_along_axis(key, order, axis), axis), axis)
    order = in_order(order)
    declare_range(order, 0, order.shape[axis] - 1)
    return order


@implements(numpy.sort_complex)
def sort_complex(a: Any) -> GPUArray:
    a = sort(a)
    return a if a.dtype.kind == "c" else a.astype("F" if a.dtype.char in "bhBH" else "D")


@implements(numpy.searchsorted, ndarray.searchsorted)
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> GPUArray:
    a, v = as_array(a), orderable(v)
    if a.ndim != 1:
        raise ValueError(f"object {'too deep' if a.ndim else 'of too small depth'} for desired array")
    if side not in ("left", "right"):
        raise Unsupported("NumPy reads this side")
    if sorter is not None:
        sorter = as_array(sorter)
        if sorter.dtype.kind not in "iu" or sorter.dtype == numpy.uint64 or sorter.shape != a.shape:
            raise Unsupported("NumPy judges this sorter")
        if a.size and ((sorter < 0) | (sorter >= a.size)).any():
            raise ValueError("Sorter index out of range.")
        a = numpy.take(a, sorter, mode="clip")
    if a.size == 0:
        return recording.full(current_tape(), dense(INTP, v.shape), 0)
    glsl_type(a.dtype)
    dtype = numpy.promote_types(a.dtype, v.dtype)
    row, values = (x.astype(dtype, copy=False).reshape(1, -1) for x in (a, v))
    return relayout(search_rows(row, values, side == "right"), dense(INTP, v.shape))


@implements(numpy.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> GPUArray:
    x, bins = orderable(x), as_array(bins)
    if "c" in (x.dtype.kind, bins.dtype.kind):
        raise TypeError("x and bins may not be complex")
    if bins.ndim != 1:
        raise ValueError("bins must be one-dimensional")
    side = "left" if right else "right"
    edges = (host_view(bins) if is_small(bins) else bins).astype(float, copy=False)
    # NumPy takes the direction from the first two edges that differ, and a NaN there for a fall.
    falls = bins.size > 1 and bool((~(edges[:-1] <= edges[1:])).any())
    if falls:
        steps = edges[:-1] != edges[1:]
        first = int(steps.argmax())
        falls = not edges[first] < edges[first + 1]
        if (edges[:-1] < edges[1:] if falls else edges[:-1] > edges[1:]).any():
            raise ValueError("bins must be monotonically increasing or decreasing")
    if not falls:
        return searchsorted(bins, x, side)
    result = bins.size - searchsorted(bins[::-1], x, side)
    declare_range(result, 0, bins.size)
    return result
