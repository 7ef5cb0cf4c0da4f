"""Vector and matrix norms."""

import numpy
import pytest
from support.algebra import check, check_error, normal, whole

pytestmark = pytest.mark.one_backend


@pytest.mark.parametrize(
    "dtype", ["f", "F", *(pytest.param(code, marks=pytest.mark.sweep) for code in "edD")]
)
def test_every_order(dtype):
    a = normal(dtype, 3, 5, 6)[:, ::-1]
    check("[np.linalg.norm(a, p, -1) for p in (None, 2, 1, 0, 3, 0.5, -1, np.inf, -np.inf)]", a, ulps=8)
    check("[np.linalg.norm(a, p, (2, 1)) for p in (None, 'fro', 1, -1, np.inf, -np.inf)]", a, ulps=8)


def test_orders_from_singular_values():
    check(
        "[np.linalg.norm(a, p, (2, 0), True) for p in (2, -2, 'nuc')]",
        normal("d", 3, 5, 4),
        ulps=30,
        order=False,
    )


@pytest.mark.parametrize(
    "statement",
    [
        "np.linalg.norm(a), np.linalg.norm(a, keepdims=True), np.linalg.norm(a[0, 0, 0, ...])",
        "np.linalg.norm(a[0], 1), np.linalg.norm(a[0, 0], 1, keepdims=True), np.linalg.norm(a.T, axis=1)",
        "np.linalg.norm(a > 0, axis=0), np.linalg.norm(a.astype('b'), np.inf, 0), np.linalg.norm(a[:0])",
        "np.linalg.vector_norm(a, ord=1), np.linalg.vector_norm(a, axis=(2, 0), keepdims=True, ord=np.inf)",
        "np.linalg.matrix_norm(a), np.linalg.matrix_norm(a, ord=1, keepdims=True)",
    ],
)
def test_axes_and_dtypes(statement):
    check(statement, whole("f", 3, 5, 20), ulps=2)


def test_special_values():
    a = numpy.array([[0, 0, 0], [1, numpy.inf, 0], [numpy.nan, 1, 2], [3e30, 4e30, 0]], "f")
    check("[np.linalg.norm(a, p, 1) for p in (2, 0, -1, np.inf, -np.inf)]", a, ulps=2)


@pytest.mark.parametrize(
    "arguments", ["a, 1", "a, axis=3", "a, axis=(1, -2)", "a, 'fro', 0", "a, 3, (0, 1)", "a, axis=(0, 1, 2)"]
)
def test_errors(arguments):
    check_error(f"np.linalg.norm({arguments})", whole("f", 3, 5, 6))
