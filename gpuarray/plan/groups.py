"""Groups: the kernels of a plan while they are being filled, and the order they must run in."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..codegen.body import size
from ..codegen.epilogue import Epilogue
from ..codegen.index import ZERO, Coordinates, Index, Variable, flatten, of
from ..codegen.terms import Buffer, Geometry, Loop
from ..trace.dtypes import type_bytes
from ..trace.layout import Layout, Shape
from .reductions import MAX_UNROLLED
from .steps import Step
from .views import position, spread


def extents(variables: Sequence[Variable]) -> list[int]:
    return [variable.extent for variable in variables]


def counter(variables: Sequence[Variable]) -> Index:
    """The position that these variables count through together."""
    steps = [size(variables[k + 1 :]) for k in range(len(variables))]
    return flatten(list(map(of, variables)), steps)


def unroll(coordinates: Coordinates, shape: Shape, axes: Collection[int]) -> Iterator[Coordinates]:
    choices = [
        [ZERO.plus(k) for k in range(shape[a])] if a in axes else [c] for a, c in enumerate(coordinates)
    ]
    return itertools.product(*choices)


def walk(
    variables: Sequence[Variable], shape: Shape, axes: Sequence[int], into: Sequence[Index] = ()
) -> Coordinates:
    """Coordinates that go through `axes` as the variables go through their ranges."""
    return spread(counter(variables), shape, axes, into)


class Rows(NamedTuple):
    """A way to divide a group's variables for a reduction."""

    kept: list[Variable]
    reduced: list[Variable]
    geometry: Geometry


class Group:
    def __init__(self, number: int, shape: Sequence[int], call: Step | None = None) -> None:
        self.bit = 1 << number
        self.loop = Loop([Variable(extent) for extent in shape])
        self.call = call  # a step with kernels of its own, which nothing else joins
        self.epilogue: Epilogue | None = None  # the loop, where those kernels run it
        self.after = 0  # the bits of all groups that must run later
        self.before: dict[Group, None] = {}
        self.cost = 0.0
        self.touched: set[Step] = set()  # those that will take a buffer unless they are fused too
        # Each load's element size and index; None for one whose index is data.
        self.loads: dict[Buffer, set[tuple[int, Index] | None]] = {}
        self.updates: list[Step] = []
        self.nodes: set[int] = set()  # those that it works on

    @property
    def variables(self) -> list[Variable]:
        """All of them, in memory order as far as the division into rows lets that be."""
        loop = self.loop
        return (
            loop.reduced + loop.kept
            if loop.geometry and not loop.geometry.along_memory
            else loop.kept + loop.reduced
        )

    def stored_at(self, buffer: Buffer) -> set[tuple[int, Index]]:
        return {(type_bytes(s.value.type), s.at) for s in self.loop.stores if s.buffer is buffer}

    def work(self, coordinates: Coordinates) -> int:
        """How many times a value at these coordinates is computed."""
        loop = self.loop
        if loop.geometry is None or any(
            index.variables().intersection(loop.reduced) for index in coordinates
        ):
            return size(loop.kept) * size(loop.reduced)
        return size(loop.kept) * loop.geometry.splits

    def covering(
        self, layout: Layout, coordinates: Coordinates
    ) -> tuple[set[Variable], list[Coordinates]] | None:
        """If this, with its constant axes unrolled, reaches each element once: its variables and copies."""
        fixed = [axis for axis, index in enumerate(coordinates) if not index.terms]
        count = math.prod(layout.shape[axis] for axis in fixed)
        if count > MAX_UNROLLED or not all(map(Index.within, coordinates, layout.shape)):
            return None
        variables, span = set(), 0
        for atom, factor in sorted(position(layout, 0, coordinates).terms, key=lambda term: abs(term[1])):
            if not isinstance(atom, Variable) or abs(factor) <= span:
                return None
            variables.add(atom)
            span += abs(factor) * atom.high
        if size(variables) * count != layout.size:
            return None
        return variables, list(unroll(coordinates, layout.shape, fixed))

    def rows_for(self, kept: Collection[Variable], length: int, geometry: Geometry) -> Rows | None:
        """How it could also reduce rows of this length, one for each value of the `kept` variables."""
        loop = self.loop
        if loop.geometry is not None:
            fits = loop.geometry == geometry and set(loop.kept) == set(kept) and size(loop.reduced) == length
            return Rows(loop.kept, loop.reduced, geometry) if fits else None
        rest = [variable for variable in loop.kept if variable not in kept]
        if not rest:
            return Rows(loop.kept, [], geometry) if geometry.splits == 1 else None
        # A second pass over a row must not meet what the first one updated.
        if self.updates or size(rest) != length or (loop.kept[-1] in rest) != geometry.along_memory:
            return None
        return Rows([variable for variable in loop.kept if variable in kept], rest, geometry)

    def divide(self, rows: Rows, reduced_shape: Sequence[int]) -> None:
        loop = self.loop
        if loop.geometry is None:
            loop.kept, loop.geometry = rows.kept, rows.geometry
            loop.reduced = rows.reduced or [Variable(extent) for extent in reduced_shape]
            loop.split = Variable(rows.geometry.splits)


class Groups(list[Group]):
    """In the order they were made, which is from the end of the program."""

    def new(self, shape: Sequence[int], call: Step | None = None) -> Group:
        self.append(Group(len(self), shape, call))
        return self[-1]

    def order(self, first: Group, second: Group) -> None:
        if first is not second and not first.after & second.bit:
            assert not second.after & first.bit
            second.before[first] = None
            for group in self if first.before else [first]:
                if group is first or group.after & first.bit:
                    group.after |= second.bit | second.after


def may_precede(first: Group, second: Group) -> bool:
    return not second.after & first.bit
