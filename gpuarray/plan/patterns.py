"""Plans for any shape. A pattern is a graph without its extents, strides and offsets.

Once a pattern has come with several sets of numbers, it is planned with symbolic ones. That plan serves all numbers
that pass its guards, and they reach its kernels as data.
"""

import dataclasses
import operator
import struct
from collections.abc import Callable, Collection, Iterator
from typing import Any, Final

from mypy_extensions import mypyc_attr

from ..runtime.cache import Cache
from ..runtime.stream import Data, Launch, Program
from ..trace.layout import Layout, layout_of
from ..trace.ops import Op, Opcode
from ..trace.symbols import Symbolic, Trace, value_of
from .deferred import Kind, kind_of
from .graph import Graph
from .schedule import Plan

# A pattern is generalised at this many sets of numbers, and remembers the latest few.
MIN_SAMPLES = 4
MAX_SAMPLES = 12
# A symbolic plan takes up to twice as long to make, which is wasted if it serves no other numbers. After the first
# few, each must be earned, by two hits or by sixteen misses.
FREE_PLANS = 8
PRICE, HIT, MISS = 16, 8, 1
MAX_PLANS = 64
MAX_GRIDS = 16
# With arrays of this size, wide loads are worth a plan for each remainder of an extent.
MIN_ALIGNED_BYTES = 16 << 20

# What a kernel's planning raises if it gives a symbolic number to code that takes only real ones.
NEEDS_INTEGERS: Any = (TypeError, AttributeError)

# It takes a graph, its offsets, and what turns each launch into the one to record.
Planner = Callable[[Graph, list[Any], Callable[[Launch], Launch]], Plan]

_KINDS: Final[list[Any]] = Op.__subclasses__()
_NAMES: Final = {kind: [x.name for x in dataclasses.fields(kind) if not x.kw_only] for kind in _KINDS}
_FIELDS: Final = {kind: operator.attrgetter(*names) for kind, names in _NAMES.items()}


def _split(values: tuple[Any, ...], words: list[Any], numbers: list[Any], layouts: dict[Layout, int]) -> None:
    for value in values:
        kind = type(value)
        words.append(kind)
        if kind is int:
            numbers.append(value)
        elif kind is Layout and value in layouts:
            words.append(layouts[value])
        elif kind is Layout:
            layouts[value] = len(layouts)
            words += (value.type, len(value.shape))
            numbers += value.shape + value.strides
        elif kind is not Opcode and issubclass(kind, tuple):
            words.append(len(value))
            _split(value, words, numbers, layouts)
        else:
            words.append(value)


def _joined(value: Any, numbers: Iterator[Any], layouts: dict[Layout, Layout]) -> Any:
    """The reverse, with other numbers."""
    kind = type(value)
    if kind is int:
        return next(numbers)
    if kind is Layout:
        if value not in layouts:
            shape = tuple([next(numbers) for _ in value.shape])
            layouts[value] = layout_of(value.dtype, shape, tuple([next(numbers) for _ in shape]))
        return layouts[value]
    if kind is not Opcode and issubclass(kind, tuple):
        items = [_joined(item, numbers, layouts) for item in value]
        return tuple(items) if kind is tuple else kind(*items)
    return value


def pattern_of(graph: Graph) -> tuple[tuple[Any, ...], list[Any]]:
    """Its key, and the graph's numbers."""
    words: list[Any] = [graph[2:]]
    numbers: list[Any] = []
    layouts: dict[Layout, int] = {}
    for op in graph.ops:
        words.append(type(op))
        _split(_FIELDS[type(op)](op), words, numbers, layouts)
    _split(graph.inputs, words, numbers, layouts)
    return tuple(words), numbers


