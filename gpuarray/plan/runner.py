"""Takes nodes off the tape and has them run, in smaller pieces if that fails."""

import operator
import threading
import weakref
from itertools import chain
from threading import get_ident

from ..backends.interface import DeviceError
from ..runtime.devices import Device
from ..runtime.frames import file_and_line, warn
from ..trace.node import Node
from ..trace.ops import Op
from ..trace.tape import Tape
from .cuts import Cutter, narrowest
from .executor import Executor
from .graph import DEFER, STORE_ALL, defer, reopen, uncomputed
from .turns import Turns

_lock = threading.RLock()


def _blame(node: Node, error: Exception) -> Exception:
    layout = node.op.layout
    written = "written at" if hasattr(node, "origin") else "of a kind first written at"
    place = file_and_line(getattr(node, "origin", node.op.origin))
    return type(error)(f"{error}\nThis was for the {layout.dtype} {layout.shape} result {written} {place}.")


class Runner:
    def __init__(self, tape: Tape) -> None:
        self._tape, self._executor, self._cutter = tape, Executor(tape), Cutter(tape)
        self._turns, self._plans = Turns(tape, self._cutter), self._executor.plans

    def take_turn(self) -> None:
        if (thread := get_ident()) != self._tape.thread:
            self._turns.take(thread)

    def note_large(self, op: Op) -> None:
        self._tape.is_busy |= op in self._plans.heavy_ops

    def _take(self, length: int | None = None) -> list[Node]:
        pending = self._tape.nodes
        nodes, pending[:length] = pending[:length], ()
        self._tape.device.stats.operations += len(nodes)
        return nodes

    def cut(self) -> None:
        with self._tape.device.lock:
            self.take_turn()
            self._cutter.cut(lambda length, mode: self._run(self._take(length), None, mode, False))

    def flush(self, target: Node | None = None, readback: bool = False) -> None:
        with self._tape.device.lock:
            if target is None:
                self._run_others()
            self.take_turn()
            self._run(self._take(), target, STORE_ALL if target is None else DEFER, readback)

    def _run_others(self) -> None:
        """What other threads have recorded, each in a run of its own. What fails is deferred."""
        turns, own = self._turns, get_ident()
        turns.hand_to(own)
        for thread in list(turns.waiting):
            turns.hand_to(thread)
            self._executor.attempt(self._take(), None, STORE_ALL, False)
        turns.hand_to(own)

    def finish(self) -> None:
        tape = self._tape
        with tape.device.lock:
            tape.device.stream.resume()
            self._run_others()
            nodes = self._take()
            if tape.deferred:
                references = tape.deferred.valuerefs()
                reopen(tape, list(filter(None, map(operator.call, references))), nodes, self._plans.want)
            self._run(nodes, None, STORE_ALL, False)

    def postpone(self) -> None:
        """Give up on all that is pending: it is computed only if something asks for it."""
        with self._tape.device.lock:
            self._take()
            self._tape.deferred.clear()
            self._turns.waiting.clear()

    def _run(self, nodes: list[Node], target: Node | None, mode: int, readback: bool) -> None:
        tape, attempt = self._tape, self._executor.attempt
        self._cutter.restart()
        first = attempt(nodes, target, mode, readback)
        if first is None:
            return
        # The rest is left until it is asked for. What is needed now may succeed in smaller runs, which hold
        # less memory at once and have simpler kernels.
        wanted = list(
            map(weakref.ref, reopen(tape, [target], [], self._plans.want) if target else uncomputed(nodes))
        )
        nodes.clear()
        # Their pending work may be all that holds some large arrays.
        self._run_others()
        pieces = [uncomputed(filter(None, map(operator.call, wanted)))]
        while pieces:
            nodes = pieces.pop()
            if failure := attempt(nodes, None, STORE_ALL, False):
                nodes = uncomputed(nodes)
                if len(nodes) <= 1:
                    failure = _blame(nodes[0], failure) if nodes else failure
                    defer(tape, chain(nodes, *pieces))
                    del pieces, nodes, target
                    raise failure
                cut = narrowest(nodes)
                pieces += nodes[cut:], nodes[:cut]
        if isinstance(first, DeviceError):
            warn(f"gpuarray ran some work in smaller pieces, after: {first}", RuntimeWarning)


def tape_of(device: Device) -> Tape:
    if not device.tape:
        tape = Tape(device, Runner)
        with _lock:
            device.tape = device.tape or tape
    return device.tape
