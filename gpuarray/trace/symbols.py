"""Numbers that carry a value and a formula. Code that computes with them leaves a trace that serves other values.

A `Symbolic` is no `int`, so all that looks at its value passes through here, and becomes a guard.
"""

import itertools
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

_NAME = re.compile(r"v\d+")
_salts = itertools.count(1 << 50, 1 << 40)

Binder = Callable[[Sequence[int]], tuple[Any, ...] | None]


class Trace:
    """Variables are named v0, v1 and so on. An integer one must stay within its bounds."""

    def __init__(self, guards_remainders: bool = True) -> None:
        self.salt, self.guards_remainders = next(_salts), guards_remainders
        self.bounds: dict[str, list[Any]] = {}
        self.guards: dict[str, None] = {}
        self._variables: dict[str, Symbolic] = {}  # by formula

    def variable(self, formula: str, value: Any) -> "Symbolic":
        if formula not in self._variables:
            self._variables[formula] = Symbolic(self, f"v{len(self._variables)}", 1, 0, value)
        return self._variables[formula]

    def lift(self, samples: Sequence[Sequence[int]]) -> list[Any]:
        """The last sample. A number that has varied is a variable, or a multiple of one plus a constant."""
        columns = list(zip(*samples, strict=True))
        numbers: list[Any] = list(samples[-1])
        moves = {
            k: [x - column[-1] for x in column] for k, column in enumerate(columns) if len(set(column)) > 1
        }
        bases: dict[int, Symbolic] = {}
        for k in sorted(moves, key=lambda k: max(map(abs, moves[k]))):
            for other, base in bases.items():
                scale = max(moves[k], key=abs) // max(moves[other], key=abs)
                if moves[k] == [scale * move for move in moves[other]]:
                    numbers[k] = (base - base.value) * scale + numbers[k]
                    break
            else:
                numbers[k] = bases[k] = self.variable(f"numbers[{k}]", numbers[k])
        self.guards[f"numbers == [{', '.join(map(repr, numbers))}]"] = None
        return numbers

    def finish(self, results: Sequence[Any]) -> Binder:
        """A function from other numbers to these results, or to None if a guard fails."""
        tests = [*self.guards, f"({''.join(f'{result!r}, ' for result in results)})"]
        needed = {*self.bounds, *_NAME.findall(" ".join(tests))}
        lines = []
        for formula, variable in reversed(self._variables.items()):
            if (name := variable.name) in needed:
                needed.update(_NAME.findall(formula))
                low, high = self.bounds.get(name, (-math.inf, math.inf))
                lines += [f"if {name} < {low}: return"] * (low > -math.inf)
                lines += [f"if {name} > {high}: return"] * (high < math.inf)
                lines.append(f"{name} = {formula}")
        lines = [*lines[::-1], *(f"if not {guard}: return" for guard in tests[:-1]), f"return {tests[-1]}"]
        source = (
            "def bind(numbers):\n try:\n  "
            + "\n  ".join(lines)
            + "\n except (ArithmeticError, ValueError): return"
        )
        namespace = {"gcd": math.gcd, "floor": math.floor, "inf": math.inf}
        exec(source, namespace)
        self._variables.clear()
        return namespace["bind"]  # type: ignore[return-value]


