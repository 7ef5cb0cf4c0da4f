"""New arrays, from data or from nothing."""

import contextlib
import functools
import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy
from numpy import ndarray

from ...core import recording
from ...core.adoption import adopt, is_shared_buffer
from ...core.array import GPUArray
from ...core.base import covers_storage, tape_for
from ...core.constructors import from_host, relayout
from ...core.context import compose, holding
from ...core.transfer import summary, to_host
from ...dispatch import captured, current_tape, implements, is_host_sized, is_small, on_host
from ...dispatch.arguments import (
    MAX_AXES,
    as_array,
    as_integer,
    as_shape,
    check_cast,
    from_numpy,
    holds_arrays,
    placed,
    repeats_memory,
)
from ...plan.runner import tape_of
from ...runtime.devices import get_device
from ...runtime.numpy_internals import COPY_IF_NEEDED
from ...trace.dtypes import GLSL_TYPES, SCALARS, NoWork, Unsupported
from ...trace.layout import Layout, dense, named_order
from ..ufunc.call import select

# Whether the call names a device, and so asks for a transfer.
_transfers = ContextVar("transfers", default=False)


def creates(*functions: Any, bfloat16: bool = True) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a function that takes `device=` and `like=`. What it leaves to NumPy is made there too."""

    def register(run: Callable[..., Any]) -> Callable[..., Any]:
        for function in functions:
            implements(function, always=True, scalar=False, any_dtype=True, bfloat16=bfloat16)(
                functools.partial(_create, function, run)
            )
        return run

    return register


def _create(function: Any, run: Any, *args: Any, device: Any = None, like: Any = None, **kwargs: Any) -> Any:
    if device is None and like is None:
        return run(*args, **kwargs)
    tape = current_tape() if device is None else tape_of(get_device(device))
    with contextlib.suppress(NoWork), holding(_transfers, device is not None):
        return compose(tape, run, *args, **kwargs)
    return compose(tape, on_host, function, *args, **kwargs)


def new_layout(
    shape: Any, dtype: Any, order: Any = "C", like: Layout | None = None, may_be_small: bool = False
) -> Layout:
    """The layout of a new array, if it is one for the device."""
    shape, dtype = as_shape(shape), numpy.dtype(dtype)
    is_for_host = is_host_sized(size := math.prod(shape)) and not (may_be_small and size > 1)
    if min(shape, default=0) < 0 or is_for_host or dtype not in GLSL_TYPES:
        raise NoWork("NumPy makes this array")
    if like is None and order not in ("C", "F", None):
        raise NoWork("NumPy judges this order")
    if size * dtype.itemsize >= 1 << 63 or len(shape) > MAX_AXES:
        raise NoWork("NumPy has the error for this")
    return dense(dtype, shape, named_order(order, like, len(shape)))


def _filled(layout: Layout, value: Any) -> GPUArray:
    if value is None:
        return recording.empty(current_tape(), layout)
    if type(value) in SCALARS:
        return recording.full(current_tape(), layout, numpy.full((), value, layout.dtype)[()])
    return recording.copy(as_array(value), layout)


def _constant(value: Any) -> Callable[..., GPUArray]:
    def run(shape: Any, dtype: Any = None, order: Any = "C") -> GPUArray:
        return _filled(new_layout(shape, dtype, order), value)

    return run


creates(numpy.empty)(_constant(None))
creates(numpy.zeros)(_constant(0))
creates(numpy.ones)(_constant(1))


@creates(numpy.full)
def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> GPUArray:
    if type(fill_value) not in SCALARS and type(fill_value) is not GPUArray:
        fill_value = numpy.asarray(fill_value)
    if dtype is None:
        dtype = fill_value.dtype if type(fill_value) is GPUArray else numpy.asarray(fill_value).dtype
    return _filled(new_layout(shape, dtype, order), fill_value)


def _like(
    a: Any, value: Any, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None
) -> Any:
    if type(a) not in (GPUArray, ndarray) or (type(a) is GPUArray and is_small(a) and shape is None):
        raise NoWork("NumPy reads this prototype")
    like = a._layout if type(a) is GPUArray else Layout(a.dtype, a.shape, a.strides)
    # A small result of large work, such as a model's weights, is about to meet the new array on the device.
    follows = type(a) is GPUArray and shape is None and covers_storage(a)
    shape, dtype = a.shape if shape is None else as_shape(shape), a.dtype if dtype is None else dtype
    if len(shape) != a.ndim and order in ("K", "k", None):
        order = "C"
    try:
        return _filled(new_layout(shape, dtype, order, like, follows), value)
    except NoWork:
        # Made from the layout alone: the prototype's values may be on the device.
        axes = named_order(order, like, len(shape))
        result = numpy.empty([shape[axis] for axis in axes], dtype).transpose(numpy.argsort(axes).tolist())
        if value is not None:
            result[...] = (
                numpy.zeros((), dtype)
                if value is _ZERO
                else numpy.full(numpy.shape(value), value, result.dtype)
            )
        return from_host(current_tape(), result)


_ZERO = numpy.int8(0)


@creates(numpy.empty_like)
def empty_like(prototype: Any, *args: Any, **kwargs: Any) -> Any:
    return _like(prototype, None, *args, **kwargs)


@creates(numpy.zeros_like)
def zeros_like(a: Any, *args: Any, **kwargs: Any) -> Any:
    return _like(a, _ZERO, *args, **kwargs)


@creates(numpy.ones_like)
def ones_like(a: Any, *args: Any, **kwargs: Any) -> Any:
    return _like(a, 1, *args, **kwargs)


@creates(numpy.full_like)
def full_like(a: Any, fill_value: Any, *args: Any, **kwargs: Any) -> Any:
    if fill_value is None:
        raise NoWork("NumPy converts None")
    return _like(a, fill_value, *args, **kwargs)


@creates(numpy.arange, bfloat16=False)
def arange(*args: Any, dtype: Any = None, **named: Any) -> GPUArray:
    given = dict(
        zip(
            ("start", "stop", "step", "dtype")
            if len(args) > 1 or named.get("stop") is not None
            else ("stop",),
            args,
            strict=False,
        )
    )
    given |= {name: value for name, value in named.items() if value is not None}
    dtype = given.pop("dtype", dtype)
    start, stop, step = given.pop("start", 0), given.pop("stop", None), given.pop("step", 1)
    bounds = (start, stop, step)
    if (
        given
        or not all(isinstance(x, int | float | numpy.integer | numpy.floating) for x in bounds)
        or step == 0
    ):
        raise NoWork("NumPy reads these bounds")
    length = (stop - start) / step
    if not 2 <= length < 1 << 63:
        raise NoWork("NumPy makes this range")
    layout = new_layout(
        math.ceil(length),
        numpy.result_type(numpy.intp, *map(numpy.asarray, bounds)) if dtype is None else dtype,
    )
    if layout.dtype.kind in "bc":
        raise NoWork("NumPy makes this range")
    # NumPy stores the first two values, and steps by their difference.
    first, second = numpy.array([start, start + step], layout.dtype)
    working = numpy.dtype(numpy.float32) if layout.dtype == numpy.float16 else layout.dtype
    values = recording.iota(current_tape(), layout.size, working)
    with numpy.errstate(all="ignore"):
        if first != 0 or second != 1:
            values = values * numpy.subtract(second, first, dtype=working) + first
            if layout.dtype.kind == "f" and first + (second - first) != second:
                values[1] = second
    return values.astype(layout.dtype, copy=False)


@creates(numpy.linspace, bfloat16=False)
def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    num = operator.index(num)
    if num < 2 or is_host_sized(num * max(numpy.size(start), numpy.size(stop))):
        raise NoWork("NumPy makes this range")
    start, stop = (x if type(x) in SCALARS else as_array(x) for x in (start, stop))
    working = numpy.result_type(start, stop, float(num))
    delta = numpy.subtract(stop, start, dtype=working)
    divisions = num - 1 if endpoint else num
    steps = recording.iota(current_tape(), num, working).reshape(-1, *[1] * numpy.ndim(delta))
    step = delta / divisions
    # A step too small to represent is applied in two parts.
    values = (steps / divisions * delta if numpy.any(step == 0) else steps * step) + start
    if endpoint:
        # Unlike a write to the last, this fuses.
        is_last = recording.iota(current_tape(), num, numpy.dtype(numpy.intp)) == divisions
        values = select(is_last.reshape(steps.shape), stop, values, values.dtype)
    values = numpy.moveaxis(values, 0, axis) if axis else values
    if dtype is not None:
        values = (numpy.floor(values) if numpy.dtype(dtype).kind in "iu" else values).astype(
            dtype, copy=False
        )
    return (values, step) if retstep else values


def _diagonal_test(
    test: numpy.ufunc, rows: Any, columns: Any, k: Any, dtype: Any, order: Any = "C"
) -> GPUArray:
    rows, columns, k = map(as_integer, (rows, rows if columns is None else columns, k))
    layout = new_layout((rows, columns), dtype, order)
    down, across = (
        recording.iota(current_tape(), extent, numpy.dtype(numpy.int32)) for extent in layout.shape
    )
    return recording.copy(test(across - down[:, None], k), layout)


@creates(numpy.eye)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = float, order: Any = "C") -> GPUArray:
    return _diagonal_test(numpy.equal, N, M, k, dtype, order)


@creates(numpy.identity)
def identity(n: Any, dtype: Any = None) -> GPUArray:
    return eye(n, dtype=dtype)


@creates(numpy.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> GPUArray:
    return _diagonal_test(numpy.less_equal, N, M, k, dtype)


@implements(ndarray, always=True, scalar=False, any_dtype=True, bfloat16=True)
def construct(
    shape: Any,
    dtype: Any = float,
    buffer: Any = None,
    offset: int = 0,
    strides: Any = None,
    order: Any = None,
) -> Any:
    if buffer is not None or strides is not None:
        return ndarray(shape, dtype, buffer, offset, strides, order)
    return _filled(new_layout(shape, dtype, order), None)


# From data


def converted(a: GPUArray, dtype: Any, order: Any, copy: bool | None) -> GPUArray:
    """`numpy.array`'s rules, for an array that is already on its device."""
    dtype = a.dtype if dtype is None else numpy.dtype(dtype)
    axes = named_order(order, a._layout, a.ndim)
    if (
        not copy
        and dtype == a.dtype
        and (order in ("K", "k", "A", "a", None) or a._layout.is_contiguous(axes))
    ):
        return a
    if copy is False:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    if is_small(a) or dtype not in GLSL_TYPES or a._layout.type is None or a.size == 0:
        return on_host(numpy.array, a, dtype, order=order or "K")
    check_cast(a.dtype, dtype, "unsafe")
    return recording.copy(a, dense(dtype, a.shape, axes))


