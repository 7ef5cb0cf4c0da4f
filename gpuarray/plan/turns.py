"""Threads take turns with a tape, since their operations would mix in ever new ways, each with its own plan."""

import weakref

from ..trace.node import Node
from ..trace.tape import Tape
from .cuts import Cutter
from .graph import recall

# When more threads than this have work waiting, all of it is run. Some of them may have ended.
MAX_WAITING_THREADS = 64


class Turns:
    def __init__(self, tape: Tape, cutter: Cutter) -> None:
        self._tape, self._cutter = tape, cutter
        # Each thread's nodes while another has its turn, and the state that goes with them.
        self.waiting: dict[int, tuple[list[weakref.ref[Node]], tuple[int, int, bool, bool]]] = {}

    def take(self, thread: int) -> None:
        tape = self._tape
        tape.is_shared = True
        # With nothing to exchange it needs no lock, so a thread can record while another waits for the device.
        if not tape.nodes and thread not in self.waiting:
            tape.thread = thread
            return
        with tape.device.lock:
            if len(self.waiting) > MAX_WAITING_THREADS:
                tape.runner.finish()
            self.hand_to(thread)

    def hand_to(self, thread: int) -> None:
        """Defer the tape's nodes, and bring back this thread's, but for those that others have needed."""
        tape, cutter = self._tape, self._cutter
        if thread == tape.thread:
            return
        tape.is_shared = True
        if tape.device.opened:
            tape.device.opened.resume()
        references, state = self.waiting.pop(thread, ([], (cutter.first_limit, 0, False, False)))
        own = [node for reference in references if (node := reference()) and node.block is None]
        # Without a call, since the other thread may still be recording.
        nodes, references = tape.nodes[:], []
        if nodes:
            self.waiting[tape.thread] = (
                references,
                (tape.limit, tape.uploaded, tape.is_busy, cutter.looks_again),
            )
        tape.thread, tape.nodes[:] = thread, own
        tape.limit, tape.uploaded, tape.is_busy, cutter.looks_again = state
        references += map(weakref.ref, nodes)
        tape.deferred.update((-id(node), node) for node in nodes)
        recall(tape, own)
