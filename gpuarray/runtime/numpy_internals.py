"""All of NumPy's private names that gpuarray uses. A new version of NumPy may move any of them."""

from typing import Any

import numpy
from numpy._core import umath
from numpy.linalg._linalg import EighResult, QRResult, SlogdetResult, SVDResult

__all__ = ["EighResult", "QRResult", "SVDResult", "SlogdetResult"]

NO_VALUE: Any = numpy._NoValue
COPY_IF_NEEDED = numpy._CopyMode.IF_NEEDED
clip_ufunc = umath.clip
# numpy.geterr() takes a microsecond. This takes 30 ns, and gives a new object whenever the state changes.
error_state = umath._extobj_contextvar.get


def global_random_state() -> Any:
    return numpy.random.mtrand._rand


def bit_generator_of(random_state: Any) -> Any:
    return random_state._bit_generator
