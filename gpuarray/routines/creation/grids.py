"""Grids of coordinates, index tricks, and conversions between flat and per-axis indices."""

import math
from typing import Any

import numpy

from ...core import recording
from ...core.array import GPUArray
from ...core.ranges import declare_range
from ...dispatch import call, captured, implements, leave_small
from ...dispatch.arguments import as_array, as_shape
from ...trace.dtypes import SCALARS, NoWork, Unsupported
from ...trace.layout import MAX_ELEMENTS, broadcast_shapes, dense
from ..indexing.advanced import counting
from ..indexing.bounds import range_against
from ..indexing.choose import call_back
from ..indexing.masks import coordinates
from ..indexing.take import as_indices, bounded


def _on_axis(vector: Any, axis: int, ndim: int) -> Any:
    return vector.reshape((1,) * axis + (vector.size,) + (1,) * (ndim - axis - 1))


def _filled(vectors: list[Any]) -> list[GPUArray]:
    """Each of an open grid's vectors, copied out to the whole grid."""
    shape = broadcast_shapes(*[vector.shape for vector in vectors])
    return [recording.copy(as_array(vector), dense(vector.dtype, shape)) for vector in vectors]


@implements(numpy.meshgrid, always=True)
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    sizes = [numpy.size(x) for x in xi]
    if not xi or indexing not in ("xy", "ij") or (not copy and any(isinstance(x, numpy.ndarray) for x in xi)):
        raise NoWork("NumPy judges these arguments, and makes views of its own arrays")
    leave_small(max(sizes) if sparse and all(sizes) else math.prod(sizes), *xi)
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    vectors = [_on_axis(as_array(x), axis, len(xi)) for x, axis in zip(xi, axes, strict=True)]
    if copy:
        return tuple([vector.copy() for vector in vectors] if sparse else _filled(vectors))
    return (
        type(numpy.meshgrid(0, copy=False, sparse=True))(vectors)
        if sparse
        else numpy.broadcast_arrays(*vectors)
    )


def _open_indices(dimensions: Any, dtype: Any, sparse: bool) -> list[GPUArray]:
    shape = as_shape(tuple(dimensions))
    if min(shape, default=0) <= 0 or numpy.dtype(dtype).kind not in "iufc":
        raise NoWork("NumPy judges these arguments")
    leave_small(max(shape) if sparse else math.prod(shape))
    return [_on_axis(counting(extent, dtype=dtype), axis, len(shape)) for axis, extent in enumerate(shape)]


@implements(numpy.indices, always=True)
def indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    vectors = _open_indices(dimensions, dtype, sparse)
    if sparse:
        return tuple(vectors)
    result = numpy.stack(_filled(vectors))
    if result.dtype.kind in "iu" and max(result.shape[1:]) <= numpy.iinfo(result.dtype).max:
        declare_range(result, 0, max(result.shape[1:]) - 1)
    return result


@implements(numpy.fromfunction, always=True, scalar=False)
def fromfunction(function: Any, shape: Any, *, dtype: Any = float, like: Any = None, **kwargs: Any) -> Any:
    return call_back(function, *_filled(_open_indices(shape, dtype, False)), **kwargs)


@implements(numpy.ix_)
def ix_(*args: Any) -> tuple[Any, ...]:
    vectors = [as_array(arg) for arg in args]
    if any(vector.ndim != 1 or vector.size == 0 for vector in vectors):
        raise NoWork("NumPy judges these arguments")
    vectors = [vector.nonzero()[0] if vector.dtype == bool else vector for vector in vectors]
    return tuple(_on_axis(vector, axis, len(args)) for axis, vector in enumerate(vectors))


def _length(key: Any) -> int:
    """Of the range that a slice stands for in the index tricks."""
    if type(key) is not slice or not SCALARS.issuperset(map(type, (key.start or 0, key.stop, key.step or 1))):
        raise NoWork("NumPy judges this range")
    if numpy.iscomplexobj(key.step):
        return int(abs(key.step))
    return max(0, math.ceil((key.stop - (key.start or 0)) / (key.step or 1)))


def _range(key: slice) -> Any:
    bounds = key.start or 0, key.stop
    if numpy.iscomplexobj(key.step):
        return call(numpy.linspace, (*bounds, int(abs(key.step))), {})
    return call(numpy.arange, (*bounds, 1 if key.step is None else key.step), {})


@implements(type(numpy.mgrid).__getitem__, always=True)
def grid(indexer: Any, key: Any) -> Any:
    return _grid(key, indexer.sparse)


