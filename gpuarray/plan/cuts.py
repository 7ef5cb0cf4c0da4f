"""Where the tape is cut before anything asks for a result, so that the device works while Python goes on."""

import operator
from collections.abc import Callable, Sequence
from itertools import accumulate, count
from typing import Any

from ..kernels.launcher import TAKE_EPILOGUES
from ..runtime.cache import Cache
from ..trace.node import Node
from ..trace.ops import Call, Map, Op, Reduce
from ..trace.tape import Tape
from .graph import EARLY, STORE_ALL

# The tape is cut at this length, so that the device starts while Python goes on.
MAX_LENGTH = 320
# At this length there is a first look at whether a cut would pay.
EARLY_LENGTH = 80
MAX_CUTS = 1 << 14
# A shorter loop is usually one sum, such as the taps of a filter.
MIN_PERIOD = 8
MAX_MOVING_PERIOD = 12
PACED_BYTES = range(16 << 20, 256 << 20)
# A call with this many bytes of operands and result keeps the device busy for longer than a submission takes.
MIN_EARLY_BYTES = 32 << 20
# How many operations after a product may belong to its epilogue.
MAX_EPILOGUE = 6
# A reduction is started early once this many operations have followed it, each this many times smaller.
SMALL_OPERATIONS = 3
MIN_SHRINKAGE = 16

_op = operator.attrgetter("op")


def narrowest(nodes: list[Node]) -> int:
    """The last place, late on the tape, with the fewest bytes alive across it.

    In a loop that place comes round once a period, so the pieces repeat and share a plan. The very end is
    left out because it is not yet known what will use the results there.
    """
    index = dict(zip(nodes, count()))
    last_use = {arg: k for k, node in enumerate(nodes) for arg in node.args if arg in index}
    changes = [0] * (len(nodes) + 1)
    for node, end in last_use.items():
        changes[index[node] + 1] += node.op.layout.nbytes
        changes[end + 1] -= node.op.layout.nbytes
    alive = list(accumulate(changes))
    return min(range(len(nodes) * 3 // 4, len(nodes) // 4, -1) or [1], key=alive.__getitem__)


def _period(items: Sequence[Any]) -> int:
    """That of the second half; 0 if it has none."""
    half = -len(items) // 2
    return next((p for p in range(1, len(items) // 3 + 1) if items[half - p : -p] == items[half:]), 0)


def _has_moving_views(nodes: list[Node]) -> bool:
    """Whether these are mostly a loop whose views move.

    Its steps seldom fuse, and one short plan serves all of its pieces.
    """
    ops = [node.op for node in nodes[len(nodes) // 8 :]]
    period = _period(ops)
    is_loop = 0 < period <= MAX_MOVING_PERIOD and ops[period:] == ops[:-period]
    return is_loop and not _period([node.offsets for node in nodes])


def _keeps_pace(ops: tuple[Op, ...]) -> bool:
    """Whether these end in a loop whose steps take the device about as long as they take Python.

    The two then overlap best in short pieces. Smaller arrays gain nothing, and larger ones lose fusion.
    """
    period = _period(ops)
    return period >= MIN_PERIOD and sum(op.layout.nbytes for op in ops[-period:]) // period in PACED_BYTES


def choose_cut(nodes: list[Node]) -> tuple[int, bool]:
    """How many to run now, and whether the tape may grow long before the next look."""
    if _has_moving_views(nodes):
        return narrowest(nodes[:EARLY_LENGTH]), False
    if len(nodes) >= MAX_LENGTH:
        return narrowest(nodes), True
    return (narrowest(nodes), False) if _keeps_pace(tuple(node.op for node in nodes)) else (0, True)


def is_heavy(op: Op) -> bool:
    """Whether the device should start on it early. That may cost a reduction some fusion, so it takes more."""
    if type(op) is Reduce:
        return op.nbytes >= max(4 * MIN_EARLY_BYTES, MIN_SHRINKAGE * op.layout.nbytes)
    return type(op) is Call and op.nbytes >= MIN_EARLY_BYTES


def _after_epilogue(nodes: list[Node], start: int) -> int | None:
    """Where the elementwise work that may run inside this call's kernel ends; None if more may come."""
    op, end = nodes[start].op, start + 1
    if not isinstance(op, Call) or op.build not in TAKE_EPILOGUES:
        return end
    chain = {nodes[start]}
    for k, node in enumerate(nodes[end : end + MAX_EPILOGUE], end):
        if not chain.isdisjoint(node.args):
            if type(node.op) is not Map or node.op.layout.size != op.layout.size:
                return end
            chain.add(node)
            end = k + 1
    return end if len(nodes) > start + MAX_EPILOGUE else None


def _after_reduction(nodes: list[Node], start: int) -> int | None:
    """After a few small operations, which show that no more passes follow; 0 if one does, None if one may."""
    end = start + 1 + SMALL_OPERATIONS
    if any(MIN_SHRINKAGE * node.op.nbytes > nodes[start].op.nbytes for node in nodes[start + 1 : end]):
        return 0
    return end if len(nodes) >= end else None


def early_cut(nodes: list[Node]) -> tuple[int, int]:
    """How many to run now: up to the latest heavy operation, and what fuses with it.

    If that is not yet known of a later one, also the length of the rest at which to look again.
    """
    limit = 0
    for start in reversed(range(len(nodes))):
        if is_heavy(nodes[start].op):
            is_call = type(nodes[start].op) is Call
            end = (_after_epilogue if is_call else _after_reduction)(nodes, start)
            if end:
                return end, limit and max(1, limit - end)
            if end is None:
                limit = start + 1 + (MAX_EPILOGUE if is_call else SMALL_OPERATIONS)
    return 0, limit


class Cutter:
    """Sets the tape's `limit`, and decides what to run when that is reached."""

    def __init__(self, tape: Tape) -> None:
        self._tape, self.first_limit = tape, min(EARLY_LENGTH, MAX_LENGTH)
        # By the hash of the tape's ops, so as not to keep them alive. Any cut gives the right results.
        self._cuts: Cache[int, tuple[int, int]] = Cache(MAX_CUTS)
        self.restart()

    def restart(self) -> None:
        tape = self._tape
        tape.uploaded, tape.limit, tape.is_busy = 0, self.first_limit, False
        self.looks_again = False  # whether the limit was set to see what follows a heavy operation

    def cut(self, run: Callable[[int, int], None]) -> None:
        """`run` takes a number of nodes, and a mode."""
        tape, ops = self._tape, tuple(map(_op, self._tape.nodes))
        is_early = tape.is_busy or self.looks_again
        key, choose = hash((is_early, ops)), early_cut if is_early else choose_cut
        length, limit = self._cuts.get(key) or self._cuts.add(key, choose(tape.nodes[: len(ops)]))
        if length:
            run(length, EARLY if is_early else STORE_ALL)
        if is_early:
            tape.is_busy, tape.limit, self.looks_again = False, limit or self.first_limit, limit > 0
        elif limit:
            tape.limit = MAX_LENGTH