def _shared(source: Any) -> Any:
    """For writable memory that is not NumPy's own, an array over it. A copy would lose the writes to either."""
    with contextlib.suppress(TypeError, ValueError), memoryview(source):
        host = numpy.asarray(source)
        return adopt(current_tape(), host) if is_shared_buffer(host) else None
    return None


@creates(numpy.array)
def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: Any = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    **newer: Any,
) -> Any:
    if newer or ndmin > MAX_AXES or isinstance(copy, str):
        raise NoWork("NumPy judges these arguments")
    tape = current_tape()
    copy = None if copy is None or copy is COPY_IF_NEEDED else bool(copy)
    numeric = dtype is None or numpy.dtype(dtype) in GLSL_TYPES
    if type(object) is GPUArray:
        result = as_array(object)
        result = converted(result, dtype, order, copy if result is object or not copy else None)
    elif subok and isinstance(object, ndarray) and type(object) is not ndarray:
        return numpy.array(object, dtype, copy=copy, order=order, subok=True, ndmin=ndmin)
    elif not copy and not _transfers.get() and (shared := _shared(object)) is not None:
        result = (
            converted(shared, dtype, order, copy)
            if type(shared) is GPUArray
            else numpy.array(shared, dtype, copy=copy, order=order)
        )
    elif copy is False and not tape.is_cpu:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    elif not copy and type(object) is ndarray and repeats_memory(object):
        result = converted(as_array(object), dtype, order, None)
    elif numeric and type(object) in (list, tuple) and holds_arrays(object) and not tape.is_cpu:
        items = [array(item, dtype, copy=None) for item in object]
        if any(item.dtype.hasobject for item in items):
            raise NoWork("NumPy keeps arrays among objects")
        result = converted(numpy.stack(items), dtype, "F" if order == "F" else "C", None)
    elif (
        not numeric
        and numpy.dtype(dtype).kind != "O"
        and type(object) in (list, tuple)
        and holds_arrays(object)
    ):
        raise NoWork("NumPy takes records and text only from its own arrays")
    else:
        try:
            host = numpy.array(object, dtype, copy=None, order=order)
        except ValueError:
            if not hasattr(object, "__array__"):
                raise
            raise NoWork("its `__array__` may give a GPUArray") from None
        # A list gives a fresh array. Anything else may have given its own memory.
        fresh = type(object) in (list, tuple) or type(object) in SCALARS
        result = from_host(tape, host) if fresh else from_numpy(tape, host)
        result = placed(result) if fresh and result.size > 1 else result
    if result.ndim < ndmin:
        grown = result[(None,) * (ndmin - result.ndim)]
        return grown if result is object else relayout(grown, grown._layout)
    return result


