"""Reading through index arrays and masks. Each read is a gather, which fuses into whatever uses it."""

import math
from typing import Any

import numpy
from numpy import ndarray

from ...core import recording
from ...core.array import GPUArray
from ...core.base import current_node
from ...core.ranges import declare_range
from ...dispatch import implements, leave_small
from ...dispatch.arguments import as_array, as_axis, check_cast, check_out, deliver, holds_arrays
from ...trace.dtypes import LeftToHost, NoWork, Unsupported
from ...trace.layout import dense
from ...trace.ops import Opcode
from .advanced import Key, along, check_bounds, counting, parse, resolve, restrided, signed
from .masks import POSITION, true_positions

MODES = ("clip", "wrap", "raise")


def leave_on_host(a: GPUArray, key: Key, *values: GPUArray) -> None:
    """A few elements of an array that resides on the host are not worth its upload."""
    if current_node(a) is None:
        size = key.view.size // max(1, math.prod(key.view.shape[: len(key.axes)]))
        leave_small(size * max([array.size for array in key.arrays], default=1), *key.arrays, *values)


@implements(ndarray.__getitem__, bfloat16=True)
def get_item(a: GPUArray, subscript: Any) -> GPUArray:
    key = parse(a, subscript)
    leave_on_host(a, key)
    if not key.arrays:
        return key.view
    advanced = resolve(key)
    if type(subscript) is tuple and not advanced.result_shape and any(item is ... for item in subscript):
        raise Unsupported("the result is a 0-d array")
    return advanced.read()


def as_indices(indices: Any, casting: Any = "same_kind") -> GPUArray:
    """The `indices` argument of `take` and its kin. Lists are converted, where arrays are cast."""
    if type(indices) not in (GPUArray, ndarray) and not (
        type(indices) in (list, tuple) and holds_arrays(indices)
    ):
        indices = numpy.array(indices, numpy.intp)
    indices = as_array(indices)
    check_cast(indices.dtype, numpy.dtype(numpy.intp), casting)
    return indices.astype(numpy.uint8) if indices.dtype == bool else signed(indices)


def bounded(indices: GPUArray, extent: int, axis: int, mode: Any) -> GPUArray:
    """The indices, checked or brought into range as `mode` says."""
    mode = "raise" if mode is None else MODES[mode] if type(mode) is int and 0 <= mode < 3 else mode
    if mode not in MODES:
        error = ValueError if isinstance(mode, str | int) else TypeError
        raise error(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")
    if indices.size == 0:
        return indices
    if mode == "raise" or extent == 0:
        check_bounds([indices], [extent], [axis])
        return indices
    wide = indices.astype(numpy.intp, copy=False)
    return as_array(wide % extent if mode == "wrap" else wide.clip(0, extent - 1))


def flattened(a: Any, axis: Any) -> tuple[GPUArray, int]:
    """The array and its axis, where None stands for all of them in C order."""
    a = as_array(a)
    if a.ndim != 1 and (axis is None or a.ndim == 0):
        a = a.reshape(-1)
    return a, 0 if axis is None else as_axis(axis, a.ndim)


@implements(numpy.take, ndarray.take, bfloat16=True)
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    a, axis = flattened(a, axis)
    if a.size == 0:
        raise NoWork("the array is empty")
    if out is not None:
        check_out(out)
        if not (numpy.can_cast(out.dtype, a.dtype) and numpy.can_cast(a.dtype, out.dtype, "same_kind")):
            raise LeftToHost("NumPy judges this cast, by the rule of its version")
    return deliver(along(a, axis, bounded(as_indices(indices), a.shape[axis], axis, mode)).read(True), out)


def along_axis_key(arr: GPUArray, indices: Any, axis: int) -> tuple[GPUArray, ...]:
    indices = as_array(indices)
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != arr.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    return tuple(indices if k == axis else counting(n, k, arr.ndim) for k, n in enumerate(arr.shape))


@implements(numpy.take_along_axis, bfloat16=True)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> GPUArray:
    arr, axis = flattened(arr, axis)
    return resolve(parse(arr, along_axis_key(arr, indices, axis))).read()


@implements(ndarray.compress, bfloat16=True)
def compress_method(a: Any, condition: Any, axis: Any = None, out: Any = None) -> Any:
    condition = as_array(condition)
    if condition.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    return take(a, true_positions(condition), axis, out)


@implements(numpy.compress, bfloat16=True)
def compress(condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
    return compress_method(a, condition, axis, out)


@implements(numpy.extract, bfloat16=True)
def extract(condition: Any, arr: Any) -> Any:
    return take(arr, true_positions(as_array(condition)))


def cycled(values: GPUArray, length: int) -> GPUArray:
    """The elements in C order, over and over, as a vector. It may be a view."""
    values = flattened(values, None)[0]
    if values.size == 1:
        return restrided(values, (length,), (0,))
    if values.size >= length:
        return values[:length]
    places = recording.record_map(
        dense(POSITION, (length,)),
        Opcode("coordinate", "", (False, True)),
        [counting(length), values.size],
        ("u32", "u32"),
        "u32",
        10,
    )
    return gathered(values, 0, places)


def gathered(a: GPUArray, axis: int, places: GPUArray) -> GPUArray:
    """`take`, for places that are known to be in range and not negative."""
    if places.size:
        declare_range(places, 0, a.shape[axis] - 1)
    return along(a, axis, places).read(True)
