"""Runs the tape: finds or makes the plan for what is on it, and replays that."""

import functools
import operator
import sys
import threading
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain
from threading import get_ident
from typing import Any

from ..backends.interface import DeviceError, Submission
from ..codegen.terms import postorder
from ..runtime.devices import Device
from ..runtime.memory import Block
from ..runtime.settings import settings
from ..runtime.stream import Program
from ..trace import tape as tapes
from ..trace.ops import Op
from ..trace.origins import file_and_line
from ..trace.tape import Node, Tape
from .cache import MAX_GRAPHS, Cache, Entry, PlanCache
from .cuts import choose_cut, early_cut, is_heavy, narrowest
from .deferred import kind_of
from .steps import DEFER, EARLY, STORE_ALL, Graph

_layout, _op, _args, _block = map(operator.attrgetter, ("op.layout", "op", "args", "block"))
# What the count is for an object that only a list holds.
_UNREFERENCED = next(map(sys.getrefcount, [object()]))

_lock = threading.RLock()

# A Graph's fields, with raw reference counts; the edges' offsets; and the scalars.
_Description = tuple[tuple[Any, ...], list[int], bytes]
_Claim = tuple[list[Node], Node | None]


def _uncomputed(nodes: Iterable[Node]) -> list[Node]:
    found = []
    for node in nodes:
        if node.block is None:
            found.append(node)
    return found


def _sources(node: Node) -> list[Node]:
    return _uncomputed(node.args)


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


def _blame(node: Node, error: Exception) -> Exception:
    layout = node.op.layout
    written = "written at" if hasattr(node, "origin") else "of a kind first written at"
    place = file_and_line(getattr(node, "origin", node.op.origin))
    return type(error)(f"{error}\nThis was for the {layout.dtype} {layout.shape} result {written} {place}.")


