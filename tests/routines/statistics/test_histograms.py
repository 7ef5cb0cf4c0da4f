"""`bincount` and the histograms."""

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.comparing import assert_same
from support.counting import counting
from support.samples import check, expressions

import gpuarray
from gpuarray.testing import assert_matches
from gpuarray.testing.strategies import FLOATS, INTEGERS, arrays

RNG = numpy.random.default_rng(0)
# Tenths, so that many samples lie on an edge or within a rounding of one.
SAMPLES = RNG.normal(0, 2, 5000).round(1)
WEIGHTS = RNG.integers(-3, 9, 5000).astype(float)


@pytest.mark.parametrize("bins", [1, 100, 5000, 20_000])
def test_bincount(bins):
    keys = RNG.integers(bins, size=5000)
    assert_same(lambda np, keys, w: (np.bincount(keys), np.bincount(keys, w, 7)), keys, WEIGHTS)


@pytest.mark.one_backend
@expressions("""
    np.bincount(x > 0)
    np.bincount(x)  # TypeError
    np.bincount(w.astype(int))  # ValueError
    np.bincount(x > 0, w[1:])  # ValueError
    np.bincount(x > 0, minlength=-1)  # ValueError
    np.histogram(x)
    np.histogram(x, 60, (-3, 3), weights=w)
    np.histogram(x.astype("f"), 70, (-3.3, 3.7))
    np.histogram(w.astype("b").reshape(50, 100).T, 4, weights=w.astype("i").reshape(100, 50))
    np.histogram(x, [-np.inf, -1, -1, 0.3, 2])
    np.histogram(x, 5, density=True)
    np.histogram(x * 0)
    np.histogram(x / w, 60, (-3, 3))
    np.histogram(x / w)  # ValueError
    np.histogram(x, [2, 1])  # ValueError
    np.histogram(x, 0)  # ValueError
    np.histogram2d(x, w)
    np.histogram2d(x, w, [20, [0, 1, 5]], [[-1, 1], None], weights=w)
    np.histogramdd(x.reshape(-1, 2), (3, 4), density=True)
    np.histogramdd(x)
    np.histogramdd([x, w], [3])  # ValueError
""")
def test_arguments(expression):
    check(expression, x=SAMPLES, w=WEIGHTS, order=False)


@pytest.mark.one_backend
@pytest.mark.parametrize("rule", "auto fd doane scott rice sturges sqrt".split())
def test_named_rules(rule):
    assert_same(
        lambda np, x: [np.histogram_bin_edges(x, rule, limits) for limits in (None, (-1, 30), (50, 60))],
        SAMPLES,
    )


@pytest.mark.sweep
@given(arrays(INTEGERS + FLOATS, values="finite"), st.integers(1, 300), st.sampled_from([None, (-7.3, 11)]))
def test_histogram_of_any_array(a, bins, limits):
    # NumPy refuses more bins than a narrow float can tell apart.
    assert_same(lambda np, a: np.histogram(a, bins, limits), a, may_raise=ValueError)


@pytest.mark.one_backend
def test_a_given_range_needs_no_wait():
    samples = gpuarray.array(SAMPLES)
    with counting() as counts:
        result = gpuarray.histogram(samples, 60, (-3, 3))
    assert counts.downloads == 0
    assert_matches(result, numpy.histogram(SAMPLES, 60, (-3, 3)))
