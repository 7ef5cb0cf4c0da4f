"""An open device: its queue, memory and shaders, and the programs that are replayed on it."""

import functools
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy

from ..backends.interface import (
    ALIGNMENT,
    MAX_GROUPS,
    MAX_PARAMETER_WORDS,
    Adapter,
    Backend,
    Bytes,
    Capabilities,
    Command,
    Submission,
)
from .compiler.shaders import ShaderCache
from .events import listeners
from .memory import Block, MemoryCache, size_class
from .stats import Stats

# Drivers reset a GPU that one submission holds for 2 s. This many bytes moved plus instructions take an
# integrated GPU at most about 0.4 s. Discrete cards are as much faster as they have more memory.
MAX_SUBMISSION_WORK = 8e9
SUBMISSION_WORK_PER_BYTE = 2


class Data(NamedTuple):
    """A parameter that changes between replays: this word of the data given to `Program.run`."""

    word: int


class Launch(NamedTuple):
    kernel: str  # GLSL, before linking
    groups: tuple[int, int, int]
    buffers: tuple[int, ...]  # indices into the blocks given to `Program.run`
    parameters: Sequence[int | Data] = ()
    barrier: bool = True
    nodes: frozenset[int] = frozenset()  # the operations of its run that it works on, for tools
    first_group: int | Data = 0


def grid(count: int) -> tuple[int, int, int]:
    """At least `count` workgroups, numbered by GLSL's `group_index()`."""
    rows = -(-count // MAX_GROUPS) or 1
    return -(-count // rows), rows, 1


class Stream:
    """Callers hold `lock`."""

    def __init__(
        self,
        backend: Backend,
        capabilities: Capabilities,
        stats: Stats,
        adapter: Adapter | None = None,
        lock: Any = None,
    ) -> None:
        self.backend, self.capabilities, self.stats = backend, capabilities, stats
        self.memory = MemoryCache(backend, capabilities, stats)
        self.shaders = ShaderCache(backend, capabilities, stats, adapter)
        self.lock = lock or threading.RLock()
        is_discrete = adapter is not None and adapter.kind == "discrete"
        scaled = is_discrete * SUBMISSION_WORK_PER_BYTE * capabilities.memory_bytes
        self.submission_work = max(MAX_SUBMISSION_WORK, scaled)
        # A run overwrites its inputs, so once begun it cannot be given up. This completes it, in as many
        # tries as interrupts and failures make it take.
        self.unfinished: Callable[[], None] | None = None

    def resume(self) -> None:
        """Comes before any use of a node's block."""
        if (unfinished := self.unfinished) is not None:
            try:
                unfinished()
            except MemoryError:
                self.memory.trim(0)
                unfinished()
            self.unfinished = None if self.unfinished is unfinished else self.unfinished

    def upload(self, data: Bytes) -> Block:
        block = self.memory.allocate(size_class(len(data)))
        self.backend.upload(block.slab, block.offset, data)
        self.stats.uploads += 1
        self.stats.upload_bytes += len(data)
        for listener in listeners:
            listener.uploaded(len(data))
        return block

    def download(self, block: Block, offset: int, out: Bytes) -> None:
        self.backend.download(block.slab, block.offset + offset, out)
        self.stats.downloads += 1
        self.stats.download_bytes += len(out)
        for listener in listeners:
            listener.downloaded(len(out))


class Program:
    """Launches that are recorded once and run many times, on other blocks and data."""

    def __init__(self, stream: Stream, launches: Sequence[Launch], blocks: int) -> None:
        self._backend, self._stats = stream.backend, stream.stats
        self.apart: list[Program] = []  # set on demand: one for each launch
        self.launches: list[Launch] = []
        commands: list[Command] = []
        words: list[int | Data] = []
        self._shaders = stream.shaders.prepare((launch.kernel, len(launch.buffers)) for launch in launches)
        for launch, shader in zip(launches, self._shaders, strict=True):
            # All plans share one copy of the source. `sys.intern` would keep it for ever on Python 3.12.
            self.launches.append(Launch(shader.kernel, *launch[1:]))
            words += [0] * (-len(words) % (ALIGNMENT // 4))
            barrier = launch.barrier and bool(commands)
            commands.append(Command(shader.pipeline, launch.groups, len(words), launch.buffers, barrier))
            # `run` puts the addresses in front of the data.
            addresses = [Data(2 * (k - blocks) + half) for k in launch.buffers for half in (0, 1)]
            assert len(addresses) + len(launch.parameters) < MAX_PARAMETER_WORDS
            words += (*addresses, launch.first_group, *launch.parameters)
        # A run fills the start of this table, and its words are then gathered from it in one call.
        data_words = max([word.word + 1 for word in words if type(word) is Data], default=0)
        start = 2 * blocks + max(0, data_words)
        fixed = {word: start + k for k, word in enumerate({word for word in words if type(word) is not Data})}
        self._table = numpy.array([0] * start + [word & 0xFFFFFFFF for word in fixed], numpy.uint32)  # type: ignore[operator]
        self._sources = numpy.array(
            [2 * blocks + word.word if type(word) is Data else fixed[word] for word in words], numpy.intp
        )
        self._fill = functools.partial(
            struct.Struct(f"<{blocks}Q{4 * (start - 2 * blocks)}s").pack_into, self._table.data, 0
        )
        self._commands, self._recording = commands, stream.backend.record(commands, len(words))

    def on_grids(self, groups: Iterator[int]) -> "Program":
        """The same launches, each on the next three of these numbers of workgroups."""
        other = Program.__new__(Program)
        vars(other).update(vars(self), apart=[], launches=[], _commands=[])
        for launch, command in zip(self.launches, self._commands, strict=True):
            grid = next(groups), next(groups), next(groups)
            other.launches.append(Launch(launch[0], grid, *launch[2:]))
            other._commands.append(Command(command[0], grid, *command[2:]))
        other._recording = self._backend.record(other._commands, len(self._sources))
        return other

    def run(
        self,
        blocks: Sequence[Block],
        data: bytes = b"",
        shifts: Sequence[tuple[int, int]] = (),
        submission: Submission | None = None,
    ) -> None:
        """Queue the launches. Each of `shifts` makes a block start a multiple of 16 bytes later."""
        addresses, slabs = [], []
        for block in blocks:
            addresses.append(block.address)
            slabs.append(block.slab)
        for index, shift in shifts:
            addresses[index] += shift
        self._fill(*addresses, data)
        self._backend.replay(self._recording, self._table[self._sources], slabs, submission or Submission())
        self._stats.launches += len(self.launches)