@captured
def _grid(key: Any, sparse: bool) -> Any:
    if type(key) is slice:
        length = _length(key)
        leave_small(length)
        if not numpy.iscomplexobj(key.step):
            return _range(key)
        start, dtype = key.start or 0, numpy.result_type(key.start or 0, key.stop, abs(key.step))
        step = (key.stop - start) / float(length - 1) if length > 1 else 1
        return counting(length, dtype=dtype) * step + start
    lengths = [_length(item) for item in key]
    leave_small(0 if sparse or not key else math.prod(lengths))
    return numpy.stack(_filled(list(numpy.ogrid[key])))


@implements(type(numpy.r_).__getitem__, always=True)
def join(indexer: Any, key: Any) -> Any:
    return _joined(key if type(key) is tuple else (key,), indexer.axis, indexer.ndmin, indexer.trans1d)


@captured
def _joined(key: tuple[Any, ...], axis: int, ndmin: int, last: int) -> Any:
    items = list(key)
    if items and type(items[0]) is str and len(items) > 1:
        if items[0] in ("r", "c"):
            raise Unsupported("the result is a matrix")
        given = [int(word) for word in items.pop(0).split(",")]
        axis, ndmin, last = [*given, *[axis, ndmin, last][len(given) :]][:3]
    if any(type(item) is str for item in items):
        raise NoWork("NumPy reads this directive")
    arrays = [item for item in items if type(item) is not slice]
    leave_small(sum(_length(i) if type(i) is slice else numpy.size(i) for i in items), *arrays)
    pieces, kinds = [], []
    for item in items:
        piece = as_array(_range(item) if type(item) is slice else item)
        kinds.append(item if type(item) in SCALARS else piece.dtype)
        rank, missing = piece.ndim, ndmin - piece.ndim
        if missing > 0:
            piece = piece[(None,) * missing + (...,)]
            if rank and last != -1:
                # `last` says where the piece's own axes go among the new ones.
                start = last if last >= 0 else last + missing + 1
                piece = piece.transpose(
                    (*range(missing)[:start], *range(missing, ndmin), *range(missing)[start:])
                )
        pieces.append(piece)
    dtype = numpy.result_type(*kinds)
    for k, item in enumerate(items):
        if type(item) in SCALARS:
            pieces[k] = as_array(numpy.array(item, dtype, ndmin=ndmin))
    return numpy.concatenate(pieces, axis, dtype=dtype)


def _require_within(index: GPUArray, extent: int, message: str) -> None:
    low, high = range_against(index, extent)
    if low < 0 or high >= extent:
        raise ValueError(message)


def _slowest_first(items: Any, order: Any) -> list[Any]:
    if order not in ("C", "F"):
        raise NoWork("NumPy judges this order")
    return list(items)[:: 1 if order == "C" else -1]


@implements(numpy.unravel_index)
def unravel_index(indices: Any, shape: Any, order: Any = "C") -> tuple[Any, ...]:
    extents = _slowest_first(as_shape(shape), order)
    size = math.prod(extents)
    if numpy.size(indices) == 0 or min(extents, default=0) <= 0 or size >= 1 << 63:
        raise NoWork("NumPy judges these arguments")
    rest = as_indices(as_array(indices))
    _require_within(rest, size, f"an index is out of bounds for array with size {size}")
    if size <= MAX_ELEMENTS:
        found = coordinates(rest, tuple(extents), numpy.intp)
    else:
        rest = rest.astype(numpy.intp, "C")
        found = [rest // math.prod(extents[k + 1 :]) % extent for k, extent in enumerate(extents)]
    return tuple(_slowest_first(found, order))


@implements(numpy.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: Any = "C") -> Any:
    extents, columns = as_shape(dims), [as_indices(as_array(index)) for index in multi_index]
    modes = mode if type(mode) in (tuple, list) else [mode] * len(extents)
    sizes = [*extents, *[column.size for column in columns]]
    if (
        not len(modes) == len(columns) == len(extents)
        or min(sizes, default=0) <= 0
        or math.prod(extents) >> 63
    ):
        raise NoWork("NumPy judges these arguments")
    result: Any = 0
    for column, extent, own in _slowest_first(zip(columns, extents, modes, strict=True), order):
        if own == "raise":
            _require_within(column, extent, "invalid entry in coordinates array")
        result = result * extent + bounded(column, extent, 0, own).astype(numpy.intp)
    return result
