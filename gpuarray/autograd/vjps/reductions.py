"""Derivatives of reductions and running sums."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy

from ...dispatch.arguments import as_axes
from ...trace.layout import Shape
from ..tracing import VJP, as_operand, composite, derivative, refuse
from .elementwise import safe_divide


class _Reduction:
    def __init__(self, a: Any, axis: Any) -> None:
        self.axes: Shape = as_axes(axis, a.ndim)
        self.shape = tuple(1 if k in self.axes else n for k, n in enumerate(a.shape))
        self.count = math.prod(a.shape[k] for k in self.axes)

    def kept(self, g: Any) -> Any:
        return g.reshape(self.shape)

    def divided(self, g: Any, lost: Any = 0) -> Any:
        # A count can be beyond float16's range.
        return self.kept(g).astype(numpy.promote_types(g.dtype, "f"), copy=False) / max(self.count - lost, 0)


@derivative(numpy.sum)
def _sum(
    y: Any,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: Any = False,
    initial: Any = 0,
    where: Any = True,
) -> list[VJP]:
    over, mask = _Reduction(a, axis), where
    return [over.kept if mask is True else lambda g: numpy.where(mask, over.kept(g), 0)]


@derivative(numpy.mean)
def _mean(y: Any, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> list[VJP]:
    over = _Reduction(a, axis)
    return [over.divided if a.size else over.kept]


@derivative(numpy.max, numpy.min, numpy.amax, numpy.amin)
def _extreme(y: Any, a: Any, axis: Any = None, *, keepdims: Any = False, initial: Any = None) -> list[VJP]:
    over = _Reduction(a, axis)

    def vjp(g: Any) -> Any:
        """Equal extremes share it."""
        chosen = (a == over.kept(y)) | numpy.isnan(a)
        ties = chosen.sum(over.axes, numpy.promote_types(g.dtype, "f"), keepdims=True)
        return numpy.where(chosen, over.kept(g) / numpy.maximum(ties, 1), 0)

    return [vjp]


@derivative(numpy.prod)
def _prod(y: Any, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> list[VJP]:
    over = _Reduction(a, axis)
    last = range(-len(over.axes), 0)

    def earlier(rows: Any) -> Any:
        return numpy.concatenate([numpy.ones_like(rows[:, :1]), numpy.cumprod(rows[:, :-1], 1)], 1)

    def vjp(g: Any) -> Any:
        """The products before and after each element, since dividing fails at a zero."""
        moved = numpy.moveaxis(a, over.axes, last)
        rows = moved.reshape(-1, over.count)
        others = earlier(rows) * earlier(rows[:, ::-1])[:, ::-1]
        return over.kept(g) * numpy.moveaxis(others.reshape(moved.shape), last, over.axes)

    return [vjp if a.size else over.kept]


def _spread_rule(slope: Callable[[Any, Any], Any]) -> Callable[..., list[VJP]]:
    def rule(
        y: Any,
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        *,
        ddof: Any = 0,
        keepdims: Any = False,
        correction: Any = 0,
    ) -> list[VJP]:
        over = _Reduction(a, axis)
        return [
            lambda g: over.divided(slope(g, y), ddof or correction) * (a - a.mean(over.axes, keepdims=True))
        ]

    return rule


derivative(numpy.var)(_spread_rule(lambda g, y: g + g))
derivative(numpy.std)(_spread_rule(safe_divide))


@derivative(numpy.linalg.norm)
def _norm(y: Any, x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> list[VJP]:
    over = _Reduction(x, axis)
    if ord in (None, "fro") or (ord == 2 and len(over.axes) == 1):
        return [lambda g: x * over.kept(safe_divide(g, y))]
    if len(over.axes) != 1 or not 1 <= ord < math.inf:
        refuse("norm", f" for ord={ord!r} over {len(over.axes)} axes")
    return [lambda g: over.kept(g) * numpy.sign(x) * safe_divide(abs(x), over.kept(y)) ** (ord - 1)]


@derivative(numpy.cumsum)
def _cumsum(y: Any, a: Any, axis: Any = None, dtype: Any = None) -> list[VJP]:
    shape, along = a.shape, axis or 0
    return [lambda g: numpy.flip(numpy.cumsum(numpy.flip(g, along), along), along).reshape(shape)]


def _along_first_axis(function: Any, array: Any, axis: Any = 0, *args: Any, **kwargs: Any) -> Any:
    return function(array, axis, *args, **kwargs)


for _method, _function in (
    (numpy.add.reduce, numpy.sum),
    (numpy.multiply.reduce, numpy.prod),
    (numpy.maximum.reduce, numpy.max),
    (numpy.minimum.reduce, numpy.min),
    (numpy.add.accumulate, numpy.cumsum),
):
    composite(_method)(functools.partial(_along_first_axis, _function))


@composite(numpy.ptp)
def _ptp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return numpy.max(a, axis, keepdims=keepdims) - numpy.min(a, axis, keepdims=keepdims)


@composite(numpy.average)
def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: Any = False) -> Any:
    if weights is None:
        return numpy.mean(a, axis, keepdims=keepdims)
    a, weights = as_operand(a), as_operand(weights)
    if weights.shape != a.shape:
        if type(axis) is not int or weights.shape != (a.shape[axis],):
            refuse("average", f" for weights of shape {weights.shape} and an array of shape {a.shape}")
        weights = numpy.moveaxis(weights[(...,) + (None,) * (a.ndim - 1)], 0, axis)
    return (a * weights).sum(axis, keepdims=keepdims) / weights.sum(axis, keepdims=keepdims)


@composite(numpy.trace)
def _trace(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None) -> Any:
    return numpy.diagonal(a, offset, axis1, axis2).sum(-1, dtype)


@composite(numpy.diff)
def _diff(a: Any, n: Any = 1, axis: Any = -1) -> Any:
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n!r}")
    a = numpy.moveaxis(a, axis, 0)
    for _ in range(n):
        a = a[1:] - a[:-1]
    return numpy.moveaxis(a, 0, axis)
