"""Comparisons of whole arrays, and tests and repairs of special values."""

import functools
from typing import Any

import numpy

from ...core.array import GPUArray
from ...core.transfer import summary
from ...dispatch import captured, implements
from ...dispatch.arguments import as_array, as_operand
from ...trace.dtypes import NoWork, Unsupported
from ...trace.layout import broadcast_shapes
from ..sorting.sort import orderable
from ..ufunc.call import leave_small_broadcast, select
from ..ufunc.reduce import reduce


@implements(numpy.isclose, always=True)
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    if not any(isinstance(x, GPUArray | numpy.ndarray) for x in (a, b, rtol, atol)):
        raise NoWork("there are no arrays")
    a, b, rtol, atol = operands = [as_operand(x) for x in (a, b, rtol, atol)]
    leave_small_broadcast(*operands)
    # As a float, so that neither the difference nor the magnitude wraps.
    b = float(b) if type(b) in (int, bool) else b
    if hasattr(b, "dtype") and b.dtype.kind not in "fc":
        b = b.astype(float)
    close = ((abs(a - b) <= atol + rtol * abs(b)) & numpy.isfinite(b)) | (a == b)
    return close | (numpy.isnan(a) & numpy.isnan(b)) if equal_nan else close


@captured
def _all_close(*arguments: Any) -> Any:
    return reduce(numpy.logical_and, isclose(*arguments), None)


@captured
def _all_equal(a1: GPUArray, a2: GPUArray, equal_nan: bool) -> Any:
    equal = a1 == a2
    return reduce(
        numpy.logical_and, equal | (numpy.isnan(a1) & numpy.isnan(a2)) if equal_nan else equal, None
    )


@implements(numpy.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> bool:
    return bool(summary(_all_close(a, b, rtol, atol, equal_nan)))


@implements(numpy.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a1, a2 = as_array(a1), as_array(a2)
    return a1.shape == a2.shape and bool(summary(_all_equal(a1, a2, equal_nan)))


@implements(numpy.array_equiv)
def array_equiv(a1: Any, a2: Any) -> bool:
    a1, a2 = as_array(a1), as_array(a2)
    try:
        broadcast_shapes(a1.shape, a2.shape)
    except ValueError:
        return False
    return bool(summary(_all_equal(a1, a2, False)))


@implements(numpy.nan_to_num)
def nan_to_num(x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if not copy and type(x) is not GPUArray:
        raise Unsupported("the destination is a NumPy array")
    result = orderable(x).copy("K") if copy else orderable(x)
    if result.dtype.kind in "fc":
        limits = numpy.finfo(result.dtype)
        posinf, neginf = limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
        for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
            repaired = part
            for found, value in (
                (numpy.isnan(part), nan),
                (part == numpy.inf, posinf),
                (part == -numpy.inf, neginf),
            ):
                repaired = select(found, as_operand(value), repaired, part.dtype)
            part[...] = repaired
    return result


def _is_infinity(infinity: float, x: Any, out: Any = None) -> Any:
    x = orderable(x)
    if x.dtype.kind == "c":
        raise TypeError(
            f"This operation is not supported for {x.dtype} values because it would be ambiguous."
        )
    return numpy.equal(x, infinity, out=out)


implements(numpy.isposinf)(functools.partial(_is_infinity, numpy.inf))
implements(numpy.isneginf)(functools.partial(_is_infinity, -numpy.inf))


@implements(numpy.isreal)
def isreal(x: Any) -> Any:
    return orderable(x).imag == 0


@implements(numpy.iscomplex)
def iscomplex(x: Any) -> Any:
    x = orderable(x)
    return x.imag != 0 if x.dtype.kind == "c" else numpy.zeros(x.shape, bool, like=x)


@captured
def _is_nearly_real(a: GPUArray, tol: Any) -> Any:
    return (abs(a.imag) < (numpy.finfo(a.dtype).eps * tol if tol > 1 else tol)).all()


@implements(numpy.real_if_close, scalar=False)
def real_if_close(a: Any, tol: Any = 100) -> Any:
    a = orderable(a)
    if a.dtype.kind != "c":
        return a
    return a.real if summary(_is_nearly_real(a, tol)) else a
