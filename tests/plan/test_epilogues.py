"""Elementwise work on a product runs in the product's kernel, and gives the bits that it gives apart."""

import random

import numpy
import pytest
from support.algebra import normal
from support.counting import counting

import gpuarray
from gpuarray.kernels.matmul import gemm
from gpuarray.plan import epilogues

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
        pytest.param("p = a @ b[..., 1:]; r = p > c[..., :1]; t = p.astype('e')", "f", 1, marks=one_backend),
        pytest.param("c -= 0.1 * (a @ b); c[:, 1:] += a[:, 1:] @ b", "f", 2, marks=one_backend),
        pytest.param("r = (a @ b).transpose(1, 0, 2).copy()", "f", 1, marks=one_backend),
        pytest.param("r = a @ b + c @ s", "f", 2, marks=sweep),
        pytest.param("r = a @ b", "e", 3, marks=sweep),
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


STATEMENTS = [
    *["{0} = {1} @ {2}", "{0} = {1} @ {2} + {3}", "{0} += {1}.T @ {2}", "{0}[4:] += {1}[4:] @ {2}"] * 2,
    *["{0} = {1} * 3 - {2}", "{0} = {1}.T + {2}[1]", "{0}[1] = {1}[2]", "{0} = {1} - {2}.sum(0, 'i')"],
    *[
        "{0} = np.where({1} > {2}, {1}, 7)",
        "{0}[:, :8] = {1}[:, 4:] * 2",
        "{0} = {1}.copy()",
        "int({0}[0, 0])",
    ],
]


@sweep
@pytest.mark.parametrize("seed", range(60))
def test_random_programs(monkeypatch, seed):
    """Integers wrap alike in any order. The smallest tile compiles soonest, and makes several workgroups."""
    monkeypatch.setattr(epilogues, "MIN_SIZE", 1)
    monkeypatch.setattr(gpuarray.autotune.gemm, "choose", lambda *args: (gemm.Tile(2, 2, 4, 4, 4), 1))
    rng, start = random.Random(seed), numpy.random.default_rng(seed).integers(-9, 9, (4, 12, 12), "i")
    program = "\n".join(rng.choice(STATEMENTS).format(*rng.choices("abcd", k=4)) for _ in range(8))
    results = []
    for np in (numpy, gpuarray):
        names = dict(zip("abcd", map(np.array, start), strict=True))
        exec(program, {"np": np}, names)
        results.append([gpuarray.asnumpy(array) for array in names.values()])
    numpy.testing.assert_array_equal(*results, program)
