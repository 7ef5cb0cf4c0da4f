"""The precision tuner, and the timing of tiles. Where a decision matters, the tests supply the times."""

import concurrent.futures
import itertools
from unittest import mock

import numpy
import pytest
from support.algebra import normal
from support.counting import counting

import gpuarray
from gpuarray import nn, precision
from gpuarray.autotune import benchmark, gemm
from gpuarray.autotune import decisions as tuner
from gpuarray.autotune import precision as tuning
from gpuarray.dispatch.signatures import SIGNATURES
from gpuarray.kernels.matmul.gemm import Tile

one_backend = pytest.mark.one_backend
A, B = normal("f", 12, 20), normal("f", 20, 12) + 1


def rounded(x, name):
    """To that many digits, at any exponent."""
    fraction, exponent = numpy.frexp(x.astype(float))
    digits = {"exact": 24, "float16": 11, "bfloat16": 8}[name]
    return numpy.ldexp(numpy.rint(numpy.ldexp(fraction, digits)), exponent - digits)


def assert_product(got, name, a=A, b=B):
    got, a, b = gpuarray.asnumpy(got), rounded(a, name), rounded(b, name)
    assert got.dtype == "f"
    numpy.testing.assert_array_less(abs(got - a @ b), 1e-6 * (abs(a) @ abs(b)))


@pytest.fixture
def a():
    return gpuarray.array(A)


@pytest.fixture
def b():
    return gpuarray.array(B)


@pytest.fixture
def fresh(monkeypatch):
    """A device on which nothing has been timed."""
    monkeypatch.setattr(tuner, "REVISION", numpy.random.default_rng().integers(1 << 62))
    tuner._known.cache_clear()
    SIGNATURES.clear()
    yield
    tuner._known.cache_clear()


@pytest.mark.parametrize("name", ["float16", pytest.param("bfloat16", marks=one_backend), "exact"])
def test_operands_are_rounded_and_sums_are_not(a, b, name):
    with precision(name, pick="always"):
        results = [a @ b, a @ b, numpy.dot(a, b), gpuarray.einsum("ij,jk", a, b), gpuarray.tensordot(a, b, 1)]
    # They run only now, outside the block.
    for result in results:
        assert_product(result, name)
    assert_product(a @ b, "exact")


@one_backend
@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_any_range(name):
    a = A * numpy.geomspace(1e-25, 1e30, 12, dtype="f")[:, None]
    b = B * numpy.geomspace(1e-8, 1e5, 12, dtype="f")
    with precision(name, pick="always"):
        assert_product(gpuarray.array(a) @ gpuarray.array(b), name, a, b)
        a[1, 1], a[2, 2], a[3] = numpy.inf, numpy.nan, 0
        got = gpuarray.asnumpy(gpuarray.array(a) @ gpuarray.array(b))
    assert numpy.isfinite(got[[0, *range(3, 12)]]).all()
    numpy.testing.assert_array_equal(got[1:4], (a @ b)[1:4])


@one_backend
def test_bfloat16_keeps_terms_that_float16_cannot_hold():
    grades = numpy.geomspace(1e-12, 1e12, 20, dtype="f")
    with precision("bfloat16", pick="always"):
        got = gpuarray.array(A * grades) @ gpuarray.array(B / grades[:, None])
    assert_product(got, "exact", A * grades, B / grades[:, None])


@one_backend
def test_each_thread_and_block_has_its_own_setting(a, b):
    with precision("float16", pick="always"), concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert_product(pool.submit(lambda: a @ b).result(), "exact")
        with precision("exact"):
            assert_product(a @ b, "exact")
        assert_product(a @ b, "float16")


@one_backend
def test_the_backward_pass_has_the_forward_passs_precision(a, b):
    weights = normal("f", 12, 12)

    def loss(a):
        with precision("float16", pick="always"):
            return (a @ b * weights).sum()

    assert_product(gpuarray.grad(loss)(a), "float16", weights, B.T)


@one_backend
def test_a_copy_lasts_until_its_operand_is_written_or_freed(monkeypatch):
    converted, convert = [], tuning._convert
    monkeypatch.setattr(tuning, "_convert", lambda x, *args: converted.append(x.shape) or convert(x, *args))
    gpuarray.synchronize()
    used, a, b = gpuarray.memory_info().used, gpuarray.array(A), gpuarray.array(B)
    with precision("float16", pick="always"):
        for _ in range(3):
            assert_product(a @ b, "float16")
        assert converted == [a.shape, b.shape]
        b *= 3
        assert_product(a @ b, "float16", A, B * 3)
        assert converted[2:] == [b.shape]
    del a, b
    gpuarray.synchronize()
    assert gpuarray.memory_info().used <= used


