"""Staged copies between host and device, in chunks, so that the host's copy overlaps the bus's."""

import functools
from collections import deque
from collections.abc import Callable
from typing import Any

from .hostcopy import copy
from .interface import Bytes, Slab, Submission
from .queue import Queue

CHUNK_BYTES = 32 << 20
STAGING_BYTES = 2 * CHUNK_BYTES
# Copies start at multiples of this, which lets a kernel make them with its widest access.
GRAIN = 16

# Records a copy and a full barrier: commands, source, its offset, target, its offset, bytes.
RecordCopy = Callable[[Any, Slab, int, Slab, int, int], None]


class _Chunk:
    def __init__(self, start: int) -> None:
        self.start = start
        self.used = 0
        self.ticket = 0


class _Batch(Submission):
    """Copies wait here, so that small uploads share a submission."""

    def __init__(self) -> None:
        self.copies: list[tuple[Slab, int, Slab, int, int]] = []


class Transfers:
    def __init__(self, queue: Queue, allocate: Callable[[int, bool], Slab], record_copy: RecordCopy) -> None:
        self._queue, self._allocate, self._record_copy = queue, allocate, record_copy
        self._staging = allocate(STAGING_BYTES, True)
        assert self._staging.mapped is not None
        self._bytes = self._staging.mapped
        self._chunks = deque(map(_Chunk, range(0, STAGING_BYTES, CHUNK_BYTES)))
        self._batch = _Batch()
        self._is_busy = False
        # With staging memory of its own, for a handler that interrupts a transfer.
        self._inner: Transfers | None = None

    def _reserve(self, nbytes: int) -> int:
        if self._chunks[0].used + nbytes > CHUNK_BYTES:
            self.flush()
            self._queue.wait(self._chunks[1].ticket)
            self._chunks[1].used = 0
            self._chunks.rotate()
        chunk = self._chunks[0]
        start = chunk.start + chunk.used
        chunk.used += -(-nbytes // 64) * 64
        return start

    def _write(self, batch: _Batch, commands: Any) -> None:
        for pending in batch.copies:
            self._record_copy(commands, *pending)

    def flush(self) -> None:
        """Submit the pending copies. After a failure they are still pending."""
        if self._inner:
            self._inner.flush()
        if self._batch.copies:
            was_busy = self._is_busy
            try:
                self._is_busy = True
                self._submit(self._batch)
            finally:
                self._is_busy = was_busy

    def _submit(self, batch: _Batch) -> None:
        if not batch.copies:
            return  # a handler has come first
        queue = self._queue
        commands = queue.record(functools.partial(self._write, batch))
        try:
            queue.submit(commands, batch)
        finally:
            if batch.ticket:
                self._chunks[0].ticket, self._batch = queue.submitted, _Batch()
            queue.retire(lambda: queue.spare.append(commands))

    def _transfer(self, move: Callable[..., None], slab: Slab, offset: int, data: Bytes) -> None:
        if self._is_busy:
            self.flush()
            self._inner = self._inner or Transfers(self._queue, self._allocate, self._record_copy)
            self._inner._transfer(move, slab, offset, data)
            return self._inner.flush()
        try:
            self._is_busy = True
            if self._batch.ticket:
                self.flush()  # an interrupt came before it had finished
            move(self, slab, offset, data)
        finally:
            self._is_busy = False

    def upload(self, slab: Slab, offset: int, data: Bytes) -> None:
        self._transfer(Transfers._upload, slab, offset, data)

    def download(self, slab: Slab, offset: int, out: Bytes) -> None:
        self._transfer(Transfers._download, slab, offset, out)

    def _add(self, *pending: Any) -> None:
        # Not `append`: a handler could submit the batch between finding the list and the call.
        added = [pending]
        self._batch.copies += added

    def _upload(self, slab: Slab, offset: int, data: Bytes) -> None:
        for at in range(0, len(data), CHUNK_BYTES):
            piece = data[at : at + CHUNK_BYTES]
            start = self._reserve(len(piece))
            copy(self._bytes[start : start + len(piece)], piece)
            self._add(self._staging, start, slab, offset + at, len(piece))

    def _download(self, slab: Slab, offset: int, out: Bytes) -> None:
        arriving: deque[tuple[int, Bytes, Bytes]] = deque()

        def receive() -> None:
            ticket, staged, piece = arriving.popleft()
            self._queue.wait(ticket)
            copy(piece, staged)

        extra = offset % GRAIN
        for at in range(0, len(out), CHUNK_BYTES - GRAIN):
            piece = out[at : at + CHUNK_BYTES - GRAIN]
            nbytes = extra + len(piece)
            start = self._reserve(nbytes)
            self._add(slab, offset - extra + at, self._staging, start, nbytes)
            self.flush()
            arriving.append((self._chunks[0].ticket, self._bytes[start + extra : start + nbytes], piece))
            if len(arriving) == len(self._chunks):
                receive()
        while arriving:
            receive()
        if len(out):
            # The last wait was for all that the chunk holds, so small copies keep to the same few pages.
            self._chunks[0].used = 0
