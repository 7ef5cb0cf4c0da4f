"""GLSL values: terms evaluated at one element, with equal ones shared and neighbouring accesses merged."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ..runtime.stream import Data
from ..trace.dtypes import type_bytes
from ..trace.symbols import common_divisor
from .index import Atom, Index, Quotient, Remainder, Substitution, Symbol, Variable
from .terms import Buffer, Kind, Term, postorder

LOAD_COST = 2
# The GLSL type of raw bits, by their size in bytes.
BITS = {1: "uint", 2: "uint", 4: "uint", 8: "uvec2", 16: "uvec4"}


class Value:
    """`text` with `args` filled in. An argument is a value, a buffer, or a number to pass as a parameter."""

    __slots__ = ("type", "text", "args", "cost", "varies", "operands")

    def __init__(self, type: str, text: str, args: tuple[Any, ...], cost: int) -> None:
        self.type, self.text, self.args, self.cost = type, text, args, cost
        self.varies = False  # within a reduction's loop
        self.operands = [arg for arg in args if arg.__class__ is Value]


operands_of = operator.attrgetter("operands")


SELECT = "{0} ? {1} : {2}"
TRUE, FALSE = Value("b8", "true", (), 0), Value("b8", "false", (), 0)


def _vector(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"uvec{len(parts)}({', '.join(parts)})"


def two_words(number: int) -> tuple[int, int]:
    return number & 0xFFFFFFFF, number >> 32


def _chunks(index: Index, itemsize: int) -> Iterable[tuple[int, Index, int]]:
    """Each aligned access wider than the element that holds it: its bytes, its index, the element's lane."""
    for width in (16, 8, 4):
        count = width // itemsize
        if count > 1 and all(common_divisor(factor, count) == count for _, factor in index.terms):
            terms = tuple((atom, factor // count) for atom, factor in index.terms)
            yield width, Index(terms, index.constant // count), index.constant % count


class Values:
    def __init__(self, wide: bool) -> None:
        self._wide, self._index_type = wide, "uint64_t" if wide else "uint"
        self._known: dict[Any, Value] = {}
        self._loads: dict[Value, tuple[Buffer, Index]] = {}
        self._undefined: set[Value] = set()

    def make(self, type: str, text: str, *args: Any, cost: int = 1) -> Value:
        key = type, text, args
        if key not in self._known:
            self._known[key] = Value(type, text, args, cost)
        return self._known[key]

    def _arithmetic(self, text: str, *args: Value | int, cost: int = 1) -> Value:
        """An index, from others and from numbers."""
        return self.make(self._index_type, text, *map(self._number, args), cost=cost)

    def _number(self, number: Value | int) -> Value | int:
        if not self._wide or isinstance(number, Value):
            return number
        return self.make(self._index_type, "packUint2x32(uvec2({0}, {1}))", *two_words(number), cost=0)

    def variable(self, extent: int, text: str, varies: bool = False) -> Variable:
        variable = Variable(extent)
        self._known[variable] = self._arithmetic(text)
        self._known[variable].varies = varies
        return variable

    def _atom(self, atom: Atom) -> Value:
        if atom in self._known:
            return self._known[atom]
        if isinstance(atom, Remainder):
            return self.index(atom.definition)
        if isinstance(atom, Symbol):
            return self.make(self._index_type, f"{self._index_type}(int({{0}}))", atom.word, cost=0)
        assert isinstance(atom, Quotient)
        dividend, divisor = self.index(atom.dividend), atom.divisor
        if atom.high == 1:
            return self._arithmetic("uint({0} >= {1})", dividend, divisor)
        if not self._wide and atom.dividend.bounds()[1] >= 1 << 31:
            return self._arithmetic("{0} / {1}", dividend, divisor, cost=20)
        shift = (divisor - 1).bit_length() - 1
        name, bits = ("divide_wide_index", 64) if self._wide else ("divide_index", 32)
        return self._arithmetic(
            f"{name}({{0}}, {{1}}, {{2}})", dividend, -(-(1 << bits + shift) // divisor), shift
        )

    def index(self, index: Index) -> Value:
        """It is unsigned and wraps, so a negative index is a huge one."""
        if index not in self._known:
            if not index.terms:
                value = self._arithmetic("{0}", index.constant, cost=0)
            elif index.constant:
                value = self._arithmetic("{0} + {1}", self.index(Index(index.terms, 0)), index.constant)
            elif len(index.terms) > 1:
                head, last = self.index(Index(index.terms[:-1], 0)), self.index(Index(index.terms[-1:], 0))
                value = self._arithmetic("{0} + {1}", head, last)
            else:
                atom, factor = index.terms[0]
                value = self._atom(atom)
                value = value if factor == 1 else self._arithmetic("{0} * {1}", value, factor, cost=0)
            self._known[index] = value
        return self._known[index]

    def within(self, index: Index, extent: int) -> Value:
        known = index.within(extent)
        if known is None:
            return self.make("b8", "{0} < {1}", self.index(index), self._number(extent))
        return TRUE if known else FALSE

    def _read(self, buffer: Buffer, width: int, index: Index, moved: Value | None = None) -> Value:
        at, count = self.index(index), -(-buffer.nbytes // width)
        if moved is not None:
            at = self._arithmetic("uint({0}) + {1}", at, moved)
        # The side of a select that is not taken may point anywhere, and a bad address kills the process.
        if moved is not None or not index.within(count):
            at = self._arithmetic("min({0}, {1})", at, count - 1)
        return self.make(BITS[width], f"load{8 * width}({{0}}, {{1}})", buffer, at, cost=LOAD_COST)

    def evaluate(self, term: Term, args: Sequence[Value], at: Substitution) -> Value:
        kind, type = term.kind, term.type
        if kind is Kind.SAME:
            return args[0]
        if kind is Kind.APPLY:
            return self.make(type, term.detail[0], *args, cost=term.detail[1])
        if kind is Kind.SELECT:
            if args[0] is TRUE or args[1] is args[2] or args[2] in self._undefined:
                return args[1]
            return args[2] if args[0] is FALSE else self.make(type, SELECT, *args)
        if kind is Kind.BOTH:
            tests = [arg for arg in args if arg is not TRUE] or [TRUE]
            return (
                FALSE
                if FALSE in tests
                else tests[0]
                if len(tests) == 1
                else self.make(type, "{0} && {1}", *tests)
            )
        if kind is Kind.WORDS:
            return self._from_words(type, term.detail)
        if kind is Kind.UNDEFINED:
            value = self.make(type, f"cast_u32_{type}(0u)", cost=0)
            self._undefined.add(value)
            return value
        index = at(term.index)
        if kind is Kind.POSITION:
            return self.make(type, f"{type}({{0}})", self.index(index), cost=0)
        if kind is Kind.WITHIN:
            return self.within(index, term.detail)
        assert kind is Kind.LOAD
        if args:
            return self.make(
                type, f"from_bits_{type}({{0}})", self._read(term.detail, type_bytes(type), index, *args)
            )
        key = type, term.detail, index
        if key not in self._known:
            self._known[key] = Value(type, "", (), 0)
            self._loads[self._known[key]] = term.detail, index
        return self._known[key]

    def _from_words(self, type: str, words: Sequence[int | Data]) -> Value:
        bits = _vector([f"{{{k}}}" for k in range(len(words))])
        return self.make(type, f"from_bits_{type}({bits})", *words, cost=0)

    def merge_loads(self, roots: Iterable[Value]) -> None:
        """Give each load its text. Elements that lie in one aligned chunk are read by one access."""
        loads = [
            (value, *self._loads[value]) for value in postorder(roots, operands_of) if value in self._loads
        ]
        lanes = defaultdict(set)
        for value, buffer, index in loads:
            for width, chunk, lane in _chunks(index, type_bytes(value.type)):
                lanes[value.type, buffer, width, chunk].add(lane)
        for value, buffer, index in loads:
            size = type_bytes(value.type)
            for width, chunk, lane in _chunks(index, size):
                used = len(lanes[value.type, buffer, width, chunk])
                if used > 1 and (width == 4 or 2 * used * size > width):
                    word, shift = divmod(lane * size, 4)
                    bits = "{0}" if width == 4 else "{0}." + "xyzw"[word : word + max(1, size // 4)]
                    if size < 4:
                        bits = f"bitfieldExtract({bits}, {8 * shift}, {8 * size})"
                    break
            else:
                width, chunk, bits = size, index, "{0}"
            value.operands = [self._read(buffer, width, chunk)]
            value.text, value.args = f"from_bits_{value.type}({bits})", tuple(value.operands)

    def stores(self, buffer: Buffer, values: dict[Index, Value]) -> list[Value]:
        """Statements that write these elements, as whole chunks where they fill one."""
        statements = []
        left = dict(values)
        for index, value in values.items():
            if index not in left:
                continue
            size = type_bytes(value.type)
            width, chunk, lane = next(
                found
                for found in (*_chunks(index, size), (size, index, 0))
                if all(index.plus(k - found[2]) in left for k in range(found[0] // size))
            )
            members = [index.plus(k - lane) for k in range(width // size)]
            parts = [f"to_bits_{value.type}({{{k}}})" for k in range(len(members))]
            if size < 4 <= width:
                parts = [f"{part} << {8 * (k * size % 4)}" for k, part in enumerate(parts)]
                parts = [" | ".join(parts[k : k + 4 // size]) for k in range(0, len(parts), 4 // size)]
            text = parts[0] if len(parts) == 1 else f"{BITS[width]}({', '.join(parts)})"
            bits = self.make(BITS[width], text, *map(left.pop, members))
            statements.append(
                Value("", f"store{8 * width}({{0}}, {{1}}, {{2}});", (buffer, self.index(chunk), bits), 1)
            )
        return statements
