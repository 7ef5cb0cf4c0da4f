"""QR of one tall matrix from its Gram matrix, twice over (CholeskyQR2), so that the device only multiplies.

That is as accurate as Householder's method while the columns are far from dependent, which is checked.
"""

from typing import Any, NamedTuple

import numpy

from ...core.array import GPUArray
from ...core.transfer import to_host
from ...dispatch.arguments import as_array
from ...dispatch.capture import captured

MIN_ROWS, MIN_RATIO, MAX_COLUMNS = 1024, 8, 256
# Of the columns at unit length. Its square times the rounding unit must be well under 1.
MAX_CONDITION = 1e6
# Multiplying by an inverse magnifies rounding errors. Beyond this factor they are corrected.
MAX_GROWTH = 8
# This near the identity, a Gram matrix's root is linear to within rounding.
NEARLY_ORTHONORMAL = 1e-10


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
