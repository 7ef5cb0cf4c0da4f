"""Assignment through subscripts, and the functions that fill arrays."""

from typing import Any

import numpy
from numpy import ndarray

from ..core import recording
from ..core.array import GPUArray
from ..core.elementwise import SCALARS
from ..core.instances import view_of
from ..core.subscripts import subscript
from ..trace.dtypes import LeftToHost, Unsupported
from .arguments import as_array, as_operand, check_cast, holds_arrays
from .dispatch import implements
from .ufuncs import as_mask, select


def assignable(value: Any, target_dtype: Any, ndim: int) -> Any:
    """The right side of an assignment as a scalar or an array of at most `ndim` axes."""
    if type(value) in SCALARS:
        return value
    if type(value) not in (GPUArray, ndarray) and not (type(value) in (list, tuple) and holds_arrays(value)):
        value = numpy.array(value, target_dtype)
        if value.ndim > ndim:
            raise ValueError("setting an array element with a sequence.")
    value = as_array(value)
    check_cast(value.dtype, target_dtype, "unsafe")
    extra = value.ndim - ndim
    return value.reshape(value.shape[extra:]) if extra > 0 else value


def write(target: GPUArray, value: Any) -> None:
    value = assignable(value, target.dtype, target.ndim)
    if type(value) is GPUArray and any(
        n not in (1, m) for n, m in zip(value.shape[::-1], target.shape[::-1], strict=False)
    ):
        raise ValueError(
            f"could not broadcast input array from shape {value.shape} into shape {target.shape}"
        )
    recording.assign(target, value)


@implements(ndarray.__setitem__)
def set_item(a: GPUArray, key: Any, value: Any) -> None:
    found = subscript(a._layout, key)
    if found is None:
        raise Unsupported("the subscript is not basic")
    if found[2] and type(value) not in SCALARS and numpy.ndim(value):
        raise ValueError("setting an array element with a sequence.")
    write(view_of(a, found[0], a._offset + found[1]), value)


@implements(ndarray.fill)
def fill(a: GPUArray, value: Any) -> None:
    if type(value) not in SCALARS and numpy.ndim(value):
        raise ValueError("setting an array element with a sequence.")
    write(a, value)


@implements(numpy.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if type(dst) is not GPUArray:
        raise LeftToHost("the destination is a NumPy array")
    src = as_operand(src)
    if type(src) is GPUArray:
        check_cast(src.dtype, dst.dtype, casting)
    else:
        converted = numpy.empty((), dst.dtype)
        numpy.copyto(converted, src, casting)
        src = converted[()]
    if where is not True:
        src = select(
            numpy.broadcast_to(as_mask(where), dst.shape),
            assignable(src, dst.dtype, dst.ndim),
            dst,
            dst.dtype,
        )
    write(dst, src)