def _generic(sign: str, function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(a: Any, b: Any) -> Any:
        if type(a) not in _NUMBERS or type(b) not in _NUMBERS:
            return NotImplemented
        trace = (a if type(a) is Symbolic else b).trace
        return trace.variable(f"({a!r}) {sign} ({b!r})", function(value_of(a), value_of(b)))

    return apply


def _reflected(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: function(b, a)


def _comparison(sign: str, function: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    def compare(a: "Symbolic", b: Any) -> Any:
        if type(b) not in _NUMBERS:
            return NotImplemented
        result = function(a.value, value_of(b))
        if type(a.value) is float or type(value_of(b)) is float:
            a.trace.guards[f"({a!r} {sign} {b!r}) is {result}"] = None
        elif type(gap := a - b) is Symbolic:
            # The answer stays as it is while the gap stays among the signs that give it.
            if (gap.value >= 0 and function(-1, 0) != result) or (gap.value > 0 and function(0, 0) != result):
                gap.keep_from(int(function(0, 0) != result))
            if (gap.value <= 0 and function(1, 0) != result) or (gap.value < 0 and function(0, 0) != result):
                (-gap).keep_from(int(function(0, 0) != result))
        return result

    return compare


_add, _multiply = _generic("+", operator.add), _generic("*", operator.mul)
_divide, _floor_divide = _generic("/", operator.truediv), _generic("//", operator.floordiv)
_remainder = _generic("%", operator.mod)


class Symbolic:
    """`scale * name + shift`. Keeping that form folds most of the arithmetic and the guards of a plan."""

    __slots__ = ("trace", "name", "scale", "shift", "value")

    def __init__(self, trace: Trace, name: str, scale: int, shift: int, value: Any) -> None:
        self.trace, self.name, self.scale, self.shift, self.value = trace, name, scale, shift, value

    def __repr__(self) -> str:
        term = self.name if self.scale == 1 else f"{self.scale} * {self.name}"
        return f"{term} + {self.shift}" if self.shift else term

    def __hash__(self) -> int:
        # Never an int's, nor one of another trace, so that no cache of the process mixes them up.
        return hash(self.value) + self.trace.salt

    def keep_from(self, least: int) -> None:
        bounds = self.trace.bounds.setdefault(self.name, [-math.inf, math.inf])
        if self.scale > 0:
            bounds[0] = max(bounds[0], -((self.shift - least) // self.scale))
        else:
            bounds[1] = min(bounds[1], (self.shift - least) // -self.scale)

    def _with(self, scale: int, shift: int, value: int) -> Any:
        return Symbolic(self.trace, self.name, scale, shift, value) if scale else value

    def _is_whole(self, other: Any) -> bool:
        return type(self.value) is int and type(other) in (int, bool)

    def _is_along(self, other: Any) -> bool:
        return type(other) is Symbolic and other.name == self.name and type(self.value) is int

    def _is_multiple_of(self, other: Any) -> bool:
        is_proportional = self._is_along(other) and self.scale * other.shift == other.scale * self.shift
        return is_proportional and not self.scale % other.scale and bool(other)

    def __add__(self, other: Any) -> Any:
        if self._is_whole(other):
            return self._with(self.scale, self.shift + other, self.value + other)
        if self._is_along(other):
            return self._with(self.scale + other.scale, self.shift + other.shift, self.value + other.value)
        return _add(self, other)

    def __mul__(self, other: Any) -> Any:
        if self._is_whole(other):
            return self._with(self.scale * other, self.shift * other, self.value * other)
        return _multiply(self, other)

    def __truediv__(self, other: Any) -> Any:
        return float(self.scale // other.scale) if self._is_multiple_of(other) else _divide(self, other)

    def __floordiv__(self, other: Any) -> Any:
        if self._is_whole(other) and not self.scale % other:
            return self._with(self.scale // other, self.shift // other, self.value // other)
        return self.scale // other.scale if self._is_multiple_of(other) else _floor_divide(self, other)

    def __mod__(self, other: Any) -> Any:
        is_fixed = (self._is_whole(other) and not self.scale % other) or self._is_multiple_of(other)
        return self.value % value_of(other) if is_fixed else _remainder(self, other)

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other if type(other) in _NUMBERS else NotImplemented

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __abs__(self) -> Any:
        return self if self >= 0 else -self

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __lshift__(self, count: Any) -> Any:
        return self * (1 << count)

    def __rshift__(self, count: Any) -> Any:
        return self // (1 << count)

    def bit_length(self) -> Any:
        return self.trace.variable(f"({self!r}).bit_length()", self.value.bit_length())

    def __floor__(self) -> Any:
        is_whole = type(self.value) is int
        return self if is_whole else self.trace.variable(f"floor({self!r})", math.floor(self.value))

    __radd__, __rmul__ = __add__, __mul__
    __rtruediv__, __rfloordiv__, __rmod__ = map(_reflected, (_divide, _floor_divide, _remainder))
    __rlshift__ = _reflected(_generic("<<", operator.lshift))
    __rrshift__ = _reflected(_generic(">>", operator.rshift))
    __pow__ = _generic("**", operator.pow)
    __and__ = __rand__ = _generic("&", operator.and_)
    __or__ = __ror__ = _generic("|", operator.or_)
    __lt__, __le__ = _comparison("<", operator.lt), _comparison("<=", operator.le)
    __gt__, __ge__ = _comparison(">", operator.gt), _comparison(">=", operator.ge)
    __eq__, __ne__ = _comparison("==", operator.eq), _comparison("!=", operator.ne)

    def __bool__(self) -> bool:
        return self != 0

    # These give a plain value, so the guard is that it stays the same.

    def fixed(self) -> Any:
        self.__eq__(self.value)
        return self.value

    def __index__(self) -> int:
        return operator.index(self.fixed())

    def __int__(self) -> int:
        return int(self.fixed())

    def __float__(self) -> float:
        return float(self.fixed())

    def __str__(self) -> str:
        return str(self.fixed())

    def __format__(self, spec: str) -> str:
        return format(self.fixed(), spec)


_NUMBERS = (Symbolic, int, float, bool)


def value_of(number: Any) -> Any:
    """Without a guard."""
    return number.value if type(number) is Symbolic else number


def gcd(a: Any, b: Any) -> Any:
    """As `math.gcd`, which would fix both. A divisor of a plain number is plain."""
    if type(a) is not Symbolic and type(b) is not Symbolic:
        return math.gcd(a, b)
    a, b = (a, b) if type(a) is Symbolic else (b, a)
    if type(b) is not Symbolic and b and not a.scale % b:
        return math.gcd(a.shift, b)
    found = a.trace.variable(f"gcd({a!r}, {b!r})", math.gcd(a.value, value_of(b)))
    return found if type(b) is Symbolic or not b else found.fixed()


def common_divisor(a: Any, b: int) -> int:
    """The same where a lesser one would only be slower. Unless that matters, it is one that needs no guard."""
    is_free = type(a) is Symbolic and not a.trace.guards_remainders
    return gcd(math.gcd(a.scale, a.shift) if is_free else a, b)
