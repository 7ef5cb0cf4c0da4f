"""What a block of code makes the device do."""

import contextlib
import dataclasses

import gpuarray


@contextlib.contextmanager
def counting():
    """Gives a Stats that is filled in when the block ends, after its work has run."""
    gpuarray.synchronize()
    before = gpuarray.stats()
    counts = dataclasses.replace(before)
    yield counts
    gpuarray.synchronize()
    for name, value in dataclasses.asdict(gpuarray.stats()).items():
        setattr(counts, name, value - getattr(before, name))
