"""Stacks of matrices for the factorisations. As in NumPy, all of those are computed in double precision."""

import itertools
import math
from typing import Any

import numpy
from numpy.linalg import LinAlgError

from ...core import recording
from ...core.array import GPUArray
from ...core.base import host_view
from ...dispatch import current_tape, is_host_sized, is_small
from ...dispatch.arguments import as_array
from ...kernels.linalg.tiny_matrices import Job, Method, factorise
from ...trace.dtypes import DType, NoWork, glsl_type
from ...trace.layout import Shape, broadcast_shapes, dense
from ...trace.ops import Opcode
from .products import factors, finish


def matrices(a: Any, *others: Any, square: bool = False) -> list[GPUArray]:
    """The operands, if the device is to take them. The first is a stack of matrices."""
    arrays = factors(a, *others)
    shape = arrays[0].shape
    if len(shape) < 2:
        raise LinAlgError(f"{len(shape)}-dimensional array given. Array must be at least two-dimensional")
    if square and shape[-1] != shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    for x in arrays:
        glsl_type(x.dtype)
        if x.dtype == numpy.float16:
            raise TypeError("array type float16 is unsupported in linalg")
    if all(is_host_sized(x.size) for x in arrays):
        raise NoWork("LAPACK is quicker for so few elements")
    return arrays


def dtypes(*arrays: GPUArray) -> tuple[DType, DType]:
    """The dtype to compute in, and that of the result."""
    result = numpy.result_type(*(x.dtype if x.dtype.kind in "fc" else float for x in arrays))
    return numpy.promote_types(result, float), result


def stacked(a: GPUArray) -> GPUArray:
    """With one batch axis, in double precision."""
    return a.astype(dtypes(a)[0], copy=False).reshape(-1, *a.shape[-2:])


def fresh(x: Any, dtype: DType, shape: Shape) -> GPUArray:
    """A result with memory of its own, in C order."""
    x = as_array(x)
    if is_small(x):
        return as_array(host_view(x).astype(dtype, "C").reshape(shape))
    return finish(recording.copy(x, dense(dtype, x.shape)), dtype, shape)


def workspace(count: int, rows: int, columns: int, dtype: DType, order: Shape = (0, 2, 1)) -> GPUArray:
    return recording.empty(current_tape(), dense(dtype, (count, rows, columns), order))


def identity(rows: int, columns: int, like: GPUArray) -> GPUArray:
    return as_array(numpy.eye(rows, columns, dtype=bool, like=like))


def unit_scale(a: GPUArray, axes: Shape) -> GPUArray:
    """The power of two that brings the largest element near 1, where squares neither overflow nor vanish."""
    sizes = numpy.maximum(abs(a.real), abs(a.imag)) if a.dtype.kind == "c" else abs(a)
    largest = as_array(sizes.max(axes, keepdims=True))
    return recording.record_map(dense(largest.dtype, largest.shape), Opcode("unit_scale"), [largest])


def in_registers(
    method: Method, a: GPUArray, extra: int = 0, b: GPUArray | None = None, upper: bool = False
) -> list[GPUArray]:
    """The stacks of results of kernels/linalg/tiny_matrices.py, or none if the matrices are too large for it."""
    operands, job = [a] if b is None else [a, b], Job(method, a.shape[-2], a.shape[-1], extra, upper)
    dtype, batch = dtypes(*operands)[0], broadcast_shapes(*(x.shape[:-2] for x in operands))
    if not job.fits(current_tape().device.stream.capabilities, dtype, math.prod(batch)):
        return []
    if b is not None:
        read = a.dtype if a.dtype == b.dtype else dtype
        operands = [numpy.broadcast_to(x.astype(read, copy=False), batch + x.shape[-2:]) for x in operands]
    stops = list(itertools.accumulate(map(math.prod, job.shapes)))
    layout = dense(dtype, (math.prod(batch), stops[-1]))
    whole = recording.call(factorise, layout, [x.reshape(-1, *x.shape[-2:]) for x in operands], job)
    return [
        whole[:, stop - math.prod(shape) : stop].reshape(batch + shape)
        for stop, shape in zip(stops, job.shapes, strict=True)
    ]


def has_failed(first: GPUArray) -> GPUArray:
    """From the first results of `in_registers`."""
    mark = first[..., 0, 0].real
    return (numpy.isnan(mark) & numpy.signbit(mark)).any()


def as_hermitian(a: GPUArray, upper: bool) -> GPUArray:
    """The matrix that one triangle stands for."""
    a, n = a.mT.conj() if upper else a, a.shape[-1]
    full = numpy.where(numpy.tri(n, dtype=bool, like=a), a, a.mT.conj())
    return numpy.where(identity(n, n, a), a.real, full) if a.dtype.kind == "c" else full
