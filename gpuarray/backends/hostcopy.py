"""Host-side copies for staging. One thread moves about 9 GB/s, a fifth of what the bus carries."""

from .interface import Bytes
from .workers import THREADS, start

# Waking a thread costs about as much as copying this.
MIN_PIECE_BYTES = 1 << 20


def copy(target: Bytes, source: Bytes) -> None:
    if len(source) <= MIN_PIECE_BYTES:
        target[:] = source
        return
    step = max(MIN_PIECE_BYTES, -(-len(source) // THREADS["copy"]))
    others = [
        start("copy", target[at : at + step].__setitem__, ..., source[at : at + step])
        for at in range(step, len(source), step)
    ]
    target[:step] = source[:step]
    for piece in others:
        piece.result()
