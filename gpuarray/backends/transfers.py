"""Staged copies between host and device, in chunks, so that the host's copy overlaps the bus's."""

from collections import deque
from collections.abc import Callable
from typing import Any

from .hostcopy import copy
from .interface import Bytes, Slab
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


class Transfers:
    def __init__(self, queue: Queue, staging: Slab, record_copy: RecordCopy) -> None:
        assert staging.mapped is not None
        self._queue, self._record_copy = queue, record_copy
        self._staging, self._bytes = staging, staging.mapped
        self._chunks = deque(map(_Chunk, range(0, STAGING_BYTES, CHUNK_BYTES)))
        self._open: Any = None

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

    def _commands(self) -> Any:
        if self._open is None:
            self._open = self._queue.begin()
        return self._open

    def flush(self) -> None:
        """Submit the copies recorded so far. Small uploads share one submission."""
        if self._open is not None:
            # First, so that Ctrl-C during the wait loses no upload.
            self._queue.make_room()
            commands, self._open = self._open, None
            self._queue.end(commands)
            self._chunks[0].ticket = self._queue.submit(commands)
            self._queue.retire(lambda: self._queue.spare.append(commands))

    def upload(self, slab: Slab, offset: int, data: Bytes) -> None:
        for at in range(0, len(data), CHUNK_BYTES):
            piece = data[at : at + CHUNK_BYTES]
            start = self._reserve(len(piece))
            copy(self._bytes[start : start + len(piece)], piece)
            self._record_copy(self._commands(), self._staging, start, slab, offset + at, len(piece))

    def download(self, slab: Slab, offset: int, out: Bytes) -> None:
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
            self._record_copy(self._commands(), slab, offset - extra + at, self._staging, start, nbytes)
            self.flush()
            arriving.append((self._chunks[0].ticket, self._bytes[start + extra : start + nbytes], piece))
            if len(arriving) == len(self._chunks):
                receive()
        while arriving:
            receive()
