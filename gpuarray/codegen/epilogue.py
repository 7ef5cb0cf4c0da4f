"""An elementwise loop as statements that a hand-written kernel runs on its results, in place of storing them."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..runtime.stream import Data
from .body import Body, needed_by, place
from .index import Index, Variable, combine, of
from .terms import Buffer, Kind, Loop, Term, apply, postorder
from .writer import Writer

MAX_LANES = 16


class Statements(NamedTuple):
    """GLSL on one line, with all the kernel's buffers and parameters: its own come first."""

    text: str
    reads: list[Buffer]
    writes: list[Buffer]
    parameters: list[int | Data]


def loads(loop: Loop) -> list[Term]:
    terms = postorder([store.value for store in loop.stores], lambda term: term.args)
    return [term for term in terms if term.kind is Kind.LOAD]


class Epilogue:
    """The loop loads `source` only at the position that `variables` count through together."""

    def __init__(self, loop: Loop, source: Buffer, variables: Sequence[Variable]) -> None:
        self._loop, self._variables, self._lane = loop, variables, Variable(MAX_LANES)
        lane = Term(Kind.POSITION, "u32", index=of(self._lane))
        for term in loads(loop):
            if term.detail is source:
                term.become(apply(term.type, "result({0})", lane, cost=0))

    def write(
        self,
        axes: dict[str, int],
        items: int,
        lanes: int,
        reads: Sequence[Buffer],
        parameters: Sequence[int | Data],
    ) -> Statements:
        """For items of `lanes` neighbours each, whose values the kernel gives as `result(0u)` and so on.

        `axes` has the GLSL of each coordinate of item `{}`, and its extent. The last counts whole sets of lanes.
        An item is stored if `is_inside` holds for it.
        """
        body, extents = Body(self._loop), list(axes.values())
        variable = functools.cache(body.values.variable)
        steps = [lanes * math.prod(extents[k + 1 :]) for k in range(len(axes))]
        places: list[dict[Variable, Index]] = []
        for number in range(items):
            coordinates = [of(variable(n, text.format(f"{number}u"))) for text, n in axes.items()]
            first = combine(zip(coordinates, steps, strict=True))
            for k in range(lanes):
                lane = variable(MAX_LANES, f"{len(places)}u")
                places.append(place(self._variables, first.plus(k)) | {self._lane: of(lane)})
        body.evaluate(places)
        statements = [
            body.statements(self._loop.stores, range(k * lanes, (k + 1) * lanes)) for k in range(items)
        ]
        writes = list(dict.fromkeys(store.buffer for store in self._loop.stores))
        others = list(dict.fromkeys(term.detail for term in body.terms if term.kind is Kind.LOAD))
        reads = [*reads, *(buffer for buffer in others if buffer not in (*reads, *writes))]
        writer = Writer([])
        writer.parameters += parameters
        writer.buffers = {buffer: number for number, buffer in enumerate([*reads, *writes])}
        writer.compute([operand for item in statements for operand in needed_by(item)])
        for k, item in enumerate(statements):
            writer.execute(f"is_inside({k}u)", item)
        return Statements(" ".join(writer.lines), reads, writes, writer.parameters)
