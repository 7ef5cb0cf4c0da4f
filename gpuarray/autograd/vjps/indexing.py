"""Derivatives of reading and writing elements."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from numpy.lib.array_utils import normalize_axis_index

from ...core.array import GPUArray
from ..tracing import VJP, as_operand, assigned, composite, derivative, getitem, plain, primitive, refuse


class IndexedShare(NamedTuple):
    """A gradient that is zero outside `key`. A loop over rows must not make a whole array for each."""

    key: Any
    value: Any


def _may_repeat(key: Any) -> bool:
    parts = key if type(key) is tuple else (key,)
    arrays = [as_operand(part) for part in parts if isinstance(part, GPUArray | numpy.ndarray | Sequence)]
    return any(array.ndim and array.dtype != bool for array in arrays)


def _with_indexed_rule(y: Any, keys: Any, total: Any, *values: Any) -> list[VJP | None]:
    return [None, lambda g: g, *(functools.partial(getitem, key=key) for key in keys)]


@primitive(_with_indexed_rule)
def _with_indexed(keys: Sequence[Any], total: Any, *values: Any) -> Any:
    total = total.copy("K")
    for key, value in zip(keys, values, strict=True):
        if _may_repeat(key):
            numpy.add.at(total, key, value)
        else:
            total[key] = total[key] + value
    return total


def with_indexed(total: Any, indexed: Sequence[IndexedShare]) -> Any:
    return _with_indexed([share.key for share in indexed], total, *(share.value for share in indexed))


@derivative(getitem)
def _getitem(y: Any, a: Any, key: Any) -> list[VJP]:
    return [functools.partial(IndexedShare, key)]


@derivative(assigned)
def _assigned(y: Any, a: Any, value: Any, key: Any) -> list[VJP]:
    def vjp_value(g: Any) -> Any:
        share = g[key]
        if not _may_repeat(key):
            return share
        # Of several writes to one element, only the last counts.
        turns = numpy.arange(share.size, like=plain(g)).reshape(share.shape)
        last = assigned(numpy.zeros(g.shape, int, like=plain(g)), turns, key)
        return numpy.where(last[key] == turns, share, 0)

    return [lambda g: assigned(g, 0, key), vjp_value]


@composite(numpy.take)
def _take(a: Any, indices: Any, axis: Any = None) -> Any:
    a, axis = (a.ravel(), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    indices = as_operand(indices)
    return a[(slice(None),) * axis + (indices.astype(int) if indices.dtype == bool else indices,)]


@composite(numpy.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    arr, axis = (arr.ravel(), 0) if axis is None else (arr, normalize_axis_index(axis, arr.ndim))
    if indices.ndim != arr.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    grid = [
        numpy.arange(n, like=plain(arr)).reshape(-1, *[1] * (arr.ndim - 1 - k))
        for k, n in enumerate(arr.shape)
    ]
    return arr[(*grid[:axis], indices, *grid[axis + 1 :])]


@composite(numpy.sort)
def _sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return _take_along_axis(a, numpy.argsort(a, axis, stable=True), axis)


def moving(function: Any, y: Any, a: Any, *args: Any, **kwargs: Any) -> list[VJP]:
    """The rule of any function that only moves elements and adds zeros: it is asked where they went."""
    shape, size = a.shape, math.prod(a.shape)

    def vjp(g: Any) -> Any:
        sources = function(numpy.arange(1, size + 1, like=plain(g)).reshape(shape), *args, **kwargs)
        zeros = numpy.zeros(size + 1, g.dtype, like=plain(g))
        return with_indexed(zeros, [IndexedShare(sources, g)])[1:].reshape(shape)

    return [vjp]


for _function in (
    *(numpy.repeat, numpy.tile, numpy.delete, numpy.resize, numpy.rot90),
    *(numpy.diagonal, numpy.diag, numpy.diagflat, numpy.lib.stride_tricks.sliding_window_view),
):
    derivative(_function)(functools.partial(moving, _function))


@derivative(numpy.pad)
def _pad(
    y: Any, array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0
) -> list[VJP]:
    if mode in ("edge", "reflect", "symmetric", "wrap"):
        return moving(numpy.pad, y, array, pad_width, mode)
    if mode != "constant" or isinstance(pad_width, dict):
        refuse("pad", f" with mode={mode!r} and pad_width={pad_width!r}")
    before = numpy.broadcast_to(numpy.asarray(pad_width), (array.ndim, 2))[:, 0].tolist()
    inside = tuple(slice(start, start + n) for start, n in zip(before, array.shape, strict=True))
    return [lambda g: g[inside]]