@creates(numpy.asarray)
def asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Any:
    return array(a, dtype, copy=copy, order=order)


@creates(numpy.asanyarray)
def asanyarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Any:
    return array(a, dtype, copy=copy, order=order, subok=True)


@creates(numpy.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, copy=None, order="C", ndmin=1)


@creates(numpy.asfortranarray)
def asfortranarray(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, copy=None, order="F", ndmin=1)


@captured
def _is_finite(a: GPUArray) -> Any:
    return numpy.isfinite(a).all()


@creates(numpy.asarray_chkfinite)
def asarray_chkfinite(a: Any, dtype: Any = None, order: Any = None) -> Any:
    a = asarray(a, dtype, order)
    if a.dtype.kind in "fc" and not summary(_is_finite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return a


@creates(numpy.require)
def require(a: Any, dtype: Any = None, requirements: Any = None) -> Any:
    if type(a) is not GPUArray:
        raise NoWork("NumPy converts its own arrays")
    # NumPy judges the flags. Each one's name starts with its short form.
    numpy.require([], None, requirements)
    flags = {name[0].upper() for name in requirements or ()}
    order = "F" if "F" in flags else "C" if "C" in flags else "A" if flags else "K"
    a = converted(a, dtype, order, None)
    return a if all(a.flags[name] for name in flags - {"E"}) else converted(a, None, order, True)


@implements(numpy.copy, always=True, scalar=False, bfloat16=True)
def copy(a: Any, order: Any = "K", subok: bool = False) -> Any:
    return array(a, order=order, subok=subok)


@implements(ndarray.copy, scalar=False, bfloat16=True)
def copy_method(a: GPUArray, order: Any = "C") -> GPUArray:
    return converted(a, None, order or "C", True)


@implements(ndarray.__deepcopy__, scalar=False, bfloat16=True)
def deep_copy(a: GPUArray, memo: Any) -> GPUArray:
    if a.dtype.hasobject:
        raise NoWork("the elements are objects")
    return converted(a, None, "K", True)


@implements(ndarray.astype, scalar=False, bfloat16=True)
def astype(
    a: GPUArray, dtype: Any, order: Any = "K", casting: Any = "unsafe", subok: bool = True, copy: Any = True
) -> GPUArray:
    dtype = numpy.dtype(dtype)
    if dtype not in GLSL_TYPES or casting == "same_value":
        raise Unsupported(f"no kernel casts to {dtype} under {casting!r}")
    if not numpy.can_cast(a.dtype, dtype, casting):
        check_cast(a.dtype, dtype, casting)
    return converted(a, dtype, order, bool(copy) or None)


@creates(numpy.astype)
def astype_function(x: Any, dtype: Any, /, *, copy: bool = True) -> Any:
    if type(x) is not GPUArray:
        raise NoWork("NumPy converts its own arrays")
    return as_array(x).astype(dtype, copy=copy)


@implements(ndarray.to_device, always=True, scalar=False, any_dtype=True, bfloat16=True)
def to_device(a: GPUArray, device: Any, /, *, stream: None = None) -> GPUArray:
    if stream is not None:
        raise ValueError("The stream argument in to_device() is not supported")
    tape = tape_of(get_device(device))
    return a if tape is tape_for(a) else from_numpy(tape, to_host(a))
