"""Derives the constants and polynomials of the maths library, and writes them to glsl/lib/math.

python scripts/coefficients.py
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import mpmath
from mpmath import asin, atan, atanh, cos, erf, erfc, exp, expm1, log, log1p, mpf, pi, sin, sinh, tan, tanh

TARGET = Path(__file__).parents[1] / "glsl/lib/math/coefficients.glsl"
PRECISION = {"f32": 24, "f64": 53}
EXPONENT_BITS = {"f32": 8, "f64": 11}
NODES = 96
TWO_OVER_PI_WORDS = 40  # 1,024 bits to step over, and a window of 224

Function = Callable[[mpf], mpf]


class Fit(NamedTuple):
    """A polynomial for `function` on [low, high]. Its error times `weight` is a relative error."""

    name: str
    meaning: str
    low: float
    high: float
    function: Function
    weight: Function
    tolerance: float = 0.2  # in units of 2**-precision


def series_tail(name: str, meaning: str, function: Function, head: Function, power: int, limit: float,
                tolerance: float = 0.2) -> Fit:  # fmt: skip
    """The fit of p, where function(x) = head(x) + x**power * p(x**2) for x up to the limit."""

    def tail(z: mpf) -> mpf:
        x = mpmath.sqrt(z)
        return (function(x) - head(x)) / x**power

    def weight(z: mpf) -> mpf:
        x = mpmath.sqrt(z)
        return x**power / function(x)

    return Fit(name, meaning, 0, limit**2, tail, weight, tolerance)


def odd(name: str, function: Function, limit: float, tolerance: float = 0.2) -> Fit:
    return series_tail(name, f"{name}(x) = x + x^3 p(x^2)", function, lambda x: x, 3, limit, tolerance)


def scaled_erfc(q: mpf) -> mpf:
    x = 3 * (1 + q) / (1 - q)
    return (1 + 2 * x) * exp(x * x) * erfc(x)


def fits(kind: str) -> Iterator[Fit]:
    single = kind == "f32"
    yield Fit("exp", "exp(x) = 1 + x + x^2 p(x)", -0.3467, 0.3467,
              lambda x: (expm1(x) - x) / x**2, lambda x: x**2 / expm1(x), 0.4)  # fmt: skip
    if single:
        yield Fit("log", "log(1 + x) = x + x^2 p(x)", -0.2929, 0.4143,
                  lambda x: (log1p(x) - x) / x**2, lambda x: x**2 / log1p(x))  # fmt: skip
    else:
        yield series_tail("log", "2 arctanh(x) = 2x + x^3 p(x^2)",
                          lambda x: 2 * atanh(x), lambda x: 2 * x, 3, 0.1716)  # fmt: skip
    yield series_tail("wide_log", "arctanh(x) = x + x^3/3 + x^5 p(x^2)",
                      atanh, lambda x: x + x**3 / 3, 5, 0.1716, 2**-10 if single else 2**-12)  # fmt: skip
    yield odd("sin", sin, 0.795)
    yield series_tail("cos", "cos(x) = 1 + x^2 p(x^2)", cos, lambda x: 1, 2, 0.795)
    yield odd("tan", tan, 0.795)
    yield odd("arcsin", asin, 0.5)
    yield odd("arctan", atan, 0.5)
    yield series_tail("wide_arctan", "arctan(x) = x - x^3/3 + x^5 p(x^2)",
                      atan, lambda x: x - x**3 / 3, 5, 0.5, 2**-7)  # fmt: skip
    yield odd("sinh", sinh, 1)
    yield odd("tanh", tanh, 0.75)
    yield series_tail("erf", "erf(x) = x + x p(x^2)", erf, lambda x: x, 1, 1)
    yield Fit("log_erfc", "erfc(1 + x) = exp(p(x))", 0, 3 if single else 5,
              lambda x: log(erfc(1 + x)), lambda x: erfc(1 + x), 0.3)  # fmt: skip
    yield Fit("erfc", "(1 + 2x) exp(x^2) erfc(x) = 1 + p((x - 3) / (x + 3))", -0.715,
              0.55 if single else 0.81, lambda q: scaled_erfc(q) - 1,
              lambda q: 1 / scaled_erfc(q))  # fmt: skip


def rounded(value: mpf, bits: int) -> mpf:
    with mpmath.workprec(bits):
        return +value


def solve(fit: Fit, bits: int) -> list[mpf]:
    """The shortest polynomial within tolerance, by weighted least squares at Chebyshev's nodes.

    Coefficients are rounded one by one from the lowest, and the rest refitted to make up for it.
    """
    middle, radius = mpf(fit.high + fit.low) / 2, mpf(fit.high - fit.low) / 2
    nodes = [middle + radius * cos(pi * (k + 0.5) / NODES) for k in range(NODES)]
    weights = [fit.weight(x) for x in nodes]
    goal = [w * fit.function(x) for x, w in zip(nodes, weights, strict=True)]
    columns = [[w * x**k for x, w in zip(nodes, weights, strict=True)] for k in range(32)]
    moments = [mpmath.fdot(columns[k // 2], columns[k - k // 2]) for k in range(63)]

    def best(rest: list[mpf], powers: range) -> list[mpf]:
        gram = [[moments[i + j] for j in powers] for i in powers]
        return list(mpmath.lu_solve(gram, [mpmath.fdot(columns[k], rest) for k in powers]))

    def without(rest: list[mpf], power: int, coefficient: mpf) -> list[mpf]:
        return [r - coefficient * c for r, c in zip(rest, columns[power], strict=True)]

    for length in range(2, len(columns)):
        rest = goal
        for power, coefficient in enumerate(best(goal, range(length))):
            rest = without(rest, power, coefficient)
        if max(map(abs, rest)) < fit.tolerance * 2.0**-bits:
            coefficients, rest = [], goal
            for power in range(length):
                coefficients.append(rounded(best(rest, range(power, length))[0], bits))
                rest = without(rest, power, coefficients[-1])
            return coefficients
    raise ArithmeticError(f"no polynomial fits {fit.name}")


def constants(kind: str) -> Iterator[tuple[str, mpf]]:
    bits = PRECISION[kind]

    def split(name: str, value: mpf, **parts: int) -> Iterator[tuple[str, mpf]]:
        for suffix, width in parts.items():
            yield f"{name}_{suffix}", rounded(value, width)
            value -= rounded(value, width)

    # A HEAD is short enough that its products with the whole numbers it meets are exact.
    short = bits - EXPONENT_BITS[kind] - 1
    for name, value in (("LN2", log(2)), ("LOG10_2", mpmath.log10(2))):
        yield from split(name, value, HEAD=short, TAIL=bits)
    yield from split("QUARTER_PI", pi / 4, HEAD=bits - 3, TAIL=bits)
    yield from split("HALF_PI", pi / 2, HIGH=bits, LOW=bits, LOWEST=bits)
    for name, value in (("LN2", log(2)), ("THIRD", mpf(1) / 3)):
        yield from split(name, value, HIGH=bits, LOW=bits)
    yield "LOG2_E", 1 / log(2)
    yield "LOG2_E_LESS_ONE", 1 / log(2) - 1
    yield "LOG10_E", 1 / log(10)
    yield "LOG10_E_LESS_HALF", 1 / log(10) - 0.5
    yield "TWO_OVER_PI", 2 / pi
    yield "ROUNDER", mpf(3) * 2 ** (bits - 2)


def literal(value: mpf, kind: str) -> str:
    number = float(rounded(value, PRECISION[kind]))
    return f"constant_{kind}({number:.9g})" if kind == "f32" else f"constant_{kind}({number!r})"


def polynomial(fit: Fit, kind: str) -> Iterator[str]:
    first, *middle, last = (literal(c, kind) for c in reversed(solve(fit, PRECISION[kind])))
    yield f"// {fit.meaning}"
    yield f"{kind} {fit.name}_polynomial_{kind}({kind} x) {{"
    yield f"    {kind} p = {first};"
    yield from (f"    p = multiply_add_{kind}(p, x, {c});" for c in middle)
    yield f"    return multiply_add_{kind}(p, x, {last});"
    yield "}\n"


def bits_of_pi() -> Iterator[str]:
    with mpmath.workprec(32 * TWO_OVER_PI_WORDS + 64):
        words = [int(2 / pi * 2 ** (32 * k)) % 2**32 for k in range(TWO_OVER_PI_WORDS)]
    high, low = divmod(int(mpmath.nint(pi / 4 * 2**64)), 2**32)
    yield f"#define QUARTER_PI_BITS uvec2({low:#010x}u, {high:#010x}u)\n"
    for kind, count in (("f32", 8), ("f64", TWO_OVER_PI_WORDS)):
        yield "// 2/pi, from its whole part on. NVIDIA would copy an array to local memory on every call."
        yield f"uvec4 two_over_pi_row_{kind}(int row) {{"
        yield "    uvec4 words = uvec4(0u);"
        for row in range(count // 4):
            values = ", ".join(f"{word:#010x}u" for word in words[4 * row : 4 * row + 4])
            yield f"    words = mix(words, uvec4({values}), bvec4(row == {row}));"
        yield "    return words;"
        yield "}\n"


@mpmath.workprec(400)
def generate() -> str:
    lines = ["// Written by scripts/coefficients.py: change that, not this.\n"]
    for kind in PRECISION:
        lines += [f"#define {name}_{kind} {literal(value, kind)}" for name, value in constants(kind)]
        lines.append("")
        for fit in fits(kind):
            lines += polynomial(fit, kind)
    return "\n".join([*lines, *bits_of_pi()])


if __name__ == "__main__":
    TARGET.write_text(generate(), encoding="utf-8")
