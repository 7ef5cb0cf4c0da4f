"""Polynomials as coefficients: the highest power first, but last in `numpy.polynomial`."""

import functools
from typing import Any

import numpy
from numpy.polynomial import polynomial

from ...core import recording
from ...core.array import GPUArray
from ...core.base import host_view
from ...core.transfer import read
from ...dispatch import current_tape, implements, is_small, leave_small
from ...dispatch.arguments import as_array, as_operand, if_present
from ...trace.dtypes import NoWork, Unsupported
from ..sorting.sort import INTP, orderable

# Horner's rule records two operations for each coefficient.
MAX_RECORDED_DEGREE = 1024


def _coefficients(p: Any) -> GPUArray:
    p = numpy.atleast_1d(orderable(p))
    if p.ndim != 1:
        raise Unsupported("the coefficients are not a vector")
    return p


def _falling(top: int, count: int) -> GPUArray:
    return top - recording.iota(current_tape(), count, INTP)


@implements(numpy.polyval)
def polyval(p: Any, x: Any) -> Any:
    p, x = orderable(p), orderable(x)
    if p.ndim == 0 or len(p) > max(MAX_RECORDED_DEGREE, x.size):
        raise Unsupported("Horner's rule is sequential, and there are too few points")
    result = numpy.zeros_like(x)
    for coefficient in host_view(p) if is_small(p) else p:
        result = result * x + coefficient
    return result


def _horner(x: Any, c: GPUArray, tensor: bool) -> Any:
    """`polynomial.polyval`, whose coefficients run along the first axis."""
    c = numpy.atleast_1d(c if c.dtype.kind in "fc" else c + 0.0)
    if len(c) > MAX_RECORDED_DEGREE:
        raise Unsupported("Horner's rule is sequential, and the degree is high")
    c = c[(..., *[None] * numpy.ndim(x))] if tensor else c
    result = c[-1] + x * 0
    for power in reversed(range(len(c) - 1)):
        result = c[power] + result * x
    return as_array(result)


@implements(*if_present(polynomial, "polyvalnd"))
def polyvalnd(pts: Any, c: Any) -> Any:
    points, c = [orderable(x) for x in pts], orderable(c)
    if len({x.shape for x in points}) != 1:
        raise NoWork("NumPy has the error for this")
    for k, x in enumerate(points):
        c = _horner(x, c, k == 0)
    return c


@implements(polynomial.polyval2d)
def polyval2d(x: Any, y: Any, c: Any) -> Any:
    return polyvalnd((x, y), c)


@implements(polynomial.polygrid2d, always=True)
def polygrid2d(x: Any, y: Any, c: Any) -> Any:
    leave_small(numpy.size(x) * numpy.size(y), x, y, c)
    return _horner(as_operand(y), _horner(as_operand(x), orderable(c), True), True)


def _termwise(ufunc: numpy.ufunc, a1: Any, a2: Any) -> Any:
    pair = _coefficients(a1), _coefficients(a2)
    length = max(map(len, pair))
    padded = [numpy.concatenate([numpy.zeros(length - len(p), p.dtype, like=p), p]) for p in pair]
    return ufunc(*padded)


implements(numpy.polyadd)(functools.partial(_termwise, numpy.add))
implements(numpy.polysub)(functools.partial(_termwise, numpy.subtract))


def _without_leading_zeros(p: GPUArray) -> GPUArray:
    if read(p[:1]):
        return p
    first = int((p != 0).argmax())
    return p[first:] if first else numpy.zeros(1, p.dtype, like=p)


@implements(numpy.polymul)
def polymul(a1: Any, a2: Any) -> Any:
    return numpy.convolve(*(_without_leading_zeros(_coefficients(p)) for p in (a1, a2)))


@implements(numpy.polyder)
def polyder(p: Any, m: Any = 1) -> Any:
    p, m = _coefficients(p), int(m)
    if not 0 <= m < len(p):
        raise NoWork("no coefficient is left")
    for _ in range(m):
        p = p[:-1] * _falling(len(p) - 1, len(p) - 1)
    return p


@implements(numpy.polyint)
def polyint(p: Any, m: Any = 1, k: Any = None) -> Any:
    p, m = _coefficients(p), int(m)
    constants = numpy.zeros(1) if k is None else numpy.atleast_1d(numpy.asarray(k))
    if m < 0 or constants.ndim != 1 or not (len(constants) == 1 or len(constants) >= m):
        raise Unsupported("NumPy judges these arguments")
    for constant in numpy.resize(constants, m):
        p = numpy.concatenate([p / _falling(len(p), len(p)), [constant]])
    return p
