"""The tape: operations that have been recorded and not yet run."""

import functools
import weakref
from threading import get_ident
from typing import Any, Protocol

from ..backends.interface import Bytes
from ..runtime.devices import Device
from ..runtime.memory import Block
from ..runtime.settings import settings
from .dtypes import Unsupported
from .layout import MAX_ELEMENTS, MAX_WIDE_ELEMENTS, Layout
from .ops import Empty, Op, interned
from .origins import Origin, callers_place

# The tape is cut at this length, so that the device starts while Python goes on.
MAX_LENGTH = 320
# At this length the runner first looks whether a cut would pay.
EARLY_LENGTH = 80
# Recorded work keeps its inputs alive. It is run once uploads since the last run reach this share of memory.
MAX_UPLOADED_SHARE = 1 / 16
# Finding the line that writes a result takes up to 1 µs, so it is done for those that may not fit: with this
# many bytes, and this share of the device's memory.
MIN_TRACED_BYTES = 16 << 20
MIN_TRACED_SHARE = 1 / 1024
# When more threads than this have work waiting, all of it is run. Some of them may have ended.
MAX_WAITING_THREADS = 64


class Node:
    """The contents of a whole storage at one moment. Its value never changes: a write makes a new node.

    A node is computed (it has a `block`), on the tape, or a deferred node: left out of the run that took it off
    the tape, to be computed only if something asks for it. Reference counts tell which nodes are still
    wanted, so every node has an `args` tuple of its own.
    """

    __slots__ = ("op", "args", "offsets", "data", "block", "analysis", "origin", "__weakref__")
    op: Op
    args: tuple["Node", ...]  # one per operand that is not a scalar
    offsets: tuple[int, ...]  # where each operand starts in its storage, in bytes
    data: bytes  # the scalar operands
    block: Block | None
    analysis: dict[Any, Any]  # set on demand: what has been learned about the value, such as its range
    origin: Origin  # set for large results: the line that wrote it


def leaf(layout: Layout) -> Node:
    """A node that no operation makes, and that is not on a tape."""
    node = Node()
    node.op, node.args, node.offsets, node.data, node.block = interned(Empty, layout, ()), (), (), b"", None
    return node


class Runner(Protocol):
    def cut(self) -> None:
        """Run the older part of the tape, or raise its `limit`."""

    def flush(self, target: Node | None = None, readback: bool = False) -> None:
        """Run the tape. `target` is computed for certain; others may be left deferred."""

    def finish(self) -> None:
        """Compute every node that is still referenced."""


# A thread's part of the tape while another has its turn, and the state that goes with it.
_Waiting = tuple[list[weakref.ref[Node]], tuple[int, int, bool, bool]]


class Tape:
    """One per device.

    Threads take turns with it, since their operations would mix in ever new ways, each with its own plan and
    kernels. The thread whose turn it is records without a lock.
    """

    def __init__(self, device: Device) -> None:
        self.device = device
        self.is_cpu = device.adapter is None
        self.stats = device.stats
        self._traced_bytes = (
            device.adapter.capabilities.memory_bytes * MIN_TRACED_SHARE if device.adapter else 0
        )
        self.nodes: list[Node] = []
        # By their ids, which are negated for those that are expected to be used.
        self.deferred: weakref.WeakValueDictionary[int, Node] = weakref.WeakValueDictionary()
        self.limit = self.early_limit = min(EARLY_LENGTH, MAX_LENGTH)
        self.uploaded = 0
        # The device starts on these at once. New ones wait, so that their kernels compile side by side.
        self.heavy_ops: set[Op] = set()
        # Whether one has come since the runner last looked. Dispatch then lowers the limit, once the function
        # that made it has let go of its temporaries.
        self.is_busy = False
        self.looks_again = False  # whether the limit was set to see what follows one
        self.thread = get_ident()
        # Asking for the thread adds 8% to an operation, so `record` starts once a second one has run or uploaded.
        self.is_shared = False
        self.waiting: dict[int, _Waiting] = {}
        # Resolved operator calls, by ufunc and operand layouts.
        self.signatures: dict[Any, Any] = {}
        self.runner: Runner
        # For dispatch/capture.py: what calls have recorded, and the tape that it rehearses them on.
        self.transcripts: dict[Any, Any] = {}
        self.rehearsals: Tape | None = None

    def record(self, op: Op, args: tuple[Node, ...], offsets: tuple[int, ...], data: bytes = b"") -> Node:
        nodes = self.nodes
        if self.is_shared:
            self.take_turn()
        if len(nodes) >= self.limit:
            self.runner.cut()
        node = Node()
        node.op = op
        node.args = args
        node.offsets = offsets
        node.data = data
        node.block = None
        if op.nbytes >= MIN_TRACED_BYTES or settings.memory_limit:
            if op.layout.nbytes >= self._traced_bytes or settings.memory_limit:
                node.origin = callers_place()
            self.is_busy |= op in self.heavy_ops
        # No call comes between the test and the append, so no other thread does.
        while self.is_shared and get_ident() != self.thread:
            self.take_turn()
        nodes.append(node)
        return node

    def take_turn(self) -> None:
        if (thread := get_ident()) == self.thread:
            return
        self.is_shared = True
        # With nothing to exchange it needs no lock, so a thread can record while another waits for the device.
        if not self.nodes and thread not in self.waiting:
            self.thread = thread
            return
        with self.device.lock:
            if len(self.waiting) > MAX_WAITING_THREADS:
                self.runner.finish()
            self.hand_to(thread)

    def hand_to(self, thread: int) -> None:
        """Defer the nodes, and bring back this thread's, but for those that others have needed."""
        if thread == self.thread:
            return
        self.is_shared = True
        if self.device.opened:
            self.device.opened.resume()
        references, state = self.waiting.pop(thread, ([], (self.early_limit, 0, False, False)))
        own = [node for reference in references if (node := reference()) and node.block is None]
        # Without a call, since the other thread may still be recording.
        nodes, references = self.nodes[:], []
        if nodes:
            self.waiting[self.thread] = (
                references,
                (self.limit, self.uploaded, self.is_busy, self.looks_again),
            )
        self.thread, self.nodes[:] = thread, own
        self.limit, self.uploaded, self.is_busy, self.looks_again = state
        references += map(weakref.ref, nodes)
        self.deferred.update((-id(node), node) for node in nodes)
        for node in own:
            self.recall(node)

    def recall(self, node: Node) -> None:
        """It is about to run, so it is no longer a deferred node."""
        self.deferred.pop(id(node), None)
        self.deferred.pop(-id(node), None)

    @functools.cached_property
    def max_elements(self) -> int:
        """In a storage or a view. Beyond `MAX_ELEMENTS`, only fused kernels take them."""
        capabilities = self.device.capabilities
        return (
            MAX_WIDE_ELEMENTS
            if capabilities and capabilities.int64 and capabilities.addresses
            else MAX_ELEMENTS
        )

    def holds(self, layout: Layout) -> bool:
        """Whether a storage of this layout can be on the device."""
        return layout.type is not None and not self.is_cpu and layout.size <= self.max_elements

    def upload(self, layout: Layout, data: Bytes) -> Node:
        stream = self.device.stream
        self.take_turn()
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

    def require(self, *functions: str) -> None:
        """Refuse an operation unless this device's shader library has these functions."""
        if self.is_cpu:
            raise Unsupported("the device is the CPU")
        library = self.device.stream.shaders.library
        for function in functions:
            if function not in library:
                raise Unsupported(f"{self.device} has no {function}")
