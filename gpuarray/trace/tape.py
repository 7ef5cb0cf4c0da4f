"""The tape: operations that have been recorded and not yet run."""

import weakref
from collections.abc import Callable
from threading import get_ident
from typing import Protocol

from mypy_extensions import mypyc_attr

from ..backends.interface import Bytes
from ..runtime.devices import Device
from ..runtime.events import listeners
from ..runtime.frames import callers_place
from ..runtime.settings import settings
from .layout import Layout
from .node import Node, leaf
from .ops import Op

# Recorded work keeps its inputs alive. It is run once uploads since the last run reach this share of memory.
MAX_UPLOADED_SHARE = 1 / 16
# Finding the line that writes a result takes up to 1 µs, so it is done for those that may not fit: with this
# many bytes, and this share of the device's memory.
MIN_TRACED_BYTES = 16 << 20
MIN_TRACED_SHARE = 1 / 1024


class Runner(Protocol):
    """What a tape needs of the planner, which lies above it."""

    def cut(self) -> None:
        """Run the older part of the tape, or raise its `limit`."""

    def flush(self, target: Node | None = None, readback: bool = False) -> None:
        """Run the tape. `target` is computed for certain; others may be deferred."""

    def finish(self) -> None:
        """Compute every node that is still referenced."""

    def take_turn(self) -> None:
        """Make the tape this thread's."""

    def note_large(self, op: Op) -> None:
        """A large operation is being recorded, on which the device may want to start early."""


@mypyc_attr(allow_interpreted_subclasses=True)
class Tape:
    """Each device has one. The thread whose turn it is records without a lock."""

    def __init__(self, device: Device, make_runner: Callable[["Tape"], Runner]) -> None:
        self.device = device
        self.is_cpu = device.adapter is None
        memory = device.adapter.capabilities.memory_bytes if device.adapter else 0
        self._traced_bytes = memory * MIN_TRACED_SHARE
        self.nodes: list[Node] = []
        # By their ids, which are negated for those that are expected to be used.
        self.deferred: weakref.WeakValueDictionary[int, Node] = weakref.WeakValueDictionary()
        self.limit = 0  # the length at which the runner is asked to cut
        self.uploaded = 0
        # Whether a heavy operation has come since the runner last looked. Dispatch then lowers the limit, once
        # the function that made it has let go of its temporaries.
        self.is_busy = False
        self.thread = get_ident()
        # Asking for the thread adds 8% to an operation, so `record` starts once a second one has run or uploaded.
        self.is_shared = False
        self.runner = make_runner(self)

    def record(self, op: Op, args: tuple[Node, ...], offsets: tuple[int, ...], data: bytes = b"") -> Node:
        nodes = self.nodes
        if self.is_shared:
            self.runner.take_turn()
        if len(nodes) >= self.limit:
            self.runner.cut()
        node = Node()
        node.op = op
        node.args = args
        node.offsets = offsets
        node.data = data
        node.block = None
        if op.nbytes >= MIN_TRACED_BYTES or settings.memory_limit or listeners:
            self._note(node)
        # No call comes between the test and the append, so no other thread does.
        while self.is_shared and get_ident() != self.thread:
            self.runner.take_turn()
        nodes.append(node)
        return node

    def _note(self, node: Node) -> None:
        if node.op.layout.nbytes >= self._traced_bytes or settings.memory_limit:
            node.origin = callers_place()
        self.runner.note_large(node.op)
        for listener in listeners if self is self.device.tape else ():
            listener.recorded(node)

    def upload(self, layout: Layout, data: Bytes) -> Node:
        stream = self.device.stream
        self.runner.take_turn()
        if self.uploaded > stream.memory.total * MAX_UPLOADED_SHARE:
            self.runner.flush()
        self.uploaded += len(data)
        node = leaf(layout)
        with stream.lock:
            try:
                node.block = stream.upload(data)
            except MemoryError:
                self.runner.finish()
                node.block = stream.upload(data)
        return node

    def download(self, node: Node, offset: int, out: Bytes, readback: bool = False) -> None:
        stream = self.device.stream
        with stream.lock:
            if stream.unfinished:
                stream.resume()
            if node.block is None:
                self.runner.flush(node, readback)
            assert node.block is not None
            stream.download(node.block, offset, out)
