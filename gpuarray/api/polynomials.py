"""Polynomials as vectors of coefficients, the highest power first."""

import functools
from typing import Any

import numpy

from ..core import recording
from ..core.array import GPUArray
from ..core.instances import host_view, is_small
from ..trace.dtypes import NoWork, Unsupported
from .dispatch import current_tape, implements
from .sorting import INTP, orderable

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


def _termwise(ufunc: numpy.ufunc, a1: Any, a2: Any) -> Any:
    pair = _coefficients(a1), _coefficients(a2)
    length = max(map(len, pair))
    padded = [numpy.concatenate([numpy.zeros(length - len(p), p.dtype, like=p), p]) for p in pair]
    return ufunc(*padded)


implements(numpy.polyadd)(functools.partial(_termwise, numpy.add))
implements(numpy.polysub)(functools.partial(_termwise, numpy.subtract))


def _without_leading_zeros(p: GPUArray) -> GPUArray:
    if p[0] != 0:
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
