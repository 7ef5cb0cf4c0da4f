"""Reductions: sums, products, extremes and where they are."""

import functools
import itertools
import math
import operator
from typing import Any

import numpy
from numpy import ndarray
from numpy.lib.array_utils import normalize_axis_tuple

from ...core import recording
from ...core.array import GPUArray
from ...core.base import view_of
from ...core.constructors import relayout
from ...core.ranges import declare_range
from ...core.transfer import to_scalar
from ...dispatch import UFUNC_METHODS, Implementation, current_tape, implements
from ...dispatch.arguments import as_array, as_axes, check_cast, deliver, restore_axes
from ...kernels import scan
from ...plan.reductions import MAX_UNROLLED
from ...runtime.numpy_internals import NO_VALUE
from ...trace.dtypes import RANK, DType, NoWork, Unsupported, glsl_type, is_real_float, scalar_bytes
from ...trace.layout import MAX_ELEMENTS, Shape, common_order, dense, layout_of
from ...trace.ops import Opcode
from ...trace.support import checked
from ...trace.table import REORDERABLE, identity
from .call import as_mask, select

# Before NumPy 2.3, the count of a whole array is a Python integer.
_COUNTS_IN_PYTHON = type(numpy.count_nonzero(0)) is int


def _working_dtype(ufunc: numpy.ufunc, source: DType, dtype: DType | None, out: DType | None) -> DType:
    glsl_type(source)
    options = {"signature": (dtype, None, None)} if dtype is not None else {}
    dtypes = ufunc.resolve_dtypes((out, source, None), reduction=True, casting="unsafe", **options)
    if (
        ufunc.__name__ not in REORDERABLE
        or getattr(numpy, ufunc.__name__) is not ufunc
        or len(set(dtypes)) > 1
    ):
        raise Unsupported(f"{ufunc.__name__} must be reduced in order")
    return dtypes[0]


def _keeps(keepdims: Any) -> bool:
    return keepdims is not NO_VALUE and bool(operator.index(keepdims))


