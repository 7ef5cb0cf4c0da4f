"""Elementwise work on a product runs in the product's kernel, and gives the bits that it gives apart."""

import numpy
import pytest
from algebra import normal
from counting import counting

import gpuarray

one_backend, sweep = pytest.mark.one_backend, pytest.mark.sweep
SHAPES = {"a": (20, 21, 9), "b": (20, 9, 12), "c": (20, 21, 12), "s": (20, 12, 12)}


def run(statement, dtype):
    names = {name: gpuarray.array(normal(dtype, *shape)) for name, shape in SHAPES.items()}
    with counting() as counts:
        exec(statement, {"np": gpuarray}, names)
    return counts.launches, {name: gpuarray.asnumpy(array) for name, array in names.items()}


@pytest.mark.parametrize(
    ("statement", "dtype", "launches"),
    [
        ("r = np.maximum(a @ b * 0.3 + c[0, 0], 0)", "f", 1),
        # Rows that are not whole quads, narrow results, and a product that is wanted too.
        ("p = a @ b[..., 1:]; r = p > c[..., :1]; t = (p / 3).astype('e')", "f", 1),
        pytest.param("c -= 0.1 * (a @ b); c[:, 1:] += a[:, 1:] @ b", "f", 2, marks=one_backend),
        pytest.param("r = (a @ b).transpose(1, 0, 2).copy()", "f", 1, marks=one_backend),
        pytest.param("r = a @ b + c @ s", "f", 2, marks=one_backend),
        pytest.param("r = a @ b", "e", 3, marks=one_backend),
        # The other reader must wait for the product, and so must a write to its operand.
        pytest.param(
            "p = a @ b; r = p + 1; t = p[::-1, 1:] * 2; a[0, 0] = 5; del p", "f", 3, marks=one_backend
        ),
        # These must not fuse.
        pytest.param(
            "c = np.tile(c, (4, 1, 1)); np.synchronize(); c[:20] += c[:20] @ s", "f", 3, marks=one_backend
        ),
        pytest.param("p = a @ b; r = p - p.sum(); del p", "f", 3, marks=one_backend),
        pytest.param("p = a @ b; r = p + p[::-1]; del p", "f", 2, marks=one_backend),
        pytest.param("p = a @ b; r = p * 2; p[0, 0] = 1", "f", 3, marks=one_backend),
        pytest.param("r = np.tanh(a @ b + c)", "d", 1, marks=sweep),
        pytest.param("r = (a @ b).conj() * c", "F", 1, marks=sweep),
    ],
)
def test_epilogues(statement, dtype, launches):
    counted, fused = run(statement, dtype)
    with gpuarray.settings(disable=gpuarray.settings.disable | {"fusion"}):
        _, apart = run(statement, dtype)
    for name, array in fused.items():
        numpy.testing.assert_array_equal(array, apart[name], strict=True)
    assert counted == launches
