"""Partitions, medians and quantiles."""

import numpy
import pytest
from support.counting import counting
from support.samples import check, dtypes, expressions, values, with_nans

import gpuarray
from gpuarray.testing import strategies

LONG = 9001
METHODS = (
    "inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen weibull linear "
    "median_unbiased normal_unbiased lower higher midpoint nearest"
).split()


def assert_partitioned(result, a, kth):
    """NumPy fixes only the elements at `kth`, and which side of them the others are on."""
    want = numpy.sort(a)
    cuts = sorted({k % a.shape[-1] + side for k in numpy.ravel(kth) for side in (0, 1)})
    pieces = numpy.split(gpuarray.asnumpy(result), cuts, -1)
    numpy.testing.assert_array_equal(numpy.concatenate([numpy.sort(p) for p in pieces], -1), want)


def assert_argpartitions(a, kth):
    order = gpuarray.asnumpy(gpuarray.argpartition(a, kth))
    assert (numpy.sort(order) == numpy.arange(a.shape[-1])).all()
    assert_partitioned(numpy.take_along_axis(a, order, -1), a, kth)


@pytest.mark.parametrize("dtype", dtypes("d", once="hf"))
def test_partition(dtype):
    a = values(dtype, 2, LONG)
    for kth in 0, 10, LONG // 2, -1:
        assert_argpartitions(a, kth)


@pytest.mark.one_backend
@pytest.mark.parametrize("kth", [[5, 6, 3000, -2, 5], range(0, 9000, 1300), range(0, 9000, 1000)])
def test_several_places(kth):
    a = values("f4", LONG)
    assert_partitioned(gpuarray.partition(a, list(kth)), a, list(kth))


@pytest.mark.parametrize("spread", [1, 2, 300, 1 << 20, 1 << 52])
def test_crowded_keys(spread):
    bits = numpy.random.default_rng(3).integers(0, spread, (2, LONG)) + (0x3FF << 52)
    bits[1, ::2] = 0
    assert_argpartitions(bits.view(float), 6000)


def test_partition_in_place():
    host = values("f4", 40, 3)
    a = gpuarray.array(host)
    a.partition(7, axis=0)
    assert_partitioned(a.T, host.T, 7)


@pytest.mark.sweep
@pytest.mark.parametrize("shape", [(3_000_001,), (30, 100_000), (2100, 5000)])
def test_large(shape):
    a = values("f8", *shape, kind="finite")
    assert_argpartitions(a, 10)
    check("np.percentile(a, [0, 1, 25, 50, 75, 99.9, 100], axis=-1), np.median(a, -1)", a=a)


@pytest.mark.parametrize("dtype", dtypes("d"))
@pytest.mark.parametrize("n", [20, LONG])
def test_medians_and_quantiles(dtype, n):
    a = with_nans(dtype, n, 3)
    a[:, 0] = values(dtype, n, kind="finite")
    if dtype.kind in "fc":
        a[:, 1] = numpy.nan
    check("np.median(a, 0), np.nanmedian(a, 0)", a=a, ulps=1)
    check("np.percentile(a, [25, 50, 77.7], axis=0)  # TypeError for bc", a=a, ulps=1)
    check("np.nanquantile(a, 0.3, axis=0)  # TypeError for bc", a=a, ulps=1)


@pytest.mark.one_backend
@pytest.mark.parametrize("method", METHODS)
def test_methods(method):
    q = numpy.concatenate([numpy.arange(25) / 24, [0.001, 0.3, 0.999]])
    for n in 1, 12, 13:
        check(f"np.quantile(a, q, method='{method}')", a=values("f8", n, kind="finite"), q=q, ulps=0.1)
    check(f"np.nanquantile(a, q, 1, method='{method}')", a=with_nans("f8", 5, 14), q=q, ulps=0.1, order=False)


@pytest.mark.one_backend
@expressions("""
    np.median(a), np.median(a, (0, 2), keepdims=True), np.median(a, -1, out=a[..., 0].copy())
    np.quantile(a, 0.3), np.quantile(a, np.float64(0.3))
    np.percentile(a, [[10], [90]], (2, 1), keepdims=True)
    np.quantile(a, [0, 1], axis=1), np.quantile(a.astype(int), 1), np.percentile(a.astype(int), 100)
    np.quantile(a, 1.5)  # ValueError
    np.percentile(a, [50, np.nan])  # ValueError
    np.quantile(a, 0.5, method="nonsense")  # ValueError
    np.quantile(a * 1j, 0.5)  # TypeError
    np.quantile(a, 0.5, axis=3)  # AxisError
    np.median(a[:0]), np.median(a[0, 0, 0, ...])
    np.quantile(a, [0, 0.25, 0.5, 1], 1, method="inverted_cdf", weights=[0, 2, 1, 1])
    np.nanquantile(np.where(a > 2, np.nan, a), [0.3, 1], 2, method="inverted_cdf", weights=abs(a) + 1)
    np.quantile(np.where(a > 3, np.nan, a), 0.3, 2, method="inverted_cdf", weights=abs(a) + 1)
    np.quantile(a, 0.5, method="inverted_cdf", weights=a)  # ValueError
    np.quantile(a, 0.5, weights=abs(a))  # ValueError
    np.partition(a, 5)  # ValueError
    np.partition(a, 1.0)  # TypeError
    np.argpartition(a, [[1]])  # ValueError
    np.partition(a, 7, axis=None)[7], np.partition(a, -1, axis=0)[-1] + 0
""")
def test_arguments(expression):
    check(expression, a=values("f4", 3, 4, 5, kind="whole"), ulps=1)


@pytest.mark.one_backend
def test_weights_follow_their_axes():
    # Against the flattened form, since NumPy 2.1 pairs them wrongly.
    a, weights = values("f4", 3, 4, 5, kind="whole"), numpy.arange(15).reshape(5, 3) ** 2
    got = gpuarray.percentile(gpuarray.array(a), 40, (2, 0), method="inverted_cdf", weights=weights)
    rows = a.transpose(1, 2, 0).reshape(4, 15)
    assert (
        got.tolist() == numpy.percentile(rows, 40, 1, method="inverted_cdf", weights=weights.ravel()).tolist()
    )


def test_selection_keeps_the_smallest_values():
    a = numpy.repeat(strategies.special_values("f4")[[9, 8, 1]], 3000)
    check("np.quantile(a, [0, 0.5, 1], method='lower')", a=a)


@pytest.mark.one_backend
def test_quantiles_do_not_wait():
    a = gpuarray.array(with_nans("f8", LONG, 3))
    with counting() as counts:
        results = gpuarray.percentile(a, [25, 50, 77.7], axis=0), gpuarray.nanmedian(a, 0)
    assert counts.downloads == 0 and len(results) == 2
