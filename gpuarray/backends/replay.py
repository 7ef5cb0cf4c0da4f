"""What the back ends share: transfers, and command buffers that are written once and replayed."""

import abc
import os
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy
from numpy.typing import NDArray

from .interface import ALIGNMENT, FORKED, Bytes, Command, DeviceError, Slab
from .queue import Queue
from .transfers import Transfers

ARENA_BYTES = 1 << 20
# A copy of a recording is busy until the device has run it. With this many busy, Python waits.
MAX_COPIES = 4


class Space(NamedTuple):
    """Room for one recording's parameters, in an arena of host-visible memory."""

    arena: Any
    offset: int
    words: NDArray[numpy.uint32]


class Copy:
    def __init__(self, commands: Any, space: Space) -> None:
        self.commands, self.space = commands, space
        self.ticket = 0


class Recording:
    def __init__(self, commands: Sequence[Command], words: int) -> None:
        self.commands, self.words = commands, words
        self.copies: deque[Copy] = deque()


class _Inherited:
    """What a back end turns into in a forked child, where using the driver hangs."""

    def __getattr__(self, name: str) -> NoReturn:
        raise DeviceError(FORKED)


class ReplayingBackend(metaclass=abc.ABCMeta):
    def __init__(self, queue: Queue, staging: Slab) -> None:
        self._queue = queue
        self.replays = 0
        self._transfers = Transfers(queue, staging, self._record_copy)
        self._spaces: defaultdict[int, list[Space]] = defaultdict(list)
        self._arena = Space(None, 0, numpy.empty(0, numpy.uint32))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(self, "__class__", _Inherited))

    @abc.abstractmethod
    def _record_copy(
        self, commands: Any, source: Slab, start: int, target: Slab, offset: int, nbytes: int
    ) -> None:
        """Record a copy that may round up to whole words, and a full barrier."""

    @abc.abstractmethod
    def _new_arena(self, nbytes: int) -> tuple[Any, Bytes]:
        """Memory for parameters: what `_write` needs to reach it, and its mapping."""

    @abc.abstractmethod
    def _write(self, commands: Any, recording: Any, space: Space) -> None:
        """Record the dispatches, reading their parameters from this space, and a full barrier."""

    def upload(self, slab: Slab, offset: int, data: Bytes) -> None:
        self._transfers.upload(slab, offset, data)

    def download(self, slab: Slab, offset: int, out: Bytes) -> None:
        if slab.mapped is None:
            self._transfers.download(slab, offset, out)
        else:
            self.wait()
            out[:] = slab.mapped[offset : offset + len(out)]

    def wait(self) -> None:
        self._transfers.flush()
        self._queue.drain()

    def idle(self) -> bool:
        self._transfers.flush()
        return self._queue.finished(self._queue.submitted)

    def replay(self, recording: Recording, words: NDArray[numpy.uint32], slabs: Sequence[Slab]) -> None:
        self._transfers.flush()
        queue, copies = self._queue, recording.copies
        if len(copies) == MAX_COPIES:
            queue.wait(copies[0].ticket)
        elif not copies or not queue.finished(copies[0].ticket):
            space = self._space(recording.words)
            try:
                commands = queue.record(lambda commands: self._write(commands, recording, space))
            except BaseException:
                self._spaces[len(space.words)].append(space)
                raise
            copies.appendleft(Copy(commands, space))
        copy = copies[0]
        copy.space.words[: len(words)] = words
        before = queue.submitted
        try:
            queue.submit(copy.commands)
        finally:
            # Also after Ctrl-C, which may have come once the driver had the commands. Python delivers it
            # only at calls and loops, so none can come between these lines.
            self.replays += queue.submitted - before
            copy.ticket = queue.submitted
            copies.rotate(-1)

    def _recycle(self, copies: Iterable[Copy]) -> None:
        for copy in copies:
            self._queue.spare.append(copy.commands)
            self._spaces[len(copy.space.words)].append(copy.space)

    def _space(self, words: int) -> Space:
        size = max(ALIGNMENT // 4, 1 << (words - 1).bit_length())
        if self._spaces[size]:
            return self._spaces[size].pop()
        if len(self._arena.words) < size:
            nbytes = max(ARENA_BYTES, 4 * size)
            arena, mapped = self._new_arena(nbytes)
            self._arena = Space(arena, 0, mapped[:nbytes].view(numpy.uint32))
        arena, offset, room = self._arena
        self._arena = Space(arena, offset + 4 * size, room[size:])
        return Space(arena, offset, room[:size])
