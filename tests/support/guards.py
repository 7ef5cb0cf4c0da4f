"""Gives each buffer exactly its own words, between guard bytes, and checks that no kernel wrote to those."""

import contextlib
import functools
from unittest import mock

import numpy

from gpuarray.backends.interface import ALIGNMENT
from gpuarray.plan import schedule
from gpuarray.runtime import stream as streams
from gpuarray.runtime.memory import Block

ARENA_BYTES = 64 << 20
PATTERN = 0xA5


class Arena:
    def __init__(self, backend):
        self.backend, self.slab = backend, backend.allocate(ARENA_BYTES, False)
        self.spans, self.end = [], ARENA_BYTES
        self.reset()

    def reset(self):
        self.backend.upload(self.slab, 0, numpy.full(self.end, PATTERN, numpy.uint8))
        self.spans, self.end = [], ALIGNMENT

    def allocate(self, nbytes):
        start = self.end
        self.spans.append(slice(start, start + nbytes))
        self.end += (nbytes // ALIGNMENT + 2) * ALIGNMENT
        assert self.end <= ARENA_BYTES, "the arena is full"
        return Block([(self.slab, start, self.slab.address + start)])

    def stray_writes(self):
        contents = numpy.empty(self.end, numpy.uint8)
        self.backend.download(self.slab, 0, contents)
        for span in self.spans:
            contents[span] = PATTERN
        return numpy.flatnonzero(contents != PATTERN)


_arena = functools.cache(Arena)


@contextlib.contextmanager
def guarded(device, unit=4):
    """The block's arrays and plans must not outlive it, so it gets a tape of its own.

    Buffers are whole numbers of `unit` bytes. The kernel that clears bins needs the 16 that real ones have.
    """

    def padded(nbytes):
        return max(unit, -(-nbytes // unit) * unit)

    memory, arena = device.stream.memory, _arena(device.stream.backend)
    allocate = memory.allocate
    arena.reset()
    with (
        mock.patch.object(device, "tape", None),
        mock.patch.object(schedule, "size_class", padded),
        mock.patch.object(streams, "size_class", padded),
        mock.patch.object(memory, "allocate", lambda size: (arena.allocate if size > 0 else allocate)(size)),
    ):
        yield
    stray = arena.stray_writes()
    assert not len(stray), f"bytes {stray} lie outside the buffers {arena.spans}"
