"""What follows from LU and QR factorisations. As in NumPy, all of it is computed in double precision."""

import itertools
import math
from typing import Any

import numpy
from numpy.linalg import LinAlgError

from ...core import recording
from ...core.array import GPUArray
from ...core.base import host_view
from ...core.transfer import summary, to_host
from ...dispatch.arguments import as_array
from ...dispatch.capture import captured
from ...dispatch.placement import current_tape, is_host_sized, is_small
from ...dispatch.registry import implements
from ...kernels.linalg import factorisations
from ...kernels.linalg.tiny_matrices import Job, Method, factorise
from ...runtime.numpy_internals import QRResult, SlogdetResult
from ...trace.dtypes import DType, LeftToHost, NoWork, glsl_type
from ...trace.layout import Shape, broadcast_shapes, dense
from ...trace.ops import Opcode
from .cholesky_qr import tall_factors
from .products import factors, finish

# A matrix this many times higher than wide is cut into pieces of half that ratio, but not into low ones.
TALL = 8
MIN_PIECE = 512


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


def eliminated(a: GPUArray, b: GPUArray | None = None, pivots: bool = True) -> GPUArray:
    """A stack of [U | solution | swaps]."""
    operands = [a] if b is None else [a, b]
    n, batch = a.shape[-1], broadcast_shapes(*(x.shape[:-2] for x in operands))
    work = workspace(math.prod(batch), n, sum(x.shape[-1] for x in operands) + 1, dtypes(*operands)[0])
    whole = work.reshape(*batch, *work.shape[1:])
    whole[..., :n] = a
    if b is not None:
        whole[..., n:-1] = b
    recording.call_in_place(factorisations.eliminate, work, [], pivots)
    return whole


def _diagonal(work: GPUArray) -> GPUArray:
    return work.diagonal(0, -2, -1)


@captured
def _solved(a: GPUArray, b: GPUArray | None) -> tuple[GPUArray, GPUArray]:
    """The solution, or without `b` the inverse; and whether some matrix is singular."""
    n, dtype = a.shape[-1], (dtypes(a) if b is None else dtypes(a, b))[1]
    is_vector = b is not None and b.ndim == 1
    b = b[:, None] if b is not None and is_vector else b
    if found := in_registers("INVERT", a, n) if b is None else in_registers("SOLVE", a, b.shape[-1], b):
        x, is_singular = found[0], has_failed(found[0])
    else:
        work = eliminated(a, identity(n, n, a) if b is None else b)
        x, is_singular = work[..., n:-1], (_diagonal(work) == 0).any()
    return fresh(x, dtype, x.shape[:-1] if is_vector else x.shape), is_singular


def _solution(a: GPUArray, b: GPUArray | None) -> GPUArray:
    x, is_singular = _solved(a, b)
    if summary(is_singular):
        raise LinAlgError("Singular matrix")
    return x


