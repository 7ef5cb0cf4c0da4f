"""`numpy.testing`, and helpers that compare gpuarray with NumPy. `strategies` needs Hypothesis."""

import typing as _typing

import numpy.testing as _source

from .compare import assert_matches, assert_same_as_numpy, mirrored

if _typing.TYPE_CHECKING:
    from numpy.testing import *  # noqa: F403

__all__ = [*_source.__all__, "assert_matches", "assert_same_as_numpy", "mirrored"]


def __getattr__(name: str) -> _typing.Any:
    return getattr(_source, name)
