"""Storage, which resides on the host, on the device or on both."""

import bisect
import operator
from typing import Any

import numpy
from numpy.typing import NDArray

from ..backends.interface import Bytes
from ..runtime.settings import settings
from .dtypes import Unsupported
from .layout import Layout, dense
from .node import Node
from .ops import Update, interned
from .support import holds
from .tape import Tape

# Reading or writing a few elements on the device takes about as long as moving this many bytes. Once such
# accesses have cost as much as moving the whole storage, it moves to the host.
ACCESS_BYTES = 300_000
# This many, such as a look at the first element, are no sign of a loop.
STRAY_ACCESSES = 2
# A view of a new shape needs a new plan, which counts as this many. The first few shapes are free.
PLAN_ACCESSES = 30
FREE_SHAPES = 8
# A storage up to this size is fetched whole for a loan of any part of it.
MAX_FETCHED_BYTES = 1 << 20
# Up to this size, a pinned storage keeps a copy of what it uploaded, and uploads again only if that has changed.
MAX_COMPARED_BYTES = 64 << 20


def raw(dense: NDArray[Any]) -> Bytes:
    return dense.ravel("K").view(numpy.uint8)


class Split:
    """Contents of which some spans are in `host`, and the rest in a node. Untouched pages take no memory."""

    def __init__(self, tape: Tape, layout: Layout, node: Node) -> None:
        self._tape, self._node = tape, node
        self.host = numpy.ndarray(layout.shape, layout.dtype, strides=layout.strides)
        self._spans: list[tuple[int, int, Bytes | None]] = []  # sorted, with the bytes as they were fetched

    def fetch(self, start: int, stop: int, keep: bool = False) -> None:
        """Download those of these bytes that are not here yet, in whole elements."""
        size, memory = self.host.itemsize, raw(self.host)
        start, stop = start // size * size, -(-stop // size) * size
        first = max(0, bisect.bisect(self._spans, start, key=operator.itemgetter(0)) - 1)
        for low, high, _ in [*self._spans[first:], (stop, stop, None)]:
            if start < (end := min(low, stop)):
                self._tape.download(self._node, start, memory[start:end])
                span = start, end, memory[start:end].copy() if keep else None
                bisect.insort(self._spans, span, key=operator.itemgetter(0))
            start = max(start, high)
            if start >= stop:
                break

    def rejoined(self) -> Node:
        """The node, with the spans that were written."""
        node, memory = self._node, raw(self.host)
        for start, stop, fetched in self._spans:
            if not numpy.array_equal(memory[start:stop], fetched):
                part = dense(self.host.dtype, ((stop - start) // self.host.itemsize,))
                args = node, self._tape.upload(part, memory[start:stop])
                node = self._tape.record(interned(Update, node.op.layout, (part, part)), args, (start, 0))
        return node


class Storage:
    """At least one of `node` and `host` holds the current contents; the other may be None.

    `host` is a dense array of `layout`. `pinned` counts the outside holders of that memory: while there
    are any, the contents stay on the host alone, or else are `split`, with neither set. A writer holds the
    device's lock, unless it writes one element of contents that are on the host alone, while no other thread
    `is_moving` them.
    """

    __slots__ = (
        "tape",
        "layout",
        "node",
        "host",
        "pinned",
        "accesses",
        "is_moving",
        "shapes",
        "split",
        "lender",
        "seen",
    )
    __deletable__ = ("split", "lender")
    tape: Tape
    layout: Layout
    node: Node | None
    host: NDArray[Any] | None
    pinned: int
    accesses: float
    is_moving: bool
    shapes: set[Layout]  # set on demand: the first few in which a loop has accessed it
    split: Split  # set on demand
    lender: Any  # set while `host` is borrowed, which counts as one holder; see core/adoption.py
    seen: tuple[bytes, Node] | None  # set on demand: what was last uploaded while it was pinned

    def is_pinned(self) -> bool:
        """Borrowed memory becomes its own here, if all other holders have gone."""
        if self.pinned == 1 and hasattr(self, "lender") and self.lender.has_let_go():
            with self.tape.device.lock:
                if hasattr(self, "lender"):
                    del self.lender
                    self.pinned -= 1
        return self.pinned > 0

    def unchanged(self, start: int, stop: int) -> Node | None:
        """What was last uploaded, if these bytes are as they were. Nothing else shows another holder's writes."""
        seen = getattr(self, "seen", None)
        return seen[1] if seen and seen[0].startswith(raw(self.on_host())[start:stop], start) else None

    def on_device(self) -> Node:
        if node := self.node:
            return node
        if not holds(self.tape.device, self.layout):
            raise Unsupported(f"an array of {self.layout.size:,} {self.layout.dtype} lives on the host")
        with self.tape.device.lock:
            if node := self.node:
                return node
            self.is_moving = True
            try:
                host = self.on_host()
                is_pinned, node = self.is_pinned(), self.unchanged(0, host.nbytes)
                if node is None and is_pinned and host.nbytes <= MAX_COMPARED_BYTES:
                    data = raw(host).tobytes()
                    node = self.tape.upload(self.layout, numpy.frombuffer(data, numpy.uint8))
                    self.seen = data, node
                node = node or self.tape.upload(self.layout, raw(host))
                if not self.pinned:
                    self.seen = None
                    self.node, self.host = node, host if self.layout.size < settings.min_size else None
                    self.accesses = 0.0
            finally:
                self.is_moving = False
            return node

    def on_host(self) -> NDArray[Any]:
        if (host := self.host) is not None:
            return host
        with self.tape.device.lock:
            # A write to all of an array takes no lock, so the node is read once.
            host, node, layout = self.host, self.node, self.layout
            if host is None and node is None:
                self.split.fetch(0, layout.nbytes)
                host = self.host = self.split.host
                del self.split
            elif host is None:
                assert node is not None
                host = numpy.ndarray(layout.shape, layout.dtype, strides=layout.strides)
                self.tape.download(node, 0, raw(host))
                if self.node is node:
                    self.host = host
            return host

    def pin(self, start: int, stop: int) -> NDArray[Any]:
        """Keep these bytes on the host alone, for one more holder. The rest follow when they are next used."""
        with self.tape.device.lock:
            if self.host is None and 2 * (stop - start) < self.layout.nbytes > MAX_FETCHED_BYTES:
                split = Split(self.tape, self.layout, self.node) if self.node else self.split
                split.fetch(start, stop, keep=True)
                self.split, self.node, host = split, None, split.host
            else:
                self.keep_host(host := self.on_host())
            self.pinned += 1
            return host

    def unpin(self) -> None:
        self.pinned -= 1
        # A finalizer must not wait for another thread. Left split, the contents are whole all the same.
        if hasattr(self, "split") and (lock := self.tape.device.lock).acquire(blocking=False):
            try:
                if not self.pinned and self.host is None and self.node is None:
                    self.node = self.split.rejoined()
                    del self.split
            finally:
                lock.release()

    def note_access(self, share: float = 1, view: Layout | None = None) -> None:
        """Count a small access. Once there have been enough, the contents come to the host; after as many
        again, they leave the device, which spares NumPy the guard that keeps the two alike."""
        if view and self.host is None and self.accesses > 2 * STRAY_ACCESSES:
            if not hasattr(self, "shapes"):
                self.shapes = set()
            if len(self.shapes) < FREE_SHAPES:
                self.shapes.add(view)
            share += PLAN_ACCESSES * (view not in self.shapes)
        self.accesses += share
        is_large = self.layout.size >= settings.min_size
        is_due = (self.accesses - is_large * STRAY_ACCESSES) * ACCESS_BYTES > self.layout.nbytes
        if is_due and settings.min_size and self.node is not None:
            with self.tape.device.lock:
                self.accesses = 0.0
                if (host := self.host) is None:
                    self.on_host()
                elif is_large:
                    self.keep_host(host)

    def keep_host(self, host: NDArray[Any]) -> None:
        """This memory alone holds the contents. Say so after writing it: a handler may have uploaded it meanwhile."""
        self.node, self.host = None, host

    def is_worth_a_wait(self) -> bool:
        """For a value from the device. Once such waits have cost as much as an upload, they are not."""
        self.accesses -= 1
        return -self.accesses * ACCESS_BYTES <= self.layout.nbytes and self.layout.size >= settings.min_size


def make_storage(tape: Tape, layout: Layout, node: Node | None, host: NDArray[Any] | None) -> Storage:
    """Every operation makes one, and an `__init__` would take half as long again."""
    storage = Storage()
    storage.tape = tape
    storage.layout = layout
    storage.node = node
    storage.host = host
    storage.pinned, storage.accesses = 0, 0.0
    storage.is_moving = False
    return storage
