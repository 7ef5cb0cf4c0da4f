"""Sorts and searches against NumPy's stable ones, bit for bit."""

import inspect

import hypothesis
import numpy
import pytest
from hypothesis import strategies as st
from support.comparing import assert_same
from support.counting import counting
from support.samples import check, dtypes, expressions, values

import gpuarray
from gpuarray.kernels.launcher import Launcher
from gpuarray.testing import strategies

# One of each width of key.
DTYPES = dtypes("bd", once="fD")


def both_sorts(np, a, axis=-1):
    return np.sort(a, axis, kind="stable"), np.argsort(a, axis, kind="stable")


@pytest.mark.parametrize("dtype", strategies.DTYPES, ids=str)
def test_keys_are_in_numpys_order(dtype):
    edges = strategies.special_values(dtype)
    assert_same(lambda np, a: a.argsort(stable=True), numpy.concatenate([edges, edges[::-1]]))


@pytest.mark.parametrize("dtype", DTYPES)
def test_short_rows(dtype):
    for shape in (1, 1), (700, 3), (40, 64), (5, 341), (2, 1024):
        assert_same(both_sorts, values(dtype, *shape))


@pytest.mark.one_backend
@pytest.mark.parametrize("dtype", dtypes("dD", once="l"))
def test_short_rows_whose_keys_differ_only_in_their_last_bits(dtype):
    steps = numpy.random.default_rng(0).integers(3, size=(3, 9, 100))
    words = 2**62 + steps[0] + (steps[1] << 30) + (steps[2] << 50)
    assert_same(both_sorts, words.view(dtype))


@pytest.mark.one_backend
@pytest.mark.parametrize("dtype", ["i4", pytest.param("f8", marks=pytest.mark.sweep)])
def test_rows_that_fill_a_workgroup(dtype):
    for shape in (4, 1025), (2, 4095), (1, 4096):
        assert_same(lambda np, a: np.argsort(a, stable=True), values(dtype, *shape))


@pytest.mark.parametrize("dtype", dtypes("d", once="bfD"))
def test_long_rows(dtype):
    for shape in (1, 4097), (2, 5120), (1, 18_001):
        assert_same(both_sorts, values(dtype, *shape)[:, ::-1])


@pytest.mark.parametrize("choices", [[7], [0, 1], [-300, -1, 5, 300], [1 << 20, 1 << 40, 1 << 60, 0]])
def test_digits_that_all_keys_share(choices):
    a = numpy.random.default_rng(2).choice(choices, 5000)
    assert_same(lambda np, a: np.argsort(a, stable=True), a)
    assert_same(both_sorts, a.astype(float))


@pytest.mark.parametrize("run", [1, 20, 64, 65, 500])
def test_coarse_sorts(run, monkeypatch):
    monkeypatch.setattr("gpuarray.kernels.sort.MIN_COARSE_SIZE", 0)
    rng, n = numpy.random.default_rng(3), 4500
    # Runs that agree in their top digits: all equal in one row, and not so in the other.
    a = numpy.repeat(rng.normal(size=n), run)[:n] * (1 + rng.integers(3, size=n) * [[0], [1e-15]])
    for rows in a, a[:1], numpy.floor(a):
        assert_same(both_sorts, rng.permuted(rows, axis=1))


@pytest.mark.one_backend
def test_a_coarse_sort_may_take_every_digit_of_the_evened_keys(monkeypatch):
    monkeypatch.setattr("gpuarray.kernels.sort.MIN_COARSE_SIZE", 0)
    monkeypatch.setattr("gpuarray.kernels.sort.MAX_SAMPLES", 1)
    monkeypatch.setattr("gpuarray.kernels.sort.MEAN_RUN", 1)
    assert_same(lambda np, a: np.sort(a, stable=True), values("d", 9001))


@pytest.mark.one_backend
def test_coarse_sorts_of_uneven_keys_need_no_full_one(monkeypatch):
    monkeypatch.setattr("gpuarray.kernels.sort.MIN_COARSE_SIZE", 0)
    launch = Launcher.launch

    def coarse_only(self, name, defines, *rest):
        if name != "sort_radix" or defines["COARSE"]:
            launch(self, name, defines, *rest)

    monkeypatch.setattr(Launcher, "launch", coarse_only)
    normal = numpy.random.default_rng(4).normal(size=30_011)
    for a in normal, numpy.exp(9 * normal), 1.7e9 + normal, numpy.where(normal < 0, numpy.nan, 1 / normal):
        assert_same(both_sorts, a)


