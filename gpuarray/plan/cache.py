"""The plan cache: an entry for each graph, whose plans differ in their offsets."""

import functools
import weakref
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeVar

from ..runtime.devices import Device
from ..trace.layout import MAX_ELEMENTS
from ..trace.ops import MAX_OPS
from .deferred import Kind, kind_of
from .offsets import OffsetSymbols
from .schedule import Plan, make_plan
from .steps import Graph, lower
from .writes import InputSpan, find_spans

MAX_GRAPHS = 8192
# In all plans together: as many as stay interned, since a plan is only found by its very ops.
MAX_OPERATIONS = MAX_OPS
MAX_PLANS = 64
# After this many plans, offsets that are new become data.
MAX_EAGER_PLANS = 2
# A plan for its exact offsets may be quicker, which shows where operations have this many bytes on average.
# It is made when those offsets come round again, unless the loop has more of them than the entry has room for.
MIN_EXACT_BYTES = 2 << 20

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
Planner = Callable[[Sequence[int], Sequence[InputSpan]], Plan]


class Cache(dict[_Key, _Value]):
    """Drops an arbitrary entry when full. Dropping the oldest would fail a long loop at every step."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def add(self, key: _Key, value: _Value) -> _Value:
        if len(self) >= self._limit:
            self.pop(next(islice(self, hash(key) % len(self), None)), None)
        self[key] = value
        return value


def _rebased(offsets: list[int], spans: Sequence[InputSpan]) -> tuple[tuple[int, ...], list[int]]:
    offsets = offsets.copy()
    starts = [span.rebase(offsets) for span in spans]
    return tuple(offsets), starts


class _Symbolic:
    def __init__(self, graph: Graph, spans: Sequence[InputSpan], offsets: list[int]) -> None:
        steps, inputs = lower(graph, range(len(graph.edges)))
        huge = {step.node for step in inputs if step.layout.nbytes > MAX_ELEMENTS}
        # These cannot be symbolic, so their spans move.
        self.spans = [span for span in spans if span.node in huge]
        self.symbols = OffsetSymbols(steps, _rebased(offsets, self.spans)[0])
        self.plans: Cache[tuple[int, ...], Plan] = Cache(MAX_PLANS)
        self.seen: set[tuple[int, ...]] = set()
        self.is_heavy = sum(
            step.layout.nbytes for step in steps if not step.overwrites
        ) >= MIN_EXACT_BYTES * len(steps)


class Entry:
    __slots__ = (
        "_graph",
        "_spans",
        "_plans",
        "_first",
        "_symbolic",
        "_make",
        "_deferred",
        "__weakref__",
    )

    def __init__(self, graph: Graph, make: Planner) -> None:
        self._graph, self._spans, self._make = graph, find_spans(graph), make
        self._plans: Cache[tuple[int, ...], Plan] = Cache(MAX_PLANS)
        self._first: list[int] = []
        self._symbolic: _Symbolic | None = None
        self._deferred: set[Kind] = set()  # the results that its plans leave deferred

    @property
    def operations(self) -> int:
        """In all its plans."""
        return len(self._graph.ops) * (len(self._plans) + len(self._symbolic.plans if self._symbolic else ()))

    def forget(self, kind: Kind) -> None:
        """Drop the plans, if they leave such a result deferred."""
        if kind in self._deferred:
            self._plans.clear()
            self._symbolic = None
            self._deferred.clear()

    def _plan(self, offsets: Sequence[int], spans: Sequence[InputSpan]) -> Plan:
        plan = self._make(offsets, spans)
        self._deferred.update(kind_of(self._graph.ops[number]) for number in plan.deferred)
        return plan

    def find(self, offsets: list[int], data: bytes) -> tuple[Plan, list[int], bytes]:
        """The plan, where each of its spans starts, and its data."""
        key, starts = _rebased(offsets, self._spans) if self._spans else (tuple(offsets), [])
        if plan := self._plans.get(key):
            return plan, starts, data
        symbolic, self._first = self._symbolic, self._first or offsets
        if len(self._plans) < MAX_EAGER_PLANS or (
            symbolic and key in symbolic.seen and len(self._plans) < MAX_PLANS
        ):
            return self._plans.add(key, self._plan(key, self._spans)), starts, data
        if symbolic is None:
            symbolic = self._symbolic = _Symbolic(self._graph, self._spans, self._first)
        if symbolic.is_heavy:
            symbolic.seen.add(key)
            if len(symbolic.seen) > MAX_PLANS:
                symbolic.is_heavy = False
                symbolic.seen.clear()
        key, starts = _rebased(offsets, symbolic.spans)
        symbols, plans = symbolic.symbols, symbolic.plans
        while (moves := symbols.data(key)) is None:
            plans.clear()
            symbols.learn(key)
        fixed = symbols.fixed_offsets(key)
        plan = plans.get(fixed) or plans.add(
            fixed, self._plan(symbols.offsets(key, len(data) // 4), symbolic.spans)
        )
        return plan, starts, data + moves


class PlanCache(Cache[tuple[Any, ...], Entry]):
    """By the runner's description of a run. Several descriptions may come to one graph."""

    def __init__(self, device: Device) -> None:
        super().__init__(MAX_GRAPHS)
        self._device = device
        self._by_graph: weakref.WeakValueDictionary[Graph, Entry] = weakref.WeakValueDictionary()
        # Operations whose results were left deferred and then asked for: from now on they are stored.
        self._wanted: set[Kind] = set()
        self._operations = 0  # as last counted, and all planned since

    def enter(self, key: tuple[Any, ...], graph: Graph) -> Entry:
        entry = self._by_graph.get(graph)
        if entry is None:
            entry = self._by_graph[graph] = Entry(graph, functools.partial(self._plan, graph))
        return self.add(key, entry)

    def want(self, kind: Kind) -> None:
        if kind in self._wanted:
            return
        if len(self._wanted) >= MAX_GRAPHS:
            self._wanted.clear()
        self._wanted.add(kind)
        for entry in list(self.values()):
            entry.forget(kind)

    def _plan(self, graph: Graph, offsets: Sequence[int], spans: Sequence[InputSpan]) -> Plan:
        stream = self._device.stream
        while self and (self._operations > MAX_OPERATIONS or stream.shaders.is_overfull):
            # A sixteenth, of all ages, so that a loop too long for the cache still finds most of its plans.
            for key in list(self)[hash(graph) % min(16, len(self)) :: 16]:
                del self[key]
            self._operations = sum(entry.operations for entry in self._by_graph.values())
        self._operations += len(graph.ops)
        return make_plan(stream, graph, offsets, spans, self._wanted)
