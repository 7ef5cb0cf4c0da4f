"""ml_dtypes' bfloat16. It goes to the device only through implementations that say they take it."""

import sys
from typing import Any

import numpy

from ..core.trees import Args, Keywords
from ..trace.dtypes import BFLOAT16, DTYPES, GLSL_TYPES


def register() -> None:
    """Call this once ml_dtypes has been imported, before any other use of a call's arguments."""
    if hasattr(sys.modules["ml_dtypes"], "bfloat16"):
        dtype = numpy.dtype(sys.modules["ml_dtypes"].bfloat16)
        GLSL_TYPES[dtype], DTYPES[BFLOAT16] = BFLOAT16, dtype


def is_bfloat16(kind: Any) -> bool:
    return BFLOAT16 in DTYPES and kind is DTYPES[BFLOAT16].type


def is_among(operands: list[Any], args: Args, kwargs: Keywords) -> bool:
    """As an array, a scalar, a dtype, or a dtype's type or name."""
    for value in operands:
        if is_bfloat16(getattr(getattr(value, "dtype", value), "type", None)):
            return True
    return any([is_bfloat16(x) or (type(x) is str and x == "bfloat16") for x in (*args, *kwargs.values())])
