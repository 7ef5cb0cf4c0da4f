"""Singular values, and what is built on them."""

from typing import Any

import numpy
from numpy.linalg import LinAlgError

from ...core.array import GPUArray
from ...core.transfer import summary, to_host
from ...dispatch import captured, implements, is_host_sized, is_small, on_host
from ...dispatch.arguments import as_array
from ...runtime.frames import warn
from ...runtime.numpy_internals import NO_VALUE, SVDResult
from .eig import EPSILON, MAX_ROTATED, bisected, near_one, real_dtype, rotated, scaled, tiny
from .operands import as_hermitian, dtypes, fresh, identity, matrices, stacked
from .products import factors
from .qr import Reflections, tall_factors
from .solve import eliminated


def _by_lapack(a: GPUArray, keep: bool, full: bool = False) -> tuple[Any, Any, Any]:
    return on_host(numpy.linalg.svd, a, full) if keep else (None, on_host(numpy.linalg.svdvals, a), None)


def _square_svd(a: GPUArray, keep: bool) -> tuple[Any, Any, Any]:
    if is_host_sized(a.size):
        return _by_lapack(a, keep)
    rows, rotations = rotated(a, False, keep)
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
    failed, *found = tiny("SINGULAR", a, columns, a.dtype)
    if not summary(failed):
        return (found[2], found[0], found[1]) if keep else (None, found[0], None)
    x, scale = scaled(a)
    if not keep and n > MAX_ROTATED and not is_host_sized(x.size // m * n):
        if m > n:
            x, again, _ = near_one(_triangular(x, 0, True)[0], None)
            return None, bisected(x, False)[:, ::-1] * again * scale, None
        return None, bisected(x, False)[:, ::-1] * scale, None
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
    values = fresh(values, real_dtype(dtype), batch + values.shape[1:])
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
    return fresh(ratio, real_dtype(dtype), a.shape[:-2])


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
    residuals = numpy.empty(0, real_dtype(dtype), like=a)
    if rank == n < m:
        x, y = whole or (x, y)
        residuals = fresh((abs(x @ solution - y) ** 2).sum(0), real_dtype(dtype), y.shape[1:])
    solution = fresh(solution, dtype, (n, *b.shape[1:]))
    return solution, residuals, numpy.int32(rank), fresh(values, real_dtype(dtype), values.shape)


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
