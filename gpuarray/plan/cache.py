"""The plan cache: an entry for each graph, whose plans differ in their offsets."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from mypy_extensions import mypyc_attr

from ..runtime.cache import Cache
from ..runtime.devices import Device
from ..runtime.events import log
from ..runtime.frames import users_line
from ..runtime.settings import settings
from ..runtime.stream import Launch
from ..trace.layout import MAX_ELEMENTS
from ..trace.ops import MAX_OPS, Op
from .cuts import is_heavy
from .deferred import Kind, kind_of
from .graph import Graph, graph_of
from .offsets import OffsetSymbols
from .patterns import Pattern, pattern_of
from .schedule import Plan, make_plan
from .steps import lower
from .writes import InputSpan, find_spans

MAX_GRAPHS = 8192
# In all plans together: as many as stay interned, since a plan is only found by its very ops.
MAX_OPERATIONS = MAX_OPS
MAX_PLANS = 64
# A graph that its pattern serves gets plans of its own after this many sets of offsets, or this many runs.
# Those may load more at once.
MAX_BOUND, MAX_BOUND_USES = 8, 64
# After this many plans, offsets that are new become data.
MAX_EAGER_PLANS = 2
# A plan for its exact offsets may be quicker, which shows where operations have this many bytes on average.
# It is made when those offsets come round again, unless the loop has more of them than the entry has room for.
MIN_EXACT_BYTES = 2 << 20

Planner = Callable[[Sequence[int], Sequence[InputSpan]], Plan]


def _rebased(offsets: list[int], spans: Sequence[InputSpan]) -> tuple[tuple[int, ...], list[int]]:
    offsets = offsets.copy()
    starts = [span.rebase(offsets) for span in spans]
    return tuple(offsets), starts


def _log_plan(graph: Graph, reason: str) -> None:
    log(f"planning {len(graph.ops)} operations at {':'.join(map(str, users_line()))}: {reason}")


class _Moving:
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


@mypyc_attr(weakrefs=True)
class Entry:
    def __init__(self, graph: Graph, make: Planner, pattern: Pattern | None, numbers: list[Any]) -> None:
        self._graph, self._make, self._pattern, self._numbers = graph, make, pattern, numbers
        # What the pattern has given, by offsets. None once the entry has plans of its own.
        self._bound: dict[tuple[int, ...], tuple[Plan, bytes]] | None = {}
        self._uses = 0
        self._spans: list[InputSpan] = []
        self._plans: Cache[tuple[int, ...], Plan] = Cache(MAX_PLANS)
        self._first: list[int] = []
        self._moving: _Moving | None = None
        self._deferred: set[Kind] = set()  # the results that its plans leave deferred

    @property
    def operations(self) -> int:
        """In all its plans."""
        moving = len(self._moving.plans) if self._moving else 0
        return len(self._graph.ops) * (len(self._plans) + moving + len(self._bound or {}))

    def forget(self, kind: Kind) -> None:
        """Drop the plans, if they leave such a result deferred."""
        if kind in self._deferred:
            if self._bound:
                self._bound.clear()
            self._plans.clear()
            self._moving = None
            self._deferred.clear()

    def _plan(self, offsets: Sequence[int], spans: Sequence[InputSpan]) -> Plan:
        return self._noted(self._make(offsets, spans))

    def _noted(self, plan: Plan) -> Plan:
        self._deferred.update(kind_of(self._graph.ops[number]) for number in plan.deferred)
        return plan

    def find(self, offsets: list[int], data: bytes) -> tuple[Plan, list[int], bytes]:
        """The plan, where each of its spans starts, and its data."""
        if (bound := self._bound) is not None:
            found = bound.get(tuple(offsets))
            if found is None and self._pattern and len(bound) < MAX_BOUND:
                found = self._pattern.find(self._graph, self._numbers + offsets, len(data) // 4)
                if found:
                    bound[tuple(offsets)] = self._noted(found[0]), found[1]
            self._uses += 1
            if found and self._uses <= MAX_BOUND_USES:
                return found[0], [], data + found[1]
            self._spans, self._bound = find_spans(self._graph), None
        key, starts = _rebased(offsets, self._spans) if self._spans else (tuple(offsets), [])
        if plan := self._plans.get(key):
            return plan, starts, data
        moving, self._first = self._moving, self._first or offsets
        if len(self._plans) < MAX_EAGER_PLANS or (
            moving and key in moving.seen and len(self._plans) < MAX_PLANS
        ):
            return self._plans.add(key, self._plan(key, self._spans)), starts, data
        if moving is None:
            moving = self._moving = _Moving(self._graph, self._spans, self._first)
        if moving.is_heavy:
            moving.seen.add(key)
            if len(moving.seen) > MAX_PLANS:
                moving.is_heavy = False
                moving.seen.clear()
        key, starts = _rebased(offsets, moving.spans)
        symbols, plans = moving.symbols, moving.plans
        while (moves := symbols.data(key)) is None:
            plans.clear()
            symbols.learn(key)
        fixed = symbols.fixed_offsets(key)
        plan = plans.get(fixed) or plans.add(
            fixed, self._plan(symbols.offsets(key, len(data) // 4), moving.spans)
        )
        return plan, starts, data + moves


@mypyc_attr(native_class=False)
class PlanCache(Cache[tuple[Any, ...], Entry]):
    """By the runner's description of a run. Several descriptions may come to one graph."""

    def __init__(self, device: Device) -> None:
        super().__init__(MAX_GRAPHS)
        self._device = device
        self._by_graph: weakref.WeakValueDictionary[Graph, Entry] = weakref.WeakValueDictionary()
        self._patterns: weakref.WeakValueDictionary[Any, Pattern] = weakref.WeakValueDictionary()
        # Operations whose results were left deferred and then asked for: from now on they are stored.
        self._wanted: Cache[Kind, None] = Cache(MAX_GRAPHS)
        # The device starts on these at once. New ones wait, so that their kernels compile side by side.
        self.heavy_ops: Cache[Op, None] = Cache(MAX_GRAPHS)
        self._operations = 0  # as last counted, and all planned since

    def enter(self, key: tuple[Any, ...]) -> Entry:
        graph = graph_of(key)
        # An integrated GPU takes so much longer than Python that lost fusion would outweigh the overlap.
        for op in filter(is_heavy, graph.ops) if self._device.kind != "integrated" else ():
            self.heavy_ops.add(op, None)
        entry = self._by_graph.get(graph)
        if entry is None:
            words, numbers = pattern_of(graph)
            pattern = None
            # Views of a huge array are planned as spans of it.
            if not any([layout.nbytes > MAX_ELEMENTS for layout in graph.inputs]):
                pattern = self._patterns.get(words) or self._patterns.setdefault(
                    words, Pattern(self._generalise, self._wanted)
                )
            entry = self._by_graph[graph] = Entry(
                graph, functools.partial(self._plan, graph), pattern, numbers
            )
            self._make_room(graph)
        return self.add(key, entry)

    def want(self, op: Op) -> None:
        if (kind := kind_of(op)) not in self._wanted:
            self._wanted.add(kind, None)
            for entry in list(self.values()):
                entry.forget(kind)

    def _make_room(self, graph: Graph) -> None:
        while self and (self._operations > MAX_OPERATIONS or self._device.stream.shaders.is_overfull):
            self.thin()
            self._operations = sum(entry.operations for entry in self._by_graph.values())
        self._operations += len(graph.ops)

    def _plan(self, graph: Graph, offsets: Sequence[int], spans: Sequence[InputSpan]) -> Plan:
        if settings.debug > 1:
            _log_plan(graph, self._reason(graph))
        self._make_room(graph)
        return make_plan(self._device.stream, graph, offsets, spans, self._wanted)

    def _generalise(self, graph: Graph, offsets: list[Any], concrete: Callable[[Launch], Launch]) -> Plan:
        if settings.debug > 1:
            _log_plan(graph, "their shapes keep changing, so this plan is for any that are alike")
        return make_plan(self._device.stream, graph, offsets, (), self._wanted, concrete)

    def _reason(self, graph: Graph) -> str:
        """Why no plan serves, judged by the nearest graph that has one."""
        known = [other for other, entry in list(self._by_graph.items()) if entry.operations]
        names = [op.name for op in graph.ops]
        if graph in known:
            return "their views start at new offsets"
        if any((other.ops, other.edges) == (graph.ops, graph.edges) for other in known):
            return "other results of theirs are wanted"
        if any(other.edges == graph.edges and [op.name for op in other.ops] == names for other in known):
            return "their shapes, strides or dtypes are new"
        return "they have no plan yet"
