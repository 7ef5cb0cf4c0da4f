"""Products of vectors and matrices. Those with a vector, or tiny, are sums of products, so they fuse."""

import functools
import math
import operator
from typing import Any

import numpy
from numpy import ndarray
from numpy.lib.array_utils import normalize_axis_index

from ...autotune.gemm import is_halved, tiled_sums
from ...autotune.precision import Product, tuned
from ...core import recording
from ...core.array import GPUArray
from ...core.base import view_of
from ...core.constructors import relayout
from ...core.subscripts import INTEGERS
from ...dispatch import captured, implements, leave_small
from ...dispatch.arguments import as_array, check_out, deliver
from ...kernels.matmul import launches
from ...trace.dtypes import DType, NoWork, Unsupported, glsl_type
from ...trace.layout import (
    MAX_ELEMENTS,
    Shape,
    broadcast,
    broadcast_shapes,
    common_order,
    dense,
    layout_of,
    named_order,
    reshaped,
)
from ...trace.ops import Opcode
from ...trace.support import require

# Tiles do not pay for a sum this short, nor for a result this small.
MAX_FUSED_DEPTH = 4
MAX_FUSED_AREA = 36

_FLOAT32, _INT32 = numpy.dtype(numpy.float32), numpy.dtype(numpy.int32)


def _widened(x: GPUArray, shape: Shape) -> GPUArray:
    return x if x.shape == shape else view_of(x, broadcast(x._layout, shape))


def as_dtype(x: GPUArray, dtype: DType) -> GPUArray:
    """`astype`, which leaves repeated elements repeated."""
    if x.dtype == dtype:
        return x
    return _widened(x[(..., *(slice(None if step else 1) for step in x.strides))].astype(dtype), x.shape)


def sum_of_products(a: GPUArray, b: GPUArray, axes: Shape, dtype: DType) -> GPUArray:
    """The operands have one rank. The larger decides the order in which the products are walked."""
    shape, working = broadcast_shapes(a.shape, b.shape), _FLOAT32 if dtype == numpy.float16 else dtype
    if working != dtype:
        a, b = as_dtype(a, dtype), as_dtype(b, dtype)
    if math.prod(shape) > MAX_ELEMENTS and axes:
        # More terms than a kernel can number, though none is stored.
        axis = max(axes, key=shape.__getitem__)
        if shape[axis] > 1:
            halves = (numpy.array_split(_widened(x, shape), 2, axis) for x in (a, b))
            first, second = (sum_of_products(x, y, axes, working) for x, y in zip(*halves, strict=True))
            return first + second
    larger = broadcast((a if a.size >= b.size else b)._layout, shape)
    order = tuple(
        sorted(range(len(shape)), key=lambda axis: (larger.strides[axis] != 0, -abs(larger.strides[axis])))
    )
    opcode = Opcode("quick_multiply" if working.kind == "f" else "multiply", glsl_type(working))
    require(a.device, opcode.function)
    products = recording.record_map(dense(working, shape, order), opcode, [a, b])
    return recording.reduce(numpy.add, products, axes, working) if axes else products


@captured
def _tiled_product(a: GPUArray, b: GPUArray) -> GPUArray:
    shape, k, dtype = (*a.shape[:-1], b.shape[-1]), a.shape[-1], a.dtype
    # Whole numbers wrap alike whatever their sign, and wider ones keep the same low bits.
    working = _FLOAT32 if dtype == numpy.float16 else _INT32 if dtype.itemsize < 4 else dtype
    operands = [a, b] if is_halved(dtype, (*shape[-2:], k)) else [as_dtype(x, working) for x in (a, b)]
    return tiled_sums(launches.matmul, operands, shape, k)


_MATMUL = Product("matmul", _tiled_product, ((-1,), (-2,)))


