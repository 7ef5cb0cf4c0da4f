"""Products of vectors and matrices. Those with a vector are sums of products, so they fuse."""

import functools
import math
from typing import Any

import numpy
from numpy import ndarray

from ..core import recording
from ..core.array import GPUArray
from ..core.elementwise import broadcast_shapes
from ..core.instances import is_small, view_of
from ..core.modes import check_error_state
from ..kernels import matmul as tiled
from ..trace.dtypes import DType, NoWork, glsl_type
from ..trace.layout import broadcast, dense
from .arguments import as_array, deliver, relayout
from .dispatch import current_tape, implements, is_host_sized

# A product whose sum is this short, or whose result is this narrow, is not worth tiles.
MAX_FUSED_DEPTH = 4
MAX_FUSED_WIDTH = 1


def _working(dtype: DType) -> DType:
    return numpy.dtype(numpy.float32) if dtype == numpy.float16 else dtype


def _sum_of_products(a: GPUArray, b: GPUArray, axes: tuple[int, ...], dtype: DType) -> GPUArray:
    """The operands have one rank. The larger decides the order in which the products are walked."""
    shape, working = broadcast_shapes(a.shape, b.shape), _working(dtype)
    larger = broadcast((a if a.size >= b.size else b)._layout, shape)
    order = tuple(
        sorted(range(len(shape)), key=lambda axis: (larger.strides[axis] != 0, -abs(larger.strides[axis])))
    )
    name = glsl_type(working)
    function = f"quick_multiply_{name}" if working.kind == "f" else f"multiply_{name}"
    current_tape().require(function)
    products = recording.record_map(dense(working, shape, order), f"{function}({{0}}, {{1}})", [a, b])
    return recording.reduce(numpy.add, products, axes, working)


def _matrix_product(a: GPUArray, b: GPUArray, dtype: DType) -> GPUArray:
    """(..., m, k) by (..., k, n), in any layout."""
    (m, k), n = a.shape[-2:], b.shape[-1]
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (
        view_of(x, broadcast(x._layout, batch + x.shape[-2:]), x._offset) if x.shape[:-2] != batch else x
        for x in (a, b)
    )
    if k <= MAX_FUSED_DEPTH or min(m, n) <= MAX_FUSED_WIDTH:
        return _sum_of_products(a[..., None], b[..., None, :, :], (len(batch) + 1,), dtype)
    working = _working(dtype)
    current_tape().require(f"multiply_add_{glsl_type(working)}")
    count = tiled.parts(math.prod(batch), m, n, k, working.itemsize)
    operands = [x.astype(dtype, copy=False) for x in (a, b)]
    parts = recording.call(tiled.matmul, dense(working, (*batch, count, m, n)), operands)
    return recording.reduce(numpy.add, parts, (len(batch),), working) if count > 1 else parts


def _finish(result: GPUArray, dtype: DType, shape: tuple[int, ...]) -> GPUArray:
    if result.dtype != dtype or not result._layout.c_contiguous:
        result = recording.copy(result, dense(dtype, result.shape))
    return relayout(result, dense(dtype, shape))


@functools.cache
def _product_dtype(a: DType, b: DType, dtype: DType | None = None, casting: Any = "same_kind") -> DType:
    options = {} if dtype is None else {"signature": (None, None, dtype)}
    glsl_type(a), glsl_type(b)
    return numpy.matmul.resolve_dtypes((a, b, None), casting=casting, **options)[2]


def _operands(a: Any, b: Any) -> tuple[GPUArray, GPUArray]:
    a, b = as_array(a), as_array(b)
    if not (a.size and b.size):
        raise NoWork("an operand is empty")
    check_error_state()
    return a, b


def _leave_small(a: GPUArray, b: GPUArray, size: int) -> None:
    if is_small(a) and is_small(b) and is_host_sized(size):
        raise NoWork("the operands are small")


@implements(numpy.matmul, numpy.linalg.matmul, always=True)
def matmul(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    a, b = _operands(x1, x2)
    if not (a.ndim and b.ndim):
        raise ValueError(f"matmul: Input operand {int(a.ndim > 0)} does not have enough dimensions")
    depth = b.shape[-min(2, b.ndim)]
    if a.shape[-1] != depth:
        raise ValueError(
            f"matmul: Input operand 1 has a mismatch in its core dimension 0 (size {depth} is different "
            f"from {a.shape[-1]}): the shapes are {a.shape} and {b.shape}"
        )
    shape = (
        broadcast_shapes(a.shape[:-2], b.shape[:-2]) + a.shape[-2:-1] + (b.shape[-1:] if b.ndim > 1 else ())
    )
    _leave_small(a, b, math.prod(shape))
    dtype = _product_dtype(a.dtype, b.dtype, None if dtype is None else numpy.dtype(dtype), casting)
    if a.ndim > 2 and b.ndim <= 2 and a._layout.c_contiguous:
        a = a.reshape(-1, depth)
    result = _matrix_product(a if a.ndim > 1 else a[None], b if b.ndim > 1 else b[:, None], dtype)
    return deliver(_finish(result, dtype, shape), out[0] if type(out) is tuple else out, casting)


@implements(numpy.dot, ndarray.dot, always=True)
def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = _operands(a, b)
    if not (a.ndim and b.ndim):
        result = numpy.multiply(a, b)
    elif a.shape[-1] != b.shape[-min(2, b.ndim)]:
        raise ValueError(f"shapes {a.shape} and {b.shape} not aligned")
    elif b.ndim <= 2:
        result = matmul(a, b)
    else:
        columns = numpy.moveaxis(b, -2, 0)
        result = matmul(a, columns.reshape(a.shape[-1], -1)).reshape(a.shape[:-1] + columns.shape[1:])
    if out is not None and (out.dtype != result.dtype or not out.flags.c_contiguous):
        raise ValueError("output array is not acceptable (must have the right datatype and be a C-Array)")
    return deliver(as_array(result), out)


@implements(numpy.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    a, b = _operands(a, b)
    if a.shape != b.shape:
        a, b = a.ravel(), b.reshape(a.size)
    dtype = _product_dtype(a.dtype, b.dtype)
    return _finish(_sum_of_products(a.conj(), b, tuple(range(a.ndim)), dtype), dtype, ())


@implements(numpy.outer, always=True)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    return numpy.multiply(as_array(a).reshape(-1, 1), as_array(b).reshape(1, -1), out=out)
