"""QR, by Householder's reflections, or for one tall matrix from its Gram matrix, twice over (CholeskyQR2).

There the device only multiplies. It is as accurate while the columns are far from dependent, which is checked.
"""

from typing import Any, NamedTuple

import numpy

from ...core import recording
from ...core.array import GPUArray
from ...core.transfer import to_host
from ...dispatch import captured, implements
from ...dispatch.arguments import as_array
from ...kernels.linalg import factorisations
from ...runtime.numpy_internals import QRResult
from ...trace.dtypes import LeftToHost
from .operands import dtypes, fresh, identity, in_registers, matrices, stacked, unit_scale, workspace

# A matrix this many times higher than wide is cut into pieces of half that ratio, but not into low ones.
TALL = 8
MIN_PIECE = 512
MIN_ROWS, MIN_RATIO, MAX_COLUMNS = 1024, 8, 256
# Of the columns at unit length. Its square times the rounding unit must be well under 1.
MAX_CONDITION = 1e6
# Multiplying by an inverse magnifies rounding errors. Beyond this factor they are corrected.
MAX_GROWTH = 8
# This near the identity, a Gram matrix's root is linear to within rounding.
NEARLY_ORTHONORMAL = 1e-10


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


class Factors(NamedTuple):
    """Q is `basis @ mix`. Only `basis` is on the device."""

    basis: GPUArray
    mix: Any
    r: Any

    def q_times(self, small: Any) -> GPUArray:
        return self.basis @ as_array(self.mix @ small)


@captured
def _gram(a: GPUArray) -> GPUArray:
    return a.T.conj() @ a


def _root_of_gram(a: GPUArray, most: float) -> tuple[Any, Any, float] | None:
    """R, its inverse and the growth of errors; None if the inverse at unit columns has a norm over `most`."""
    gram, eye = to_host(_gram(a)), numpy.eye(a.shape[1])
    squares = gram.diagonal().real
    if not 1e-200 < squares.min() <= squares.max() < 1e200:
        return None
    if abs(excess := gram - eye).max() < NEARLY_ORTHONORMAL:
        step = numpy.triu(excess, 1) + eye * (excess.real / 2)
        return eye + step, eye - step, 1
    try:
        r = numpy.linalg.cholesky(gram, upper=True)
    except numpy.linalg.LinAlgError:
        return None
    with numpy.errstate(all="ignore"):
        inverse = numpy.linalg.inv(r)
        weights = squares @ abs(inverse) ** 2
        growth = (weights @ abs(r) ** 2 / squares).max() ** 0.5
    return (r, inverse, growth) if weights.sum() < most**2 else None


def tall_factors(a: GPUArray) -> Factors | None:
    """For a stack in double precision, if it is one matrix that the method suits. It waits twice."""
    count, m, n = a.shape
    if count > 1 or n > MAX_COLUMNS or m < max(MIN_ROWS, MIN_RATIO * n):
        return None
    a = a[0]
    if (first := _root_of_gram(a, MAX_CONDITION)) is None:
        return None
    inverse = as_array(first[1])
    basis = a @ inverse
    if first[2] > MAX_GROWTH:
        basis = basis + (a - basis @ as_array(first[0])) @ inverse
    second = _root_of_gram(basis, (n + 1) ** 0.5)
    return second and Factors(basis, second[1], second[0] @ first[0])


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
