"""Derivatives of ufuncs and of other elementwise functions."""

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy
from numpy import where

from ...trace.dtypes import SCALARS, is_real_float
from ..tracing import CONSTANTS, RULES, VJP, Step, Traced, as_operand, composite, derivative, plain

_LN2, _LN10 = math.log(2), math.log(10)


def _greater_share(g: Any, a: Any, b: Any) -> Any:
    """Equal operands get half each."""
    return where(a == b, g * 0.5, where(a < b, 0, g))


def _unless_nan(share: Any, a: Any, b: Any) -> Any:
    return where(numpy.isnan(a) & ~numpy.isnan(b), 0, share)


def safe_divide(g: Any, a: Any) -> Any:
    """`g / a`, or 0 at the tip of a cone."""
    return where(a == 0, 0, g / where(a == 0, 1, a))


# For each operand, its gradient from the result's, `g`. A formula names what else it needs of the operands
# `a` and `b` and the result `y`, and only that is kept until the backward pass.
_FORMULAS: dict[str, Sequence[Callable[..., Any]]] = {
    "positive conjugate": [lambda g: g],
    "negative": [lambda g: -g],
    "absolute fabs": [lambda g, a: g * numpy.sign(a)],
    "square": [lambda g, a: g * (a + a)],
    "sqrt": [lambda g, y: g / (y + y)],
    "cbrt": [lambda g, y: g / (3 * y * y)],
    "reciprocal": [lambda g, y: -g * y * y],
    "exp": [lambda g, y: g * y],
    "exp2": [lambda g, y: g * y * _LN2],
    "expm1": [lambda g, a: g * numpy.exp(a)],
    "log": [lambda g, a: g / a],
    "log2": [lambda g, a: g / (a * _LN2)],
    "log10": [lambda g, a: g / (a * _LN10)],
    "log1p": [lambda g, a: g / (a + 1)],
    "sin": [lambda g, a: g * numpy.cos(a)],
    "cos": [lambda g, a: -g * numpy.sin(a)],
    "tan": [lambda g, y: g * (1 + y * y)],
    "arcsin": [lambda g, a: g / numpy.sqrt((1 - a) * (1 + a))],
    "arccos": [lambda g, a: -g / numpy.sqrt((1 - a) * (1 + a))],
    "arctan": [lambda g, a: g / (1 + a * a)],
    "sinh": [lambda g, a: g * numpy.cosh(a)],
    "cosh": [lambda g, a: g * numpy.sinh(a)],
    "tanh": [lambda g, y: g * (1 - y * y)],
    "arcsinh": [lambda g, a: g / numpy.hypot(a, 1)],
    "arccosh": [lambda g, a: g / (numpy.sqrt(a - 1) * numpy.sqrt(a + 1))],
    "arctanh": [lambda g, a: g / ((1 - a) * (1 + a))],
    "deg2rad radians": [lambda g: g * (math.pi / 180)],
    "rad2deg degrees": [lambda g: g * (180 / math.pi)],
    "erf": [lambda g, a: g * numpy.exp(-a * a) * (2 / math.sqrt(math.pi))],
    "erfc": [lambda g, a: g * numpy.exp(-a * a) * (-2 / math.sqrt(math.pi))],
    "expit": [lambda g, y: g * y * (1 - y)],
    "add": [lambda g: g, lambda g: g],
    "subtract": [lambda g: g, lambda g: -g],
    "multiply": [lambda g, b: g * b, lambda g, a: g * a],
    "divide": [lambda g, b: g / b, lambda g, b, y: -g * y / b],
    "power float_power": [
        lambda g, a, b: g * b * a ** (b - (b != 0)),
        lambda g, a, y: g * y * numpy.log(a + (a == 0)),
    ],
    "remainder": [lambda g: g, lambda g, a, b: -g * (a // b)],
    "fmod": [lambda g: g, lambda g, a, b, y: -g * numpy.rint((a - y) / b)],
    "maximum": [_greater_share, lambda g, a, b: _greater_share(g, b, a)],
    "minimum": [lambda g, a, b: _greater_share(g, b, a), _greater_share],
    "fmax": [
        lambda g, a, b: _unless_nan(_greater_share(g, a, b), a, b),
        lambda g, a, b: _unless_nan(_greater_share(g, b, a), b, a),
    ],
    "fmin": [
        lambda g, a, b: _unless_nan(_greater_share(g, b, a), a, b),
        lambda g, a, b: _unless_nan(_greater_share(g, a, b), b, a),
    ],
    "hypot": [lambda g, a, y: g * safe_divide(a, y), lambda g, b, y: g * safe_divide(b, y)],
    "arctan2": [lambda g, a, b: g * b / (a * a + b * b), lambda g, a, b: -g * a / (a * a + b * b)],
    "logaddexp": [lambda g, a, y: g * numpy.exp(a - y), lambda g, b, y: g * numpy.exp(b - y)],
    "logaddexp2": [lambda g, a, y: g * numpy.exp2(a - y), lambda g, b, y: g * numpy.exp2(b - y)],
    "copysign": [lambda g, a, y: g * numpy.sign(a) * numpy.sign(y), lambda g: numpy.zeros_like(g)],
}


def _evaluate(formula: Callable[..., Any], needed: list[Any], dtype: Any, g: Any) -> Any:
    # Integers would wrap, and Python's floats would become float64.
    cast = [dtype.type(x) if type(x) in SCALARS else as_operand(x).astype(dtype, copy=False) for x in needed]
    return formula(g, *cast)


def _ufunc_rule(formulas: Sequence[Callable[..., Any]]) -> Callable[..., list[VJP]]:
    places = [["yab".index(name) for name in list(inspect.signature(f).parameters)[1:]] for f in formulas]

    def vjps(*values: Any) -> list[VJP]:
        return [
            functools.partial(_evaluate, formula, [values[k] for k in needed], values[0].dtype)
            for formula, needed in zip(formulas, places, strict=True)
        ]

    if len(formulas) == 1:
        return lambda y, a, *, dtype=None: vjps(y, a)
    return lambda y, a, b, *, dtype=None: vjps(y, a, b)


for _names, _formulas in _FORMULAS.items():
    RULES.update(dict.fromkeys(_names.split(), _ufunc_rule(_formulas)))

CONSTANTS.update(
    getattr(numpy, name)
    for name in (
        "less less_equal greater greater_equal equal not_equal logical_and logical_or logical_xor logical_not "
        "isnan isinf isfinite isposinf isneginf signbit isclose allclose array_equal any all count_nonzero "
        "sign floor ceil trunc rint fix round around floor_divide imag "
        "argmax argmin argsort argpartition argwhere nonzero flatnonzero searchsorted digitize "
        "shape ndim size result_type iscomplexobj isrealobj"
    ).split()
)


@derivative(numpy.astype, numpy.copy, numpy.real)
def _unchanged(y: Any, a: Any, option: Any = None, *, order: Any = "K", copy: bool = True) -> list[VJP]:
    return [lambda g: g]


@derivative(numpy.nan_to_num)
def _nan_to_num(y: Any, a: Any, *, nan: Any = 0, posinf: Any = None, neginf: Any = None) -> list[VJP]:
    return [lambda g: where(numpy.isfinite(a), g, 0)]


@derivative(numpy.where)
def _where(y: Any, condition: Any, a: Any, b: Any) -> list[VJP | None]:
    return [None, lambda g: where(condition, g, 0), lambda g: where(condition, 0, g)]


@composite(numpy.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    """An element that lies on a bound gets the whole gradient."""
    a, low, high = as_operand(a), min if a_min is None else a_min, max if a_max is None else a_max
    a = a.copy("K") if low is None else where((a < low) | numpy.isnan(low), low, a)
    return a if high is None else where((a > high) | numpy.isnan(high), high, a)


@composite(numpy.asarray, numpy.asanyarray, numpy.ascontiguousarray)
def _asarray(a: Any, dtype: Any = None, *, copy: bool | None = None, device: Any = None) -> Any:
    a = as_operand(a)
    return a.astype(dtype or a.dtype, copy=bool(copy))


@composite(numpy.array)
def _array(a: Any, dtype: Any = None, *, copy: bool | None = True) -> Any:
    return _asarray(a, dtype, copy=copy)


def _like(function: Any, a: Any, *args: Any, **kwargs: Any) -> Any:
    """The result is traced, though it depends on nothing, so that traced values can be written to it."""
    result = function(plain(a), *args, **kwargs)
    if type(a) is not Traced or type(result) is Traced or not is_real_float(result.dtype):
        return result
    return Traced(result, Step(a._step.trace, result))


for _function in (numpy.zeros_like, numpy.ones_like, numpy.empty_like):
    composite(_function)(functools.partial(_like, _function))


@composite(numpy.full)
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return numpy.broadcast_to(_asarray(fill_value, dtype), shape).copy()


@composite(numpy.full_like)
def _full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    if type(fill_value) is Traced:
        return _full(a.shape, fill_value, dtype or a.dtype)
    return _like(numpy.full_like, a, fill_value, dtype)
