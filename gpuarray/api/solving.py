"""What follows from LU and QR factorisations. As in NumPy, all of it is computed in double precision."""

import math
from typing import Any

import numpy
from numpy.linalg import LinAlgError
from numpy.linalg._linalg import QRResult, SlogdetResult

from ..core import recording
from ..core.array import GPUArray
from ..core.elementwise import broadcast_shapes
from ..kernels import factorisations
from ..trace.dtypes import DType, LeftToHost, NoWork, glsl_type
from ..trace.layout import Shape, dense
from .arguments import as_array
from .dispatch import current_tape, implements, is_host_sized
from .products import factors, finish
from .stages import stage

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
    return finish(recording.copy(x, dense(dtype, x.shape)), dtype, shape)


def workspace(count: int, rows: int, columns: int, dtype: DType, order: Shape = (0, 2, 1)) -> GPUArray:
    return recording.empty(current_tape(), dense(dtype, (count, rows, columns), order))


def identity(rows: int, columns: int, like: GPUArray) -> GPUArray:
    return as_array(numpy.eye(rows, columns, dtype=bool, like=like))


def unit_scale(a: GPUArray, axes: Shape) -> GPUArray:
    """The power of two that brings the largest element near 1, where squares neither overflow nor vanish."""
    sizes = numpy.maximum(abs(a.real), abs(a.imag)) if a.dtype.kind == "c" else abs(a)
    largest = as_array(sizes.max(axes, keepdims=True))
    # Beside an infinity or a NaN, the others must not vanish, or it would not spread to them.
    exponent = "isfinite_f64({0}) ? clamp(1023 - int(top_word_f64({0}) >> 20), -1022, 1022) : 0"
    text = f"normal_power_of_two_f64({exponent})"
    return recording.record_map(dense(largest.dtype, largest.shape), text, [largest])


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


@stage
def _solved(a: GPUArray, b: GPUArray | None) -> tuple[GPUArray, GPUArray]:
    """The solution, or without `b` the inverse; and whether some matrix is singular."""
    n, dtype = a.shape[-1], (dtypes(a) if b is None else dtypes(a, b))[1]
    is_vector = b is not None and b.ndim == 1
    work = eliminated(a, identity(n, n, a) if b is None else b[:, None] if is_vector else b)
    x = work[..., n:-1]
    return fresh(x, dtype, x.shape[:-1] if is_vector else x.shape), (_diagonal(work) == 0).any()


def _solution(a: GPUArray, b: GPUArray | None) -> GPUArray:
    x, is_singular = _solved(a, b)
    if is_singular:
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


@stage
def _determinant(a: GPUArray) -> tuple[Any, Any]:
    """The sign and the logarithm of the size."""
    work, n = eliminated(a), a.shape[-1]
    diagonal, swapped = _diagonal(work), work[..., -1].real != numpy.arange(n, like=a)
    sizes = abs(diagonal)
    is_singular = (sizes == 0).any(-1)
    signs = diagonal / sizes if a.dtype.kind == "c" else numpy.where(diagonal < 0, -1.0, 1.0)
    sign = numpy.where(is_singular, 0, numpy.where(swapped, -signs, signs).prod(-1))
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


@stage
def _cholesky(a: GPUArray, upper: bool) -> tuple[GPUArray, GPUArray]:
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
    factor, failed = _cholesky(a, upper)
    if failed:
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
    result = _qr(a, mode)
    return result if mode in ("r", "raw") else QRResult(*result)


@stage
def _qr(a: GPUArray, mode: str) -> Any:
    (*batch, m, n), dtype = a.shape, dtypes(a)[1]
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
