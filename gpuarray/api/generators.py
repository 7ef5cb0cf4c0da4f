"""Random generators: NumPy's own classes, with their draws sent through dispatch."""

from typing import Any

import numpy.random

from .namespace import dispatched

_NOT_DRAWS = ("bit_generator", "spawn", "seed", "get_state", "set_state", "bytes")


def _dispatch_draws(cls: Any) -> Any:
    source = cls.__base__
    for name in dir(source):
        if not name.startswith("_") and name not in _NOT_DRAWS:
            setattr(cls, name, dispatched(getattr(source, name), "gpuarray.random"))
    cls.__module__ = "gpuarray.random"
    return cls


@_dispatch_draws
class Generator(numpy.random.Generator):
    def __reduce__(self) -> Any:
        return Generator, (self.bit_generator,)


@_dispatch_draws
class RandomState(numpy.random.RandomState):
    def __reduce__(self) -> Any:
        return RandomState, (self._bit_generator,), self.get_state(legacy=False)


def default_rng(seed: Any = None) -> Generator:
    """As `numpy.random.default_rng`."""
    return seed if isinstance(seed, Generator) else Generator(numpy.random.default_rng(seed).bit_generator)
