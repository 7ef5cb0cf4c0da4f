"""`ufunc.at` and `ufunc.reduceat`."""

import itertools
import math

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.exceptions import AxisError
from support.comparing import assert_same
from support.samples import cases, check, expressions
from support.subscripts import subscripted

import gpuarray
from gpuarray.testing import assert_matches
from gpuarray.testing.strategies import DTYPES, arrays, broadcastable, random_values, shapes, special_values

RNG = numpy.random.default_rng(0)
NAMES = "add subtract maximum fmin logical_or logical_xor bitwise_and gcd copysign".split()


def at(name):
    return lambda np, *args: getattr(np, name).at(*args)


@pytest.mark.parametrize(
    "name, dtype, shape",
    cases(
        [("add", "q", (9,)), ("add", "d", (9, 3)), ("add", "d", (90_000,)), ("maximum", "b", (900,))],
        [
            ("subtract", "F", (3000,)),
            ("add", "?", (3000,)),
            ("minimum", "d", (900,)),
            ("fmax", "f", (900,)),
            ("bitwise_and", "Q", (900,)),
            ("multiply", "i", (3, 2)),
            ("floor_divide", "i", (3,)),
        ],
    ),
)
def test_at(name, dtype, shape):
    values = "whole" if dtype in "dF" and name in ("add", "subtract") else "any"
    index = RNG.choice(RNG.integers(-shape[0], shape[0], 700), 5000)
    a, b = (random_values(RNG, dtype, own, values) for own in (shape, index.shape + shape[1:]))
    # NumPy leaves the choice between equal zeros to the processor.
    assert_same(at(name), a, index, b | 1 if name == "multiply" else b, ulps=1e-9)


@pytest.mark.sweep
@given(subscripted(DTYPES, "whole"), st.sampled_from(NAMES), st.sampled_from([None, *"?hqfd"]), st.data())
def test_at_with_any_subscript(case, name, dtype, data):
    a, key = case
    b = random_values(RNG, dtype or a.dtype, data.draw(broadcastable(numpy.shape(a[key]))), "whole")
    assert_same(at(name), a, key, b, ulps=1e-9, may_raise=TypeError)


@pytest.mark.parametrize("dtype", "fd")
def test_float_sums_are_rounded_once_whatever_the_order(dtype):
    info, index = numpy.finfo(dtype), RNG.integers(200, size=20_000)
    scales = numpy.ldexp(1.0, RNG.integers(info.minexp - 30, info.maxexp - 12, 200))
    values = (RNG.uniform(0.01, 1, index.size) * RNG.choice([-1, 1], index.size) * scales[index]).astype(
        dtype
    )
    exact = numpy.array([math.fsum(values[index == k].tolist()) for k in range(200)], dtype)
    for order in (slice(None), RNG.permutation(index.size)):
        totals = gpuarray.zeros(200, dtype)
        gpuarray.add.at(totals, gpuarray.array(index[order]), gpuarray.array(values[order]))
        assert_matches(totals, exact)


@pytest.fixture
def long_sums(monkeypatch):
    """Small arrays are summed as large ones are."""
    monkeypatch.setattr("gpuarray.routines.statistics.binning.MIN_LONG_CELLS", 0)
    monkeypatch.setattr("gpuarray.routines.statistics.binning.MIN_LONG_TERMS", 0)


@pytest.mark.parametrize("dtype", cases("d", "f"))
def test_long_sums_are_exact(long_sums, dtype):
    info, index = numpy.finfo(dtype), (RNG.random(20_001) ** 4 * 150).astype(int)
    for top, spread, signs in itertools.product([info.minexp + 30, 0, info.maxexp - 16], [1, 104], [1, 2]):
        # Every digit is in use, and the fullest bins overflow their words.
        sizes = numpy.ldexp(RNG.uniform(1, 1.999, index.size), top - RNG.integers(spread, size=index.size))
        values = (sizes * RNG.choice([-1, 1][:signs], index.size)).astype(dtype)
        values[1::2][:5000], index[1::2][:5000] = -values[:10_000:2], index[:10_000:2]
        exact = numpy.array([math.fsum(values[index == k].tolist()) for k in range(150)], dtype)
        totals = gpuarray.zeros(150, dtype)
        gpuarray.add.at(totals, gpuarray.array(index), gpuarray.array(values))
        assert_matches(totals, exact)


@pytest.mark.one_backend
@pytest.mark.parametrize("terms", [[0.0, -0.0, 1, -1, 2**-53], [1, 1e-40, 1e40], [1, numpy.inf, -numpy.inf]])
def test_long_sums_of_zeros_ties_and_what_they_cannot_take(long_sums, terms):
    pairs = numpy.stack(numpy.meshgrid(terms, terms), -1).reshape(-1, 1).repeat(2, 1)
    assert_same(at("add"), numpy.full((31, 2), -0.0), numpy.arange(len(pairs)) // 2, pairs)


@pytest.mark.parametrize("dtype", "fd")
def test_sums_of_special_values(dtype):
    pairs = numpy.stack(numpy.meshgrid(*[special_values(dtype)] * 2), -1).ravel()
    assert_same(at("add"), numpy.full(300, -0.0, dtype), numpy.arange(pairs.size) // 2, pairs)


@pytest.mark.one_backend
@expressions("""
    np.add.at(a, (i, i), 1)
    np.add.at(a, (slice(None), i), a[:, :1])
    np.add.at(a, i, 0.75)
    np.add.at(a, a > 0, 2)
    np.add.at(a, 1, a[2])
    np.add.at(a, i + 9, 1)  # IndexError
    np.add.at(a, i, a)  # ValueError
    np.add.at(a, i)  # ValueError
    np.add.at(a, [], 1)
    np.negative.at(a, i)
    np.maximum.at(a, i, i[:, None])
    np.add.reduceat(a, i, 1)
    np.subtract.reduceat(a.T, i, 0)
    np.add.reduceat(a, i, out=np.empty((5, 40)))
    np.add.reduceat(a, i - 1)  # IndexError
    np.add.reduceat(a, i + 1)  # IndexError
""")
def test_arguments(expression):
    check(expression, a=random_values(RNG, "i", (4, 40), "whole"), i=numpy.array([0, 3, 1, 1, 0]))


def test_reduceat_over_long_and_overlapping_ranges():
    a, starts = RNG.integers(-99, 99, 70_000), numpy.r_[RNG.integers(70_000, size=300), 0, 65_536, 0]
    assert_same(lambda np, a, starts: np.add.reduceat(a, starts), a, starts)


@pytest.mark.sweep
@given(arrays(DTYPES, shapes(1), "whole"), st.sampled_from(NAMES), st.integers(0, 3))
def test_reduceat_on_any_array(a, name, axis):
    starts = RNG.integers(a.shape[axis % a.ndim], size=7)
    assert_same(
        lambda np, a, starts: getattr(np, name).reduceat(a, starts, axis),
        a,
        starts,
        ulps=1e-9,
        may_raise=(TypeError, AxisError),
    )
