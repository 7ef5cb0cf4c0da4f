"""Staged copies between host and device, in chunks, so that the host's copy overlaps the bus's."""

from collections import deque
from typing import Any

from ..hostcopy import copy
from ..interface import Bytes
from .calls import check, ffi, lib
from .memory import READBACK, Allocator, Buffer
from .queue import Queue, full_barrier

CHUNK_BYTES = 32 << 20


class _Chunk:
    def __init__(self, buffer: Buffer) -> None:
        assert buffer.mapped is not None
        self.buffer, self.bytes = buffer, buffer.mapped
        self.used = 0
        self.ticket = 0


class Transfers:
    def __init__(self, queue: Queue, allocator: Allocator) -> None:
        self._queue = queue
        self._chunks = deque(_Chunk(allocator.allocate(CHUNK_BYTES, READBACK)) for _ in range(2))
        self._open: Any = None
        self._region = ffi.new("VkBufferCopy *")

    def _reserve(self, nbytes: int) -> tuple[_Chunk, int]:
        if self._chunks[0].used + nbytes > CHUNK_BYTES:
            self.flush()
            self._queue.wait(self._chunks[1].ticket)
            self._chunks[1].used = 0
            self._chunks.rotate()
        chunk = self._chunks[0]
        start = chunk.used
        chunk.used += -(-nbytes // 64) * 64
        return chunk, start

    def _record(self, source: Buffer, start: int, target: Buffer, offset: int, nbytes: int) -> None:
        if self._open is None:
            self._open = self._queue.begin()
        self._region[0] = (start, offset, nbytes)
        lib.vkCmdCopyBuffer(self._open, source.handle, target.handle, 1, self._region)
        full_barrier(self._open)

    def flush(self) -> None:
        """Submit the copies recorded so far. Small uploads share one submission."""
        commands, self._open = self._open, None
        if commands is not None:
            check(lib.vkEndCommandBuffer(commands))
            self._chunks[0].ticket = self._queue.submit(commands)
            self._queue.retire(lambda: self._queue.spare.append(commands))

    def upload(self, buffer: Buffer, offset: int, data: Bytes) -> None:
        for at in range(0, len(data), CHUNK_BYTES):
            piece = data[at : at + CHUNK_BYTES]
            chunk, start = self._reserve(len(piece))
            copy(chunk.bytes[start : start + len(piece)], piece)
            self._record(chunk.buffer, start, buffer, offset + at, len(piece))

    def download(self, buffer: Buffer, offset: int, out: Bytes) -> None:
        arriving: deque[tuple[int, Bytes, Bytes]] = deque()

        def receive() -> None:
            ticket, staged, piece = arriving.popleft()
            self._queue.wait(ticket)
            copy(piece, staged)

        for at in range(0, len(out), CHUNK_BYTES):
            piece = out[at : at + CHUNK_BYTES]
            chunk, start = self._reserve(len(piece))
            self._record(buffer, offset + at, chunk.buffer, start, len(piece))
            self.flush()
            arriving.append((chunk.ticket, chunk.bytes[start : start + len(piece)], piece))
            if len(arriving) == len(self._chunks):
                receive()
        while arriving:
            receive()
