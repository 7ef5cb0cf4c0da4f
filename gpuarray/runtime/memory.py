"""The device memory cache: blocks in size classes, carved from slabs and kept when freed."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ..backends.interface import ALIGNMENT, Backend, Capabilities, Slab
from ..backends.queue import take
from .settings import settings
from .stats import Stats

# Blocks up to this size share a slab with others of their class, since drivers cap live allocations.
SHARED_BLOCK_BYTES = 1 << 20
MAX_SHARED_SLAB_BYTES = 16 << 20
LARGE_BLOCK_BYTES = 32 << 20
# A larger cached slab serves a request when it wastes no more than this share.
MAX_WASTE = 0.125
# Cached memory may reach this multiple of the most ever in use before a miss gives it back.
MAX_CACHE_GROWTH = 2
MIN_TRIM_BYTES = 256 << 20

# In place of a size: a block of the smallest class that the host reads quickly, and kernels slowly.
READBACK = -ALIGNMENT

_Place = tuple[Slab, int, int]  # slab, offset, address


class MemoryInfo(NamedTuple):
    """Bytes of device memory. `free` is what is left of `total`, not counting other processes."""

    used: int
    cached: int
    free: int
    total: int


def size_class(nbytes: int) -> int:
    """Round up to one of 4, 16 or 64 sizes per doubling. Larger blocks waste less: 25%, 6.25% or 1.6%."""
    shift = (nbytes - 1).bit_length() - (
        3 + 2 * (nbytes > SHARED_BLOCK_BYTES) + 2 * (nbytes > LARGE_BLOCK_BYTES)
    )
    step = max(ALIGNMENT, 1 << max(shift, 0))
    return max(step, -(-nbytes // step) * step)


class Block:
    """Device memory that returns to the cache when dropped. The queue's order makes that safe at once."""

    __slots__ = ("slab", "offset", "address", "_place", "_home")

    def __init__(self, home: list[_Place]) -> None:
        # One line without a call, so that no interrupt, finalizer or debugger comes in between.
        self._place = home[-1]; del home[-1]; self._home = home  # fmt: skip  # noqa: E702
        self.slab, self.offset, self.address = self._place

    def __del__(self) -> None:
        try:  # noqa: SIM105
            self._home.append(self._place)
        except AttributeError:
            pass  # Ctrl-C came before __init__ ran


class MemoryCache:
    def __init__(self, backend: Backend, capabilities: Capabilities, stats: Stats) -> None:
        self._backend, self._capabilities, self._stats = backend, capabilities, stats
        # Keyed by size class; negated for readback memory.
        self._free: defaultdict[int, list[_Place]] = defaultdict(list)
        self._slabs: Counter[int] = Counter()
        self._held = 0
        self._most_used = 0

    @property
    def total(self) -> int:
        limit = settings.memory_limit
        return (
            self._capabilities.memory_bytes if limit is None else min(limit, self._capabilities.memory_bytes)
        )

    def info(self) -> MemoryInfo:
        cached = sum(abs(size) * len(places) for size, places in list(self._free.items()))
        return MemoryInfo(self._held - cached, cached, max(0, self.total - self._held), self.total)

    def allocate(self, size: int) -> Block:
        """A block of a size that `size_class` gave, or `READBACK`."""
        while True:
            try:
                return Block(self._free[size] or self._refill(size))
            except IndexError:
                pass  # a handler has taken the last one

    def _refill(self, key: int) -> list[_Place]:
        size = abs(key)
        larger = size
        # The class itself may have added 6.25% to the request, and a larger one adds no more.
        while size > SHARED_BLOCK_BYTES and (larger := size_class(larger + 1)) <= size * (1 + MAX_WASTE / 2):
            if self._free[larger]:
                return self._free[larger]
        used, cached, *_ = self.info()
        most_used = max(self._most_used, used + size)
        if cached > max(MIN_TRIM_BYTES, MAX_CACHE_GROWTH * most_used):
            self.trim(most_used)
        count = 1
        if size <= SHARED_BLOCK_BYTES:
            count = min(max(4, (64 << 10) // size) << self._slabs[key], MAX_SHARED_SLAB_BYTES // size)
        try:
            self._grow(key, count)
        except MemoryError:
            self.trim(0)
            try:
                self._grow(key, 1)
            except MemoryError as error:
                info = self.info()
                raise MemoryError(
                    f"cannot allocate {size:,} bytes of device memory, "
                    f"with {info.used:,} used and {info.cached:,} cached of {info.total:,}: {error}"
                ) from None
        # Only now, or one absurd request would let the cache grow for ever after.
        self._most_used = most_used
        return self._free[key]

    def _grow(self, key: int, count: int) -> None:
        size = abs(key)
        if self._held + size * count > self.total:
            limited = self.total < self._capabilities.memory_bytes
            raise MemoryError(f"that would exceed {'GPUARRAY_MEMORY_LIMIT' if limited else 'the total'}")
        slab = self._backend.allocate(size * count, key < 0)
        self._stats.allocations += 1
        self._held += slab.nbytes
        self._slabs[key] += 1
        self._free[key] += [(slab, at, slab.address + at) for at in range(slab.nbytes - size, -1, -size)]

    def trim(self, keep_bytes: int) -> None:
        """Give wholly free slabs back to the driver, largest blocks first, until `keep_bytes` are cached."""
        self._backend.wait()
        cached = self.info().cached
        for key, places in sorted(self._free.items(), key=lambda item: -abs(item[0])):
            # Finalisers may append at any moment, so only what is here now is taken out and judged.
            taken = list(filter(None, [take(places) for _ in range(len(places))]))
            released = set()
            for slab, count in Counter(place[0] for place in taken).items():
                if cached > keep_bytes and count * abs(key) == slab.nbytes:
                    released.add(slab)
                    cached -= slab.nbytes
                    self._held -= slab.nbytes
                    self._slabs[key] -= 1
            places += [place for place in reversed(taken) if place[0] not in released]
            for slab in released:
                self._backend.wait()  # a handler may have used it since
                self._backend.free(slab)
