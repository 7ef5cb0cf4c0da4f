"""Solutions, inverses, determinants and Cholesky factors, all by elimination."""

import math
from typing import Any

import numpy
from numpy.linalg import LinAlgError

from ...core import recording
from ...core.array import GPUArray
from ...core.transfer import summary
from ...dispatch import captured, implements
from ...kernels.linalg import factorisations
from ...runtime.numpy_internals import SlogdetResult
from ...trace.layout import broadcast_shapes
from .operands import as_hermitian, dtypes, fresh, has_failed, identity, in_registers, matrices, workspace
from .products import factors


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
