"""Elementwise functions that are not ufuncs."""

import operator
from typing import Any

import numpy
from numpy import ndarray
from numpy.lib.array_utils import normalize_axis_index

from ...core.array import GPUArray
from ...dispatch import implements
from ...dispatch.arguments import as_array, as_operand, deliver
from ...runtime.numpy_internals import NO_VALUE, clip_ufunc
from ...trace.dtypes import NoWork, Unsupported
from ..manipulation.repeat import in_own_order
from ..ufunc.call import leave_small_broadcast, select


@implements(numpy.where, always=True, scalar=False, bfloat16=True)
def where(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        leave_small_broadcast(as_operand(condition))
        return numpy.nonzero(as_array(condition))
    if len(choices) != 2:
        raise NoWork("NumPy has the error for this")
    condition, x, y = map(as_operand, (condition, *choices))
    if GPUArray not in map(type, (condition, x, y)):
        raise NoWork("the operands are scalars")
    leave_small_broadcast(condition, x, y)
    # NumPy's own conversion: unlike a ufunc's, it may wrap a Python integer.
    samples = [numpy.zeros((), a.dtype) if type(a) is GPUArray else a for a in (x, y)]
    converted = numpy.where([True, False], *samples)
    x, y = (a if type(a) is GPUArray else value for a, value in zip((x, y), converted, strict=True))
    return select(condition, x, y, converted.dtype)


@implements(ndarray.clip)
def clip_method(a: Any, min: Any = None, max: Any = None, out: Any = None, **kwargs: Any) -> Any:
    a = as_array(a)
    if a.dtype.kind in "iu":
        limits = numpy.iinfo(a.dtype)
        min = None if type(min) is int and min <= limits.min else min
        max = None if type(max) is int and max >= limits.max else max
    if min is None:
        return (
            numpy.positive(a, out=out, **kwargs) if max is None else numpy.minimum(a, max, out=out, **kwargs)
        )
    return (
        numpy.maximum(a, min, out=out, **kwargs)
        if max is None
        else clip_ufunc(a, min, max, out=out, **kwargs)
    )


@implements(numpy.clip)
def clip(a: Any, a_min: Any = NO_VALUE, a_max: Any = NO_VALUE, out: Any = None, **kwargs: Any) -> Any:
    if a_min is NO_VALUE and a_max is NO_VALUE:
        return clip_method(a, out=out, **kwargs)
    if a_min is NO_VALUE or a_max is NO_VALUE or "min" in kwargs or "max" in kwargs:
        raise Unsupported("the bounds are not NumPy's")
    return clip_method(a, a_min, a_max, out, **kwargs)


@implements(numpy.round, numpy.around, ndarray.round)
def round(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    a, decimals = as_array(a), operator.index(decimals)
    if a.dtype.kind == "c":
        result = numpy.empty_like(a)
        result.real, result.imag = round(a.real, decimals), round(a.imag, decimals)
    elif a.dtype.kind in "iu" and decimals >= 0:
        result = a.copy("K")
    elif decimals == 0:
        result = numpy.rint(a)
    elif a.dtype == bool or abs(decimals) > 22 or (out is not None and out.dtype != a.dtype):
        raise Unsupported("NumPy's scale or working dtype is its own here")
    else:
        scale = 10.0 ** abs(decimals)
        result = numpy.rint(a * scale) / scale if decimals > 0 else numpy.rint(a / scale) * scale
        result = in_own_order(result, a)
    return deliver(result, out, "same_kind")


@implements(ndarray.conj, ndarray.conjugate, scalar=False)
def conjugate(a: GPUArray) -> Any:
    return numpy.conjugate(a) if a.dtype.kind == "c" else a


@implements(numpy.angle)
def angle(z: Any, deg: bool = False) -> Any:
    z = as_array(z)
    result = numpy.arctan2(z.imag, z.real) if z.dtype.kind == "c" else numpy.arctan2(0, z)
    return result * (180 / numpy.pi) if deg else result


@implements(numpy.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = NO_VALUE, append: Any = NO_VALUE) -> Any:
    if n == 0:
        return a
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n!r}")
    a = as_array(a)
    if a.ndim == 0:
        raise ValueError("diff requires input that is at least one dimensional")
    axis = normalize_axis_index(axis, a.ndim)
    if prepend is not NO_VALUE or append is not NO_VALUE:
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        pieces = [as_array(piece) for piece in (prepend, a, append) if piece is not NO_VALUE]
        a = numpy.concatenate(
            [piece if piece.ndim else numpy.broadcast_to(piece, edge) for piece in pieces], axis
        )
    lead = (slice(None),) * axis
    difference = numpy.not_equal if a.dtype == bool else numpy.subtract
    for _ in range(n):
        a = difference(a[(*lead, slice(1, None))], a[(*lead, slice(-1))])
    return a


def _triangle(m: Any, k: Any, lower: bool) -> Any:
    m = as_array(m)
    if m.ndim == 0:
        raise TypeError("tri() missing 1 required positional argument: 'N'")
    below = numpy.tri(*m.shape[-2:], k=k, dtype=bool, like=m)
    zero = m.dtype.type(0)
    return select(below, m, zero, m.dtype) if lower else select(below, zero, m, m.dtype)


@implements(numpy.tril, bfloat16=True)
def tril(m: Any, k: Any = 0) -> Any:
    return _triangle(m, k, True)


@implements(numpy.triu, bfloat16=True)
def triu(m: Any, k: Any = 0) -> Any:
    return _triangle(m, k - 1, False)


@implements(ndarray.__contains__)
def contains(a: GPUArray, value: Any) -> bool:
    return bool(numpy.any(a == value))
