"""An opcode's GLSL. Most are a call of their function in glsl/lib; the rest are formulas of a few calls."""

import functools
import math
from collections.abc import Callable

from ..trace.ops import Opcode


def _call(function: str, *arguments: object) -> str:
    return f"{function}({', '.join(map(str, arguments))})"


def _chain(function: str, x: list[str]) -> str:
    """From left to right."""
    return functools.reduce(functools.partial(_call, function), x)


def _flat_index(_: str, x: list[str], *axes: tuple[bool, bool]) -> str:
    """For each axis an index; its extent, if it may be negative; and its step, unless that is 1."""
    operands, terms = iter(x), []
    for wraps, is_scaled in axes:
        index = next(operands)
        index = f"({index} < 0 ? {index} + {next(operands)} : {index})" if wraps else index
        terms.append(f"{index} * {next(operands)}" if is_scaled else index)
    return f"({' + '.join(terms)})"


def _periodic(_: str, x: list[str], is_near: bool) -> str:
    """A place, a shift and a period; then the place about which the second half is mirrored, if it is."""
    moved = f"{x[0]} + {x[1]}"
    # Without the division: of unsigned differences, the least is the last that has not wrapped.
    text = f"min({moved}, min({moved} - {x[2]}, {moved} - 2u * {x[2]}))" if is_near else f"({moved}) % {x[2]}"
    return f"(min({text}, {x[3]} - {text}))" if len(x) > 3 else f"({text})"


def _polynomial(_: str, x: list[str], *coefficients: float) -> str:
    constants = [_call("constant_f64", value) for value in reversed(coefficients)]
    return functools.reduce(lambda total, term: _call("multiply_add_f64", total, x[0], term), constants)


def _cosines(_: str, x: list[str], constant: float, *weights: float) -> str:
    """A sum of the cosines of multiples of pi x."""
    terms = [
        f"multiply_f64(constant_f64({weight}), cos_f64(multiply_f64(constant_f64({k * math.pi}), {x[0]})))"
        for k, weight in enumerate(weights, 1)
    ]
    return _chain("add_f64", [f"constant_f64({constant})", *terms])


def _bits(type: str, x: list[str], flip: str, is_bool: bool) -> str:
    return f"from_bits_{type}({flip}{_call('uvec2', *x) if len(x) > 1 else x[0]}{' & 1u' * is_bool})"


def _ordinal(type: str, x: list[str], flip: str) -> str:
    return _call(f"from_ordinal_{type}", _call("uvec2", *["0u", *x][-3:-1]), flip, x[-1])


# Each takes the opcode's suffix, the operands, and its constants.
_FORMULAS: dict[str, Callable[..., str]] = {
    "chain": _chain,
    "either": lambda _, x: f"({x[0]} ? {x[1]} : {x[2]})",
    # Indices
    "flat_index": _flat_index,
    "coordinate": lambda _, x, divides, wraps: f"({x[0]}{f' / {x[1]}' * divides}{f' % {x[-1]}' * wraps})",
    "periodic": _periodic,
    "nearest_inside": lambda _, x: f"(uint(clamp(int({x[0]} - {x[1]}), 0, int({x[2]}))))",
    "row_before": lambda _, x: f"(max({x[0]}, 1) - 1) * {x[1]}",
    # Bins, and their totals from the words of their cells
    "guess_bin": lambda t, x: (
        f"clamp(cast_{t}_i32(multiply_{t}(subtract_{t}({x[0]}, {x[1]}), {x[2]})), 0, {x[3]})"
    ),
    "correct_bin": lambda t, x: (
        f"clamp({x[0]} - int(less_{t}({x[1]}, {x[2]})) + int(greater_equal_{t}({x[1]}, {x[3]})), 0, {x[4]})"
    ),
    "long_sum_bound": lambda t, x, which: f"long_sum_{which}(to_bits_f64(cast_{t}_f64({x[0]})))",
    "long_sum": lambda t, x: _call(
        f"long_sum_result_{t}", _call("uvec4", *x[:4]), _call("uvec4", *x[4:8]), x[8]
    ),
    "bits_total": _bits,
    "ordinal_total": _ordinal,
    # Special functions and windows
    "polynomial": _polynomial,
    "cosines": _cosines,
    "window_place": lambda _, x: f"divide_f64(mad_f64({x[0]}, TWO_f64, opposite_f64({x[1]})), {x[1]})",
    # The first three operands are a key and an index.
    "random": lambda function, x: _call(function, _call("random_sequence", *x[:3]), *x[3:]),
    "scale_bfloat16_for_half": lambda _, x: f"scale_for_half(round_to_bfloat16({x[0]}), {x[1]})",
}


def glsl(opcode: Opcode, count: int) -> str:
    """With {0}, {1}... for this many operands."""
    operands = [f"{{{k}}}" for k in range(count)]
    if formula := _FORMULAS.get(opcode.name):
        return formula(opcode.suffix, operands, *opcode.constants)
    return _call(opcode.function, *operands, *opcode.constants)