class Runner:
    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._plans = PlanCache(tape.device)
        # By the hash of the tape's ops, so as not to keep them alive. Any cut gives the right results.
        self._cuts: Cache[int, tuple[int, bool]] = Cache(MAX_GRAPHS)
        self._starts: Cache[int, tuple[int, int]] = Cache(MAX_GRAPHS)
        # A signal handler, a finalizer or a debugger may need a result in the middle of an attempt. It takes over
        # the nodes and the target of one that has not begun to overwrite anything.
        self._is_attempting = False
        self._claim: _Claim | None = None

    def _take(self, length: int) -> list[Node]:
        pending = self._tape.nodes
        nodes, pending[:length] = pending[:length], ()
        self._tape.stats.operations += len(nodes)
        return nodes

    def cut(self) -> None:
        tape = self._tape
        with tape.device.lock:
            tape.take_turn()
            ops = tuple(map(_op, tape.nodes))
            key = hash(ops)
            if tape.is_busy or tape.looks_again:
                length, limit = self._starts.get(key) or self._starts.add(
                    key, early_cut(tape.nodes[: len(ops)])
                )
                if length:
                    self._run(self._take(length), None, EARLY, False)
                tape.is_busy, tape.limit, tape.looks_again = False, limit or tape.early_limit, limit > 0
                return
            length, may_grow = self._cuts.get(key) or self._cuts.add(key, choose_cut(tape.nodes[: len(ops)]))
            if length:
                self._run(self._take(length), None, STORE_ALL, False)
            if may_grow:
                tape.limit = tapes.MAX_LENGTH

    def flush(self, target: Node | None = None, readback: bool = False) -> None:
        tape = self._tape
        with tape.device.lock:
            if target is None:
                self._run_others()
            tape.take_turn()
            self._run(self._take(len(tape.nodes)), target, STORE_ALL if target is None else DEFER, readback)

    def _run_others(self) -> None:
        """What other threads have recorded, each in a run of its own. What fails is left deferred."""
        tape, own = self._tape, get_ident()
        tape.hand_to(own)
        for thread in list(tape.waiting):
            tape.hand_to(thread)
            self._attempt(self._take(len(tape.nodes)), None, STORE_ALL, False)
        tape.hand_to(own)

    def finish(self) -> None:
        tape = self._tape
        with tape.device.lock:
            if tape.device.stream.unfinished:
                tape.device.stream.resume()
            self._run_others()
            nodes = self._take(len(tape.nodes))
            if tape.deferred:
                self._reopen(list(filter(None, map(operator.call, tape.deferred.valuerefs()))), nodes)
            self._run(nodes, None, STORE_ALL, False)

    def postpone(self) -> None:
        """Give up on all that is pending: it is computed only if something asks for it."""
        with self._tape.device.lock:
            self._take(len(self._tape.nodes))
            self._tape.deferred.clear()
            self._tape.waiting.clear()

    def _reopen(self, deferred: list[Node], nodes: list[Node]) -> list[Node]:
        """Add to `nodes` the uncomputed ones behind these deferred nodes."""
        present = set(nodes)
        found = postorder(_uncomputed(deferred), _sources, present)
        # Those that are only sources were not asked for.
        for node in deferred:
            if id(node) in self._tape.deferred and node.args:
                self._plans.want(kind_of(node.op))
        for node in found:
            self._tape.recall(node)
        nodes[:0] = found
        # What another thread has recorded may use this thread's results, and be used by them.
        if not present.isdisjoint(chain.from_iterable(map(_args, found))):
            nodes[:] = postorder(nodes, _sources)
        return nodes

    def _describe(self, nodes: list[Node], target: Node | None, mode: int, readback: bool) -> _Description:
        """Extends `nodes`, which must be the only list that holds them, with deferred nodes and inputs."""
        own = len(nodes)
        while True:
            numbers, ops, edges, inputs, offsets, data = _number(nodes)
            missing = _uncomputed(inputs if target is None or target in numbers else [*inputs, target])
            if not missing:
                break
            self._reopen(missing, nodes)
        number = None if target is None else numbers[target]
        layouts = tuple(map(_layout, inputs))
        nodes += inputs
        del numbers, inputs
        references = tuple(map(sys.getrefcount, nodes))
        fuse = "fusion" not in settings.disable
        key = (
            ops,
            layouts,
            edges,
            references,
            len(ops) - own,
            number,
            mode if fuse else STORE_ALL,
            readback,
            fuse,
        )
        return key, offsets, data

    def _run(self, nodes: list[Node], target: Node | None, mode: int, readback: bool) -> None:
        tape = self._tape
        tape.uploaded, tape.limit = 0, tape.early_limit
        tape.is_busy = tape.looks_again = False
        failure = self._attempt(nodes, target, mode, readback)
        if failure is None:
            return
        first = failure
        # The rest is left until it is asked for. What is needed now may succeed in smaller runs, which hold
        # less memory at once and have simpler kernels.
        wanted = list(map(weakref.ref, self._reopen([target], []) if target else _uncomputed(nodes)))
        nodes.clear()
        # Their pending work may be all that holds some large arrays.
        self._run_others()
        pieces = [_uncomputed(filter(None, map(operator.call, wanted)))]
        while pieces:
            nodes = pieces.pop()
            if failure := self._attempt(nodes, None, STORE_ALL, False):
                nodes = _uncomputed(nodes)
                if len(nodes) <= 1:
                    failure = _blame(nodes[0], failure) if nodes else failure
                    self._leave([*nodes, *chain.from_iterable(pieces)])
                    del pieces, nodes, target
                    raise failure
                cut = narrowest(nodes)
                pieces += nodes[cut:], nodes[:cut]
        if isinstance(first, DeviceError):
            warnings.warn(
                f"gpuarray ran some work in smaller pieces, after: {first}", RuntimeWarning, stacklevel=2
            )

    def _leave(self, nodes: list[Node]) -> None:
        """Nothing is lost: those that are still referenced are computed when they are next asked for."""
        for node in _uncomputed(nodes):
            self._tape.deferred[id(node)] = node

    def _attempt(self, nodes: list[Node], target: Node | None, mode: int, readback: bool) -> Exception | None:
        """Run them, or give the failure if it came before anything was started."""
        stream, was_attempting = self._tape.device.stream, self._is_attempting
        try:
            self._is_attempting = True
            # The plan cache may be in the middle of a change.
            plans = PlanCache(self._tape.device) if was_attempting else self._plans
            while not self._start(plans, nodes, target, mode, readback):
                pass
            stream.resume()
        except BaseException as error:
            self._leave(nodes)
            if stream.unfinished is None and isinstance(error, MemoryError | DeviceError):
                # Without its traceback, which would hold the nodes.
                return type(error)(str(error))
            nodes.clear()
            raise
        finally:
            self._is_attempting, self._claim = was_attempting, None
        return None

    def _start(
        self, plans: PlanCache, nodes: list[Node], target: Node | None, mode: int, readback: bool
    ) -> bool:
        """Make them the stream's unfinished run. False if a handler took over, and may have left some."""
        stream, claim = self._tape.device.stream, (nodes, target)
        interrupted, self._claim = self._claim, claim
        try:
            if stream.unfinished:
                stream.resume()
            if interrupted:
                self._reopen(list(filter(None, (*interrupted[0], interrupted[1]))), nodes)
                interrupted[0].clear()
                mode = STORE_ALL
            if any(map(_block, nodes)):
                nodes[:] = postorder(_uncomputed(nodes), _sources)
            if target is not None and target.block:
                target, readback = None, False
                mode = STORE_ALL
            if not (nodes or target):
                return True
            description = self._describe(nodes, target, mode, readback)
            run = self._prepare(plans, nodes, *description) if self._claim is claim else None
        except Exception:
            if self._claim is claim:
                raise
            return False
        # One line without a call, so that nothing comes between the test and the start.
        if self._claim is claim: self._claim = None; stream.unfinished = run; return True  # fmt: skip  # noqa: E701, E702
        return False

    def _new_entry(self, plans: PlanCache, key: tuple[Any, ...]) -> Entry:
        # Plans depend on whether a node is referenced from outside, not how often.
        raw = Graph(*key)
        if len(self._tape.heavy_ops) >= MAX_GRAPHS:
            self._tape.heavy_ops.clear()
        # An integrated GPU takes so much longer than Python that lost fusion would outweigh the overlap.
        if self._tape.device.kind != "integrated":
            self._tape.heavy_ops.update(filter(is_heavy, raw.ops))
        internal = Counter(raw.edges)
        counts = [min(count - _UNREFERENCED, internal[node] + 1) for node, count in enumerate(raw.references)]
        return plans.enter(key, raw._replace(references=tuple(counts)))

    def _prepare(
        self, plans: PlanCache, nodes: list[Node], key: tuple[Any, ...], offsets: list[int], data: bytes
    ) -> Callable[[], None]:
        """Find the plan and its memory. What is left to do is the function that this gives."""
        stream = self._tape.device.stream
        entry = plans.get(key) or self._new_entry(plans, key)
        plan, starts, data = entry.find(offsets, data)
        # Loops, since a comprehension is a call before Python 3.12, and most runs are short.
        blocks: list[Any] = []
        results, allocate = [], stream.memory.allocate
        for number in plan.inputs:
            blocks.append(nodes[number].block)
        for size in plan.sizes:
            blocks.append(allocate(size))
        for number, block in plan.outputs:
            results.append((nodes[number], blocks[block]))
        for number in plan.deferred:
            # An early run expects its deferred nodes to be used, so `_reopen` learns nothing from that.
            node = nodes[number]
            self._tape.deferred[-id(node) if plan.is_early else id(node)] = node
        self._tape.stats.gemms += plan.gemms
        shifts = []
        for span, block in plan.spans:
            shifts.append((block, starts[span]))
        for block, edge, start in plan.parts:
            shifts.append((len(blocks), offsets[edge] + start))
            blocks.append(blocks[block])
        steps = []
        for program in plan.programs:
            steps.append((program, Submission()))
        return functools.partial(self._submit, results, steps, blocks, data, shifts)

    def _submit(
        self,
        results: list[tuple[Node, Block]],
        steps: list[tuple[Program, Submission]],
        blocks: list[Block],
        data: bytes,
        shifts: list[tuple[int, int]],
    ) -> None:
        """If this is interrupted, calling it again does what is left."""
        for node, block in results:
            node.block, node.args, node.offsets, node.data = block, (), (), b""
        for program, submission in steps:
            if not submission.ticket:
                program.run(blocks, data, shifts, submission)


def tape_of(device: Device) -> Tape:
    if device.tape is None:
        tape = Tape(device)
        tape.runner = Runner(tape)
        with _lock:
            device.tape = device.tape or tape
    return device.tape
