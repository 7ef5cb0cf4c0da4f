"""The memory cache, over a real back end."""

import dataclasses

import numpy
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from gpuarray.backends.interface import ALIGNMENT
from gpuarray.runtime import memory
from gpuarray.runtime.devices import get_device
from gpuarray.runtime.memory import READBACK, SHARED_BLOCK_BYTES, MemoryCache, size_class
from gpuarray.runtime.settings import settings
from gpuarray.runtime.stats import Stats

MIB = 1 << 20


@pytest.fixture
def stats():
    return Stats()


@pytest.fixture
def cache(stats):
    device = get_device()
    cache = MemoryCache(device.stream.backend, device.capabilities, stats)
    yield cache
    cache.trim(0)


@hypothesis_settings(derandomize=True, max_examples=300)
@given(
    st.builds(lambda bits, near: max(0, (1 << bits) + near), st.integers(0, 40), st.integers(-2, 2))
    | st.integers(0, 1 << 36)
)
def test_size_classes(nbytes):
    size = size_class(nbytes)
    assert size >= nbytes and size % ALIGNMENT == 0 and size_class(size) == size
    assert size <= max(nbytes * (1.0625 if nbytes > SHARED_BLOCK_BYTES else 1.25), nbytes + ALIGNMENT)


def test_large_blocks_waste_little():
    assert all(size_class(n * MIB + 1) <= 1.016 * n * MIB for n in range(32, 5000))


def test_a_larger_block_is_lent_only_within_an_eighth(cache, stats):
    sizes = [size_class(2 * MIB + 1)]
    while sizes[-1] < 5 * MIB:
        sizes.append(size_class(sizes[-1] + 1))
    for smaller, size, larger in zip(sizes, sizes[1:], sizes[2:], strict=False):
        cache.allocate(larger)
        assert cache.allocate(size).slab.nbytes == larger <= (smaller + 1) * 1.125
        assert cache.allocate(smaller).slab.nbytes == smaller
        cache.trim(0)


def test_a_warm_loop_allocates_nothing(cache, stats):
    for turn in range(5):
        blocks = [cache.allocate(size_class(n)) for n in (1, 5000, 5000, MIB, 3 * MIB)]
        blocks.append(cache.allocate(READBACK))
        if turn == 0:
            stats.reset()
        del blocks
    assert stats.allocations == 0 and cache.info().used == 0


def test_small_blocks_share_slabs_and_do_not_overlap(cache, stats):
    blocks = [cache.allocate(1024) for _ in range(5000)]
    assert stats.allocations <= 7
    assert len({(block.slab, block.offset) for block in blocks}) == 5000
    assert all(block.offset % 1024 == 0 and block.offset + 1024 <= block.slab.nbytes for block in blocks)
    assert cache.info().used == 5000 * 1024


def test_trim_keeps_what_is_used_or_asked_for(cache):
    kept = cache.allocate(512)
    for size in (2 * MIB, 4 * MIB, 8 * MIB):
        cache.allocate(size)
    cache.trim(7 * MIB)
    assert cache.info().cached == 6 * MIB + kept.slab.nbytes - 512
    cache.trim(0)
    used, cached, free, total = cache.info()
    assert (used, cached, free) == (512, kept.slab.nbytes - 512, total - kept.slab.nbytes)
    del kept
    cache.trim(0)
    assert cache.info() == (0, 0, total, total)


def test_the_limit_drains_trims_and_retries(cache):
    backend = get_device().stream.backend
    data, out = numpy.full(6 * MIB, 9, numpy.uint8), numpy.zeros(6 * MIB, numpy.uint8)
    with settings(memory_limit=16 * MIB):
        kept, dropped = cache.allocate(6 * MIB), cache.allocate(6 * MIB)
        for block in (kept, dropped):
            backend.upload(block.slab, 0, data)
        del block, dropped
        larger = cache.allocate(10 * MIB)
        assert cache.info() == (16 * MIB, 0, 0, 16 * MIB)
        with pytest.raises(MemoryError, match=r"256 bytes.*16,777,216 used.*GPUARRAY_MEMORY_LIMIT"):
            cache.allocate(256)
        del larger
        assert cache.allocate(256).slab.nbytes == 256
    backend.download(kept.slab, 0, out)
    assert numpy.array_equal(out, data)


def test_the_cache_stays_bounded_after_an_absurd_request(cache, monkeypatch):
    monkeypatch.setattr(memory, "MIN_TRIM_BYTES", 0)
    with pytest.raises(MemoryError):
        cache.allocate(1 << 50)
    for size in range(2 * MIB, 16 * MIB, MIB):
        cache.allocate(size)
        assert cache.info().cached <= 3 * size


def test_the_back_ends_reason_is_passed_on(stats):
    class Full:
        def allocate(self, nbytes, readback):
            raise MemoryError("the heap is full")

        def wait(self):
            pass

    cache = MemoryCache(Full(), dataclasses.replace(get_device().capabilities, memory_bytes=MIB), stats)
    with pytest.raises(MemoryError, match=r"cannot allocate 512 bytes.*the heap is full"):
        cache.allocate(512)
    assert cache.info() == (0, 0, MIB, MIB)
