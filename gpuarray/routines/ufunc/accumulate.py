"""Running totals: `ufunc.accumulate`, and the cumulative sums and products."""

import functools
import math
import operator
from typing import Any

import numpy
from numpy import ndarray
from numpy.lib.array_utils import normalize_axis_index

from ...core import recording
from ...core.array import GPUArray
from ...core.base import view_of
from ...core.constructors import relayout
from ...core.errors import check_error_state
from ...core.loops import resolve
from ...dispatch import UFUNC_METHODS, Implementation, implements
from ...dispatch.arguments import as_array, check_cast, deliver
from ...kernels import scan
from ...trace.dtypes import DType, NoWork, Unsupported, glsl_type
from ...trace.layout import common_order, dense, layout_of
from ...trace.table import REORDERABLE

# No term lowers a total of these.
_RISING = ("hypot", "logaddexp", "logaddexp2")


def folding(ufunc: numpy.ufunc, array: GPUArray, dtype: Any, out: Any) -> tuple[GPUArray, DType, DType, str]:
    """For combining an array's elements: the array, the result's dtype, the working one, and the function."""
    if ufunc.nin != 2 or ufunc.nout != 1:
        raise NoWork("NumPy has the error for this")
    options = {} if dtype is None else {"signature": (dtype := numpy.dtype(dtype), None, None)}
    given = getattr(out, "dtype", None), array.dtype, None
    result, *others = ufunc.resolve_dtypes(given, reduction=True, casting="unsafe", **options)
    if any(other != result for other in others) or (ufunc is numpy.power and result.kind == "i"):
        raise Unsupported(f"no kernel folds {ufunc.__name__} over {array.dtype}")
    check_error_state()
    widens = result == numpy.float16 and ufunc.__name__ in REORDERABLE
    working = numpy.dtype(numpy.float32) if widens else result
    (loop,) = resolve(array.device, ufunc, (dense(working, ()),) * 2)
    if dtype is not None:
        check_cast(array.dtype, dtype, "unsafe")
    return (
        array.astype(result) if working != result != array.dtype else array,
        result,
        working,
        loop.opcode.function,
    )


def block_totals(ufunc: numpy.ufunc, array: GPUArray, blocks: int, length: int, dtype: DType) -> GPUArray:
    """The totals of the first blocks along the middle axis of a dense array of three axes."""
    (planes, _, columns), (plane, row, column) = array.shape, array.strides
    layout = layout_of(array.dtype, (planes, blocks, length, columns), (plane, length * row, row, column))
    return recording.reduce(ufunc, view_of(array, layout), (2,), dtype)


def _scan(ufunc: numpy.ufunc, function: str, array: GPUArray, dtype: DType, result: DType) -> GPUArray:
    planes, n, columns = array.shape
    name, layout, method = ufunc.__name__, dense(dtype, array.shape), scan.Method(glsl_type(dtype), function)
    if name not in REORDERABLE:
        if n > scan.MAX_IN_ORDER:
            raise Unsupported(f"{name} must be accumulated in order, and the axis is long")
        return recording.call(scan.scan_in_order, layout, [array], method)
    length, operands = scan.part_length(planes, n, columns, dtype.itemsize), [array]
    if dtype.kind in "fc" and name == "multiply":
        method = scan.product_method(dtype, result)
    elif dtype.kind in "fc" and name in ("add", *_RISING):
        method = method._replace(settle=f"settle_{name}_{method.type}")
    elif n > length:
        totals = block_totals(ufunc, array, (n - 1) // length, length, dtype)
        operands.append(_scan(ufunc, function, totals, dtype, result) if totals.shape[1] > 1 else totals)
    totals = recording.call(scan.scan, layout, operands, method, length)
    if name in _RISING:
        return recording.call(
            scan.scan, layout, [totals], scan.Method(method.type, f"rise_{method.type}"), length
        )
    return totals


def accumulate(ufunc: numpy.ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    array = as_array(array)
    out = out[0] if type(out) is tuple else out
    if array.ndim == 0 or array.size == 0:
        raise NoWork("there is nothing to accumulate")
    if axis is None or type(axis) is tuple:
        axes = range(array.ndim) if axis is None else axis
        if len(axes) != 1:
            raise ValueError("accumulate does not allow multiple axes")
        axis = axes[0]
    axis = normalize_axis_index(operator.index(axis), array.ndim)
    shape, order = array.shape, common_order([array._layout], array.shape)
    array, dtype, working, function = folding(ufunc, array, dtype, out)
    if not array._layout.is_contiguous(order):
        array = recording.copy(array, dense(array.dtype, shape, order))
    planes = math.prod(shape[other] for other in order[: order.index(axis)])
    folded = dense(array.dtype, (planes, shape[axis], array.size // planes // shape[axis]))
    result = _scan(ufunc, function, view_of(array, folded), working, dtype)
    result = relayout(result, dense(working, shape, order))
    return deliver(result if working == dtype else result.astype(dtype), out)


UFUNC_METHODS["accumulate"] = Implementation(accumulate)


def _flattening(ufunc: numpy.ufunc, a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    a = as_array(a)
    if axis is None or a.ndim == 0:
        a = a if a.ndim == 1 else a.ravel()
    return accumulate(ufunc, a, 0 if axis is None else operator.index(axis), dtype, out)


implements(numpy.cumsum, ndarray.cumsum)(functools.partial(_flattening, numpy.add))
implements(numpy.cumprod, ndarray.cumprod)(functools.partial(_flattening, numpy.multiply))


def _cumulative(
    ufunc: numpy.ufunc,
    x: Any,
    /,
    *,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    include_initial: bool = False,
) -> Any:
    x = numpy.atleast_1d(as_array(x))
    if axis is None and x.ndim > 1:
        raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
    axis = normalize_axis_index(axis or 0, x.ndim)
    if not include_initial:
        return accumulate(ufunc, x, axis, dtype, out)
    totals = accumulate(ufunc, x, axis, getattr(out, "dtype", None) if dtype is None else dtype)
    initial = numpy.full_like(totals, ufunc.identity, shape=(*x.shape[:axis], 1, *x.shape[axis + 1 :]))
    return deliver(numpy.concatenate([initial, totals], axis), out)


implements(numpy.cumulative_sum)(functools.partial(_cumulative, numpy.add))
implements(numpy.cumulative_prod)(functools.partial(_cumulative, numpy.multiply))
