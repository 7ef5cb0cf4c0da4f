"""Which calls may take ml_dtypes' bfloat16 to the device. NumPy files it under raw bytes, not under floats, so
an implementation that asks for a dtype's kind would misjudge it. Any call that is not listed here falls back.
"""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy

from ..core.array import GPUArray
from ..trace.dtypes import BFLOAT16, DTYPES, GLSL_TYPES

# Whole files of this folder, and single functions of others.
_TOPICS = frozenset(
    "conversion convolution creation display indexing joining reductions standard strides taking ufuncs views".split()
)
_FUNCTIONS = frozenset("dot matmul matvec tril triu vecdot vecmat where".split())
_NOT_FUNCTIONS = frozenset(("arange", "linspace"))


def _mentions(values: Iterable[Any], dtype: Any) -> bool:
    for value in values:
        if type(value) in (list, tuple):
            # A long list holds numbers.
            found = not {int, float}.issuperset(map(type, value)) and _mentions(value, dtype)
        elif type(value) in (GPUArray, numpy.ndarray):
            found = value.dtype.type is dtype.type
        else:
            found = type(value) in (dtype.type, type(dtype)) or value is dtype.type
            found |= type(value) is str and value == "bfloat16"
        if found:
            return True
    return False


def register() -> None:
    """Call this once ml_dtypes has been imported, before any other use of a call's arguments."""
    if hasattr(sys.modules["ml_dtypes"], "bfloat16"):
        dtype = numpy.dtype(sys.modules["ml_dtypes"].bfloat16)
        GLSL_TYPES[dtype], DTYPES[BFLOAT16] = BFLOAT16, dtype


def is_refused(function: Any, run: Callable[..., Any], args: Iterable[Any], kwargs: dict[str, Any]) -> bool:
    if BFLOAT16 not in DTYPES:
        return False
    name, topic = getattr(function, "__name__", ""), getattr(run, "func", run).__module__.rpartition(".")[2]
    if name in _FUNCTIONS or (topic in _TOPICS and name not in _NOT_FUNCTIONS):
        return False
    return _mentions((*args, *kwargs.values()), DTYPES[BFLOAT16])


def is_bfloat16(kind: type) -> bool:
    return BFLOAT16 in DTYPES and kind is DTYPES[BFLOAT16].type