@implements(numpy.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = matrices(a, b, square=True)
    if b.ndim == 0 or b.shape[-min(2, b.ndim)] != a.shape[-1]:
        raise ValueError(f"solve: the shapes {a.shape} and {b.shape} differ in their core dimension")
    return _solution(a, b)


@implements(numpy.linalg.inv)
def inv(a: Any) -> Any:
    (a,) = matrices(a, square=True)
    return _solution(a, None)


@captured
def _determinant(a: GPUArray) -> tuple[Any, Any]:
    """The sign and the logarithm of the size."""
    if found := in_registers("PIVOTS", a):
        diagonal = found[0][..., 0, :]
    else:
        work = eliminated(a)
        swapped = work[..., -1].real != numpy.arange(a.shape[-1], like=a)
        diagonal = numpy.where(swapped, -_diagonal(work), _diagonal(work))
    sizes = abs(diagonal)
    is_singular = (sizes == 0).any(-1)
    signs = diagonal / sizes if a.dtype.kind == "c" else numpy.where(diagonal < 0, -1.0, 1.0)
    sign = numpy.where(is_singular, 0, signs.prod(-1))
    return sign, numpy.where(is_singular, -numpy.inf, numpy.log(sizes).sum(-1))


@implements(numpy.linalg.slogdet)
def slogdet(a: Any) -> Any:
    (a,) = matrices(a, square=True)
    (sign, logarithm), dtype = _determinant(a), dtypes(a)[1]
    return SlogdetResult(
        fresh(sign, dtype, sign.shape), fresh(logarithm, numpy.finfo(dtype).dtype, sign.shape)
    )


@implements(numpy.linalg.det)
def det(a: Any) -> Any:
    (a,) = matrices(a, square=True)
    sign, logarithm = _determinant(a)
    return fresh(sign * numpy.exp(logarithm), dtypes(a)[1], sign.shape)


def as_hermitian(a: GPUArray, upper: bool) -> GPUArray:
    """The matrix that one triangle stands for."""
    a, n = a.mT.conj() if upper else a, a.shape[-1]
    full = numpy.where(numpy.tri(n, dtype=bool, like=a), a, a.mT.conj())
    return numpy.where(identity(n, n, a), a.real, full) if a.dtype.kind == "c" else full


@captured
def _cholesky(a: GPUArray, upper: bool) -> tuple[GPUArray, GPUArray]:
    if found := in_registers("CHOLESKY", a.mT if upper else a, upper=upper):
        return fresh(found[0], dtypes(a)[1], a.shape), has_failed(found[0])
    # Without swaps, elimination leaves each row of the factor times its own diagonal element.
    rows = eliminated(as_hermitian(a, upper), pivots=False)[..., :-1]
    squares = _diagonal(rows).real
    roots = numpy.sqrt(squares)[..., None]
    factor = numpy.where(identity(a.shape[-2], a.shape[-1], a), roots, rows / roots)
    factor = fresh(numpy.triu(factor) if upper else numpy.tril(factor.mT.conj()), dtypes(a)[1], a.shape)
    return factor, (squares <= 0).any()


@implements(numpy.linalg.cholesky)
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    (a,) = matrices(a, square=True)
    factor, failed = _cholesky(a, bool(upper))
    if summary(failed):
        raise LinAlgError("Matrix is not positive definite")
    return factor


class Reflections:
    """Householder's QR factorisation of a stack of matrices in double precision.

    Below its first n rows, a tall matrix is cut into pieces, which are factorised side by side and replaced
    by their R. That is an orthogonal change of those rows alone, so R and its signs stay as they were.
    """

    def __init__(self, a: GPUArray, may_cut: bool = True) -> None:
        count, m, n = self._shape = a.shape
        self._pieces = None
        height = max(MIN_PIECE, TALL // 2 * n)
        if may_cut and m > 2 * height:
            below = numpy.zeros((count, -((n - m) // height) * height, n), a.dtype, like=a)
            below[:, : m - n] = a[:, n:]
            self._pieces = Reflections(below.reshape(-1, height, n))
            self._rest: Reflections = Reflections(
                numpy.concatenate([a[:, :n], self._pieces.r.reshape(count, -1, n)], 1)
            )
            self.r: GPUArray = self._rest.r
            self.tau: GPUArray = self._rest.tau
            return
        k, scale = min(m, n), unit_scale(a, (1,))
        self._work = workspace(count, m, n + 2 * k + 1, a.dtype)
        self._work[..., :n] = a * scale
        recording.call_in_place(factorisations.triangulate, self._work, [], n)
        self.r, self.tau = numpy.triu(self._work[:, :k, :n] * (1 / scale)), self._work[:, :k, -1]

    def _spread(self, x: GPUArray) -> GPUArray:
        """From the rows that replaced the pieces to those of the pieces."""
        assert self._pieces is not None
        count, m, n = self._shape
        below = self._pieces.q(n) @ x[:, n:].reshape(-1, n, n)
        return numpy.concatenate([x[:, :n], below.reshape(count, -1, n)[:, : m - n]], 1)

    def q(self, columns: int) -> GPUArray:
        if self._pieces is not None:
            return self._spread(self._rest.q(columns))
        count, m, n = self._shape
        q = workspace(count, m, columns, self._work.dtype)
        q[...] = identity(m, columns, q)
        recording.call_in_place(factorisations.accumulate, q, [self._work], n)
        return q

    def vectors(self) -> GPUArray:
        """Those of the reflections, as LAPACK keeps them under the diagonal."""
        if self._pieces is not None:
            return self._spread(self._rest.vectors())
        return numpy.tril(self._work[..., : self._shape[2]], -1)


@implements(numpy.linalg.qr)
def qr(a: Any, mode: Any = "reduced") -> Any:
    (a,) = matrices(a)
    if mode not in ("reduced", "complete", "r", "raw"):
        raise LeftToHost("NumPy has the warning or the error for this mode")
    result = _tall_qr(a, mode) if mode in ("reduced", "r") and a.shape[-2] > a.shape[-1] else None
    if result is None:
        result = _qr(a, mode)
    return result if mode in ("r", "raw") else QRResult(*result)


def _tall_qr(a: GPUArray, mode: str) -> Any:
    """LAPACK is given the first n rows as they are, over the R of the others, so the signs are its own."""
    n, dtype = a.shape[-1], dtypes(a)[1]
    if (found := tall_factors(stacked(a[..., n:, :]))) is None:
        return None
    small = numpy.concatenate([to_host(a[..., :n, :]).reshape(n, n), found.r])
    if not numpy.isfinite(small).all():
        return None
    q, r = numpy.linalg.qr(small) if mode == "reduced" else (None, numpy.linalg.qr(small, "r"))
    r = as_array(r.astype(dtype, "C").reshape(*a.shape[:-2], n, n))
    return r if q is None else (fresh(numpy.concatenate([q[:n], found.q_times(q[n:])]), dtype, a.shape), r)


@captured
def _qr(a: GPUArray, mode: str) -> Any:
    (*batch, m, n), dtype = a.shape, dtypes(a)[1]
    columns = {"r": 0, "complete": m}.get(mode, min(m, n))
    if mode != "raw" and (parts := in_registers("QR", a, columns)):
        results = tuple(fresh(x, dtype, x.shape) for x in reversed(parts))
        return results if columns else results[0]
    found = Reflections(stacked(a), mode != "complete")
    r, k = found.r, min(m, n)
    if mode == "raw" or (mode == "complete" and m > n):
        r = found.vectors() if mode == "raw" else numpy.zeros((len(r), m, n), r.dtype, like=a)
        r[:, :k] += found.r
    if mode == "raw":
        packed = numpy.empty_like(a, dtype)
        packed[...] = r.reshape(a.shape)
        return packed.mT, fresh(found.tau, dtype, (*batch, k))
    r = fresh(r, dtype, (*batch, *r.shape[1:]))
    return r if mode == "r" else (fresh(found.q(r.shape[-2]), dtype, (*batch, m, r.shape[-2])), r)


@implements(numpy.linalg.tensorinv)
def tensorinv(a: Any, ind: Any = 2) -> Any:
    (a,) = factors(a)
    if ind <= 0:
        raise ValueError("Invalid ind argument.")
    return inv(a.reshape(math.prod(a.shape[ind:]), -1)).reshape(a.shape[ind:] + a.shape[:ind])


@implements(numpy.linalg.tensorsolve)
def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    a, b = factors(a, b)
    if axes is not None:
        if not all(axis in range(a.ndim) for axis in axes):
            raise ValueError(f"the axes {axes} are not all in range({a.ndim})")
        a = numpy.moveaxis(a, axes, range(-len(axes), 0))
    shape = a.shape[b.ndim - a.ndim :]
    if a.size != math.prod(shape) ** 2:
        raise LinAlgError("Input arrays must satisfy prod(a.shape[b.ndim:]) == prod(a.shape[:b.ndim])")
    return solve(a.reshape(math.prod(shape), -1), b.ravel()).reshape(shape)
