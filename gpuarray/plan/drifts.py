"""One plan for a loop whose views move: their offsets reach the kernels as data.

Edges that have always moved together share a word of data, so the planner still knows how they lie to one
another. Any others may overlap, and are read from memory.
"""

import math
import operator
import struct
from collections.abc import Collection, Sequence

from ..codegen.index import Drift
from ..runtime.stream import Data
from ..trace.layout import MAX_ELEMENTS, WIDEST_ACCESS
from ..trace.ops import Call
from .steps import DriftingOffset, Step


def _movable_edges(steps: Sequence[Step]) -> set[int]:
    """Hand-written kernels take their offsets when they are planned, and a word cannot span a huge array."""
    return {
        edge
        for step in steps
        if not isinstance(step.op, Call)
        for source, _, edge in step.arrays
        if source.layout.nbytes <= MAX_ELEMENTS
    }


class Drifts:
    """How the offsets of one structure's runs have differed from the first's."""

    def __init__(self, steps: Sequence[Step], first: Sequence[int], fixed: Collection[int]) -> None:
        """The steps have each edge's number in place of its offset."""
        movable = _movable_edges(steps).difference(fixed)
        self._first = first
        self._fixed = [edge for edge in range(len(first)) if edge not in movable]
        # For each edge, the first that has always moved with it. One past the last stands for standing still.
        self._still = len(first)
        self._leaders = [self._still if edge in movable else edge for edge in range(len(first))]
        self._units: dict[int, int] = {}  # by leader, what all its moves are multiples of

    def fixed_offsets(self, offsets: Sequence[int]) -> tuple[int, ...]:
        """These still need a plan for each of their values."""
        return tuple(map(offsets.__getitem__, self._fixed))

    def _moves(self, offsets: Sequence[int]) -> list[int]:
        return [*map(operator.sub, offsets, self._first), 0]

    def data(self, offsets: Sequence[int]) -> bytes | None:
        """None if these offsets have moved in a new way, which takes `learn` and new plans."""
        moves = self._moves(offsets)
        steps = [divmod(moves[leader], unit) for leader, unit in self._units.items()]
        if list(map(moves.__getitem__, self._leaders)) != moves[:-1] or any(rest for _, rest in steps):
            return None
        return struct.pack(f"<{len(steps)}i", *[count for count, _ in steps])

    def learn(self, offsets: Sequence[int]) -> None:
        moves, fixed = self._moves(offsets), set(self._fixed)
        leaders, units = {(self._still, 0): self._still}, {}
        for edge, old in enumerate(self._leaders):
            if edge not in fixed:
                self._leaders[edge] = leader = leaders.setdefault((old, moves[edge]), edge)
                if leader != self._still:
                    units[leader] = math.gcd(self._units.get(old, WIDEST_ACCESS), moves[edge])
        self._units = units

    def offsets(self, offsets: Sequence[int], first_word: int) -> list[int]:
        """What to plan with."""
        drifts = {leader: Drift(Data(first_word + k)) for k, leader in enumerate(self._units)}
        return [
            DriftingOffset(self._first[edge], drifts[leader], self._units[leader])
            if leader in drifts
            else offsets[edge]
            for edge, leader in enumerate(self._leaders)
        ]
