"""The op table. NumPy supplies each ufunc's loops and glsl/lib their code, so a row is only a cost."""

from typing import Any

import numpy

from .dtypes import DType, is_real_float

# About how many instructions a float32 loop takes. The planner weighs recomputing against storing by it.
COSTS = {
    1: "add subtract multiply negative positive absolute fabs square conjugate maximum minimum fmax fmin "
    "equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not "
    "bitwise_and bitwise_or bitwise_xor invert left_shift right_shift bitwise_count signbit copysign "
    "isnan isinf isfinite floor ceil trunc rint deg2rad radians rad2deg degrees",
    4: "sign heaviside clip modf frexp ldexp nextafter spacing",
    10: "divide reciprocal sqrt",
    24: "exp exp2 expm1 log log2 log10 log1p tanh hypot cbrt erf expit floor_divide remainder fmod divmod",
    48: "sin cos tan arcsin arccos arctan arctan2 sinh cosh arcsinh arccosh arctanh logaddexp "
    "logaddexp2 erfc",
    96: "power float_power gcd lcm",
}
UFUNCS = {name: cost for cost, names in COSTS.items() for name in names.split()}
# Other complex loops take about four times their real ones.
COMPLEX_COSTS = {"absolute": 40, "sign": 60, "sqrt": 96}

# Reductions that may run in any order; the others are not associative.
REORDERABLE = frozenset(
    "add multiply maximum minimum fmax fmin logical_and logical_or logical_xor bitwise_and bitwise_or "
    "bitwise_xor gcd hypot logaddexp logaddexp2".split()
)


def identity(ufunc: numpy.ufunc, dtype: DType) -> Any:
    """A value that leaves the other operand as it is, also where NumPy declares none."""
    if ufunc.identity is not None:
        return numpy.array(ufunc.identity).astype(dtype)
    lowest = ufunc.__name__ in ("maximum", "fmax")
    if dtype.kind == "c" or is_real_float(dtype):
        bound = numpy.nan if ufunc.__name__.startswith("f") else -numpy.inf if lowest else numpy.inf
        return complex(bound, bound) if dtype.kind == "c" else bound
    if dtype.kind in "bV":
        return not lowest
    return numpy.iinfo(dtype).min if lowest else numpy.iinfo(dtype).max
