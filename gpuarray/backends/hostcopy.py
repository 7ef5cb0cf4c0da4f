"""Host-side copies for staging. One thread moves about 9 GB/s, a fifth of what the bus carries."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor

from .interface import Bytes

THREADS = min(8, os.cpu_count() or 1)
# Waking a thread costs about as much as copying this.
MIN_PIECE_BYTES = 1 << 20


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, "gpuarray-copy")


def copy(target: Bytes, source: Bytes) -> None:
    step = max(MIN_PIECE_BYTES, -(-len(source) // THREADS))
    others = [
        _pool().submit(target[at : at + step].__setitem__, ..., source[at : at + step])
        for at in range(step, len(source), step)
    ]
    target[:step] = source[:step]
    for piece in others:
        piece.result()