@pytest.mark.sweep
@pytest.mark.parametrize("shape", [(1, 5_000_011), (3, 700_001), (70, 30_000), (1100, 4200), (300_000, 7)])
@pytest.mark.parametrize("dtype", ["u2", "f4", "i8", "f8", "c16"])
def test_large(dtype, shape):
    assert_same(both_sorts, values(dtype, *shape))


@pytest.mark.one_backend
@hypothesis.given(strategies.arrays([numpy.dtype("f4")]), st.none() | st.integers(-3, 2))
def test_axes_and_memory_order(a, axis):
    # `argsort` takes a 0-d array for a vector, and `sort` does not.
    for name, ndim in ("sort", a.ndim), ("argsort", max(1, a.ndim)):
        raises = None if axis is None or -ndim <= axis < ndim else numpy.exceptions.AxisError
        assert_same(lambda np, a, name: getattr(np, name)(a, axis, stable=True), a, name, raises=raises)


@pytest.mark.one_backend
@pytest.mark.parametrize("dtype", dtypes("bd"))
def test_descending(dtype):
    # Where NumPy has no such argument, both must refuse it.
    raises = None if "descending" in inspect.signature(numpy.sort).parameters else TypeError
    a, options = values(dtype, 5, 70), {"stable": True, "descending": True}
    assert_same(
        lambda np, a: (np.sort(a, **options), a.argsort(0, **options), a.sort(**options)), a, raises=raises
    )
    assert_same(lambda np, a: np.partition(a, 60, descending=True)[:, 60].copy() + False, a, raises=raises)


def test_sorting_a_view_in_place():
    assert_same(lambda np, a: a[1:, ::2].sort(0, stable=True), values("f4", 30, 9))


def test_nan_payloads_survive():
    bits = numpy.array([0xFFC00001, 0x7F800002, 1, 0x80000001], numpy.uint32)
    result = gpuarray.asnumpy(gpuarray.sort(gpuarray.array(bits.view("f4"))))
    assert result.view("u4").tolist() == bits[[3, 2, 0, 1]].tolist()


@pytest.mark.one_backend
@expressions("""
    np.sort(a, kind="nonsense")  # ValueError
    np.sort(a, kind="stable", stable=True)  # ValueError
    np.sort(a, order="field")  # ValueError
    a.sort(None)  # TypeError
    np.broadcast_to(a, (2, 4, 6)).sort()  # ValueError
    np.sort(a[:0])
    np.sort_complex(a)
    np.lexsort(a)
    np.lexsort((a.T, a.T % 2), axis=0)
    np.lexsort((a[0], a[:, 0]))  # ValueError
    np.lexsort(())  # TypeError
    np.searchsorted(a, 1)  # ValueError
    np.searchsorted(np.sort(a[0]), 1)
    np.searchsorted(a[0, :0], a)
    np.searchsorted(a[0], a, "middle")  # ValueError
    a[0].searchsorted(a.T, sorter=a[0].argsort())
    np.searchsorted(a[0], a, sorter=np.arange(6) + 6)  # ValueError
    np.digitize(a, [-2, 0, 0, 3])
    np.digitize(a, [3, 3, 0, -2], right=True)
    np.digitize(a, [0, 3, 1])  # ValueError
    np.digitize(a, [])
""")
def test_arguments(expression):
    check(expression, a=values("f4", 4, 6, kind="whole"))


@pytest.mark.parametrize("dtype", DTYPES)
def test_searchsorted(dtype):
    for n in 1, 200, 1001:
        a, v = numpy.sort(values(dtype, n)), values(dtype, 40, 33)[:, 1:].T
        assert_same(lambda np, a, v: (np.searchsorted(a, v), np.searchsorted(a, v, "right")), a, v)


@pytest.mark.one_backend
def test_new_sizes_compile_nothing_and_nothing_waits():
    for n in 20_000, 23_456:
        a = gpuarray.array(values("f4", n))
        with counting() as counts:
            order = gpuarray.argsort(a)
    assert (counts.compiles, counts.downloads, order.shape) == (0, 0, (n,))