def matrix_product(a: GPUArray, b: GPUArray, dtype: DType) -> GPUArray:
    """(..., m, k) by (..., k, n), in any layout. The result has any layout too, and may have a wider dtype."""
    (m, k), n = a.shape[-2:], b.shape[-1]
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = _widened(a, (*batch, m, k)), _widened(b, (*batch, k, n))
    # Where one matrix serves the whole batch, the others' rows make one tall matrix.
    if batch and not any(b.strides[:-2]) and (tall := reshaped(a._layout, (a.size // k, k))):
        return matrix_product(view_of(a, tall), b[(0,) * len(batch)], dtype).reshape(*batch, m, n)
    if k <= MAX_FUSED_DEPTH or min(m, n) == 1 or m * n <= MAX_FUSED_AREA:
        return sum_of_products(a[..., None], b[..., None, :, :], (len(batch) + 1,), dtype)
    return tuned(_MATMUL, as_dtype(a, dtype), as_dtype(b, dtype))


def finish(result: GPUArray, dtype: DType, shape: Shape, order: Shape | None = None) -> GPUArray:
    """A product as a new array. The shape may differ from its own only as `reshape` allows."""
    layout = dense(dtype, shape, order)
    if not layout.c_contiguous:
        result = result.reshape(shape)
    wanted = layout if result.shape == shape else dense(dtype, result.shape)
    if result.dtype != dtype or not result._layout.is_contiguous(wanted.order):
        result = recording.copy(result, wanted)
    return relayout(result, layout)


def product_dtype(a: DType, b: DType, dtype: DType | None = None, casting: Any = "same_kind") -> DType:
    options = {} if dtype is None else {"signature": (None, None, dtype)}
    glsl_type(a), glsl_type(b)
    return numpy.matmul.resolve_dtypes((a, b, None), casting=casting, **options)[2]


def factors(*operands: Any) -> list[GPUArray]:
    arrays = [as_array(operand) for operand in operands]
    if not all([array.size for array in arrays]):
        raise NoWork("an operand is empty")
    return arrays


def _result_order(order: Any, arrays: list[GPUArray], cores: Shape, batch: Shape, ndim: int) -> Shape | None:
    """By default a result's own axes come last, and those of the batch lie as they do in the operands."""
    if order not in ("K", "k", None):
        if order in ("A", "a"):
            order = "F" if all(x.flags.f_contiguous for x in arrays) else "C"
        return named_order(order, None, ndim)
    if len(batch) < 2:
        return None
    stacks = [layout_of(x.dtype, x.shape[:-n], x.strides[:-n]) for x, n in zip(arrays, cores, strict=True)]
    return (*common_order(stacks, batch), *range(len(batch), ndim))


def _names_axes(axes: Any, count: int) -> bool:
    axes = axes if type(axes) is tuple else (axes,)
    return len(axes) == count and INTEGERS.issuperset(map(type, axes))


def _generalised(
    name: str,
    cores: Shape | None,
    x1: Any,
    x2: Any,
    /,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
    order: Any = "K",
    subok: bool = True,
    axes: Any = None,
) -> Any:
    """A gufunc whose operands have this many core axes. A vector on the left is conjugated, but by matmul."""
    a, b = arrays = factors(x1, x2)
    out = out[0] if type(out) is tuple else out
    conjugates = cores is not None and cores[0] == 1
    cores = cores or (max(1, min(2, a.ndim)), max(1, min(2, b.ndim)))
    for place, (x, core) in enumerate(zip(arrays, cores, strict=True)):
        if x.ndim < core:
            raise ValueError(f"{name}: Input operand {place} does not have enough dimensions")
    own = tuple(range(2 - sum(cores), 0))
    if axes is not None:
        if (
            type(axes) is not list
            or len(axes) not in (3, 3 - (not own))
            or not all(map(_names_axes, axes, (*cores, len(own))))
        ):
            raise Unsupported("the axes are not NumPy's")
        a, b = (numpy.moveaxis(x, at, range(-n, 0)) for x, at, n in zip(arrays, axes, cores, strict=False))
    if a.shape[-1] != b.shape[-cores[1]]:
        raise ValueError(
            f"{name}: Input operand 1 has a mismatch in its core dimension 0 (size {b.shape[-cores[1]]} is "
            f"different from {a.shape[-1]}): the shapes are {a.shape} and {b.shape}"
        )
    batch = broadcast_shapes(a.shape[: -cores[0]], b.shape[: -cores[1]])
    shape = batch + a.shape[-cores[0] : -1] + b.shape[b.ndim + 1 - cores[1] :]
    leave_small(math.prod(shape), *arrays)
    dtype = product_dtype(a.dtype, b.dtype, None if dtype is None else numpy.dtype(dtype), casting)
    order = _result_order(order, [a, b], cores, batch, len(shape))
    a = a.conj() if conjugates else a
    result = matrix_product(
        a if cores[0] == 2 else a[..., None, :], b if cores[1] == 2 else b[..., None], dtype
    )
    result = finish(result, dtype, shape, order)
    if axes is not None and own:
        result = numpy.moveaxis(result, own, axes[2])
    if out is not None:
        check_out(out)
        # Only the batch may be broadcast.
        if out.shape != shape and axes is None and out.shape[out.ndim - len(own) :] == shape[len(batch) :]:
            result = numpy.broadcast_to(result, out.shape)
    return deliver(result, out, casting)


matmul = implements(numpy.matmul, numpy.linalg.matmul, always=True, bfloat16=True)(
    functools.partial(_generalised, "matmul", None)
)
# NumPy has these from 2.2 on.
for _name, _cores in (("matvec", (2, 1)), ("vecmat", (1, 2))):
    if hasattr(numpy, _name):
        implements(getattr(numpy, _name), always=True, bfloat16=True)(
            functools.partial(_generalised, _name, _cores)
        )


@implements(numpy.vecdot, numpy.linalg.vecdot, always=True, bfloat16=True)
def vecdot(
    x1: Any, x2: Any, /, out: Any = None, *, axis: Any = None, keepdims: bool = False, **options: Any
) -> Any:
    if axis is not None and "axes" in options:
        raise TypeError("cannot specify both 'axis' and 'axes'")
    if type(keepdims) is not bool:
        raise Unsupported("NumPy judges `keepdims`")
    if axis is not None:
        options["axes"] = [axis, axis]
    if not keepdims:
        return _generalised("vecdot", (1, 1), x1, x2, out, **options)
    if axis is None and "axes" in options:
        raise Unsupported("the axes say where the kept one goes")
    result = _generalised("vecdot", (1, 1), x1, x2, **options)
    result = numpy.expand_dims(result, -1 if axis is None else axis)
    return deliver(result, out[0] if type(out) is tuple else out, options.get("casting", "same_kind"))


@implements(numpy.tensordot, numpy.linalg.tensordot, always=True, scalar=False)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = arrays = factors(a, b)
    pairs = axes if numpy.iterable(axes) else (range(-axes, 0), range(axes))
    ours, theirs = ([*side] if numpy.iterable(side) else [side] for side in pairs)
    if [a.shape[axis] for axis in ours] != [b.shape[axis] for axis in theirs]:
        raise ValueError("shape-mismatch for sum")
    left = numpy.moveaxis(a, ours, range(-len(ours), 0))
    right = numpy.moveaxis(b, theirs, range(len(theirs)))
    depth, shape = (
        math.prod(right.shape[: len(ours)]),
        left.shape[: a.ndim - len(ours)] + right.shape[len(ours) :],
    )
    leave_small(math.prod(shape), *arrays)
    dtype = product_dtype(a.dtype, b.dtype)
    return finish(matrix_product(left.reshape(-1, depth), right.reshape(depth, -1), dtype), dtype, shape)


def _contract_last(a: GPUArray, b: GPUArray, axis: int) -> Any:
    """Over the last axis of `a` and this one of `b`."""
    if not (a.ndim and b.ndim):
        return numpy.multiply(a, b)
    if a.shape[-1] != b.shape[axis]:
        raise ValueError(f"shapes {a.shape} and {b.shape} not aligned: {a.shape[-1]} != {b.shape[axis]}")
    if b.ndim <= 2:
        return matmul(a, b.T if axis == -1 else b, order="C")
    return tensordot(a, b, (-1, axis))


@implements(numpy.dot, ndarray.dot, always=True, bfloat16=True)
def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = factors(a, b)
    # Unlike matmul, it has a loop for bfloat16.
    result = as_dtype(as_array(_contract_last(a, b, -min(2, b.ndim))), numpy.promote_types(a.dtype, b.dtype))
    if out is not None:
        check_out(out)
        if out.dtype != result.dtype or not out.flags.c_contiguous:
            raise ValueError("output array is not acceptable (must have the right datatype and be a C-Array)")
    return deliver(result, out)


@implements(numpy.inner, always=True)
def inner(a: Any, b: Any, /) -> Any:
    a, b = factors(a, b)
    return _contract_last(a, b, -1)


@implements(numpy.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    a, b = factors(a, b)
    if a.shape != b.shape:
        a, b = a.ravel(), b.reshape(a.size)
    dtype = product_dtype(a.dtype, b.dtype)
    return finish(sum_of_products(a.conj(), b, tuple(range(a.ndim)), dtype), dtype, ())


@implements(numpy.outer, always=True)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    return numpy.multiply(as_array(a).reshape(-1, 1), as_array(b).reshape(1, -1), out=out, order="C")


@implements(numpy.linalg.outer, always=True)
def vector_outer(x1: Any, x2: Any, /) -> Any:
    a, b = as_array(x1), as_array(x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"Input arrays must be one-dimensional, but they are {a.ndim} and {b.ndim}.")
    return outer(a, b)


@implements(numpy.kron, always=True)
def kron(a: Any, b: Any) -> Any:
    a, b = arrays = factors(a, b)
    leave_small(a.size * b.size, *arrays)
    if not (a.ndim and b.ndim):
        return numpy.multiply(a, b)
    ndim = max(a.ndim, b.ndim)
    a, b = (x[(None,) * (ndim - x.ndim)] for x in arrays)
    blocks = numpy.multiply(a[(slice(None), None) * ndim], b[(None, slice(None)) * ndim], order="C")
    return relayout(blocks, dense(blocks.dtype, tuple(m * n for m, n in zip(a.shape, b.shape, strict=True))))


@implements(numpy.cross, scalar=False)
def cross(a: Any, b: Any, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None) -> Any:
    a, b = factors(a, b)
    if axis is not None:
        axisa = axisb = axisc = axis
    if not (a.ndim and b.ndim):
        raise ValueError("At least one array has zero dimension")
    dtype = numpy.promote_types(a.dtype, b.dtype)
    a, b = numpy.moveaxis(as_dtype(a, dtype), axisa, -1), numpy.moveaxis(as_dtype(b, dtype), axisb, -1)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        # NumPy warns of two components or refuses them, as its version has it.
        numpy.cross(numpy.zeros(min(4, a.shape[-1]), dtype), numpy.zeros(min(4, b.shape[-1]), dtype))

    def component(i: int, j: int) -> Any:
        if max(i, j) < min(a.shape[-1], b.shape[-1]):
            return a[..., i] * b[..., j] - a[..., j] * b[..., i]
        return a[..., i] * b[..., j] if i < a.shape[-1] and j < b.shape[-1] else -(a[..., j] * b[..., i])

    if a.shape[-1] == b.shape[-1] == 2:
        return as_array(component(0, 1)).copy("C")
    result = numpy.empty((*broadcast_shapes(a.shape[:-1], b.shape[:-1]), 3), dtype, like=a)
    for k in range(3):
        result[..., k] = component((k + 1) % 3, (k + 2) % 3)
    return numpy.moveaxis(result, -1, normalize_axis_index(axisc, result.ndim))


@implements(numpy.linalg.cross)
def vector_cross(x1: Any, x2: Any, /, *, axis: Any = -1) -> Any:
    a, b = as_array(x1), as_array(x2)
    if a.shape[axis] != 3 or b.shape[axis] != 3:
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors")
    return cross(a, b, axis=axis)


@implements(numpy.linalg.multi_dot, always=True)
def multi_dot(arrays: Any, *, out: Any = None) -> Any:
    if len(arrays) < 3:
        if len(arrays) < 2:
            raise ValueError("Expecting at least two arrays.")
        return dot(arrays[0], arrays[1], out)
    chain = factors(*arrays)
    shape = chain[0].shape[:-1] + chain[-1].shape[1:]
    leave_small(math.prod(shape), *chain)
    chain[0] = chain[0][None] if chain[0].ndim == 1 else chain[0]
    chain[-1] = chain[-1][:, None] if chain[-1].ndim == 1 else chain[-1]
    if any(x.ndim != 2 for x in chain):
        raise numpy.linalg.LinAlgError("Array must be two-dimensional")
    sides = [x.shape[0] for x in chain] + [chain[-1].shape[1]]

    @functools.cache
    def cheapest(start: int, stop: int) -> tuple[int, int]:
        """How many terms the product of chain[start:stop] takes, and where it is cut."""
        cuts = range(start + 1, stop)
        costs = [
            cheapest(start, c)[0] + cheapest(c, stop)[0] + sides[start] * sides[c] * sides[stop] for c in cuts
        ]
        return min(zip(costs, cuts, strict=True), default=(0, 0))

    def product(start: int, stop: int, out: Any = None) -> Any:
        cut = cheapest(start, stop)[1]
        return numpy.dot(product(start, cut), product(cut, stop), out) if cut else chain[start]

    result = product(0, len(chain), out)
    return result if len(shape) == 2 else result.reshape(shape)


@implements(numpy.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    (a,) = factors(a)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise numpy.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    n = operator.index(n)
    if n == 0:
        result = numpy.empty_like(a)
        result[...] = numpy.eye(a.shape[-1], dtype=a.dtype, like=a)
        return result
    square, result = a if n > 0 else numpy.linalg.inv(a), None
    for place, digit in enumerate(f"{abs(n):b}"[::-1]):
        square = square @ square if place else square
        if digit == "1":
            result = square if result is None else result @ square
    return result


@implements(numpy.linalg.trace)
def trace(x: Any, /, *, offset: Any = 0, dtype: Any = None) -> Any:
    return numpy.diagonal(as_array(x), offset, -2, -1).sum(-1, dtype)
