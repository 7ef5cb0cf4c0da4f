"""NumPy's argument conventions, for implementations: operands, axes, shapes and `out`."""

import operator
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import as_strided

from ..core import recording
from ..core.array import GPUArray
from ..core.base import view_of
from ..core.constructors import from_host, from_node, relayout
from ..core.transfer import host_copy, to_host
from ..core.trees import leaves
from ..runtime.frames import warn
from ..trace.dtypes import GLSL_TYPES, SCALARS, DType, LeftToHost, Unsupported
from ..trace.layout import Shape, dense, layout_of
from ..trace.storage import raw
from ..trace.support import holds
from ..trace.tape import Tape
from .bfloat16 import is_bfloat16
from .placement import current_tape, is_small, runs_on_host

MAX_AXES = 64
_BOOL_FOR_INTEGER = "some of NumPy's functions take a bool for an integer, and others refuse it"


def if_present(module: Any, *names: str) -> list[Any]:
    """Those of these functions that this version of NumPy has."""
    return [getattr(module, name) for name in names if hasattr(module, name)]


def holds_arrays(value: Any) -> bool:
    """Whether a nested list has a GPUArray in it."""
    return GPUArray in map(type, leaves([value]))


def from_numpy(tape: Tape, host: Any, order: Any = "K", dtype: Any = None) -> GPUArray:
    """A copy of a NumPy array: on the device, unless it is small or only the host can hold it."""
    layout = layout_of(host.dtype, host.shape, host.strides)
    as_it_is = order == "K" or (order == "C" and layout.c_contiguous)
    if not (as_it_is and layout.is_dense and (dtype is None or host.dtype == dtype)):
        return placed(from_host(tape, host.astype(dtype or host.dtype, order)))
    if not layout.size or runs_on_host(tape, layout.size) or not holds(tape.device, layout):
        return from_host(tape, host_copy(host))
    return from_node(tape, tape.upload(dense(host.dtype, host.shape, layout.order), raw(host)))


def placed(array: GPUArray) -> GPUArray:
    """A new array from the host, uploaded if it belongs on the device."""
    if array.size and not is_small(array) and holds(array.device, array._layout):
        array._storage.on_device()
    return array


def repeats_memory(host: Any) -> bool:
    """For a NumPy array of numbers, such as a broadcast or sliding windows."""
    if host.flags.forc or host.dtype not in GLSL_TYPES or any(step % host.itemsize for step in host.strides):
        return False
    return layout_of(host.dtype, host.shape, host.strides).repeats_memory


def _copied(host: Any) -> GPUArray:
    if not repeats_memory(host):
        return from_numpy(current_tape(), host)
    layout = layout_of(host.dtype, host.shape, host.strides)
    first = host[tuple([slice(-1, None) if stride < 0 else slice(1) for stride in host.strides])]
    span = as_strided(first, ((layout.high - layout.low) // host.itemsize,), (host.itemsize,))
    return view_of(from_numpy(current_tape(), span), layout, -layout.low, host.flags.writeable)


def as_array(value: Any) -> GPUArray:
    """An operand as an array of the call's device. Host data is copied, as it is now."""
    kind, tape = type(value), current_tape()
    if kind is GPUArray:
        return value if value._storage.tape is tape else from_numpy(tape, to_host(value))
    if kind is numpy.ndarray:
        return _copied(value) if value.size > 1 else from_host(tape, value.copy())
    if kind in (list, tuple) and holds_arrays(value):
        return numpy.stack([as_array(item) for item in value])
    if kind in (list, tuple, range) or kind in SCALARS or is_bfloat16(kind):
        return from_host(tape, numpy.array(value))
    raise Unsupported(f"an operand is a {kind.__name__}")


def as_operand(value: Any) -> Any:
    """The same, but a scalar stays one, so that Python's stay weak."""
    return value if type(value) in SCALARS else as_array(value)


def as_integer(value: Any) -> int:
    """For an argument that NumPy computes with, so that it may take other numbers too."""
    try:
        return operator.index(value)
    except TypeError:
        raise LeftToHost(f"NumPy judges a {type(value).__name__} in place of an integer") from None


def as_shape(shape: Any) -> Shape:
    try:
        extents = (operator.index(shape),)
    except TypeError:
        extents = tuple(shape)
    if type(shape) is bool or bool in map(type, extents):
        raise LeftToHost(_BOOL_FOR_INTEGER)
    return tuple(map(operator.index, extents))


def as_axis(axis: Any, ndim: int) -> int:
    if type(axis) is bool:
        raise LeftToHost(_BOOL_FOR_INTEGER)
    return normalize_axis_index(operator.index(axis), ndim)


def as_axes(axis: Any, ndim: int) -> Shape:
    """Sorted and not negative; None is all of them."""
    if axis is None:
        return tuple(range(ndim))
    if type(axis) is not tuple:
        if isinstance(axis, bool):
            raise TypeError("an integer is required")
        axis = operator.index(axis)
        # NumPy lets a 0-d array be reduced along these.
        if ndim == 0 and axis in (0, -1):
            return ()
    return tuple(sorted(normalize_axis_tuple(axis, ndim)))


def restore_axes(result: GPUArray, axes: Shape) -> GPUArray:
    """`keepdims`: put the reduced axes back, with extent 1."""
    shape, strides = list(result.shape), list(result.strides)
    for axis in axes:
        shape.insert(axis, 1)
        strides.insert(axis, shape[axis + 1] * strides[axis] if axis < len(strides) else result.itemsize)
    return relayout(result, layout_of(result.dtype, tuple(shape), tuple(strides)))


def check_cast(source: DType, target: DType, casting: Any) -> None:
    if not numpy.can_cast(source, target, casting):
        raise TypeError(
            f"Cannot cast array data from {source!r} to {target!r} according to the rule {casting!r}"
        )
    if source.kind == "c" and target.kind in "iuf":
        message = "Casting complex values to real discards the imaginary part"
        warn(message, numpy.exceptions.ComplexWarning)


def check_out(out: Any) -> None:
    if type(out) not in (GPUArray, numpy.ndarray):
        raise Unsupported(f"out is a {type(out).__name__}")
    if not out.flags.writeable:
        raise ValueError("output array is read-only")


def deliver(result: GPUArray, out: Any, casting: Any = "unsafe") -> Any:
    """The result, or `out` with the result written to it."""
    if out is None:
        return result
    check_out(out)
    if out.shape != result.shape:
        raise LeftToHost("NumPy judges an `out` of another shape, which some functions broadcast to")
    check_cast(result.dtype, out.dtype, casting)
    if type(out) is GPUArray:
        recording.assign(out, result)
    else:
        numpy.copyto(out, to_host(result), "unsafe")
    return out
