"""What the back ends share: transfers, and command buffers that are written once and replayed."""

import abc
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy
from numpy.typing import NDArray

from .interface import ALIGNMENT, FORKED, Bytes, Command, DeviceError, Slab, Submission
from .queue import Queue, take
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
        self.copies: list[Copy] = []  # the one used longest ago is last


class _Inherited:
    """What a back end turns into in a forked child, where using the driver hangs."""

    def __getattr__(self, name: str) -> NoReturn:
        raise DeviceError(FORKED)


class ReplayingBackend(metaclass=abc.ABCMeta):
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._transfers = Transfers(queue, self.allocate, self._record_copy)
        self._spaces: defaultdict[int, list[Space]] = defaultdict(list)
        self._unused: list[Space] = []  # what is left of the latest arena
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(self, "__class__", _Inherited))

    @abc.abstractmethod
    def allocate(self, nbytes: int, readback: bool) -> Slab:
        """As in the interface."""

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

    def replay(
        self,
        recording: Recording,
        words: NDArray[numpy.uint32],
        slabs: Sequence[Slab],
        submission: Submission,
    ) -> None:
        self._transfers.flush()
        queue, copies = self._queue, recording.copies
        copy = take(copies)
        try:
            if copy and len(copies) >= MAX_COPIES - 1:
                queue.wait(copy.ticket)
            elif not copy or not queue.finished(copy.ticket):
                copies += [copy] if copy else []
                copy = None
                copy = self._new_copy(recording)
            copy.space.words[: len(words)] = words
            queue.submit(copy.commands, submission)
        finally:
            if copy:
                copy.ticket = queue.submitted
                copies.insert(0, copy)

    def _new_copy(self, recording: Recording) -> Copy:
        space = self._space(recording.words)
        try:
            return Copy(self._queue.record(lambda commands: self._write(commands, recording, space)), space)
        except BaseException:
            self._spaces[len(space.words)].append(space)
            raise

    def _recycle(self, copies: Iterable[Copy]) -> None:
        for copy in copies:
            self._queue.spare.append(copy.commands)
            self._spaces[len(copy.space.words)].append(copy.space)

    def _space(self, words: int) -> Space:
        size = max(ALIGNMENT // 4, 1 << (words - 1).bit_length())
        if space := take(self._spaces[size]):
            return space
        unused = take(self._unused)
        if unused is None or len(unused.words) < size:
            nbytes = max(ARENA_BYTES, 4 * size)
            arena, mapped = self._new_arena(nbytes)
            unused = Space(arena, 0, mapped[:nbytes].view(numpy.uint32))
        arena, offset, room = unused
        self._unused.append(Space(arena, offset + 4 * size, room[size:]))
        return Space(arena, offset, room[:size])
