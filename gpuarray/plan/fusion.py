"""Fusion: one walk from the last step to the first.

When a step is reached, every use of it is known: which kernel, at which coordinates. It is then computed
inside those kernels, or stored by one of them, or stored by a new one.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..codegen.body import size
from ..codegen.index import Coordinates, of
from ..codegen.terms import Store
from ..trace.layout import MAX_ELEMENTS, Layout
from ..trace.ops import Call, Empty, Map, Reduce
from .estimates import own_cost, reads
from .expressions import element, load
from .groups import Group, Groups, Rows, extents, may_precede, unroll, walk
from .reductions import classify, result_axes
from .steps import Operand, Step
from .views import position

# A kernel's limits: its cost, which is about its instructions, and its buffers.
MAX_COST = 1500
MAX_BUFFERS = 32
# Fusing a step of few elements gains microseconds, and a long kernel takes far longer to compile.
MAX_SMALL_COST = 500
SMALL_SIZE = 1 << 20
# The code that recomputing one step may add to a kernel. Over stencils that would grow exponentially.
MAX_REPEATED_COST = 40
# What an instruction and a launch cost, in bytes of memory traffic.
INSTRUCTION_BYTES = 0.25
LAUNCH_BYTES = 2e6
# How many of the latest kernels an unrelated step tries to share.
SIBLINGS = 8


class Home(NamedTuple):
    """A kernel that can compute all of a step, at these coordinates."""

    group: Group
    places: list[Coordinates]
    rows: Rows | None = None


def _next_update(step: Step, operand: Operand) -> Step | None:
    """The first later write in place that may change what the step reads through this operand."""
    update = operand.step.updated_by
    anywhere = step.reaches_beyond(0) and operand.step is step.arrays[0].step
    while update and not anywhere and operand.avoids(update.arrays[0]):
        update = update.updated_by
    return update


def _is_huge(step: Step) -> bool:
    """Whether it, or what it views, has more elements than 32 bits can index."""
    views = [*step.arrays, *([] if step.is_in_place else [Operand(step, step.layout, 0)])]
    return any(
        max(v.layout.size, v.step.buffer.nbytes // v.layout.dtype.itemsize) > MAX_ELEMENTS for v in views
    )


def _reduced_shape(step: Step) -> list[int]:
    assert isinstance(step.op, Reduce)
    return [step.arrays[0].layout.shape[axis] for axis in classify(step.op).reduced]


class Fusion:
    def __init__(self, max_buffers: int, enabled: bool) -> None:
        self.groups = Groups()
        self._max_buffers = min(max_buffers, MAX_BUFFERS)
        self._enabled = enabled
        # Of the step in hand: what it reads that is overwritten later, and by which update.
        self._hazards: list[tuple[Operand, Step]] = []

    def place(self, step: Step) -> None:
        if not (step.needed or step.uses):
            return
        self._hazards = [(read, update) for read in reads(step) if (update := _next_update(step, read))]
        constant = not step.arrays
        if self._enabled and step.uses and (constant or (not step.needed and self._worth_inlining(step))):
            for group in list(step.uses):
                self._inline(step, group)
        if step.needed or step.uses:
            self._store(step)

    # Computing a step where it is used

    def _row_division(self, step: Step, group: Group) -> Rows | None:
        """How the group could compute the long reduction behind this step, if it uses one value a row."""
        source, uses = step.row_source, step.uses[group]
        covering = group.covering(step.layout, next(iter(uses)))
        if source is None or source.geometry is None or covering is None or uses.keys() - set(covering[1]):
            return None
        if any(covering[1][0][axis].terms for axis in step.unrolled):
            return None
        return group.rows_for(covering[0], math.prod(_reduced_shape(source)), source.geometry)

    def _worth_inlining(self, step: Step) -> bool:
        if len(step.uses) == 1 and step.row_source and self._row_division(step, *step.uses):
            return True
        if step.geometry:
            return False
        count, nbytes = step.layout.size, step.layout.nbytes
        copies = max(map(len, step.uses.values()))
        if type(step.op) is Reduce and copies > 1 and copies * step.cost > MAX_COST:
            return False
        work = sum(group.work(at) for group, uses in step.uses.items() for at in uses)
        if work <= count:
            return True
        repeats = max(sum(map(group.work, uses)) / count for group, uses in step.uses.items())
        if (min(copies, repeats) - 1) * step.cost > MAX_REPEATED_COST:
            return False
        others = len(step.uses) - 1
        recomputing = (work - count) * step.cost * INSTRUCTION_BYTES + others * count * step.traffic
        # Used once an element, it can be stored by a kernel that needs it anyway.
        storing = (1 + others) * nbytes if repeats <= 1 else (2 + others) * nbytes + LAUNCH_BYTES
        return recomputing <= storing and others * step.cost <= MAX_COST / 8

    def _fits(self, step: Step, group: Group, places: Collection[Coordinates], stored: bool) -> bool:
        touched = group.touched.union(operand.step for operand in reads(step)) - {step}
        most = MAX_SMALL_COST if max(size(group.variables), step.layout.size) < SMALL_SIZE else MAX_COST
        if len(touched) + stored > self._max_buffers or group.cost + self._cost(step, places) > most:
            return False
        for operand, update in self._hazards:
            if update.group is not group:
                if not may_precede(group, update.group):
                    return False
                continue
            # In the kernel that overwrites it, an element may be read only by the invocation that writes it.
            _, layout, offset = operand
            own = group.stored_at(update.buffer)
            if type(step.op) is not Map or any(
                (layout.dtype.itemsize, position(layout, offset, at)) not in own for at in places
            ):
                return False
        return True

    @staticmethod
    def _cost(step: Step, places: Collection[Coordinates]) -> float:
        return len(places) * (own_cost(step) + sum(operand.step.in_memory for operand in step.arrays))

    def _account(self, step: Step, group: Group, places: Collection[Coordinates]) -> None:
        group.cost += self._cost(step, places)
        group.loop.wide |= _is_huge(step)
        if step.origin.node is not None:
            group.nodes.add(step.origin.node)
        for _, update in self._hazards:
            self.groups.order(group, update.group)

    def _inline(self, step: Step, group: Group) -> None:
        uses = step.uses[group]
        if step.arrays and not self._fits(step, group, uses, False):
            return
        rows = self._row_division(step, group) if step.row_source else None
        if rows and step.row_source:
            group.divide(rows, _reduced_shape(step.row_source))
        self._account(step, group, uses)
        if group not in step.readers:
            group.touched.discard(step)
        for at, term in step.uses.pop(group).items():
            term.become(element(step, group, at))

    # Storing a step

    def _store(self, step: Step) -> None:
        later = dict.fromkeys([*step.uses, *step.readers])
        if isinstance(step.op, Call | Empty):
            group = self._call(step)
        else:
            group = self._compute(step, later)
        step.group = group
        for user in later:
            self.groups.order(group, user)
        if step.updated_by:
            self.groups.order(group, step.updated_by.group)
        for user, uses in step.uses.items():
            for at, term in uses.items():
                term.become(load(user, step, step.layout, position(step.layout, 0, at)))

    def _call(self, step: Step) -> Group:
        group = self.groups.new([], step)
        self._account(step, group, [])
        for source, _, _ in reads(step):
            source.needed = True
            source.readers[group] = None
        return group

    def _compute(self, step: Step, later: Collection[Group]) -> Group:
        _, layout, offset = step.arrays[0] if step.is_in_place else (step, step.layout, 0)
        homes = self._homes(step, layout) if self._enabled else ()
        home = next((home for home in homes if self._may_join(step, home, later)), None)
        if home is None:
            group = self.groups.new(self._domain(step, layout))
            home = next(self._sibling_homes(step, layout, group))
        group, places, rows = home
        if rows:
            group.divide(rows, _reduced_shape(step))
            if rows.geometry.splits > 1 and group.loop.split:
                places = [(of(group.loop.split), *at[1:]) for at in places]
        if step.is_in_place:
            group.updates.append(step)
        self._account(step, group, places)
        group.touched.add(step)
        uses = step.uses.pop(group, {})
        for at in places:
            value = element(step, group, at)
            group.loop.stores.append(Store(step.buffer, position(layout, offset, at), value))
            if at in uses:
                uses[at].become(value)
        return group

    def _may_join(self, step: Step, home: Home, later: Collection[Group]) -> bool:
        group = home.group
        if group in step.readers or not all(may_precede(group, user) for user in later):
            return False
        if step.uses.get(group, {}).keys() - set(home.places):
            return False
        if step.updated_by and not may_precede(group, step.updated_by.group):
            return False
        if step.is_in_place and group.loop.geometry:
            return False
        for other in group.updates:
            if other.buffer is step.buffer and not (
                step.is_in_place and step.arrays[0].avoids(other.arrays[0])
            ):
                return False
        return self._fits(step, group, home.places, True)

    def _homes(self, step: Step, layout: Layout) -> Iterator[Home]:
        # The earliest user first: only it can run before all the others.
        for group in sorted(step.uses, key=lambda group: -group.bit):
            covering = group.covering(layout, next(iter(step.uses[group])))
            if covering is None:
                continue
            if step.geometry:
                if rows := self._row_division(step, group):
                    yield Home(group, covering[1], rows)
            elif covering[0] == set(group.variables) or (
                covering[0] == set(group.loop.kept)
                and group.loop.geometry
                and group.loop.geometry.splits == 1
            ):
                yield Home(group, covering[1])
        for group in self.groups[: -SIBLINGS - 1 : -1]:
            if group.call is None:
                yield from self._sibling_homes(step, layout, group)

    @staticmethod
    def _axes(step: Step, layout: Layout) -> tuple[list[int], Collection[int]]:
        """The result's axes that a loop walks, slowest first, and those that it unrolls."""
        if step.geometry is not None:
            return result_axes(step)
        return [a for a in layout.order if layout.shape[a] > 1 and a not in step.unrolled], step.unrolled

    def _domain(self, step: Step, layout: Layout) -> list[int]:
        kept = [layout.shape[axis] for axis in self._axes(step, layout)[0]]
        if step.geometry is None:
            return kept
        return kept + _reduced_shape(step) if step.geometry.along_memory else _reduced_shape(step) + kept

    def _sibling_homes(self, step: Step, layout: Layout, group: Group) -> Iterator[Home]:
        """The ways in which a kernel's loop matches the step's own."""
        walked, unrolled = self._axes(step, layout)
        domain, loop, geometry = self._domain(step, layout), group.loop, step.geometry
        variables, rows = group.variables, None
        if geometry is None and loop.geometry and loop.geometry.splits == 1 and extents(loop.kept) == domain:
            variables = loop.kept
        elif extents(variables) != domain:
            return
        elif geometry is not None:
            variables = (
                variables[: len(walked)] if geometry.along_memory else variables[len(domain) - len(walked) :]
            )
            rows = group.rows_for(variables, math.prod(_reduced_shape(step)), geometry)
            if rows is None:
                return
        yield Home(group, list(unroll(walk(variables, layout.shape, walked), layout.shape, unrolled)), rows)


def fuse(steps: Sequence[Step], max_buffers: int, enabled: bool) -> Groups:
    fusion = Fusion(max_buffers, enabled)
    for step in reversed(steps):
        fusion.place(step)
    return fusion.groups
