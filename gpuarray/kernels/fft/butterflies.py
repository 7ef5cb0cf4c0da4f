"""Roots of unity, and the straight-line arithmetic of a short Fourier transform."""

import functools
from typing import Any

import numpy

Value = tuple[str, str]  # GLSL for the real and imaginary parts


def unit_roots(turns: Any, order: Any, real: Any = numpy.longdouble) -> Any:
    """exp(-2 pi i turns / order), computed in `real` from an angle that was reduced on integers."""
    quadrant = (8 * turns + order) // (2 * order)
    angle = (4 * turns - quadrant * order).astype(real) / order * numpy.arccos(real(0))
    cosine, sine = numpy.cos(angle), numpy.sin(angle)
    odd = quadrant & 1 == 1
    roots = numpy.where(odd, -sine, cosine) - 1j * numpy.where(odd, cosine, sine)
    return numpy.where(quadrant & 2 == 2, -roots, roots)


class _Writer:
    def __init__(self, type: str) -> None:
        self.type = type
        self.statements: list[str] = []

    def apply(self, function: str, *operands: str | float) -> str:
        texts = (x if isinstance(x, str) else f"constant_{self.type}({x!r})" for x in operands)
        name = f"t{len(self.statements)}"
        self.statements.append(f"{self.type} {name} = {function}_{self.type}({', '.join(texts)});")
        return name

    def both(self, function: str, a: Value, b: Value) -> Value:
        return self.apply(function, a[0], b[0]), self.apply(function, a[1], b[1])

    def weighted(self, weights: Any, terms: Any, total: str | None = None) -> str:
        for weight, term in zip(map(float, weights), terms, strict=True):
            total = self.apply("mad", weight, term, total) if total else self.apply("times", weight, term)
        assert total is not None
        return total

    def rotate(self, z: Value, turn: int, order: int) -> Value:
        if 4 * turn % order == 0:
            for _ in range(4 * turn // order):
                z = z[1], self.apply("opposite", z[0])
            return z
        w = unit_roots(numpy.int64(turn), order)
        return self.weighted((w.real, -w.imag), z), self.weighted((w.imag, w.real), z)

    def odd_prime(self, x: list[Value]) -> list[Value]:
        """Elements j and n - j share their cosines and sines. A part at a time needs the fewest registers."""
        n, half = len(x), range(1, len(x) // 2 + 1)
        sums = [self.both("plus", x[j], x[n - j]) for j in half]
        differences = [self.both("minus", x[j], x[n - j]) for j in half]
        first = functools.reduce(functools.partial(self.both, "plus"), sums, x[0])
        rows = unit_roots(numpy.outer(half, half) % n, n)
        even = [[self.weighted(w.real, [z[p] for z in sums], x[0][p]) for w in rows] for p in (0, 1)]
        odd = [[self.weighted(w.imag, [z[p] for z in differences]) for w in rows] for p in (0, 1)]
        parts = list(zip(*even, *odd, strict=True))
        low = [(self.apply("minus", a, d), self.apply("plus", b, c)) for a, b, c, d in parts]
        high = [(self.apply("plus", a, d), self.apply("minus", b, c)) for a, b, c, d in parts]
        return [first, *low, *reversed(high)]

    def transform(self, x: list[Value]) -> list[Value]:
        n = len(x)
        if n <= 2:
            return [self.both("plus", *x), self.both("minus", *x)] if n == 2 else x
        radix = next((p for p in (4, *range(2, n)) if n % p == 0 and p < n), None)
        if radix is None:
            return self.odd_prime(x)
        parts = [self.transform(x[j::radix]) for j in range(radix)]
        result = list(x)
        for k in range(n // radix):
            result[k :: n // radix] = self.transform(
                [self.rotate(parts[j][k], j * k, n) for j in range(radix)]
            )
        return result


@functools.cache
def butterfly(radix: int, type: str, first: int) -> str:
    """A block that transforms the variables from z<first> on, in place."""
    writer = _Writer(type)
    places = [(f"z{j}.re", f"z{j}.im") for j in range(first, first + radix)]
    values = writer.transform(places)
    stores = [f"{re} = {x}; {im} = {y};" for (re, im), (x, y) in zip(places, values, strict=True)]
    return f"{{ {' '.join(writer.statements + stores)} }}"
