"""Medians, quantiles and percentiles, with and without their NaNs."""

import functools
import math
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from ...core.array import GPUArray
from ...core.constructors import relayout
from ...core.ranges import declare_range
from ...dispatch import implements
from ...dispatch.arguments import as_array, deliver
from ...runtime.numpy_internals import NO_VALUE
from ...trace.dtypes import DType, NoWork, Unsupported
from ...trace.layout import Shape, dense
from ..sorting.partition import order_statistics
from ..sorting.sort import in_order, orderable, packed, search_rows, sort_rows
from .averages import aligned_weights
from .nanfunctions import check_warnings

# Hyndman and Fan's alpha and beta.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_ROUNDINGS = {"lower": numpy.floor, "higher": numpy.ceil, "nearest": numpy.rint}


def _locate(n: Any, q: Any, method: str) -> tuple[Any, Any]:
    """The rank at or below each quantile of n values, and how far it is from there to the next, if at all."""
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        place = n * q + (alpha + q * (1 - alpha - beta)) - 1
    elif method == "closest_observation":
        return numpy.rint(n * q) - 1, None
    elif method == "inverted_cdf":
        return numpy.ceil(n * q - 1), None
    else:
        place = n * q - 1 if method == "averaged_inverted_cdf" else (n - 1) * q
    if method in _ROUNDINGS:
        return _ROUNDINGS[method](place), None
    if method == "linear" and q.dtype.kind != "f":
        return place, None
    rank = numpy.floor(place)
    fraction = place - rank
    if method in ("midpoint", "averaged_inverted_cdf"):
        fraction = (fraction > 0) * 0.5 + (0 if method == "midpoint" else 0.5)
    return rank, fraction


def _reduced_axes(axis: Any, ndim: int) -> Shape:
    return tuple(range(ndim)) if axis is None else normalize_axis_tuple(axis, ndim)


def _as_rows(a: GPUArray, axes: Shape) -> GPUArray:
    """A row for each result. The order within a row does not matter, so it follows memory."""
    kept = [axis for axis in range(a.ndim) if axis not in axes]
    inner = [axis for axis in a._layout.order if axis in axes]
    return a.transpose(kept + inner).reshape(-1, math.prod(a.shape[axis] for axis in axes))


def _result(values: GPUArray, lead: Shape, a: GPUArray, axes: Shape, keepdims: Any, out: Any) -> Any:
    keeps = keepdims is not NO_VALUE and keepdims
    shape = tuple(1 if k in axes else n for k, n in enumerate(a.shape) if keeps or k not in axes)
    return deliver(relayout(in_order(values), dense(values.dtype, lead + shape)), out)


def _valid_counts(rows: GPUArray) -> GPUArray:
    check_warnings(rows)
    return numpy.count_nonzero(~numpy.isnan(rows), axis=1, keepdims=True)


def _at_ranks(rows: GPUArray, counts: Any, ranks: list[Any]) -> list[GPUArray]:
    """The values at each set of ranks, kept within the counts. A NaN that is counted spreads to all."""
    width = ranks[0].shape[-1]
    spreads_nan = type(counts) is int and rows.dtype.kind in "fc"
    joined = numpy.concatenate([*ranks, [counts - 1]] if spreads_nan else ranks, -1).astype(numpy.intp)
    values = order_statistics(rows, numpy.maximum(numpy.minimum(joined, counts - 1), 0))
    if spreads_nan:
        values = numpy.where(numpy.isnan(last := values[:, -1:]), last, values)
    return [values[:, k * width : (k + 1) * width] for k in range(len(ranks))]


