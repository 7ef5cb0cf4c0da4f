"""Host-side copies for staging. One thread moves about 9 GB/s, a fifth of what the bus carries."""

import functools

from .interface import Bytes
from .workers import THREADS, run_all

# Waking a thread costs about as much as copying this.
MIN_PIECE_BYTES = 1 << 20


def copy(target: Bytes, source: Bytes) -> None:
    if len(source) <= MIN_PIECE_BYTES:
        target[:] = source
        return
    step = max(MIN_PIECE_BYTES, -(-len(source) // THREADS["copy"]))
    pieces = [slice(at, at + step) for at in range(0, len(source), step)]
    run_all("copy", [functools.partial(target.__setitem__, piece, source[piece]) for piece in pieces])
