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
        # Uploads wait here, so that small ones share a submission.
        self._pending: list[tuple[Slab, int, Slab, int, int]] = []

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

    def _write(self, commands: Any) -> None:
        for pending in self._pending:
            self._record_copy(commands, *pending)

    def flush(self) -> None:
        """Submit the pending copies. After a failure they are still pending, and making one twice is harmless."""
        if self._pending:
            queue = self._queue
            commands = queue.record(self._write)
            try:
                queue.submit(commands)
            finally:
                self._chunks[0].ticket = queue.submitted
                queue.retire(lambda: queue.spare.append(commands))
            self._pending = []

    def upload(self, slab: Slab, offset: int, data: Bytes) -> None:
        for at in range(0, len(data), CHUNK_BYTES):
            piece = data[at : at + CHUNK_BYTES]
            start = self._reserve(len(piece))
            copy(self._bytes[start : start + len(piece)], piece)
            self._pending.append((self._staging, start, slab, offset + at, len(piece)))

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
            self._pending.append((slab, offset - extra + at, self._staging, start, nbytes))
            self.flush()
            arriving.append((self._chunks[0].ticket, self._bytes[start + extra : start + nbytes], piece))
            if len(arriving) == len(self._chunks):
                receive()
        while arriving:
            receive()
        if len(out):
            # The last wait was for all that the chunk holds, so small copies keep to the same few pages.
            self._chunks[0].used = 0
