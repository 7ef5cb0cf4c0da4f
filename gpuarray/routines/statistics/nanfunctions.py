"""Reductions and accumulations that leave out NaNs. Looking for a slice with nothing else would mean a wait,
so NumPy's warnings about those are not given, unless they would be errors."""

import functools
from typing import Any

import numpy

from ...core.array import GPUArray
from ...core.errors import QUIET, error_mode
from ...core.transfer import summary
from ...dispatch import captured, implements
from ...dispatch.arguments import as_array, check_cast, deliver
from ...runtime.numpy_internals import NO_VALUE
from ...trace.dtypes import LeftToHost
from ..sorting.sort import orderable
from ..ufunc.call import as_mask, select
from ..ufunc.reduce import reduce


def check_warnings(a: GPUArray) -> None:
    if a.dtype.kind in "fc" and error_mode() != QUIET:
        raise LeftToHost(
            "a warnings filter makes an error of a slice without values, which only NumPy looks for"
        )


def _filled(a: GPUArray, value: Any) -> GPUArray:
    return select(numpy.isnan(a), value, a, a.dtype) if a.dtype.kind in "fc" else a


def _with_identity(function: Any, identity: int, a: Any, *args: Any, **kwargs: Any) -> Any:
    return function(_filled(orderable(a), identity), *args, **kwargs)


implements(numpy.nansum)(functools.partial(_with_identity, numpy.sum, 0))
implements(numpy.nanprod)(functools.partial(_with_identity, numpy.prod, 1))
implements(numpy.nancumsum)(functools.partial(_with_identity, numpy.cumsum, 0))
implements(numpy.nancumprod)(functools.partial(_with_identity, numpy.cumprod, 1))


def _extreme(ufunc: numpy.ufunc, a: Any, axis: Any = None, out: Any = None, *args: Any, **kwargs: Any) -> Any:
    check_warnings(a := as_array(a))
    return reduce(ufunc, a, axis, None, out, *args, **kwargs)


implements(numpy.nanmin)(functools.partial(_extreme, numpy.fmin))
implements(numpy.nanmax)(functools.partial(_extreme, numpy.fmax))


@captured
def _places(is_max: bool, a: GPUArray, axis: Any, keepdims: Any) -> tuple[Any, Any]:
    """The result, and a number that is -1 if it points at a NaN, and otherwise a lone result itself."""
    function, worst = (numpy.argmax, -numpy.inf) if is_max else (numpy.argmin, numpy.inf)
    result = function(_filled(a, worst), axis, keepdims=keepdims)
    is_flat = axis is None or a.ndim == 0
    places = result.reshape(1) if is_flat else result if keepdims else numpy.expand_dims(result, axis)
    found = numpy.take_along_axis(a, places, None if is_flat else axis)
    return result, numpy.where(numpy.isnan(found).any(), -1, 0 if result.ndim else result)


def _where_extreme(is_max: bool, a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    a = orderable(a)
    if a.dtype.kind not in "fc":
        return (numpy.argmax if is_max else numpy.argmin)(a, axis, out, keepdims=keepdims)
    if out is not None:
        check_cast(out.dtype, numpy.dtype(numpy.intp), "safe")
    result, sign = _places(is_max, a, axis, keepdims is not NO_VALUE and bool(keepdims))
    if (sign := summary(sign)[()]) >= 0:
        return deliver(result, out) if result.ndim or out is not None else sign
    if not reduce(numpy.logical_or, ~numpy.isnan(a), axis).all():
        raise ValueError("All-NaN slice encountered")
    return deliver(result, out)


implements(numpy.nanargmin)(functools.partial(_where_extreme, False))
implements(numpy.nanargmax)(functools.partial(_where_extreme, True))


def _present(a: GPUArray, dtype: Any, out: Any, where: Any) -> GPUArray:
    if dtype is not None and numpy.dtype(dtype).kind not in "fc":
        raise TypeError("If a is inexact, then dtype must be inexact")
    if out is not None and out.dtype.kind not in "fc":
        raise TypeError("If a is inexact, then out must be inexact")
    check_warnings(a)
    present = ~numpy.isnan(a)
    return (
        present
        if where is True or where is NO_VALUE
        else present & numpy.broadcast_to(as_mask(where), a.shape)
    )


@implements(numpy.nanmean)
def nanmean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False, *, where: Any = True
) -> Any:
    a = orderable(a)
    if a.dtype.kind in "fc":
        where = _present(a, dtype, out, where)
    return numpy.mean(a, axis, dtype, out, keepdims, where=where)


@implements(numpy.nanvar)
def nanvar(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
    mean: Any = NO_VALUE,
    correction: Any = NO_VALUE,
) -> Any:
    a = orderable(a)
    options = {"mean": mean, "correction": correction}
    if a.dtype.kind not in "fc":
        return numpy.var(a, axis, dtype, out, ddof, keepdims, where=where, **options)
    present = _present(a, dtype, out, where)
    variance = numpy.var(a, axis, dtype, None, ddof, keepdims, where=present, **options)
    if dtype is None:
        variance = variance.astype(numpy.finfo(a.dtype).dtype, copy=False)
    lost = ddof if correction is NO_VALUE else correction
    if lost:
        # With no degrees of freedom left this gives NaN, where `var` gives infinity.
        counts = reduce(numpy.add, present, axis, numpy.intp, None, keepdims)
        variance = select(counts > lost, variance, numpy.nan, variance.dtype)
    return deliver(variance, out)


@implements(numpy.nanstd)
def nanstd(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *args: Any, **kwargs: Any) -> Any:
    variance = nanvar(a, axis, dtype, None, *args, **kwargs)
    return deliver(numpy.sqrt(variance).astype(variance.dtype, copy=False), out, "same_kind")
