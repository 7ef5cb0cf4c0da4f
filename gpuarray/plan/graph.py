"""A run's graph, which is the key of the plan cache: its ops, its edges, and which results are still wanted."""

import operator
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, NamedTuple

from ..codegen.terms import postorder
from ..runtime.settings import settings
from ..trace.layout import Layout
from ..trace.node import Node
from ..trace.ops import Op
from ..trace.tape import Tape

# What a run does with referenced results. It stores them all; or may defer all but its target; or all but
# the last, since it was only started to keep the device busy. Not an Enum, whose hash is slow.
STORE_ALL, DEFER, EARLY = range(3)

_layout, _args = map(operator.attrgetter, ("op.layout", "args"))
# What the count is for an object that only a list holds.
_UNREFERENCED = next(map(sys.getrefcount, [object()]))


class Graph(NamedTuple):
    """All that a plan depends on but the offsets. Nodes are numbered: those to run, then their inputs."""

    ops: tuple[Op, ...]
    inputs: tuple[Layout, ...]
    edges: tuple[int, ...]  # every node's operands, in turn
    references: tuple[int, ...]  # to each node, from these edges and from anywhere else
    deferred: int  # how many of the first nodes an earlier run left out
    target: int | None
    mode: int
    readback: bool
    fuse: bool


def graph_of(key: tuple[Any, ...]) -> Graph:
    """Plans depend on whether a node is referenced from outside, not how often."""
    raw = Graph(*key)
    internal = Counter(raw.edges)
    counts = [min(count - _UNREFERENCED, internal[node] + 1) for node, count in enumerate(raw.references)]
    return raw._replace(references=tuple(counts))


def uncomputed(nodes: Iterable[Node]) -> list[Node]:
    found = []
    for node in nodes:
        if node.block is None:
            found.append(node)
    return found


def sources(node: Node) -> list[Node]:
    return uncomputed(node.args)


def defer(tape: Tape, nodes: Iterable[Node]) -> None:
    """Nothing is lost: those that are still referenced are computed when they are next asked for."""
    for node in uncomputed(nodes):
        tape.deferred[id(node)] = node


def recall(tape: Tape, nodes: list[Node]) -> None:
    """They are about to run."""
    for node in nodes:
        tape.deferred.pop(id(node), None)
        tape.deferred.pop(-id(node), None)


def reopen(tape: Tape, deferred: list[Node], nodes: list[Node], want: Callable[[Op], None]) -> list[Node]:
    """Add to `nodes` the uncomputed ones behind the deferred. `want` hears of those that should not have been."""
    present = set(nodes)
    found = postorder(uncomputed(deferred), sources, present)
    for node in deferred:
        if id(node) in tape.deferred and node.args:
            want(node.op)
    recall(tape, found)
    nodes[:0] = found
    # What another thread has recorded may use this thread's results, and be used by them.
    if not present.isdisjoint(chain.from_iterable(map(_args, found))):
        nodes[:] = postorder(nodes, sources)
    return nodes


def _number(
    nodes: list[Node],
) -> tuple[dict[Node, int], tuple[Op, ...], tuple[int, ...], list[Node], list[int], bytes]:
    """The numbers of these and then of their inputs; their ops and edges; the inputs; all offsets and data."""
    numbers: dict[Node, int] = {}
    ops: list[Op] = []
    edges, data = [], b""
    inputs: list[Node] = []
    offsets: list[int] = []
    for node in nodes:
        for arg in node.args:
            if arg not in numbers:
                numbers[arg] = len(nodes) + len(inputs)
                inputs.append(arg)
            edges.append(numbers[arg])
        numbers[node] = len(ops)
        ops.append(node.op)
        offsets += node.offsets
        if node.data:
            data += node.data
    return numbers, tuple(ops), tuple(edges), inputs, offsets, data


def describe(
    tape: Tape, nodes: list[Node], target: Node | None, mode: int, readback: bool, want: Callable[[Op], None]
) -> tuple[tuple[Any, ...], list[int], bytes]:
    """A Graph's fields, with raw reference counts; the edges' offsets; and the scalars.

    `nodes`, which must be the only list that holds them, is extended with deferred nodes and inputs.
    """
    own = len(nodes)
    while True:
        numbers, ops, edges, inputs, offsets, data = _number(nodes)
        missing = uncomputed(inputs if target is None or target in numbers else [*inputs, target])
        if not missing:
            break
        reopen(tape, missing, nodes, want)
    number = None if target is None else numbers[target]
    layouts = tuple(map(_layout, inputs))
    nodes += inputs
    del numbers, inputs
    references = tuple(map(sys.getrefcount, nodes))
    fuse = "fusion" not in settings.disable
    mode = mode if fuse else STORE_ALL
    return (ops, layouts, edges, references, len(ops) - own, number, mode, readback, fuse), offsets, data
