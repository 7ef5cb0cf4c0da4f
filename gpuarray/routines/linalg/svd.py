"""Eigenvalues and singular values, by Jacobi's method, and what is built on them."""

import math
from typing import Any

import numpy
from numpy.linalg import LinAlgError

from ...core import recording
from ...core.array import GPUArray
from ...core.transfer import summary, to_host
from ...dispatch.arguments import as_array
from ...dispatch.capture import captured
from ...dispatch.host import on_host
from ...dispatch.placement import current_tape, is_host_sized, is_small
from ...dispatch.registry import implements
from ...kernels.linalg import condensing, jacobi
from ...kernels.linalg.tiny_matrices import Method
from ...runtime.frames import warn
from ...runtime.numpy_internals import NO_VALUE, EighResult, SVDResult
from ...trace.dtypes import DType, LeftToHost
from ...trace.layout import Shape, dense
from .cholesky_qr import tall_factors
from .products import factors
from .solve import (
    Reflections,
    as_hermitian,
    dtypes,
    eliminated,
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


def _rotated(a: GPUArray, two_sided: bool, keep: bool) -> tuple[GPUArray, GPUArray]:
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
def _bisected(a: GPUArray, hermitian: bool) -> GPUArray:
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
def _near_one(a: GPUArray, upper: bool | None) -> tuple[GPUArray, GPUArray, GPUArray]:
    a = stacked(a) if upper is None else as_hermitian(stacked(a), upper)
    scale = unit_scale(a, (1, 2))
    return a * scale, 1 / scale[:, 0], numpy.isfinite(a).all()


def _scaled(a: GPUArray, upper: bool | None = None) -> tuple[GPUArray, GPUArray]:
    """The stack, or what a triangle stands for, with each matrix near 1 in size; and what undoes that."""
    x, scale, is_finite = _near_one(a, upper)
    if not summary(is_finite):
        raise LeftToHost("LAPACK decides what becomes of infinities and NaN")
    return x, scale


def _real(dtype: DType) -> DType:
    return numpy.finfo(dtype).dtype


@captured
def _tiny(method: Method, a: GPUArray, columns: int, dtype: DType) -> Any:
    """For tiny matrices: whether any has failed, the values, and the matrices of vectors."""
    if not (found := in_registers(method, a, columns)):
        return [True]
    values = found[0][..., 0, :].real
    vectors = [fresh(x, dtype, x.shape) for x in found[1:]]
    return [has_failed(found[0]), fresh(values, _real(dtype), values.shape), *vectors]


def _eigen(a: Any, triangle: Any, keep: bool) -> Any:
    if triangle.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    (a,) = matrices(a, square=True)
    upper = triangle.upper() == "U"
    failed, *found = _tiny("EIGEN", a.mT.conj() if upper else a, keep * a.shape[-1], dtypes(a)[1])
    if not summary(failed):
        return EighResult(*found) if keep else found[0]
    x, scale = _scaled(a, upper)
    if not keep and a.shape[-1] > MAX_ROTATED:
        return fresh(_bisected(x, True) * scale, _real(dtypes(a)[1]), a.shape[:-1])
    diagonal, rotations = _rotated(x, True, keep)
    result = _ascending(diagonal, rotations if keep else None, scale, dtypes(a)[1], a.shape)
    return EighResult(*result) if keep else result


@captured
def _ascending(diagonal: GPUArray, rotations: Any, scale: GPUArray, dtype: DType, shape: Shape) -> Any:
    values = diagonal.diagonal(0, 1, 2).real * scale
    if rotations is None:
        return fresh(numpy.sort(values), _real(dtype), shape[:-1])
    order = numpy.argsort(values)
    vectors = numpy.take_along_axis(rotations, order[..., None], 1).mT.conj()
    values = numpy.take_along_axis(values, order, 1)
    return fresh(values, _real(dtype), shape[:-1]), fresh(vectors, dtype, shape)


@implements(numpy.linalg.eigh)
def eigh(a: Any, UPLO: Any = "L") -> Any:
    return _eigen(a, UPLO, True)


@implements(numpy.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: Any = "L") -> Any:
    return _eigen(a, UPLO, False)


@implements(numpy.linalg.eig, numpy.linalg.eigvals)
def eig(a: Any) -> Any:
    raise LeftToHost("the eigenvalues of a general matrix are left to LAPACK")


def _by_lapack(a: GPUArray, keep: bool, full: bool = False) -> tuple[Any, Any, Any]:
    return on_host(numpy.linalg.svd, a, full) if keep else (None, on_host(numpy.linalg.svdvals, a), None)


def _square_svd(a: GPUArray, keep: bool) -> tuple[Any, Any, Any]:
    if is_host_sized(a.size):
        return _by_lapack(a, keep)
    rows, rotations = _rotated(a, False, keep)
    return _descending(rows, rotations if keep else None)


@captured
def _descending(rows: GPUArray, rotations: Any) -> tuple[Any, Any, Any]:
    values = numpy.linalg.norm(rows, axis=-1)
    if rotations is None:
        return None, -numpy.sort(-values), None
    order = numpy.argsort(-values)
    rows, rotations = (numpy.take_along_axis(x, order[..., None], 1).mT.conj() for x in (rows, rotations))
    # Dividing by the values would give the same, but no direction where a value is 0.
    found = Reflections(rows)
    v = found.q(rows.shape[-1])
    v = numpy.where(found.r.diagonal(0, 1, 2).real[:, None] < 0, -v, v)
    return rotations, numpy.take_along_axis(values, order, 1), v.mT.conj()


@captured
def _triangular(a: GPUArray, columns: int, may_cut: bool) -> tuple[GPUArray, Any]:
    """R, and this many columns of Q, if any."""
    found = Reflections(a, may_cut)
    return found.r, found.q(columns) if columns else None


def _svd(a: GPUArray, keep: bool, full: bool = False) -> tuple[Any, Any, Any]:
    """Of a stack in double precision. The vectors are None unless kept."""
    _, m, n = a.shape
    if m < n:
        u, values, vh = _svd(a.mT, keep, full)
        return (vh.mT, values, u.mT) if keep else (None, values, None)
    if is_small(a):
        return _by_lapack(a, keep, full)
    if not full and (tall := tall_factors(a)):
        u, values, vh = _by_lapack(as_array(tall.r[None]), keep)
        return tall.q_times(to_host(u)[0])[None] if keep else None, values, vh
    columns = keep * (m if full else n)
    failed, *found = _tiny("SINGULAR", a, columns, a.dtype)
    if not summary(failed):
        return (found[2], found[0], found[1]) if keep else (None, found[0], None)
    x, scale = _scaled(a)
    if not keep and n > MAX_ROTATED and not is_host_sized(x.size // m * n):
        if m > n:
            x, again, _ = _near_one(_triangular(x, 0, True)[0], None)
            return None, _bisected(x, False)[:, ::-1] * again * scale, None
        return None, _bisected(x, False)[:, ::-1] * scale, None
    # The rows of R are nearer to orthogonal than those of a square matrix, too.
    r, q = _triangular(x, columns, not full)
    del x
    u, values, vh = _square_svd(r, keep)
    if keep:
        u = numpy.concatenate([q[..., :n] @ u, q[..., n:]], -1) if full else q @ u
    return u, values * scale, vh


@implements(numpy.linalg.svd)
def svd(a: Any, full_matrices: Any = True, compute_uv: Any = True, hermitian: Any = False) -> Any:
    (a,) = matrices(a, square=hermitian)
    x, batch, dtype = as_hermitian(stacked(a), False) if hermitian else stacked(a), a.shape[:-2], dtypes(a)[1]
    u, values, vh = _svd(x, bool(compute_uv), bool(compute_uv and full_matrices))
    values = fresh(values, _real(dtype), batch + values.shape[1:])
    if not compute_uv:
        return values
    return SVDResult(fresh(u, dtype, batch + u.shape[1:]), values, fresh(vh, dtype, batch + vh.shape[1:]))


@implements(numpy.linalg.svdvals)
def svdvals(x: Any, /) -> Any:
    return svd(x, compute_uv=False)


def _reciprocals(values: Any, cutoff: Any) -> Any:
    return numpy.where(values > cutoff * values[..., :1], 1 / values, 0)


@implements(numpy.linalg.pinv)
def pinv(a: Any, rcond: Any = None, hermitian: Any = False, *, rtol: Any = NO_VALUE) -> Any:
    (a,) = factors(a)
    if rcond is not None and rtol is not NO_VALUE:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    if rcond is None:
        rcond = (
            1e-15
            if rtol is NO_VALUE
            else max(a.shape[-2:]) * numpy.finfo(a.dtype).eps
            if rtol is None
            else rtol
        )
    u, values, vh = svd(a, False, True, hermitian)
    return (vh.mT.conj() * _reciprocals(values, as_array(rcond)[..., None])[..., None, :]) @ u.mT.conj()


@implements(numpy.linalg.matrix_rank)
def matrix_rank(A: Any, tol: Any = None, hermitian: Any = False, *, rtol: Any = None) -> Any:
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    (a,) = factors(A)
    if a.ndim < 2:
        return int((a != 0).any())
    values = svd(a, compute_uv=False, hermitian=hermitian)
    if tol is None:
        rtol = max(a.shape[-2:]) * numpy.finfo(values.dtype).eps if rtol is None else rtol
        tol = values[..., 0] * as_array(rtol)
    return numpy.count_nonzero(values > as_array(tol)[..., None], -1)


@implements(numpy.linalg.cond)
def cond(x: Any, p: Any = None) -> Any:
    by_values = p in (None, 2, -2)
    (a,) = matrices(x, square=not by_values)
    dtype = dtypes(a)[1]
    if by_values:
        values = svd(a, compute_uv=False)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    else:
        n = a.shape[-1]
        work = eliminated(a, identity(n, n, a))
        is_singular = (work.diagonal(0, -2, -1) == 0).any(-1)
        inverse = numpy.where(is_singular[..., None, None], 0, work[..., n:-1])
        first, second = (numpy.linalg.norm(one, p, (-2, -1)) for one in (a, inverse))
        ratio = numpy.where(is_singular, numpy.nan, first * second)
    ratio = numpy.where(numpy.isnan(ratio) & ~numpy.isnan(a).any((-2, -1)), numpy.inf, ratio)
    return fresh(ratio, _real(dtype), a.shape[:-2])


@implements(numpy.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    a, b = matrices(a, b)
    if a.ndim != 2 or b.ndim not in (1, 2):
        raise LinAlgError("Array must be two-dimensional")
    if len(a) != len(b):
        raise LinAlgError("Incompatible dimensions")
    (m, n), (working, dtype) = a.shape, dtypes(a, b)
    # LAPACK takes a cutoff outside (0, 1) for the rounding unit.
    cutoff = EPSILON * max(m, n) if rcond is None else float(rcond) if 0 < rcond < 1 else EPSILON / 2
    x, y = a.astype(working, copy=False), b.astype(working, copy=False).reshape(m, -1)
    whole = None
    if tall := tall_factors(x[None]):
        whole, x, y = (x, y), as_array(tall.r), as_array(tall.mix.T.conj() @ to_host(tall.basis.T.conj() @ y))
    elif m > n + y.shape[1] and y.shape[1] <= n:
        # R says all that matters about the columns of both, and Q is never formed.
        r = _triangular(numpy.concatenate([x, y], 1)[None], 0, True)[0][0]
        x, y = r[:, :n], r[:, n:]
    u, values, vh = (part[0] for part in _svd(x[None], True))
    weights = _reciprocals(values, cutoff)
    solution = vh.mT.conj() @ (weights[:, None] * (u.mT.conj() @ y))
    rank = int(numpy.count_nonzero(weights))
    residuals = numpy.empty(0, _real(dtype), like=a)
    if rank == n < m:
        x, y = whole or (x, y)
        residuals = fresh((abs(x @ solution - y) ** 2).sum(0), _real(dtype), y.shape[1:])
    solution = fresh(solution, dtype, (n, *b.shape[1:]))
    return solution, residuals, numpy.int32(rank), fresh(values, _real(dtype), values.shape)


@implements(numpy.polyfit)
def polyfit(
    x: Any, y: Any, deg: Any, rcond: Any = None, full: Any = False, w: Any = None, cov: Any = False
) -> Any:
    x, y = (one + 0.0 for one in factors(x, y))
    terms = int(deg) + 1
    if deg < 0:
        raise ValueError("expected deg >= 0")
    if x.ndim != 1 or y.ndim not in (1, 2) or len(x) != len(y):
        raise TypeError(f"expected a vector x and a vector or matrix y as long, not {x.shape} and {y.shape}")
    rcond = len(x) * numpy.finfo(x.dtype).eps if rcond is None else rcond
    powers = [numpy.ones_like(x, numpy.promote_types(x.dtype, int))]
    for _ in range(1, terms):
        powers.append(powers[-1] * x)
    design, along = numpy.stack(powers[::-1]).T, (..., *[None] * (y.ndim - 1))
    if w is not None:
        w = as_array(w) + 0.0
        if w.shape != x.shape:
            raise TypeError(f"expected weights of shape {x.shape}, not {w.shape}")
        design, y = design * w[:, None], (y * w[along]).astype(y.dtype, casting="same_kind")
    lengths = numpy.sqrt((design * design).sum(0))
    design = design / lengths
    solution, residuals, rank, values = lstsq(design, y, rcond)
    solution = solution / lengths[along]
    if full:
        return solution, residuals, rank, values, rcond
    if rank < terms:
        warn("Polyfit may be poorly conditioned", numpy.exceptions.RankWarning)
    if not cov:
        return solution
    if cov != "unscaled" and len(x) <= terms:
        raise ValueError("the number of data points must exceed order to scale the covariance matrix")
    spread = numpy.linalg.inv(design.T @ design) / numpy.outer(lengths, lengths)
    return solution, spread[along] * (1 if cov == "unscaled" else residuals / (len(x) - terms))