@one_backend
@pytest.mark.parametrize(("times", "choice"), [([2.0, 1.0], "float16"), ([1.0, 2.0], "exact")])
def test_the_quicker_way_is_kept(a, b, fresh, monkeypatch, times, choice):
    monkeypatch.setattr(tuning, "benchmark", mock.Mock(side_effect=[(times, True)]))
    with precision("float16"):
        for _ in range(3):
            assert_product(a @ b, choice)
        # As in another process.
        tuner._known.cache_clear()
        assert_product(numpy.dot(a, b), choice)
    (decision,) = gpuarray.precision_decisions()
    assert (decision.operation, decision.choice, *decision[-2:]) == ("matmul", choice, *times)


@one_backend
@pytest.mark.parametrize(
    ("narrow", "is_kept"), [([0.09, 0.02, 0.004, 0.001, 0.001], True), ([0.4, 0.001, 0.3], False)]
)
def test_a_busy_spell_does_not_decide(a, b, fresh, monkeypatch, narrow, is_kept):
    clock = [9.0, *(taken for pair in zip(itertools.repeat(0.002), narrow) for taken in pair)]
    monkeypatch.setattr(benchmark, "_seconds", mock.Mock(side_effect=clock))
    with precision("float16"):
        for _ in range(2):
            assert_product(a @ b, "float16")
    assert bool(tuner._stored(a.device, "precision")) == is_kept


@one_backend
def test_trials_are_timed_and_not_counted(a, b, fresh):
    with counting() as counts, precision("float16"):
        got = a @ b
    (decision,) = gpuarray.precision_decisions()
    assert counts.gemms == 1 and min(decision[-2:]) > 0
    assert_product(got, decision.choice)


@one_backend
def test_a_trial_that_does_not_fit_decides_nothing(a, b, fresh, monkeypatch):
    monkeypatch.setattr(tuning, "_convert", mock.Mock(side_effect=MemoryError))
    with precision("float16"):
        assert_product(a @ b, "exact")
    assert gpuarray.precision_decisions() == []


@one_backend
def test_convolution():
    x, w = normal("f", 12, 20, 1, 1) * 1e20, normal("f", 20, 12, 1, 1)
    with precision("float16", pick="always"):
        got = nn.conv2d(gpuarray.array(x), gpuarray.array(w).swapaxes(0, 1))
    assert_product(got[..., 0, 0], "float16", x[..., 0, 0], w[..., 0, 0])


@pytest.mark.sweep
def test_convolution_and_its_gradients_at_any_range():
    x, w, g = (
        normal("f", 3, 40, 9, 8) * 1e20,
        normal("f", 36, 40, 3, 3) * 1e-9,
        normal("f", 3, 36, 5, 4) * 1e7,
    )

    def loss(x, w):
        y = nn.conv2d(x, w, stride=2, padding=1)
        return (y * g).sum(), y

    with precision("float16", pick="always"):
        narrow = gpuarray.grad(loss, (0, 1), has_aux=True)(x, w)
    exact = gpuarray.grad(loss, (0, 1), has_aux=True)(x, w)
    errors = nn.tree_map(lambda got, want: abs(got - want).max() / abs(want).max(), narrow, exact)
    assert all(1e-5 < error < 1e-3 for error in (*errors[0], errors[1]))


@one_backend
@pytest.mark.parametrize("arguments", [("float8",), (numpy.float16,), (None,), ("float16", "never")])
def test_bad_settings(arguments):
    with pytest.raises(ValueError, match="must be one of"):
        precision(*arguments)


@one_backend
def test_a_timed_tile_changes_no_bit(fresh, monkeypatch):
    a, b = gpuarray.array(normal("f", 12, 1000)), gpuarray.array(normal("f", 1000, 12))
    by_rule = gpuarray.asnumpy(a @ b)
    timing = mock.Mock(side_effect=lambda *args: benchmark.benchmark(*args) and ([2, 1], True))
    monkeypatch.setattr(gemm, "benchmark", timing)
    for name, value in (("TIMED_TERMS", range(1 << 20)), ("MAX_HANDICAP", 99), ("MAX_CANDIDATES", 2)):
        monkeypatch.setattr(gemm, name, value)
    with counting() as counts:
        timed = [numpy.dot(a, b) for _ in range(3)]
    assert (counts.gemms, timing.call_count) == (3, 1)
    (kept,) = tuner._stored(a.device, "tiles").values()
    assert Tile(*kept) != gemm.choose(a.device.capabilities, a.dtype, (12, 12), 1000)[0]
    for result in timed:
        numpy.testing.assert_array_equal(result, by_rule)