def _median(
    skips_nan: bool,
    a: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = False,
    keepdims: Any = False,
) -> Any:
    a = orderable(a)
    axes = _reduced_axes(axis, a.ndim)
    rows = _as_rows(a, axes)
    n = rows.shape[1]
    if skips_nan and a.dtype.kind in "fc":
        counts = _valid_counts(rows)
        (middle,) = _at_ranks(rows, counts, [numpy.hstack([(counts - 1) >> 1, counts >> 1])])
        values = numpy.where(counts[:, 0] & 1, middle[:, 0], middle.mean(1))
    else:
        (middle,) = _at_ranks(rows, n, [numpy.arange((n - 1) // 2, n // 2 + 1)])
        values = middle.mean(1)
    if a.dtype.kind == "c":
        # Dividing would spread a NaN to the other part.
        values = numpy.where(numpy.isnan(middle[:, 0]), middle[:, 0], values)
    result = _result(as_array(values), (), a, axes, keepdims, out)
    if out is not None or len(axes) != 1:
        return result
    # Along one axis, the others keep their order in memory.
    kept = [k for k in range(a.ndim) if k not in axes or result.ndim == a.ndim]
    return in_order(result, tuple([kept.index(k) for k in a._layout.order if k in kept]))


implements(numpy.median)(functools.partial(_median, False))
implements(numpy.nanmedian)(functools.partial(_median, True))


def _interpolated(rows: GPUArray, q: Any, method: str, dtype: DType, skips_nan: bool) -> GPUArray:
    counts = _valid_counts(rows) if skips_nan else rows.shape[1]
    # A count takes the dtype of q, as a Python integer would.
    n = counts.astype(q.dtype) if isinstance(counts, GPUArray) and q.dtype.kind == "f" else counts
    rank, fraction = _locate(n, q, method)
    if fraction is None:
        return _at_ranks(rows, counts, [rank])[0]
    low, high = _at_ranks(rows, counts, [rank, rank + 1])
    # From the nearer of the two, so that the result never passes it.
    is_high = fraction >= 0.5
    share = numpy.where(is_high, fraction - 1, fraction).astype(dtype)
    return numpy.where(is_high, high, low) + (high - low) * share


def _weighted(rows: GPUArray, weights: GPUArray, q: Any, skips_nan: bool) -> GPUArray:
    rows, bad = packed(rows), (weights < 0).any()
    counts = _valid_counts(rows) if skips_nan else rows.shape[1]
    if skips_nan:
        weights = numpy.where(numpy.isnan(rows), 0, weights)
    order = sort_rows(rows, True)
    declare_range(order, 0, rows.shape[1] - 1)
    totals = numpy.cumsum(numpy.take_along_axis(weights, order, 1), 1, float)
    whole = totals[:, -1:]
    if bad | (~(numpy.isfinite(whole) & (whole > 0)) & (counts > 0)).any():
        raise ValueError("Weights must be non-negative and finite, and not all zero.")
    # The zeroth quantile is the first value that has any weight.
    q = q if q.dtype.kind == "f" else q.astype(float)
    shares = (totals / whole).astype(q.dtype, copy=False)
    wanted = as_array(numpy.maximum(q, numpy.finfo(q.dtype).smallest_subnormal))
    ranks = search_rows(shares, numpy.broadcast_to(wanted, (len(rows), q.size)))
    ranks = numpy.clip(numpy.minimum(ranks, counts - 1), 0, rows.shape[1] - 1)
    values = numpy.take_along_axis(rows, numpy.take_along_axis(order, ranks, 1), 1)
    if rows.dtype.kind == "f" and not skips_nan:
        values = numpy.where(numpy.isnan(rows).any(1, keepdims=True), numpy.nan, values)
    return values


@functools.lru_cache(256)
def _result_dtype(function: Any, dtype: DType, q: Any, method: Any) -> DType:
    """NumPy's versions differ, so it is asked. `q` is a dtype, or a type that Python takes for a number."""
    sample = q(1) if isinstance(q, type) else numpy.ones(1, q)
    return function(numpy.zeros(2, dtype), sample, method=method).dtype


def _quantile(
    function: Any,
    whole: int,
    skips_nan: bool,
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = False,
    method: Any = "linear",
    keepdims: Any = False,
    *,
    weights: Any = None,
) -> Any:
    a, given = orderable(a), numpy.asarray(q)
    if given.size == 0:
        raise NoWork("there are no quantiles")
    if given.dtype.kind not in "iuf" or given.ndim > 2 or (weights is not None and method != "inverted_cdf"):
        raise Unsupported("NumPy judges these arguments")
    q_type: Any = type(q) if isinstance(q, int | float) else given.dtype
    dtype = _result_dtype(function, a.dtype, q_type, method)
    if out is not None and not numpy.can_cast(dtype, out.dtype, "same_kind"):
        raise Unsupported("NumPy judges this cast, which depends on the method")
    q = given.ravel() / whole if whole > 1 else given.ravel()
    if not (q.min() >= 0 and q.max() <= 1):
        raise ValueError(f"{'Percentiles' if whole > 1 else 'Quantiles'} must be in the range [0, {whole}]")
    axes, skips_nan = _reduced_axes(axis, a.ndim), skips_nan and a.dtype.kind == "f"
    if weights is None:
        values = _interpolated(_as_rows(a, axes), q, method, dtype, skips_nan)
    else:
        weights = numpy.broadcast_to(aligned_weights(weights, a, axis), a.shape)
        inner = [axis for axis in range(a.ndim) if axis not in axes] + list(axes)
        length = math.prod(a.shape[axis] for axis in axes)
        rows, weights = (x.transpose(inner).reshape(-1, length) for x in (a, weights))
        values = _weighted(rows, weights, q, skips_nan)
    return _result(as_array(values).astype(dtype, copy=False).T, given.shape, a, axes, keepdims, out)


for _function, _whole, _skips_nan in (
    (numpy.quantile, 1, False),
    (numpy.percentile, 100, False),
    (numpy.nanquantile, 1, True),
    (numpy.nanpercentile, 100, True),
):
    implements(_function)(functools.partial(_quantile, _function, _whole, _skips_nan))
