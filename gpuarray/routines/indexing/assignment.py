"""Assignment through subscripts, and the functions that fill arrays."""

from typing import Any

import numpy
from numpy import ndarray

from ...core import recording
from ...core.array import GPUArray
from ...core.base import view_of
from ...core.subscripts import subscript
from ...dispatch import implements
from ...dispatch.arguments import as_array, as_operand, check_cast, holds_arrays
from ...trace.dtypes import SCALARS, LeftToHost, NoWork, glsl_type
from ...trace.layout import reshaped
from ..ufunc.call import as_mask, select
from .advanced import AdvancedIndex, Key, parse, resolve, restrided, spread_mask
from .masks import coordinates, is_dense, true_positions
from .scatter import check_writable, flat, shaped, write_rows
from .take import along_axis_key, as_indices, bounded, cycled, flattened, leave_on_host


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


def _converted(value: Any, dtype: Any, ndim: int) -> GPUArray:
    value = assignable(value, dtype, ndim)
    if type(value) is not GPUArray:
        return as_array(numpy.array(value, dtype))
    return value if value.dtype == dtype else value.astype(dtype)


def _write_where(view: GPUArray, mask: GPUArray, value: GPUArray) -> None:
    """The mask covers the view's first axes, and the value broadcasts to the view."""
    recording.assign(view, select(spread_mask(mask, view), value, view, view.dtype))


def _write_masked(key: Key, mask: GPUArray, value: GPUArray) -> bool:
    """Write one row by a select over the whole view, unless the mask is known to be sparse."""
    view, row_shape = key.view, key.view.shape[mask.ndim :]
    if view.size == 0 or mask.size == 0 or not is_dense(mask, view):
        return False
    padding = len(row_shape) + 1 - value.ndim
    shape, strides = [1] * padding + list(value.shape), [0] * padding + list(value.strides)
    length, _ = shape.pop(key.place), strides.pop(key.place)
    if length != 1 or any(n not in (1, m) for n, m in zip(shape, row_shape, strict=True)):
        return False
    _write_where(view, mask, restrided(value, tuple(shape), tuple(strides)))
    return True


def _write_advanced(a: GPUArray, key: Key, value: Any) -> None:
    if not key.arrays:
        return write(key.view, value)
    check_writable(a)
    mask = key.only_mask
    if type(value) in (list, tuple) and not holds_arrays(value):
        value = numpy.array(value, a.dtype)
    if mask is not None and key.view is a and mask.ndim == a.ndim and getattr(value, "ndim", 0) > 1:
        raise TypeError(
            "NumPy boolean array indexing assignment requires a 0 or 1-dimensional input, "
            f"input has {value.ndim} dimensions"
        )
    rank = max([1 if array.dtype == bool else array.ndim for array in key.arrays])
    ndim = key.view.ndim - len(key.axes) + rank
    if ndim == 0 and getattr(value, "ndim", 0) > 0:
        raise ValueError("setting an array element with a sequence.")
    value = _converted(value, a.dtype, ndim)
    leave_on_host(a, key, value)
    if mask is None or not _write_masked(key, mask, value):
        write_rows(resolve(key), value)


@implements(ndarray.__setitem__, bfloat16=True)
def set_item(a: GPUArray, key: Any, value: Any) -> None:
    glsl_type(a.dtype)  # to a record or an object, a sequence may be one element
    found = subscript(a._layout, key)
    if found is None:
        return _write_advanced(a, parse(a, key), value)
    if found[2] and type(value) not in SCALARS and numpy.ndim(value):
        raise ValueError("setting an array element with a sequence.")
    write(view_of(a, found[0], found[1]), value)


@implements(ndarray.fill, bfloat16=True)
def fill(a: GPUArray, value: Any) -> None:
    glsl_type(a.dtype)
    if type(value) not in SCALARS and numpy.ndim(value):
        raise ValueError("setting an array element with a sequence.")
    write(a, value)


def _check_destination(a: Any) -> None:
    if type(a) is not GPUArray:
        raise LeftToHost("the destination is a NumPy array")


@implements(numpy.copyto, bfloat16=True)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    _check_destination(dst)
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


def _flat_values(a: Any, values: Any, casting: Any = "unsafe") -> GPUArray:
    """The values for a function that writes `a` by flat positions."""
    _check_destination(a)
    check_writable(a)
    if a.size == 0 or numpy.size(values) == 0:
        raise NoWork("there is nothing to write")
    if type(values) in (GPUArray, ndarray):
        check_cast(values.dtype, a.dtype, casting)
    return flat(_converted(values, a.dtype, numpy.ndim(values)))


def _write_flat(a: GPUArray, positions: GPUArray, values: GPUArray, distinct: bool = False) -> None:
    """`a.flat[positions] = values`, for a vector of positions in bounds."""
    if positions.size == 0:
        return
    if reshaped(a._layout, (a.size,)) is not None:
        a, indices = flat(a), [positions]
    else:
        indices = coordinates(as_array(positions.astype(numpy.intp) % a.size), a.shape)
    write_rows(AdvancedIndex(a, indices, positions.shape, 0, distinct), cycled(values, positions.size))


@implements(numpy.put, bfloat16=True)
def put(a: Any, ind: Any, v: Any, mode: Any = "raise") -> None:
    values = _flat_values(a, v)
    _write_flat(a, flat(bounded(as_indices(ind, "safe"), a.size, 0, mode)), values)


@implements(ndarray.put, bfloat16=True)
def put_method(a: Any, indices: Any, values: Any, mode: Any = "raise") -> None:
    put(a, indices, values, mode)


@implements(numpy.put_along_axis, bfloat16=True)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    _check_destination(arr)
    if axis is None and not arr.flags.c_contiguous:
        raise NoWork("NumPy has the error for this")
    arr, axis = flattened(arr, axis)
    _write_advanced(arr, parse(arr, along_axis_key(arr, indices, axis)), values)


def _flat_mask(a: GPUArray, mask: Any) -> GPUArray:
    mask = as_array(mask)
    if mask.size != a.size:
        raise ValueError("mask and data must be the same size")
    return mask


@implements(numpy.putmask, bfloat16=True)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    values = _flat_values(a, values, "safe")
    _write_where(a, shaped(_flat_mask(a, mask), a.shape), shaped(cycled(values, a.size), a.shape))


@implements(numpy.place, bfloat16=True)
def place(arr: Any, mask: Any, vals: Any) -> None:
    values = _flat_values(arr, vals, "safe")
    if values.size == 1:
        return putmask(arr, mask, values)
    _write_flat(arr, true_positions(_flat_mask(arr, mask)), values, True)


@implements(numpy.fill_diagonal, bfloat16=True)
def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    values = _flat_values(a, val)
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError("array must be at least 2-d, and beyond that have dimensions of equal length")
    if wrap and a.shape[0] > a.shape[1]:
        return _write_flat(a, as_array(numpy.arange(0, a.size, a.shape[1] + 1, like=a)), values, True)
    write(restrided(a, (min(a.shape),), (sum(a.strides),)), cycled(values, min(a.shape)))
