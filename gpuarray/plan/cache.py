"""The plan cache: a family for each structure, whose plans differ in their offsets."""

import functools
import weakref
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeVar

from ..runtime.devices import Device
from ..trace.layout import MAX_ELEMENTS
from ..trace.ops import MAX_OPS
from .deferred import Kind, kind_of
from .offsets import Drifts
from .schedule import Plan, make_plan
from .steps import Structure, lower
from .writes import Window, find_windows

MAX_STRUCTURES = 8192
# In all plans together: as many as stay interned, since a plan is only found by its very ops.
MAX_OPERATIONS = MAX_OPS
MAX_PLANS = 64
# After this many plans, offsets that are new become data.
MAX_EAGER_PLANS = 2
# A plan for its exact offsets may be quicker, which shows where operations have this many bytes on average.
# It is made when those offsets come round again, unless the loop has more of them than the family has room for.
MIN_EXACT_BYTES = 2 << 20

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
Planner = Callable[[Sequence[int], Sequence[Window]], Plan]


class Cache(dict[_Key, _Value]):
    """Drops an arbitrary entry when full. Dropping the oldest would fail a long loop at every step."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def add(self, key: _Key, value: _Value) -> _Value:
        if len(self) >= self._limit:
            self.pop(next(islice(self, hash(key) % len(self), None)), None)
        self[key] = value
        return value


def _rebased(offsets: list[int], windows: Sequence[Window]) -> tuple[tuple[int, ...], list[int]]:
    offsets = offsets.copy()
    starts = [window.rebase(offsets) for window in windows]
    return tuple(offsets), starts


class _Drifting:
    def __init__(self, structure: Structure, windows: Sequence[Window], offsets: list[int]) -> None:
        steps, inputs = lower(structure, range(len(structure.edges)))
        huge = {step.node for step in inputs if step.layout.nbytes > MAX_ELEMENTS}
        # These cannot drift, so their windows move.
        self.windows = [window for window in windows if window.node in huge]
        self.drifts = Drifts(steps, _rebased(offsets, self.windows)[0])
        self.plans: Cache[tuple[int, ...], Plan] = Cache(MAX_PLANS)
        self.seen: set[tuple[int, ...]] = set()
        self.is_heavy = sum(
            step.layout.nbytes for step in steps if not step.overwrites
        ) >= MIN_EXACT_BYTES * len(steps)


class Family:
    __slots__ = (
        "_structure",
        "_windows",
        "_plans",
        "_first",
        "_drifting",
        "_make",
        "_deferred",
        "__weakref__",
    )

    def __init__(self, structure: Structure, make: Planner) -> None:
        self._structure, self._windows, self._make = structure, find_windows(structure), make
        self._plans: Cache[tuple[int, ...], Plan] = Cache(MAX_PLANS)
        self._first: list[int] = []
        self._drifting: _Drifting | None = None
        self._deferred: set[Kind] = set()  # the results that its plans leave as recipes

    @property
    def operations(self) -> int:
        """In all its plans."""
        return len(self._structure.ops) * (
            len(self._plans) + len(self._drifting.plans if self._drifting else ())
        )

    def forget(self, kind: Kind) -> None:
        """Drop the plans, if they leave such a result as a recipe."""
        if kind in self._deferred:
            self._plans.clear()
            self._drifting = None
            self._deferred.clear()

    def _plan(self, offsets: Sequence[int], windows: Sequence[Window]) -> Plan:
        plan = self._make(offsets, windows)
        self._deferred.update(kind_of(self._structure.ops[number]) for number in plan.recipes)
        return plan

    def find(self, offsets: list[int], data: bytes) -> tuple[Plan, list[int], bytes]:
        """The plan, where each of its windows starts, and its data."""
        key, starts = _rebased(offsets, self._windows) if self._windows else (tuple(offsets), [])
        if plan := self._plans.get(key):
            return plan, starts, data
        drifting, self._first = self._drifting, self._first or offsets
        if len(self._plans) < MAX_EAGER_PLANS or (
            drifting and key in drifting.seen and len(self._plans) < MAX_PLANS
        ):
            return self._plans.add(key, self._plan(key, self._windows)), starts, data
        if drifting is None:
            drifting = self._drifting = _Drifting(self._structure, self._windows, self._first)
        if drifting.is_heavy:
            drifting.seen.add(key)
            if len(drifting.seen) > MAX_PLANS:
                drifting.is_heavy = False
                drifting.seen.clear()
        key, starts = _rebased(offsets, drifting.windows)
        drifts, plans = drifting.drifts, drifting.plans
        while (moves := drifts.data(key)) is None:
            plans.clear()
            drifts.learn(key)
        fixed = drifts.fixed_offsets(key)
        plan = plans.get(fixed) or plans.add(
            fixed, self._plan(drifts.offsets(key, len(data) // 4), drifting.windows)
        )
        return plan, starts, data + moves


class Families(Cache[tuple[Any, ...], Family]):
    """By the runner's description of a run. Several descriptions may come to one structure."""

    def __init__(self, device: Device) -> None:
        super().__init__(MAX_STRUCTURES)
        self._device = device
        self._by_structure: weakref.WeakValueDictionary[Structure, Family] = weakref.WeakValueDictionary()
        # Operations whose results were left as recipes and then asked for: from now on they are stored.
        self._wanted: set[Kind] = set()
        self._operations = 0  # as last counted, and all planned since

    def enter(self, key: tuple[Any, ...], structure: Structure) -> Family:
        family = self._by_structure.get(structure)
        if family is None:
            family = self._by_structure[structure] = Family(
                structure, functools.partial(self._plan, structure)
            )
        return self.add(key, family)

    def want(self, kind: Kind) -> None:
        if kind in self._wanted:
            return
        if len(self._wanted) >= MAX_STRUCTURES:
            self._wanted.clear()
        self._wanted.add(kind)
        for family in list(self.values()):
            family.forget(kind)

    def _plan(self, structure: Structure, offsets: Sequence[int], windows: Sequence[Window]) -> Plan:
        stream = self._device.stream
        while self and (self._operations > MAX_OPERATIONS or stream.shaders.is_overfull):
            # A sixteenth, of all ages, so that a loop too long for the cache still finds most of its plans.
            for key in list(self)[hash(structure) % min(16, len(self)) :: 16]:
                del self[key]
            self._operations = sum(family.operations for family in self._by_structure.values())
        self._operations += len(structure.ops)
        return make_plan(stream, structure, offsets, windows, self._wanted)
