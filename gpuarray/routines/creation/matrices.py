"""Diagonals and triangles, as arrays and as indices."""

import functools
import operator
from typing import Any

import numpy
from numpy import ndarray

from ...core import recording
from ...core.array import GPUArray
from ...dispatch import call, current_tape, implements, leave_small
from ...dispatch.arguments import as_array, as_integer
from ...trace.dtypes import NoWork, glsl_type
from ...trace.layout import dense
from ...trace.ops import Opcode
from ..indexing.advanced import counting, restrided
from ..indexing.choose import call_back
from ..indexing.masks import coordinates, counted_positions


@implements(numpy.diagflat, always=True)
def diagflat(v: Any, k: Any = 0) -> GPUArray:
    k = operator.index(k)
    n = numpy.size(v) + abs(k)
    leave_small(n * n if numpy.size(v) else 0, v)
    v = as_array(v).ravel()
    result = recording.full(current_tape(), dense(v.dtype, (n, n)), 0)
    recording.assign(restrided(result[max(-k, 0) :, max(k, 0) :], v.shape, (sum(result.strides),)), v)
    return result


@implements(numpy.diag, always=True)
def diag(v: Any, k: Any = 0) -> Any:
    if numpy.ndim(v) == 1:
        return diagflat(v, k)
    if numpy.ndim(v) != 2 or type(v) is not GPUArray:
        raise NoWork("NumPy judges this array, or makes the view")
    return v.diagonal(k)


@implements(numpy.trace, ndarray.trace)
def trace(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, out: Any = None) -> Any:
    return as_array(a).diagonal(offset, axis1, axis2).sum(-1, dtype, out)


# A few powers are written by one kernel, which fuses; more take a scan.
MAX_FUSED_POWERS = 32


@implements(numpy.vander, always=True)
def vander(x: Any, N: Any = None, increasing: bool = False) -> Any:
    columns = numpy.size(x) if N is None else operator.index(N)
    leave_small(numpy.size(x) * columns if numpy.ndim(x) == 1 else 0, x)
    x = as_array(x)
    dtype = numpy.promote_types(x.dtype, int)
    if columns <= MAX_FUSED_POWERS:
        layout, k = dense(dtype, (x.size, columns)), counting(columns)
        name, operands = glsl_type(dtype), [x[:, None], k if increasing else columns - 1 - k]
        return recording.record_map(
            layout, Opcode("running_power", name), operands, [name, "i32"], cost=columns
        )
    powers = recording.full(current_tape(), dense(dtype, (x.size, columns)), 1)
    repeated = recording.copy(x[:, None], dense(dtype, (x.size, columns - 1)))
    recording.assign(powers[:, 1:] if increasing else powers[:, -2::-1], repeated.cumprod(1))
    return powers


def _triangle_indices(lower: bool, n: Any, k: Any = 0, m: Any = None) -> tuple[GPUArray, ...]:
    n, k, m = map(as_integer, (n, k, n if m is None else m))
    leave_small(n * m if n > 0 else 0)
    k = min(max(k if lower else k - 1, -n), m)
    below = int(numpy.clip(numpy.arange(n) + k + 1, 0, m).sum())
    offsets = counting(m, 1, 2) - counting(n, 0, 2)
    mask = offsets <= k if lower else offsets > k
    positions = counted_positions(as_array(mask), below if lower else n * m - below)
    return tuple(coordinates(positions, (n, m), numpy.intp))


def _triangle_indices_from(lower: bool, arr: Any, k: Any = 0) -> tuple[GPUArray, ...]:
    if arr.ndim != 2:
        raise ValueError("input array must be 2-d")
    return call(numpy.tril_indices if lower else numpy.triu_indices, (arr.shape[0], k, arr.shape[1]), {})


implements(numpy.tril_indices, always=True)(functools.partial(_triangle_indices, True))
implements(numpy.triu_indices, always=True)(functools.partial(_triangle_indices, False))
implements(numpy.tril_indices_from)(functools.partial(_triangle_indices_from, True))
implements(numpy.triu_indices_from)(functools.partial(_triangle_indices_from, False))


@implements(numpy.mask_indices, always=True)
def mask_indices(n: Any, mask_func: Any, k: Any = 0) -> tuple[GPUArray, ...]:
    n = operator.index(n)
    leave_small(n * n if n > 0 else 0)
    ones = recording.full(current_tape(), dense(numpy.dtype(int), (n, n)), 1)
    return call_back(lambda: call(numpy.nonzero, (mask_func(ones, k) != 0,), {}))


@implements(numpy.diag_indices, always=True)
def diag_indices(n: Any, ndim: Any = 2) -> tuple[Any, ...]:
    return (call(numpy.arange, (n,), {}),) * ndim


@implements(numpy.diag_indices_from)
def diag_indices_from(arr: Any) -> tuple[Any, ...]:
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError("input array must be at least 2-d, with dimensions of equal length")
    return diag_indices(arr.shape[0], arr.ndim)
