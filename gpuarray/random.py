"""`numpy.random`, giving GPUArrays. A seed gives NumPy's numbers."""

from typing import Any as _Any

import numpy.random as _source

from .interop.namespace import mirror as _mirror
from .routines.random.generators import GLOBAL as _GLOBAL
from .routines.random.generators import Generator, RandomState, default_rng

__all__ = ["Generator", "RandomState", "default_rng"]

ranf = sample = _GLOBAL.random_sample  # type: ignore[attr-defined]
_from_numpy = _mirror(_source, globals())


def __getattr__(name: str) -> _Any:
    if name.startswith("_") or not hasattr(_GLOBAL, name) or not hasattr(_source, name):
        return _from_numpy(name)
    return globals().setdefault(name, getattr(_GLOBAL, name))