def _product(array: GPUArray, axes: Shape, dtype: DType, initial: Any) -> GPUArray:
    """Where a float product underflows or overflows depends on its order, so this keeps NumPy's."""
    layout = checked(current_tape().device, array._layout)
    order = common_order([layout], array.shape)
    walked = [axis for axis in order if array.shape[axis] > 1]
    reduced, kept = ([axis for axis in walked if (axis in axes) == side] for side in (True, False))
    others = [axis for axis in range(array.ndim) if axis not in axes]
    shape = tuple(array.shape[axis] for axis in others)
    result = dense(dtype, shape, tuple(others.index(axis) for axis in order if axis in others))
    # NumPy keeps a float16 product in float32, but only along its innermost loop.
    working = numpy.dtype(numpy.float32) if dtype.itemsize == 2 else dtype
    is_widened = dtype == numpy.float16 and walked[-1:] == reduced[-1:]
    method = scan.product_method(working, working if is_widened else dtype)
    initial, n = initial.astype(working), math.prod(array.shape[axis] for axis in reduced)
    if n <= MAX_UNROLLED:
        each = layout_of(array.dtype, shape, tuple(array.strides[axis] for axis in others))
        moves = [[k * array.strides[axis] for k in range(array.shape[axis])] for axis in reduced]
        terms = [view_of(array, each, sum(move)) for move in itertools.product(*moves)]
        opcode = Opcode("chain", method.combine)
        return recording.record_map(
            result, opcode, [initial, *terms], [method.type] * (n + 1), method.type, n
        )
    if array.size > MAX_ELEMENTS:
        # Too many for the kernels' indices.
        axis = max(kept, key=array.shape.__getitem__, default=reduced[0])
        first, second = map(as_array, numpy.array_split(array, 2, axis))
        head = _product(first, axes, dtype, initial)
        tail = _product(second, axes, dtype, initial if kept else to_scalar(relayout(head, dense(dtype, ()))))
        return recording.copy(numpy.concatenate([head, tail], others.index(axis)), result) if kept else tail
    outer = [axis for axis in kept if walked.index(axis) < walked.index(reduced[-1])]
    wanted = (*outer, *reduced, *kept[len(outer) :], *(axis for axis in order if axis not in walked))
    if not layout.is_contiguous(wanted):
        array = recording.copy(array, dense(array.dtype, array.shape, wanted))
    planes = math.prod(array.shape[axis] for axis in outer)
    folded = view_of(array, dense(array.dtype, (planes, n, result.size // planes)))
    data = scalar_bytes(initial, working)
    products = recording.call(scan.product, dense(working, shape, result.order), [folded], method, data=data)
    return products if working == dtype else recording.copy(products, result)


def reduce(
    ufunc: numpy.ufunc,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = NO_VALUE,
    where: Any = True,
) -> Any:
    array = as_array(a)
    out = out[0] if type(out) is tuple else out
    axes = as_axes(axis, array.ndim)
    dtype = None if dtype is None else numpy.dtype(dtype)
    working = _working_dtype(ufunc, array.dtype, dtype, getattr(out, "dtype", None))
    if dtype is not None:
        check_cast(array.dtype, dtype, "unsafe")
    if working == numpy.float16 != array.dtype:
        array = array.astype(working)
    has_initial = initial is not NO_VALUE and initial is not None
    if where is not True and where is not NO_VALUE:
        if not has_initial and (ufunc.identity is None or initial is None):
            raise ValueError(
                f"reduction operation '{ufunc.__name__}' does not have an identity, "
                "so to use a where mask one has to specify 'initial'"
            )
        array = select(
            numpy.broadcast_to(as_mask(where), array.shape), array, identity(ufunc, working), working
        )
    if ufunc is numpy.multiply and (is_real_float(working) or working.kind == "c"):
        result = _product(array, axes, working, numpy.array(initial if has_initial else 1, working)[()])
    else:
        result = recording.reduce(ufunc, array, axes, working)
        if has_initial:
            result = ufunc(numpy.array(initial, working)[()], result)
    return deliver(restore_axes(result, axes) if _keeps(keepdims) else result, out)


def _method(ufunc: numpy.ufunc, array: Any, axis: Any = 0, *more: Any, **options: Any) -> Any:
    return reduce(ufunc, array, axis, *more, **options)


UFUNC_METHODS["reduce"] = Implementation(_method, bfloat16=True)


def _extreme(ufunc: numpy.ufunc, dtype: Any, a: Any, axis: Any = None, *more: Any, **options: Any) -> Any:
    if "dtype" in options:
        raise Unsupported("NumPy judges a dtype here")
    return reduce(ufunc, a, axis, dtype, *more, **options)


implements(numpy.sum, ndarray.sum, bfloat16=True)(functools.partial(reduce, numpy.add))
implements(numpy.prod, ndarray.prod, bfloat16=True)(functools.partial(reduce, numpy.multiply))
implements(numpy.max, numpy.amax, ndarray.max, bfloat16=True)(
    functools.partial(_extreme, numpy.maximum, None)
)
implements(numpy.min, numpy.amin, ndarray.min, bfloat16=True)(
    functools.partial(_extreme, numpy.minimum, None)
)
implements(numpy.any, ndarray.any, bfloat16=True)(functools.partial(_extreme, numpy.logical_or, bool))
implements(numpy.all, ndarray.all, bfloat16=True)(functools.partial(_extreme, numpy.logical_and, bool))


def _count(a: GPUArray, axis: Any, keepdims: Any, where: Any) -> Any:
    if a.size == 0:
        raise NoWork("the array is empty")
    if where is True or where is NO_VALUE:
        axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
        return numpy.intp(math.prod(a.shape[k] for k in axes))
    return reduce(numpy.add, numpy.broadcast_to(as_mask(where), a.shape), axis, numpy.intp, None, keepdims)


def _divide(total: GPUArray, count: Any) -> GPUArray:
    # NumPy divides by an int64, so in float64. A count that float32 holds exactly gives the same quotient.
    if total.dtype == numpy.float32 and type(count) is not GPUArray and count <= 1 << 24:
        return total / numpy.float32(count)
    return (total / count).astype(total.dtype, copy=False)


@implements(numpy.mean, ndarray.mean, bfloat16=True)
def mean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False, *, where: Any = True
) -> Any:
    a = as_array(a)
    count = _count(a, axis, keepdims, where)
    is_half = dtype is None and a.dtype == numpy.float16
    working = numpy.float32 if is_half else float if dtype is None and a.dtype.kind in "biu" else dtype
    if out is not None:
        total = reduce(numpy.add, a, axis, working, numpy.empty_like(as_array(out)), keepdims, where=where)
        return deliver(_divide(total, count), out)
    result = _divide(reduce(numpy.add, a, axis, working, None, keepdims, where=where), count)
    return result.astype(a.dtype) if is_half else result


@implements(numpy.var, ndarray.var, bfloat16=True)
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
    mean: Any = NO_VALUE,
    correction: Any = NO_VALUE,
) -> Any:
    a = as_array(a)
    if correction is not NO_VALUE:
        if ddof != 0:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        ddof = correction
    dtype = float if dtype is None and a.dtype.kind in "biu" else dtype
    # Two passes, as in NumPy: one pass loses every digit to a large mean.
    if mean is NO_VALUE or mean is None:
        mean = _divide(
            reduce(numpy.add, a, axis, dtype, None, True, where=where), _count(a, axis, True, where)
        )
    deviation = a - mean
    squares = deviation.real**2 + deviation.imag**2 if deviation.dtype.kind == "c" else deviation * deviation
    total = reduce(numpy.add, squares, axis, dtype, None, keepdims, where=where)
    return deliver(_divide(total, numpy.maximum(_count(a, axis, keepdims, where) - ddof, 0)), out)


@implements(numpy.std, ndarray.std, bfloat16=True)
def std(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *args: Any, **kwargs: Any) -> Any:
    variance = var(a, axis, dtype, None, *args, **kwargs)
    if variance.dtype.kind not in "fc":
        raise Unsupported("the variance is not a float")
    return deliver(numpy.sqrt(variance), out, "same_kind")


def _counter(size: int) -> DType:
    """32 bits are quicker, where they cannot wrap."""
    return numpy.dtype(numpy.int32 if size <= MAX_ELEMENTS else numpy.int64)


@implements(numpy.count_nonzero, bfloat16=True)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    flags = as_array(a).astype(bool, copy=False)
    count = reduce(numpy.add, flags, axis, _counter(flags.size), None, keepdims).astype(numpy.intp)
    return int(to_scalar(count)) if _COUNTS_IN_PYTHON and axis is None and not keepdims else count


@implements(numpy.ptp, bfloat16=True)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    a = as_array(a)
    return numpy.subtract(a.max(axis, None, keepdims), a.min(axis, None, keepdims), out=out)


def _positions(shape: Shape, axes: Shape) -> GPUArray:
    """Each element's number in C order among `axes`."""
    own = tuple(extent if axis in axes else 1 for axis, extent in enumerate(shape))
    numbers = recording.iota(current_tape(), math.prod(own), _counter(math.prod(own)))
    return relayout(numbers, dense(numbers.dtype, own))


def _where_extreme(name: str) -> Any:
    def run(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
        a = as_array(a)
        axes = as_axes(axis if axis is None else operator.index(axis), a.ndim)
        places = _positions(a.shape, axes)
        if a.dtype.kind == "c" or places.itemsize > 4:
            # Too wide for a rank, so this looks for the first that equals the extreme.
            extreme = a.max(axes, keepdims=True) if name == "argmax" else a.min(axes, keepdims=True)
            found = select((a == extreme) | numpy.isnan(a), places, places.size, places.dtype)
            result = recording.reduce(numpy.minimum, found, axes, places.dtype).astype(numpy.intp, "C")
        else:
            type_name = glsl_type(a.dtype)
            layout, opcode = dense(RANK, a.shape, a._layout.order), Opcode(f"{name}_rank", type_name)
            ranks = recording.record_map(layout, opcode, [a, places], (type_name, "i32"), cost=6)
            best = recording.reduce(numpy.maximum, ranks, axes, RANK)
            layout = dense(numpy.dtype(numpy.intp), best.shape)
            result = recording.record_map(layout, Opcode("place", "r128"), [best], ["r128"], "i32")
        declare_range(result, 0, places.size - 1)
        if out is not None:
            check_cast(out.dtype, result.dtype, "safe")
        return deliver(restore_axes(result, axes) if _keeps(keepdims) else result, out)

    return run


implements(numpy.argmax, ndarray.argmax, bfloat16=True)(_where_extreme("argmax"))
implements(numpy.argmin, ndarray.argmin, bfloat16=True)(_where_extreme("argmin"))
