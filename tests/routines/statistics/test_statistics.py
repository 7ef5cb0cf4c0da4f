"""The nan family, averages, comparisons and special functions."""

import mpmath
import numpy
import pytest
from support.samples import check, dtypes, expressions, values, with_nans

import gpuarray

pytestmark = pytest.mark.one_backend


@pytest.mark.parametrize("dtype", dtypes("f"))
@expressions("""
    np.nansum(a), np.nanprod(a[:3], 0), np.nancumsum(a, 1), np.nancumprod(a[:3], 0)
    np.nanmin(a, 0), np.nanmax(a, 1, keepdims=True), np.nanmax(a, initial=2, where=a != 4)
    np.nanargmin(a, 1), np.nanargmax(a), np.nanargmax(a, 1, keepdims=True)
    np.nanargmin(a, 0)  # ValueError for fc
    np.nanmean(a, 0), np.nanmean(a, where=a != 1), np.nanmean(a, 1, complex, keepdims=True)
    np.nanvar(a, 0), np.nanstd(a, 1, ddof=1), np.nanvar(a[:2], 0, correction=1), np.nanstd(a, where=a != 1)
    np.nanvar(a, 1, mean=np.nanmean(a, 1, keepdims=True)), np.nanstd(a, 1, out=np.nanvar(a, 1))
    np.nanmean(a, dtype=int)  # TypeError for fc
""")
def test_nan_functions(dtype, expression):
    a = with_nans(dtype, 7, 20, kind="whole")
    if dtype.kind in "fc":
        a[:, 3] = a[:, 3] * numpy.nan
    check(expression, a=a, ulps=8, scale=1)


@pytest.mark.parametrize("dtype", dtypes("d"))
@expressions("""
    np.average(a), np.average(a, 0, returned=True), np.average(a, 1, w, True, keepdims=True)
    np.average(a, (1, 0), abs(a.T) + 1), np.average(a, None, a * a, True)
    np.average(a, weights=w)  # TypeError
    np.average(a, 0, w)  # ValueError
    np.average(a, 1, w * 0)  # ZeroDivisionError
    np.cov(a), np.cov(a[0]), np.cov(a.T, a[:2].T, rowvar=False, bias=True), np.cov(a[0], a[1], ddof=3)
    np.cov(a, fweights=w), np.cov(a, aweights=w), np.cov(a, fweights=w, aweights=w / 3, ddof=2)
    np.cov(a, fweights=w / 7)  # TypeError
    np.cov(a, aweights=-w)  # ValueError
    np.cov(a, aweights=w[1:])  # RuntimeError
    np.cov(a[None])  # ValueError
    np.cov(a[:, :1])
    np.corrcoef(a), np.corrcoef(a[0]), np.corrcoef(a.T, rowvar=False), np.corrcoef(a[0], a[1], dtype="F")
""")
def test_moments(dtype, expression):
    check(expression, a=values(dtype, 4, 30, kind="whole"), w=numpy.arange(30) % 4, ulps=16, scale=4)


@pytest.mark.parametrize("dtype", dtypes("f"))
@expressions("""
    np.isclose(a, a[::-1]), np.isclose(a, a * 1.001, 0.01, 0, True), np.isclose(a, 1), np.isclose(2.5, a.T)
    np.allclose(a, a), np.allclose(a, a, equal_nan=True), np.isclose(a[0], a[:, :1], atol=abs(a[1]))
    np.array_equal(a, a), np.array_equal(a, a + 0, True), np.array_equal(a, a[0])
    np.array_equiv(a[2], a[2:3]), np.array_equiv(a, a.T), np.array_equiv(a == a[0, 0], False)
    np.nan_to_num(a), np.nan_to_num(a.T, nan=np.inf, posinf=7, neginf=-8), np.nan_to_num(a[::2], False)
    np.isposinf(a), np.isneginf(a.T)  # TypeError for c
    np.asarray_chkfinite(a)  # ValueError for fc
    np.isreal(a), np.iscomplex(a), np.real_if_close(a), np.real_if_close(np.isnan(a) + 1e-15j)
    np.fix(a)  # TypeError for c
""")
def test_comparisons(dtype, expression):
    check(expression, a=values(dtype, 8, 30))


