"""Steps: the nodes of a graph, with what the planner decides about each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..codegen.index import Coordinates, Symbol
from ..codegen.terms import Buffer, Geometry, Term
from ..runtime.stream import Data
from ..trace.dtypes import type_words
from ..trace.layout import Layout
from ..trace.ops import Call, Gather, Map, Op, Update
from ..trace.overlap import disjoint
from .graph import Graph


class SymbolicOffset(int):
    """An offset that is only known when the plan runs: this, plus `symbol` times `unit`."""

    symbol: Symbol
    unit: int
    edge: int  # which of the run's offsets it is
    misalignment: int  # its remainder by the widest access, which is the same in all runs for a `Call`

    def __new__(
        cls, offset: int, symbol: Symbol, unit: int, edge: int, misalignment: int
    ) -> "SymbolicOffset":
        self = super().__new__(cls, offset)
        self.symbol, self.unit, self.edge, self.misalignment = symbol, unit, edge, misalignment
        return self


class Operand(NamedTuple):
    step: "Step"
    layout: Layout
    offset: int  # in bytes

    @property
    def symbol(self) -> Symbol | None:
        return self.offset.symbol if type(self.offset) is SymbolicOffset else None

    @property
    def is_loaded(self) -> bool:
        """Whether its elements can only come from memory."""
        return self.step.in_memory or self.step.layout.dtype != self.layout.dtype or self.symbol is not None

    def avoids(self, other: "Operand") -> bool:
        """Whether these two views of one storage have no byte in common."""
        return self.symbol is other.symbol and disjoint(self.layout, self.offset, other.layout, other.offset)


class Scalar(NamedTuple):
    type: str
    words: tuple[Data, ...]


class Step:
    def __init__(self, op: Op | None, layout: Layout, operands: Sequence[Operand | Scalar] = ()) -> None:
        self.op = op  # None for an input
        self.layout = layout
        self.operands = list(operands)
        self.buffer = Buffer(layout.nbytes)
        self.node: int | None = None
        self.origin: Step = self  # the step whose work this is a part of
        self.referenced = False  # from outside this run
        self.needed = False  # it must be in memory at some time
        self.kept = False  # and stay there afterwards
        self.is_span = False  # an input of which this run sees only a part

        # An update in place writes into its first operand's buffer; `updated_by` is the reverse link.
        self.is_in_place = False
        self.updated_by: Step | None = None
        self.geometry: Geometry | None = None  # of a reduction too long to unroll

        # Estimates, as if all that can be fused into it were.
        self.cost = 0.0
        self.traffic = 0.0  # bytes read for each element
        self.unrolled: frozenset[int] = frozenset()  # short axes best walked by one invocation
        self.row_source: Step | None = None  # a long reduction that it merely post-processes

        # Filled in by fusion, from the last step to the first.
        self.uses: dict[Any, dict[Coordinates, Term]] = {}  # by group
        self.readers: dict[Any, None] = {}  # groups that can only load it
        self.group: Any = None

    @property
    def arrays(self) -> list[Operand]:
        return [operand for operand in self.operands if isinstance(operand, Operand)]

    @property
    def is_partial(self) -> bool:
        """Whether it is the first pass of a reduction that is split."""
        return self.geometry is not None and self.geometry.splits > 1

    @property
    def in_memory(self) -> bool:
        """Whether other steps can only load it, never compute it themselves."""
        return (
            self.op is None
            or self.is_in_place
            or self.is_partial
            or bool(self.updated_by)
            or type(self.op) is Call
        )

    @property
    def overwrites(self) -> bool:
        """Whether its result is its first operand's storage, changed."""
        return type(self.op) is Update or (isinstance(self.op, Call) and self.op.in_place)

    def reaches_beyond(self, place: int) -> bool:
        """Whether it may touch elements of this operand's storage that the operand's layout does not."""
        return place == 0 and type(self.op) is Gather


def _scalar_types(op: Op) -> Sequence[str]:
    if isinstance(op, Map):
        return op.types
    return [op.operands[0].type if isinstance(op, Update) else "u32"] * len(op.operands)  # type: ignore


def lower(graph: Graph, offsets: Sequence[int]) -> tuple[list[Step], list[Step]]:
    """The steps that lead to something still referenced, in order, and the inputs."""
    steps = [Step(op, op.layout) for op in graph.ops] + [Step(None, layout) for layout in graph.inputs]
    edges: Iterator[tuple[int, int]] = zip(graph.edges, offsets, strict=True)
    word = 0
    for step, op in zip(steps, graph.ops, strict=False):
        for layout, type in zip(op.operands, _scalar_types(op), strict=True):
            if layout is None:
                step.operands.append(Scalar(type, tuple(Data(word + k) for k in range(type_words(type)))))
                word += type_words(type)
            else:
                source, offset = next(edges)
                step.operands.append(Operand(steps[source], layout, offset))

    internal = Counter(graph.edges)
    for node, step in enumerate(steps):
        step.node = node
        step.referenced = graph.references[node] > internal[node] or node == graph.target
    live = {step for step in steps if step.referenced}
    pending = steps[: len(graph.ops)]
    for step in reversed(pending):
        if step in live:
            live.update(operand.step for operand in step.arrays)
    return [step for step in pending if step in live], steps[len(pending) :]
