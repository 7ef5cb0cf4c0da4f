"""Eigenvalues, by Jacobi's method or by bisection. Singular values are found by the same steps."""

import math
from typing import Any

import numpy
from numpy.linalg import LinAlgError

from ...core import recording
from ...core.array import GPUArray
from ...core.transfer import summary
from ...dispatch import captured, current_tape, implements
from ...kernels.linalg import condensing, jacobi
from ...kernels.linalg.tiny_matrices import Method
from ...runtime.numpy_internals import EighResult
from ...trace.dtypes import DType, LeftToHost
from ...trace.layout import Shape, dense
from .operands import (
    as_hermitian,
    dtypes,
    fresh,
    has_failed,
    identity,
    in_registers,
    matrices,
    stacked,
    unit_scale,
    workspace,
)

MAX_SWEEPS = 100
EPSILON = 2.0**-52
# Values alone are found by bisection beyond this order, where Jacobi's method no longer stays in shared memory.
MAX_ROTATED = 32
# What may stay off the diagonal whatever is on it: in a matrix scaled to 1, and in its product with itself.
NEGLIGIBLE, NEGLIGIBLE_PRODUCT = 2.0**-90, 2.0**-120


@captured
def _beside_identity(a: GPUArray, rows: int, keep: bool) -> GPUArray:
    """Rows and columns of zeros are never rotated."""
    count, n, _ = a.shape
    work = workspace(count, rows, rows + keep * rows, a.dtype, (0, 1, 2))
    work[...] = 0
    work[:, :n, :n] = a
    if keep:
        work[:, :, rows:] = identity(rows, rows, a)
    return work


@captured
def _sweep(work: GPUArray, n: int, size: int, two_sided: bool) -> GPUArray:
    """Rotate in place, and say whether that must be done again."""
    rows = work.shape[1]
    # Any less, and the products' rounding errors would be rotated for ever.
    tolerance = EPSILON * max(4, size // 2, 0 if two_sided else math.sqrt(n))
    least = NEGLIGIBLE if two_sided else NEGLIGIBLE_PRODUCT
    recording.call_in_place(jacobi.sweep, work, [], size, rows, two_sided, (tolerance, least))
    x = work[..., :rows]
    x = (x + x.mT.conj()) / 2 if two_sided else x @ x.mT.conj()
    roots = numpy.sqrt(abs(x.diagonal(0, 1, 2).real) * (2 * tolerance))
    room = roots[:, None] * roots[..., None] + 4 * least
    return ((abs(x) > room) & ~identity(rows, rows, work)).any()


def rotated(a: GPUArray, two_sided: bool, keep: bool) -> tuple[GPUArray, GPUArray]:
    """J* a J, which is diagonal, or J* a, whose rows are orthogonal; and J*, with no columns unless kept."""
    n = a.shape[1]
    size = min(n + n % 2, jacobi.largest_pair(current_tape().device.stream.capabilities, a.dtype))
    rows = -(-n // size) * size
    work = _beside_identity(a, rows, keep)
    for sweeps in range(1, MAX_SWEEPS + 1):
        if not summary(_sweep(work, n, size, two_sided)):
            own = slice(n) if sweeps % 2 == 0 else slice(rows - n, None)
            return work[:, own, own if two_sided else slice(n)], work[:, own, rows : rows + n]
    raise LinAlgError("Eigenvalues did not converge" if two_sided else "SVD did not converge")


@captured
def bisected(a: GPUArray, hermitian: bool) -> GPUArray:
    """The eigenvalues, or else the singular values, ascending, of square matrices near 1 in size."""
    count, n, _ = a.shape
    work = workspace(count, 2 * n + condensing.SPARE_ROWS, n, a.dtype, (0, 1, 2))
    work[:, :n], work[:, n : 2 * n], work[:, 2 * n :] = a.mT.conj(), a, 0
    work[:, 2 * n] = a[..., 0]
    recording.call_in_place(condensing.condense, work, [], hermitian)
    chain = work[:, -condensing.CHAIN_ROWS :].reshape(count, -1, 2)[:, : n if hermitian else 2 * n].real
    chain = recording.copy(chain, dense(chain.dtype, chain.shape))
    return recording.call(condensing.bisect, dense(chain.dtype, (count, n)), [chain])


@captured
def near_one(a: GPUArray, upper: bool | None) -> tuple[GPUArray, GPUArray, GPUArray]:
    a = stacked(a) if upper is None else as_hermitian(stacked(a), upper)
    scale = unit_scale(a, (1, 2))
    return a * scale, 1 / scale[:, 0], numpy.isfinite(a).all()


def scaled(a: GPUArray, upper: bool | None = None) -> tuple[GPUArray, GPUArray]:
    """The stack, or what a triangle stands for, with each matrix near 1 in size; and what undoes that."""
    x, scale, is_finite = near_one(a, upper)
    if not summary(is_finite):
        raise LeftToHost("LAPACK decides what becomes of infinities and NaN")
    return x, scale


def real_dtype(dtype: DType) -> DType:
    return numpy.finfo(dtype).dtype


@captured
def tiny(method: Method, a: GPUArray, columns: int, dtype: DType) -> Any:
    """For tiny matrices: whether any has failed, the values, and the matrices of vectors."""
    if not (found := in_registers(method, a, columns)):
        return [True]
    values = found[0][..., 0, :].real
    vectors = [fresh(x, dtype, x.shape) for x in found[1:]]
    return [has_failed(found[0]), fresh(values, real_dtype(dtype), values.shape), *vectors]


def _eigen(a: Any, triangle: Any, keep: bool) -> Any:
    if triangle.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    (a,) = matrices(a, square=True)
    upper = triangle.upper() == "U"
    failed, *found = tiny("EIGEN", a.mT.conj() if upper else a, keep * a.shape[-1], dtypes(a)[1])
    if not summary(failed):
        return EighResult(*found) if keep else found[0]
    x, scale = scaled(a, upper)
    if not keep and a.shape[-1] > MAX_ROTATED:
        return fresh(bisected(x, True) * scale, real_dtype(dtypes(a)[1]), a.shape[:-1])
    diagonal, rotations = rotated(x, True, keep)
    result = _ascending(diagonal, rotations if keep else None, scale, dtypes(a)[1], a.shape)
    return EighResult(*result) if keep else result


@captured
def _ascending(diagonal: GPUArray, rotations: Any, scale: GPUArray, dtype: DType, shape: Shape) -> Any:
    values = diagonal.diagonal(0, 1, 2).real * scale
    if rotations is None:
        return fresh(numpy.sort(values), real_dtype(dtype), shape[:-1])
    order = numpy.argsort(values)
    vectors = numpy.take_along_axis(rotations, order[..., None], 1).mT.conj()
    values = numpy.take_along_axis(values, order, 1)
    return fresh(values, real_dtype(dtype), shape[:-1]), fresh(vectors, dtype, shape)


@implements(numpy.linalg.eigh)
def eigh(a: Any, UPLO: Any = "L") -> Any:
    return _eigen(a, UPLO, True)


@implements(numpy.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: Any = "L") -> Any:
    return _eigen(a, UPLO, False)


@implements(numpy.linalg.eig, numpy.linalg.eigvals)
def eig(a: Any) -> Any:
    raise LeftToHost("the eigenvalues of a general matrix are left to LAPACK")
