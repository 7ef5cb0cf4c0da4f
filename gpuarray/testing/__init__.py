"""`numpy.testing`, and helpers that compare gpuarray with NumPy. `strategies` needs Hypothesis."""

from typing import Any as _Any

import numpy.testing as _source

from .compare import assert_matches, assert_same_as_numpy, mirrored

__all__ = [*_source.__all__, "assert_matches", "assert_same_as_numpy", "mirrored"]


def __getattr__(name: str) -> _Any:
    return getattr(_source, name)
