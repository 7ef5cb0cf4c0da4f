"""Gradients, integrals, interpolation, unwrapping and convolution."""

import numpy
import pytest
from support.comparing import assert_same
from support.samples import check, dtypes, expressions, values


@pytest.mark.one_backend
@pytest.mark.parametrize("dtype", dtypes("d"))
@expressions("""
    np.gradient(a), np.gradient(a.T, 0.5, axis=0, edge_order=2), np.gradient(a[:2, 0])  # TypeError for b
    np.gradient(a, x, axis=1), np.gradient(a, 2, x, edge_order=2)  # TypeError for b
    np.gradient(a[0], np.arange(20))  # TypeError for b
    np.gradient(a, x)  # TypeError
    np.gradient(a, x, axis=0)  # ValueError
    np.gradient(a[:2], edge_order=2)  # ValueError
    np.trapezoid(a), np.trapezoid(a.T, x, axis=0), np.trapezoid(a[0], dx=0.5)
    np.trapezoid(a, a * 2.0, axis=0)
    np.unwrap(a), np.unwrap(a[:, :1])  # TypeError for c
    np.unwrap(a.T, axis=0, period=4), np.unwrap(a, 3, period=3)  # TypeError for c, OverflowError for u
    np.interp(a.real * 30.0, x, a[0]), np.interp(x, x, a[0], -7, 9), np.interp(3.3, x, a[1])
    np.interp(a.real.T * 3.0, x, a[0], period=7.3), np.interp(x, x[4:5], a[0, :1], right=2)
    np.interp(x, x, a[0, 1:])  # ValueError
    np.interp(x * 1j, x, x)  # TypeError
""")
def test_functions(dtype, expression):
    x = numpy.arange(20.0) ** 1.5
    check(expression, a=values(dtype, 5, 20, kind="whole"), x=x, ulps=16, scale=10)


@pytest.mark.one_backend
def test_special_values():
    xp = numpy.array([-numpy.inf, 0, 1, 1, 2, 3, 4, 5, 6])
    fp = numpy.array([1, 2, 3, 4, numpy.inf, numpy.inf, 0, numpy.nan, 1])
    x = numpy.array([numpy.nan, numpy.inf, -numpy.inf, *numpy.arange(-1, 7, 0.5)])
    check("np.interp(x, xp, fp), np.gradient(fp), np.gradient(fp, np.arange(9))", x=x, xp=xp, fp=fp)


def slides(np, a, v):
    return [f(a, v, mode) for f in (np.convolve, np.correlate) for mode in ("full", "same", "valid")]


@pytest.mark.parametrize("dtype", dtypes("fd", once="D"))
def test_convolution(dtype):
    # Whole numbers, so that every order of summing gives the same.
    for n, m in (4000, 3), (130, 400), (1, 300), (1500, 1100):
        a, v = values(dtype, n, kind="whole"), values(dtype, 2 * m, kind="whole", seed=2)[::-2]
        assert_same(slides, a, v, ulps=0.1)


def test_infinite_taps_reach_only_their_own_sums():
    v = numpy.array([numpy.inf, 1, 2, numpy.nan], "f4")
    assert_same(slides, numpy.ones(200, "f4"), v[:3])
    assert_same(slides, v, numpy.ones(200, "f4"))


@pytest.mark.one_backend
@expressions("""
    np.convolve(a, 2), np.convolve([1, 2], a), np.correlate(a, a)
    np.convolve(a, [])  # ValueError
    np.convolve(a[None], a)  # ValueError
    np.correlate(a, a, "nonsense")  # ValueError
""")
def test_convolution_arguments(expression):
    check(expression, a=values("i4", 20, kind="whole"), ulps=0.1)


@pytest.mark.sweep
@pytest.mark.parametrize("sizes", [(1_000_003, 77), (30_000, 20_000)])
def test_long_convolution(sizes):
    assert_same(slides, *(values("f8", n, kind="whole") for n in sizes), ulps=0.1)
