"""What the kinds of fused kernel share: a loop's terms at the elements of one invocation, in a template."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..runtime.compiler.linker import read
from ..runtime.stream import Data
from ..trace.dtypes import type_bytes
from .index import Index, Substitution, Variable, combine, of, unflatten
from .terms import Buffer, Kind, Loop, Store, Term, postorder
from .values import Value, Values, two_words
from .writer import Writer

WORKGROUP = 256
# An invocation takes several elements, to have this many bytes of each array in flight at once...
BYTES_IN_FLIGHT = 16
# ...while its code stays within this cost, and there are this many invocations. A smaller kernel would gain a
# microsecond, and take up to three times as long to plan and compile. Narrow elements need a sixteenth as many.
MAX_UNROLLED_COST = 700
MIN_INVOCATIONS = 1 << 19


class Kernel(NamedTuple):
    source: str
    groups: int
    buffers: list[Buffer]
    written: set[Buffer]
    parameters: Sequence[int | Data]
    work: float  # about the bytes that it moves plus its instructions
    # Those whose elements it stores only after its last load from the same places. They may take an input's memory.
    stored_last: Collection[Buffer] = ()


def size(variables: Collection[Variable]) -> int:
    return math.prod(variable.extent for variable in variables)


def place(variables: Sequence[Variable], position: Index) -> dict[Variable, Index]:
    return dict(zip(variables, unflatten(position, [v.extent for v in variables]), strict=True))


def lanes_of(item: Variable, count: int) -> list[Index]:
    return [combine([(of(item), count)], lane) for lane in range(count)]


class Body:
    """The loop's terms, evaluated at each element that one invocation takes at a time."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.values = Values(loop.wide)
        self.terms = postorder([store.value for store in loop.stores], lambda term: term.args)
        self.results: dict[Term, list[Value]] = {}
        self.places: list[Substitution] = []
        self.reductions: dict[Value, str] = {}
        self.loads = [term for term in self.terms if term.kind is Kind.LOAD and term.index.terms]
        # Of what is loaded and stored at each element, which leaves out a reduction's totals.
        each = [
            s.value for s in loop.stores if not loop.reduced or s.at.variables().intersection(loop.reduced)
        ]
        self.sizes = [type_bytes(term.type) for term in self.loads + each] or [4]
        # Narrow elements come at least a word at a time.
        self.in_flight = max(BYTES_IN_FLIGHT // max(self.sizes), 4 // min(self.sizes))
        self.cost = sum(t.detail[1] if t.kind is Kind.APPLY else t.kind is not Kind.SAME for t in self.terms)

    def writer(self, *extents: int) -> Writer:
        return Writer([word for extent in extents for word in two_words(extent)[: 1 + self.loop.wide]])

    def elements_at_once(self, axes: int = 1) -> int:
        """Along each of this many axes."""
        count = self.in_flight
        invocations = MIN_INVOCATIONS / (16 if min(self.sizes) < 4 else 1)
        most = min(MAX_UNROLLED_COST / self.cost, size(self.loop.kept + self.loop.reduced) / invocations, 16)
        while count > 1 and count**axes > most:
            count //= 2
        return count

    @staticmethod
    def fills_device(invocations: float) -> bool:
        return invocations >= MIN_INVOCATIONS

    def evaluate(self, positions: Sequence[dict[Variable, Index]], rows: int = 1) -> None:
        """Evaluate every term at each position. They take turns among this many rows of a reduction."""
        self.places = list(map(Substitution, positions))
        for term in self.terms:
            args = [self.results[arg] for arg in term.args]
            if term.kind is Kind.REDUCE:
                totals = [Value(term.type, "", (args[1][0], *args[0][row::rows]), 0) for row in range(rows)]
                self.reductions |= dict.fromkeys(totals, term.detail)
                self.results[term] = totals * (len(positions) // rows)
            else:
                self.results[term] = [
                    self.values.evaluate(term, [arg[k] for arg in args], at)
                    for k, at in enumerate(self.places)
                ]
        self.values.merge_loads(value for store in self.loop.stores for value in self.results[store.value])

    def statements(self, stores: Sequence[Store], elements: range) -> list[Value]:
        written: defaultdict[tuple[Buffer, str], dict[Index, Value]] = defaultdict(dict)
        for buffer, index, term in stores:
            for k in elements:
                written[buffer, term.type][self.places[k](index)] = self.results[term][k]
        return [
            line for (buffer, _), values in written.items() for line in self.values.stores(buffer, values)
        ]

    def kernel(self, template: str, writer: Writer, groups: int, **defines: int) -> Kernel:
        loop = self.loop
        source = "".join(f"#define {name} {int(value)}u\n" for name, value in defines.items())
        source += read(f"templates/{'wide' if loop.wide else 'narrow'}.glsl")
        source += read(f"templates/{template}.glsl").replace("BODY", "\n".join(writer.lines))
        work = size(loop.kept + loop.reduced) * (self.cost + sum(self.sizes))
        written = {store.buffer for store in loop.stores}
        return Kernel(source, groups, list(writer.buffers), written, writer.parameters, work, written)


def needed_by(statements: Sequence[Value]) -> list[Value]:
    return [operand for statement in statements for operand in statement.operands]
