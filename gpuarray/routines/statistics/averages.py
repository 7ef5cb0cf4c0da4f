"""Extremes, weighted averages, covariances and correlations."""

import math
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from ...core.array import GPUArray
from ...core.transfer import summary
from ...dispatch import captured, implements
from ...dispatch.arguments import as_array, if_present
from ...runtime.frames import warn
from ...runtime.numpy_internals import NO_VALUE
from ...trace.dtypes import Unsupported
from ..sorting.sort import in_order, orderable


@implements(*if_present(numpy, "minmax"))
def minmax(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: Any = NO_VALUE,
    initial: Any = NO_VALUE,
    where: Any = NO_VALUE,
) -> tuple[Any, Any]:
    if out is not None:
        raise Unsupported("the pair of results has an `out`")
    a, (least, greatest) = orderable(a), initial if type(initial) is tuple else (initial, initial)
    return numpy.min(a, axis, None, keepdims, least, where), numpy.max(
        a, axis, None, keepdims, greatest, where
    )


def aligned_weights(weights: Any, a: GPUArray, axis: Any) -> GPUArray:
    """Weights of the array's shape, or of that of its `axis`, ready to broadcast against it."""
    weights = as_array(weights)
    if weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    axes = normalize_axis_tuple(axis, a.ndim)
    if weights.shape != tuple(a.shape[k] for k in axes):
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    return numpy.moveaxis(weights[(..., *[None] * (a.ndim - len(axes)))], range(len(axes)), axes)


@captured
def _weighted_mean(a: GPUArray, weights: GPUArray, axis: Any, keepdims: Any) -> tuple[Any, Any, Any]:
    """The mean, the weights' total, and what the host needs: both, if scalars, or else whether no total is 0."""
    weights = aligned_weights(weights, a, axis)
    dtype = numpy.result_type(a.dtype, weights.dtype, *[float] * (a.dtype.kind in "biu"))
    total = weights.sum(axis, dtype, keepdims=keepdims)
    result = numpy.multiply(a, weights, dtype=dtype).sum(axis, keepdims=keepdims) / total
    return result, total, total.all() if result.ndim else numpy.stack([result, total])


@implements(numpy.average)
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: Any = False
) -> Any:
    a, keepdims = orderable(a), keepdims is not NO_VALUE and keepdims
    axis = None if axis is None else normalize_axis_tuple(axis, a.ndim)
    if weights is None:
        result = a.mean(axis, keepdims=keepdims)
        total = result.dtype.type(a.size // result.size)
    else:
        result, total, found = _weighted_mean(a, as_array(weights), axis, keepdims)
        found = summary(found)
        if not result.ndim:
            result, total = found
        if not (found if result.ndim else total):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    if returned and total.shape != result.shape:
        total = numpy.full(result.shape, total, like=a)
    return (result, total) if returned else result


def _observation_weights(weights: Any, name: str, count: int) -> GPUArray:
    weights = as_array(weights).astype(float, copy=False)
    if weights.shape != (count,):
        raise RuntimeError(f"incompatible numbers of samples and {name}")
    if name == "fweights" and (weights != numpy.rint(weights)).any():
        raise TypeError("fweights must be integer")
    if (weights < 0).any():
        raise ValueError(f"{name} cannot be negative")
    return weights


@implements(numpy.cov, scalar=False)
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    ddof = int(not bias) if ddof is None else ddof
    given = [orderable(table) for table in (m, y) if table is not None]
    if any(table.ndim > 2 for table in given):
        raise ValueError("m and y may have at most 2 dimensions")
    dtype = (
        numpy.result_type(*(table.dtype for table in given), float) if dtype is None else numpy.dtype(dtype)
    )
    if dtype.kind not in "fc" or (not rowvar and any(t.ndim == 2 and len(t) == 1 for t in given)):
        raise Unsupported("NumPy has its own reading of this table")
    tables = [t.reshape(1, -1) if t.ndim < 2 else t if rowvar else t.T for t in given]
    table = numpy.concatenate(tables, dtype=dtype, casting="unsafe") if y is not None else tables[0]
    table = table.astype(dtype, copy=False)

    count = table.shape[1]
    named = {"fweights": fweights, "aweights": aweights}
    factors = [_observation_weights(w, name, count) for name, w in named.items() if w is not None]
    if factors:
        weights = math.prod(factors[1:], start=factors[0])
        mean, total = average(table, 1, weights, True, keepdims=True)
        total = total[0, 0].real
        lost = ddof if aweights is None or not ddof else ddof * (weights * factors[-1]).sum() / total
        centred = (table - mean).astype(dtype, copy=False)
        products, freedom = centred @ (centred * weights).T.conj(), total - lost
    else:
        centred = table - table.mean(1, keepdims=True)
        products, freedom = centred @ centred.T.conj(), count - ddof
        if freedom <= 0:
            warn("Degrees of freedom <= 0 for slice", RuntimeWarning)
    scale = math.inf if type(freedom) is not GPUArray and freedom <= 0 else 1 / numpy.maximum(freedom, 0.0)
    return in_order(as_array(products * scale).astype(products.dtype, copy=False).squeeze())


@implements(numpy.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    covariance = cov(x, y, rowvar, dtype=dtype)
    if covariance.ndim == 0:
        return covariance / covariance
    spread = numpy.sqrt(covariance.diagonal().real)
    result = covariance / spread[:, None] / spread
    # Rounding may have taken a part past 1.
    parts = result.view(spread.dtype) if result.dtype.kind == "c" else result
    return in_order(as_array(numpy.clip(parts, -1, 1)).view(result.dtype))
