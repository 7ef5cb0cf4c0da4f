"""Vector and matrix norms."""

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from ...core.array import GPUArray
from ...dispatch import implements
from ...dispatch.arguments import as_array, restore_axes
from ...trace.dtypes import NoWork, Unsupported


def _euclidean(x: GPUArray, axes: tuple[int, ...]) -> Any:
    squares = x.real**2 + x.imag**2 if x.dtype.kind == "c" else x * x
    return numpy.sqrt(squares.sum(axes))


def _vector_norm(x: GPUArray, ord: Any, axes: tuple[int, ...]) -> Any:
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order '{ord}' for vectors")
    if ord is None or ord == 2:
        return _euclidean(x, axes)
    sizes = abs(x)
    if ord in (numpy.inf, -numpy.inf):
        return sizes.max(axes) if ord > 0 else sizes.min(axes)
    if ord in (0, 1):
        return (sizes if ord else (x != 0).astype(sizes.dtype)).sum(axes)
    return (sizes ** float(ord)).sum(axes) ** numpy.reciprocal(ord, dtype=sizes.dtype)


def _matrix_norm(x: GPUArray, ord: Any, axes: tuple[int, ...]) -> Any:
    if ord in (None, "fro", "f"):
        return _euclidean(x, axes)
    if ord in (2, -2, "nuc"):
        values = numpy.linalg.svd(numpy.moveaxis(x, axes, (-2, -1)), compute_uv=False)
        return values.sum(-1) if ord == "nuc" else values.max(-1) if ord > 0 else values.min(-1)
    if ord not in (1, -1, numpy.inf, -numpy.inf):
        raise ValueError("Invalid norm order for matrices.")
    sums = abs(x).sum(axes[0 if abs(ord) == 1 else 1], keepdims=True)
    return sums.max(axes) if ord > 0 else sums.min(axes)


def _norm(x: Any, ord: Any, axis: Any, keepdims: bool, as_vector: bool) -> Any:
    x = as_array(x)
    if x.size == 0 or x._layout.type is None:
        raise NoWork("NumPy has the rules for this array")
    x = x if x.dtype.kind in "fc" else x.astype(float)
    if axis is not None and not isinstance(axis, int | numpy.integer | tuple):
        raise Unsupported("the axis is not NumPy's")
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    if len(axes) == 1 or as_vector:
        result = _vector_norm(x, ord, axes)
    elif len(axes) == 2:
        result = _matrix_norm(x, ord, axes)
    else:
        raise ValueError("Improper number of dimensions to norm.")
    return restore_axes(as_array(result), tuple(sorted(axes))) if keepdims else result


@implements(numpy.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    return _norm(x, ord, axis, keepdims, True)


@implements(numpy.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    return _norm(x, ord, (-2, -1), keepdims, False)


@implements(numpy.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    return _norm(x, ord, axis, keepdims, axis is None and ord is None)