def _with_numbers(graph: Graph, numbers: Iterator[Any]) -> Graph:
    layouts: dict[Layout, Layout] = {}
    ops = []
    op: Any
    for op in graph.ops:
        fields = _joined(_FIELDS[type(op)](op), numbers, layouts)
        ops.append(dataclasses.replace(op, **dict(zip(_NAMES[type(op)], fields, strict=True))))
    return graph._replace(ops=tuple(ops), inputs=_joined(graph.inputs, numbers, layouts))


class _SymbolicPlan:
    def __init__(self, graph: Graph, samples: list[list[Any]], first_word: int, make: Planner) -> None:
        sizes = [op.layout.nbytes for op in graph.ops] + [layout.nbytes for layout in graph.inputs]
        trace = Trace(guards_remainders=max(sizes) >= MIN_ALIGNED_BYTES)
        numbers = iter(trace.lift(samples))
        self._first_word = first_word
        self.wanted: list[bool] = []  # whether each result that it defers was of a kind that gets asked for
        self._words: list[Any] = []
        self._groups: list[Any] = []
        self.plan: Any = make(_with_numbers(graph, numbers), list(numbers), self._concrete)
        self._bind = trace.finish([*self.plan.sizes, *self._groups, *self._words])
        self._pack = struct.Struct(f"<{len(self._words)}I").pack
        self._programs: Cache[tuple[Any, ...], list[Program]] = Cache(MAX_GRIDS)
        self._programs.add(tuple(map(value_of, self._groups)), self.plan.programs)

    def _word(self, word: Any) -> Any:
        if type(word) is not Symbolic:
            return word
        self._words.append(word % (1 << 32))
        return Data(self._first_word + len(self._words) - 1)

    def _concrete(self, launch: Any) -> Launch:
        self._groups += launch.groups
        return launch._replace(
            groups=tuple(map(value_of, launch.groups)),
            parameters=list(map(self._word, launch.parameters)),
            first_group=self._word(launch.first_group),
        )

    def bind(self, numbers: list[Any]) -> tuple[Plan, bytes] | None:
        found = self._bind(numbers)
        if found is None:
            return None
        start = len(self.plan.sizes)
        stop = start + len(self._groups)
        programs = self._programs.get(groups := found[start:stop])
        if programs is None:
            rest = iter(groups)
            programs = self._programs.add(groups, [program.on_grids(rest) for program in self.plan.programs])
        return self.plan._replace(programs=programs, sizes=list(found[:start])), self._pack(*found[stop:])


@mypyc_attr(weakrefs=True)
class Pattern:
    def __init__(self, make: Planner, wanted: Collection[Kind]) -> None:
        self._make, self._wanted = make, wanted
        self._samples: list[list[Any]] = []  # of those that no plan served
        self._plans: list[_SymbolicPlan] = []  # the latest to be used comes first
        self._credit = FREE_PLANS * PRICE

    def _wanted_of(self, graph: Graph, plan: _SymbolicPlan) -> list[bool]:
        return [kind_of(graph.ops[number]) in self._wanted for number in plan.plan.deferred]

    def find(self, graph: Graph, numbers: list[Any], first_word: int) -> tuple[Plan, bytes] | None:
        """A plan for these numbers and offsets, and the data that it adds. None if it is better to plan for them."""
        for k, plan in enumerate(self._plans):
            if plan.wanted == self._wanted_of(graph, plan) and (found := plan.bind(numbers)):
                self._plans.insert(0, self._plans.pop(k))
                self._credit += HIT
                return found
        self._samples = self._samples[1 - MAX_SAMPLES :] + [numbers]
        if len(self._samples) < MIN_SAMPLES or self._credit < PRICE:
            self._credit += MISS
            return None
        self._credit -= PRICE
        try:
            plan = _SymbolicPlan(graph, self._samples, first_word, self._make)
        except NEEDS_INTEGERS:
            self._credit = 0
            return None
        plan.wanted = self._wanted_of(graph, plan)
        self._plans = [plan, *self._plans[: MAX_PLANS - 1]]
        return plan.bind(numbers)
