"""Functions made of ufuncs: special functions, windows, logarithmic ranges and `emath`."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy
from numpy.lib import scimath

from ...core import recording
from ...core.array import GPUArray
from ...dispatch import current_tape, implements, is_host_sized
from ...dispatch.arguments import as_array, as_operand
from ...trace.dtypes import NoWork
from ...trace.layout import dense
from ...trace.ops import Opcode
from ..creation.arrays import linspace
from ..sorting.sort import orderable

# Above this, the asymptotic series of i0 reaches float64's precision before its terms start to grow.
I0_SWITCH = 20.0
_FLOAT = numpy.dtype(float)


@implements(numpy.fix)
def fix(x: Any, out: Any = None) -> Any:
    return numpy.trunc(orderable(x), out=out)


@implements(numpy.sinc)
def sinc(x: Any) -> Any:
    angle = numpy.pi * orderable(x)
    return numpy.where(angle == 0, 1, numpy.sin(angle) / angle)


@functools.cache
def _i0_series() -> list[Opcode]:
    """In x**2 / 4 and in 1 / x. No term is negative, so nothing cancels."""
    near = [1 / math.factorial(k) ** 2 for k in range(37)]
    far = [math.prod(range(1, 2 * k, 2)) ** 2 / (math.factorial(k) * 8**k) for k in range(25)]
    far = [term / math.sqrt(2 * math.pi) for term in far]
    return [Opcode("polynomial", "", tuple(terms)) for terms in (near, far)]


@implements(numpy.i0, scalar=False)
def i0(x: Any) -> Any:
    x = orderable(x)
    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    size = abs(x if x.dtype.kind == "f" else x.astype(float))
    wide, layout = size.astype(float, copy=False), dense(_FLOAT, x.shape, size._layout.order)
    inverse = 1 / wide
    near, far = (
        recording.record_map(layout, series, [variable], cost=40)
        for series, variable in zip(_i0_series(), (wide * wide * 0.25, inverse), strict=True)
    )
    result = numpy.where(size <= I0_SWITCH, near, far * numpy.sqrt(inverse) * numpy.exp(size))
    return result.astype(size.dtype, copy=False)


def _window(function: Any) -> Callable[[Callable[..., Any]], None]:
    """Register a window, given as a function of places that run from -1 to 1."""

    def register(shape: Callable[..., Any]) -> None:

        @implements(function, always=True)
        def run(M: Any, *args: Any, **kwargs: Any) -> Any:
            if not isinstance(M, int | numpy.integer) or M < 2 or is_host_sized(int(M)):
                raise NoWork("NumPy makes this window")
            places = recording.iota(current_tape(), int(M), _FLOAT)
            places = recording.record_map(places._layout, Opcode("window_place"), [places, M - 1], cost=12)
            return shape(places, *args, **kwargs)

    return register


def _cosines(*weights: float) -> Callable[[GPUArray], GPUArray]:
    """A constant and a sum of the cosines of multiples of pi x, as one operation."""
    return lambda x: recording.record_map(
        x._layout, Opcode("cosines", "", weights), [x], cost=48 * len(weights[1:])
    )


_window(numpy.bartlett)(lambda x: 1 - abs(x))
_window(numpy.hanning)(_cosines(0.5, 0.5))
_window(numpy.hamming)(_cosines(0.54, 0.46))
_window(numpy.blackman)(_cosines(0.42, 0.5, 0.08))
_window(numpy.kaiser)(lambda x, beta: i0(float(beta) * numpy.sqrt(1 - x * x)) / numpy.i0(float(beta))[()])


def _range_ends(num: Any, *ends: Any) -> list[Any]:
    if not isinstance(num, int | numpy.integer) or num < 2 or is_host_sized(num * max(map(numpy.size, ends))):
        raise NoWork("NumPy makes this range")
    return [as_operand(end) for end in ends]


def _exponents(start: Any, stop: Any, num: int, endpoint: bool) -> GPUArray:
    try:
        return linspace(start, stop, num, endpoint)
    except NoWork:
        return numpy.linspace(start, stop, num, endpoint)


@implements(numpy.logspace, always=True)
def logspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    start, stop, base = _range_ends(num, start, stop, base)
    exponents = _exponents(start, stop, num, endpoint)
    missing = max(0, numpy.ndim(base) + 1 - exponents.ndim)
    result = numpy.moveaxis(numpy.power(base, exponents[(slice(None), *[None] * missing)]), 0, axis)
    return result if dtype is None else result.astype(dtype, copy=False)


@implements(numpy.geomspace, always=True)
def geomspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> Any:
    ends = [end if type(end) is GPUArray else numpy.asarray(end)[()] for end in _range_ends(num, start, stop)]
    if any(numpy.any(end == 0) for end in ends):
        raise ValueError("Geometric sequence cannot include zero")
    working = numpy.result_type(*ends, float(num), numpy.dtype(dtype))
    start, stop = (end.astype(working) for end in ends)
    # The range is made as if it started on the positive axis, and then turned.
    turn = numpy.sign(start)
    start, stop = start / turn, stop / turn
    result = numpy.power(10.0, _exponents(numpy.log10(start), numpy.log10(stop), num, endpoint))
    result[0] = start
    if endpoint:
        result[-1] = stop
    return numpy.moveaxis(result * turn, 0, axis).astype(working if dtype is None else dtype, copy=False)


def _in_domain(x: Any, outside: Callable[[Any], Any]) -> Any:
    """The operand, made complex if any of it is outside the real function's domain."""
    x = as_array(x)
    if x.dtype.kind == "c" or not outside(x).any():
        return x
    return x.astype("F" if x.dtype.char in "fbhBH" else "D")


def _negative(x: Any) -> Any:
    return x < 0


def _continued(ufunc: numpy.ufunc, outside: Callable[[Any], Any], x: Any) -> Any:
    return ufunc(_in_domain(x, outside))


for _name in "sqrt", "log", "log2", "log10":
    implements(getattr(scimath, _name))(functools.partial(_continued, getattr(numpy, _name), _negative))
for _name in "arccos", "arcsin", "arctanh":
    implements(getattr(scimath, _name))(
        functools.partial(_continued, getattr(numpy, _name), lambda x: abs(x) > 1)
    )


@implements(scimath.logn)
def logn(n: Any, x: Any) -> Any:
    return numpy.log(_in_domain(x, _negative)) / numpy.log(_in_domain(n, _negative))


@implements(scimath.power)
def power(x: Any, p: Any) -> Any:
    p = as_array(p)
    return numpy.power(_in_domain(x, _negative), p * 1.0 if p.dtype.kind == "i" and (p < 0).any() else p)
