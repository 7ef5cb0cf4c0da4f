"""Index arithmetic: sums of multiples of loop variables, quotients and remainders.

Extents are known here, so ranges can remove most divisions and bounds checks. They still reach the
kernel as parameters: only the form of an expression decides the GLSL.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..trace.symbols import gcd

_serials = itertools.count()


class Atom:
    """An integer between `low` and `high`, both included."""

    __slots__ = ("low", "high", "serial", "divisions")

    def __init__(self, low: int, high: int) -> None:
        self.low, self.high = low, high
        self.serial = next(_serials)
        # Interns the divisions of sums that start with this atom.
        self.divisions: dict[tuple[Index, int], tuple[Quotient, Remainder]] = {}


class Variable(Atom):
    __slots__ = ("extent",)

    def __init__(self, extent: int) -> None:
        super().__init__(0, extent - 1)
        self.extent = extent


class Symbol(Atom):
    """Any integer, which is a word of the run's data. It is only ever added to a finished position."""

    __slots__ = ("word",)

    def __init__(self, word: Any) -> None:
        super().__init__(-(1 << 40), 1 << 40)
        self.word = word


class Quotient(Atom):
    __slots__ = ("dividend", "divisor")

    def __init__(self, dividend: "Index", divisor: int) -> None:
        low, high = dividend.bounds()
        super().__init__(low // divisor, high // divisor)
        self.dividend, self.divisor = dividend, divisor


class Remainder(Atom):
    __slots__ = ("quotient", "definition")

    def __init__(self, quotient: Quotient) -> None:
        super().__init__(0, quotient.divisor - 1)
        self.quotient = quotient
        self.definition = combine([(quotient.dividend, 1), (of(quotient), -quotient.divisor)])


class Index(NamedTuple):
    terms: tuple[tuple[Atom, int], ...]
    constant: int

    def bounds(self) -> tuple[int, int]:
        low = high = self.constant
        for atom, factor in self.terms:
            low += factor * (atom.low if factor > 0 else atom.high)
            high += factor * (atom.high if factor > 0 else atom.low)
        return low, high

    def plus(self, constant: int) -> "Index":
        return Index(self.terms, self.constant + constant)

    def within(self, extent: int) -> bool | None:
        """Whether it lies in range(extent); None if that depends on the variables."""
        low, high = self.bounds()
        return True if low >= 0 and high < extent else False if high < 0 or low >= extent else None

    def variables(self) -> set[Variable]:
        found: set[Variable] = set()
        for atom, _ in self.terms:
            if isinstance(atom, Variable):
                found.add(atom)
            elif not isinstance(atom, Symbol):
                found |= _quotient(atom).dividend.variables()
        return found


Coordinates = tuple[Index, ...]
ZERO = Index((), 0)


def _quotient(atom: Atom) -> Quotient:
    quotient = atom.quotient if isinstance(atom, Remainder) else atom
    assert isinstance(quotient, Quotient)
    return quotient


def of(atom: Atom) -> Index:
    return Index(((atom, 1),), 0) if atom.low != atom.high else Index((), atom.low)


def combine(parts: Iterable[tuple[Index, int]], constant: int = 0) -> Index:
    """The sum of each index times its factor."""
    factors: dict[Atom, int] = {}
    for index, scale in parts:
        constant += index.constant * scale
        for atom, factor in index.terms:
            factors[atom] = factors.get(atom, 0) + factor * scale
    terms = [term for term in factors.items() if term[1]]
    if len(terms) > 1:
        terms.sort(key=lambda term: term[0].serial)
    return Index(tuple(terms), constant)


def flatten(coordinates: Sequence[Index], steps: Sequence[int], offset: int = 0) -> Index:
    """The position in memory. Quotients and remainders that add up to their dividend are rejoined."""
    index = combine(zip(coordinates, steps, strict=True), offset)
    while len(index.terms) > 1:
        # The innermost remainders come last, and are made from the outer ones.
        for atom, factor in reversed(index.terms):
            if isinstance(atom, Remainder):
                joined = combine([(index, 1), (of(atom), -factor), (atom.definition, factor)])
                if all(other is not atom.quotient for other, _ in joined.terms):
                    index = joined
                    break
        else:
            break
    return index


def _split(index: Index, divisor: int, whole_only: bool) -> tuple[Index, Index]:
    """Some (q, r) with index == q * divisor + r, and r's lowest value in range(divisor)."""
    above, below = [], []
    for atom, factor in index.terms:
        times = 0 if whole_only and factor % divisor else abs(factor) // divisor * (1 if factor > 0 else -1)
        if times:
            above.append((atom, times))
        if factor != times * divisor:
            below.append((atom, factor - times * divisor))
    rest = Index(tuple(below), index.constant)
    carried = rest.bounds()[0] // divisor
    return Index(tuple(above), carried), rest.plus(-carried * divisor)


def divide(index: Index, divisor: int) -> tuple[Index, Index]:
    """Python's divmod."""
    for whole_only in (False, True):
        above, rest = _split(index, divisor, whole_only)
        if rest.within(divisor):
            return above, rest
    # (4 * i + 1) // 12 is i // 3, which lets neighbouring elements share one division.
    for common in sorted({gcd(factor, divisor) for _, factor in rest.terms}, reverse=True):
        coarse, fine = _split(rest, common, True)
        if common > 1 and fine.within(common):
            high, low = divide(coarse, divisor // common)
            return combine([(above, 1), (high, 1)]), combine([(low, common), (fine, 1)])
    known = rest.terms[0][0].divisions
    if (rest, divisor) not in known:
        made = Quotient(rest, divisor)
        known[rest, divisor] = made, Remainder(made)
    quotient, remainder = known[rest, divisor]
    return combine([(above, 1), (of(quotient), 1)]), of(remainder)


def unflatten(index: Index, extents: Sequence[int]) -> list[Index]:
    """The coordinates of a position in C order."""
    coordinates = []
    for extent in extents[:0:-1]:
        index, coordinate = divide(index, extent) if extent > 1 else (index, ZERO)
        coordinates.append(coordinate)
    if extents:
        coordinates.append(index if extents[0] > 1 else ZERO)
    return coordinates[::-1]


class Substitution:
    def __init__(self, values: Mapping[Variable, Index]) -> None:
        self._values: dict[Atom, Index] = dict(values.items())

    def __call__(self, index: Index) -> Index:
        values = [self._values.get(atom) or self._derive(atom) for atom, _ in index.terms]
        return flatten(values, [factor for _, factor in index.terms], index.constant)

    def _derive(self, atom: Atom) -> Index:
        if isinstance(atom, Symbol):
            return of(atom)
        quotient = _quotient(atom)
        value = divide(self(quotient.dividend), quotient.divisor)[atom is not quotient]
        self._values[atom] = value
        return value
