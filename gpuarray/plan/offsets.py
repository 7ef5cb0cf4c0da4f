"""One plan for a loop whose views move: their offsets reach the kernels as data.

Edges that have always moved together share a word of data, so the planner still knows how they lie to one
another. Any others may overlap, and are read from memory. Hand-written kernels take their offsets when they are
planned, so they are given a `OperandSpan` of the buffer, whose address moves.
"""

import math
import operator
import struct
from collections.abc import Sequence

from ..codegen.index import Symbol
from ..codegen.terms import Buffer
from ..kernels.launcher import Argument
from ..runtime.stream import Data
from ..trace.layout import MAX_ELEMENTS, WIDEST_ACCESS
from ..trace.ops import Call
from .steps import Operand, Step, SymbolicOffset


class OperandSpan(Buffer):
    """The aligned bytes that one operand spans. They start at its offset plus `start`."""

    __slots__ = ("whole", "edge", "start")

    def __init__(self, whole: Buffer, edge: int, start: int, nbytes: int) -> None:
        super().__init__(nbytes)
        self.whole, self.edge, self.start = whole, edge, start


def as_argument(operand: Operand) -> Argument:
    """For a hand-written kernel."""
    source, layout, offset = operand
    buffer = source.buffer
    if type(offset) is SymbolicOffset:
        edge, offset = offset.edge, (offset.misalignment + layout.low) % WIDEST_ACCESS - layout.low
        buffer = OperandSpan(buffer, edge, -offset, offset + layout.high)
    return Argument(buffer, layout, offset // layout.dtype.itemsize)


class OffsetSymbols:
    """How the offsets of one graph's runs have differed from the first's."""

    def __init__(self, steps: Sequence[Step], first: Sequence[int]) -> None:
        """The steps have each edge's number in place of its offset."""
        # A word cannot span a huge array.
        movable = {
            edge for step in steps for source, _, edge in step.arrays if source.layout.nbytes <= MAX_ELEMENTS
        }
        self._called = [edge for step in steps if type(step.op) is Call for _, _, edge in step.arrays]
        self._first = first
        self._fixed = [edge for edge in range(len(first)) if edge not in movable]
        # For each edge, the first that has always moved with it. One past the last stands for standing still.
        self._still = len(first)
        self._leaders = [self._still if edge in movable else edge for edge in range(len(first))]
        self._units: dict[int, int] = {}  # by leader, what all its moves are multiples of

    def fixed_offsets(self, offsets: Sequence[int]) -> tuple[int, ...]:
        """What still needs a plan for each of its values."""
        return (*map(offsets.__getitem__, self._fixed), *[offsets[k] % WIDEST_ACCESS for k in self._called])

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
        symbols = {leader: Symbol(Data(first_word + k)) for k, leader in enumerate(self._units)}
        return [
            SymbolicOffset(
                self._first[edge], symbols[leader], self._units[leader], edge, offsets[edge] % WIDEST_ACCESS
            )
            if leader in symbols
            else offsets[edge]
            for edge, leader in enumerate(self._leaders)
        ]
