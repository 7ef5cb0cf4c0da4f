"""The dtypes that kernels know, under the names that glsl/lib gives them."""

from typing import Any, Final, TypeAlias

import numpy

DType: TypeAlias = numpy.dtype[Any]

GLSL_TYPES: Final[dict[DType, str]] = {
    dtype: f"{dtype.kind}{8 * dtype.itemsize}" for dtype in map(numpy.dtype, "?bBhHiIqQefdFD")
}
WEAK = (int, float, complex)
SCALARS: Final = frozenset([bool, *WEAK, *(numpy.dtype(code).type for code in "?bBhHiIlLqQefdFD")])
# What argmax and argmin reduce; see glsl/lib/ranks.glsl.
RANK = numpy.dtype([("rank of gpuarray", "u4", 4)])
GLSL_TYPES[RANK] = "r128"
DTYPES: Final = {name: dtype for dtype, name in GLSL_TYPES.items()}
# dispatch/bfloat16.py adds this to both tables once ml_dtypes has been imported.
BFLOAT16: Final = "h16"


class Unsupported(Exception):
    """The device cannot run this call, so NumPy will, or will raise its own error. The text says why."""


class LeftToHost(Unsupported):
    """NumPy runs this call by design, so `settings.fallback` has no say. It is still counted."""


class NoWork(LeftToHost):
    """There is nothing for a device to do, as with an empty array. It is not counted."""


def glsl_type(dtype: DType) -> str:
    try:
        return GLSL_TYPES[dtype]
    except KeyError:
        # Long doubles and swapped bytes are numbers that a kernel could take. The rest are NumPy's by design.
        kind = Unsupported if dtype.kind in "iufc" else LeftToHost
        raise kind(f"no kernel takes dtype {dtype}") from None


def is_real_float(dtype: DType) -> bool:
    """NumPy gives bfloat16 the kind of raw bytes."""
    return dtype.kind == "f" or dtype.type.__name__ == "bfloat16"


def type_bytes(name: str) -> int:
    return int(name[1:]) // 8


def type_words(name: str) -> int:
    return max(1, type_bytes(name) // 4)


def scalar_bytes(value: Any, dtype: DType) -> bytes:
    """A scalar as whole parameter words, converted by NumPy's rules for assignment."""
    return numpy.array(value, dtype).tobytes().ljust(4, b"\0")