@pytest.mark.parametrize("dtype", dtypes("d"))
@expressions("""
    np.sinc(a), np.sinc(a / 3)
    np.i0(a), np.i0(a.T * 7.0)  # TypeError for c
    np.emath.sqrt(a), np.emath.sqrt(abs(a)), np.emath.log(a), np.emath.logn(abs(a) + 2, a)
    np.emath.log2(abs(a)), np.emath.log10(abs(a)), np.emath.power(a, 2), np.emath.power(abs(a), -1)
    np.emath.arccos(a), np.emath.arcsin(a / 6), np.emath.arctanh(a / 6)
    np.polyval([2, 0, -1], a), np.polyval(a[0], 0.5), np.polyval(a[:3, :, None], a[0])
    np.polyadd(a[0], [1, 2]), np.polymul(a[0] * (a[0] == 3), a[1])
    np.polysub(a[0, :2], a[1])  # TypeError for b
    np.polyder(a[0], 2), np.polyder(a[0], 9), np.polyint(a[0]), np.polyint(a[0], 2, [3, 4])
    np.polyder(a[0], -1)  # ValueError
""")
def test_special_functions_and_polynomials(dtype, expression):
    check(expression, a=values(dtype, 5, 6, kind="whole"), ulps=16, scale=1)


@expressions("""
    np.bartlett(31), np.hanning(30), np.hamming(31), np.blackman(30), np.kaiser(31, 6), np.hanning(1)
    np.logspace(-2, 3, 40), np.logspace(0, 4, 9, False, 2, "f4")
    np.logspace(a, 2, 7, base=a[:, None], axis=-1)
    np.geomspace(1, 1000, 40), np.geomspace(-a, -9, 7, False, axis=1), np.geomspace(1j, 8, 5)
    np.geomspace(a - 2, 5)  # ValueError
""")
def test_windows_and_ranges(expression):
    check(expression, a=numpy.array([2.0, 3.0, 4.0]), ulps=32, scale=1)


def test_ranges_and_windows_are_made_on_the_device():
    before = gpuarray.stats().upload_bytes
    made = gpuarray.logspace(0, 1, 5000) + gpuarray.geomspace(1, 2, 5000) + gpuarray.hanning(5000)
    assert made[0] == 2 and gpuarray.stats().upload_bytes - before < 1000


def test_i0_against_a_wider_reference():
    x = numpy.concatenate([numpy.linspace(0, 40, 400), [19.999, 20.001, 100, 700]])
    want = numpy.array([float(mpmath.besseli(0, value)) for value in x])
    numpy.testing.assert_array_max_ulp(gpuarray.asnumpy(gpuarray.i0(x)), want, 10)


@expressions("""
    np.sort(a, 0), np.argsort(a[:, 0], stable=True), np.lexsort((a[:, 0], a[:, 1]))
    np.searchsorted([0, 1.0], a), np.array_equal(a, a), np.allclose(a, 1), np.nanargmax(a)
    np.percentile(a, [25, 50], axis=0), np.median(a), np.nanmedian(a, 0), np.nanquantile(a, 0.5)
    np.unique(a, True, True, True), np.isin(a, [1, 2]), np.setdiff1d(a, [1]), np.intersect1d([1, 9], a)
    np.nanmean(a), np.nanstd(a, 0), np.average(a, 1, [1, 2, 3], True), np.corrcoef(a, rowvar=False)
    np.interp(a, [0, 1], [2, 5]), np.interp(0.5, np.arange(a.size), a.ravel()), np.digitize(a, [0, 2])
    np.gradient(a, 2, [0, 1, 3]), np.convolve(a.ravel(), [1, 2]), np.polyval([1, 2], a)
    np.isclose(a, [1, 2, 3])
    np.logspace(0, 1, 20_000), np.geomspace(1, 5, 20_000), np.kaiser(20_000, 3), np.isclose([1], 1)
""")
def test_small_operands_stay_on_the_host_by_default(expression):
    with gpuarray.settings(min_size=16384):
        check(expression, a=values("f8", 6000, 3, kind="whole"), ulps=64, scale=4)
