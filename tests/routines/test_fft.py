"""numpy.fft on the device: the kernel for any length, then those compiled for one."""

import gc
import math
import weakref

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.comparing import assert_same
from support.counting import counting
from support.samples import cases

import gpuarray
from gpuarray.dispatch.signatures import SIGNATURES
from gpuarray.kernels.fft import passes as kernel
from gpuarray.kernels.fft import tiles as fft_tiles
from gpuarray.routines import tables
from gpuarray.testing import assert_matches, mirrored, strategies

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY_AXES = ["fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2"]
NORMS = st.sampled_from([None, "backward", "ortho", "forward"])
INEXACT = [numpy.dtype(code) for code in "fdFD"]
# Of a complex operand by a real transform, and of a result with no points.
REFUSALS = TypeError, ValueError


def sample(name, shape, precision="d"):
    dtype = precision if name.startswith(("rfft", "ihfft")) else precision.upper()
    return strategies.random_values(numpy.random.default_rng(5), dtype, shape, "finite")


def check(name, a, *args, raises=None, may_raise=(), **kwargs):
    """Errors are spread over a spectrum, so the tolerance follows its typical element."""

    def transform(np, a):
        return getattr(np.fft, name)(a, *args, **kwargs)

    try:
        scale = numpy.sqrt(numpy.mean(abs(transform(numpy, a).astype(complex)) ** 2))
    except (TypeError, ValueError, IndexError):
        scale = 0
    assert_same(transform, a, ulps=16, scale=scale, raises=raises, may_raise=may_raise)


@pytest.fixture
def compiled(monkeypatch):
    """Small arrays take the kernels that large ones do."""
    from gpuarray.routines import fft as fourier

    monkeypatch.setattr(kernel, "MIN_COMPILED", 0)
    fourier._plan.cache_clear()
    yield
    fourier._plan.cache_clear()


@pytest.mark.parametrize("name", ONE_AXIS)
@pytest.mark.parametrize("precision", cases("f", "d"))
def test_every_short_length(name, precision):
    for n in [*range(1, 37), 49, 64, 121, 512, 1000, 1024, 2 * 3 * 17 * 31]:
        check(name, sample(name, (3, n), precision), n)


@pytest.mark.one_backend
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_lengths_with_a_large_prime_factor(name):
    for n, axis in (37, 0), (2 * 41, 1), (1009, 1):
        check(name, sample(name, (n, 3) if axis == 0 else (2, n), "f"), n, axis)
    check(name, sample(name, (300,), "d"), 2 * 127)


@pytest.mark.one_backend
@given(st.data(), st.sampled_from(ONE_AXIS), NORMS)
@settings(max_examples=25)
def test_one_axis(data, name, norm):
    a = data.draw(strategies.arrays(INEXACT, strategies.shapes(1, 3), "finite"))
    n = data.draw(st.sampled_from([None, 1, 2, 7, 12, 600]))
    check(name, a, n, data.draw(st.integers(-a.ndim, a.ndim - 1)), norm, may_raise=REFUSALS)


@pytest.mark.one_backend
@given(st.data(), st.sampled_from(MANY_AXES), NORMS)
@settings(max_examples=25)
def test_many_axes(data, name, norm):
    a = data.draw(strategies.arrays(INEXACT, strategies.shapes(2, 3), "finite"))
    options = {}
    if data.draw(st.booleans()):
        options["axes"] = data.draw(st.lists(st.integers(-a.ndim, a.ndim - 1), min_size=1, max_size=3))
        if data.draw(st.booleans()):
            options["s"] = [data.draw(st.sampled_from([-1, 3, 8, 20])) for _ in options["axes"]]
    check(name, a, norm=norm, may_raise=REFUSALS, **options)


@pytest.mark.one_backend
@pytest.mark.parametrize("dtype", "?bqe")
def test_other_dtypes(dtype):
    a = strategies.random_values(numpy.random.default_rng(0), dtype, (4, 12), "whole")
    for name in "ifft", "rfft", "irfft":
        check(name, a, norm="ortho")


@pytest.mark.one_backend
def test_inputs_that_repeat_elements():
    row = sample("fft", (40,))
    for a in numpy.broadcast_to(row, (6, 40)), numpy.lib.stride_tricks.sliding_window_view(row, 8):
        for axis in 0, 1:
            check("fft", a, axis=axis)


# Between them: every mode of the shader, lines along and across memory, teams with idle members, and passes.
COMPILED = cases(
    [("rfft", (5, 140), -1, "f"), ("irfft", (2, 13, 3), 1, "f")],
    [
        ("fft", (360, 5), 0, "d"),
        ("rfft", (48, 3), 0, "d"),
        ("rfft", (45, 3), 0, "f"),
        ("rfft", (20000,), 0, "f"),
        ("irfft", (7, 35), -1, "d"),
        ("fft", (3, 37), -1, "f"),
    ],
    [("ifft", (3, 2048), -1, "f"), ("fft", (2, 1 << 14), -1, "f")],
)


@pytest.mark.parametrize(("name", "shape", "axis", "precision"), COMPILED)
def test_compiled_lengths(compiled, name, shape, axis, precision):
    check(name, sample(name, shape, precision), axis=axis)


@pytest.mark.sweep
@given(st.data(), st.sampled_from(ONE_AXIS), st.sampled_from("fd"), NORMS)
def test_compiled_lengths_sweep(compiled, data, name, precision, norm):
    factors = st.lists(st.sampled_from([2, 2, 4, 8, 16, 3, 5, 9, 25, *fft_tiles.PRIMES, 37]), max_size=6)
    n = data.draw(factors.map(math.prod).filter(lambda n: n < 300_000))
    shape = (data.draw(st.sampled_from([1, 3])), data.draw(st.sampled_from([n, n + 1, n // 3 + 1])))
    a = sample(name, (*shape, data.draw(st.sampled_from([1, 1, 2, 9]))), precision)
    check(name, a[:, data.draw(st.integers(0, a.shape[1] > 1)) :], n, 1, norm)


@pytest.mark.one_backend
def test_every_tile_fits_the_smallest_device():
    for n in filter(fft_tiles.is_smooth, [*range(1, 70), 29 * 31, 31**3, 4096, 3162, 10**7, 1 << 30]):
        for itemsize, strided in (8, False), (16, True):
            passes = kernel.plan(n, itemsize, strided, True, 16384)
            assert math.prod(step.length for step in passes) == n
            for length, tile in passes:
                assert tile.team * tile.lines <= 256 and tile.lines * length * itemsize // 2 <= 16384


@pytest.mark.one_backend
@pytest.mark.skipif(numpy.finfo(numpy.longdouble).eps > 1e-18, reason="needs a wider reference")
@pytest.mark.parametrize("n", [512, 30000, 1009, pytest.param(10**7, marks=pytest.mark.sweep)])
@pytest.mark.parametrize("precision", "fd")
def test_accuracy_is_like_numpys(n, precision):
    a = sample("fft", (n,), precision)
    exact = numpy.fft.fft(a.astype(numpy.clongdouble))
    error = numpy.linalg.norm(gpuarray.asnumpy(gpuarray.fft.fft(mirrored(a))) - exact) / numpy.linalg.norm(
        exact
    )
    # Rounding errors add up like a random walk over the levels; Bluestein's method takes three transforms.
    levels = math.log2(n) if fft_tiles.is_smooth(n) else 3 * math.log2(2 * n)
    assert error < 0.5 * math.sqrt(levels) * numpy.finfo(precision).eps


@pytest.mark.one_backend
def test_real_transforms_keep_to_hermitian_symmetry():
    for n in 12, 15, 2 * 41:
        spectrum = gpuarray.asnumpy(gpuarray.fft.rfft(mirrored(sample("rfft", (2, n), "f"))))
        assert not spectrum[:, 0].imag.any() and (n % 2 or not spectrum[:, -1].imag.any())
        spectrum.imag[:, 0] = numpy.nan
        assert gpuarray.isfinite(gpuarray.fft.irfft(mirrored(spectrum), n)).all()


def test_a_nan_stays_in_its_line():
    a = sample("fft", (5, 24), "f")
    a[2, 3] = numpy.nan
    assert gpuarray.isnan(gpuarray.fft.fft(mirrored(a))).any(axis=1).tolist() == [0, 0, 1, 0, 0]


@pytest.mark.one_backend
def test_out():
    a = sample("fft", (4, 6))

    def into(np, a, out):
        return np.fft.fft(a, out=out) is out, np.fft.fftn(a, out=a) is a

    assert_same(into, a, numpy.zeros((6, 4), "D").T, ulps=16, scale=150)
    assert_same(into, a, numpy.zeros((4, 6)), raises=TypeError)
    assert_same(into, a, numpy.zeros((4, 7), "D"), raises=ValueError)


@pytest.mark.one_backend
def test_bad_arguments():
    a = sample("fft", (4, 6))
    check("fft", a, n=0, raises=ValueError)
    check("fft", a, n=2.5, raises=TypeError)
    check("fft", a, axis=2, raises=IndexError)
    check("fft", a, norm="other", raises=ValueError)
    check("rfft", a, raises=TypeError)
    check("irfft", a[:, :1], raises=ValueError)
    check("fft2", a[0], raises=IndexError)
    check("fftn", a, s=(2, 2), axes=(0,), raises=ValueError)
    assert_same(lambda np, a: np.fft.fft(a), a[:0])
    with pytest.deprecated_call():
        assert_matches(gpuarray.fft.fftn(mirrored(a), (5,)), numpy.fft.fft(a, 5), 16, 50)


@pytest.mark.one_backend
def test_shifts_and_frequencies():
    a = sample("rfft", (5, 6))
    for axes in None, 0, (-1,):
        assert_same(lambda np, a, axes: (np.fft.fftshift(a, axes), np.fft.ifftshift(a, axes)), a, axes)
    for n, raises in (1, None), (8, None), (9, None), (0, ZeroDivisionError), (2.0, ValueError):
        assert_same(lambda np, n: (np.fft.fftfreq(n, 0.3), np.fft.rfftfreq(n, d=0.3)), n, raises=raises)


@pytest.mark.one_backend
def test_an_axis_is_one_launch_and_small_lengths_share_a_kernel():
    a = mirrored(sample("rfft", (60, 100)))
    kept = gpuarray.fft.fft2(a)
    with counting() as counts:
        kept = gpuarray.fft.fft2(a)
    assert (counts.launches, counts.uploads, counts.downloads) == (2, 0, 0)
    with counting() as counts:
        kept = gpuarray.fft.irfftn(kept[:35, ::2])
    assert (counts.launches, counts.compiles) == (2, 0)


@pytest.mark.one_backend
def test_tables_are_bounded(monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLES", 3)
    a = sample("fft", (10,))
    for n in 210, 220, 230, 240, 250:
        check("fft", a, n)
    assert len(tables._tables[gpuarray.default_device()]) == 3


@pytest.mark.one_backend
def test_a_captured_graph_lets_go_of_a_dropped_table(monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLES", 1)
    a = sample("fft", (10,))
    for _ in range(3):
        check("fft", a, 490)
    (table,) = map(weakref.ref, tables._tables[gpuarray.default_device()].values())
    assert any(
        table() in found.graph.constants for found in SIGNATURES.values() if getattr(found, "graph", None)
    )
    check("fft", a, 480)
    gc.collect()
    assert table() is None


@pytest.mark.one_backend
def test_default_settings():
    with gpuarray.settings(min_size=16384):
        check("fft", sample("fft", (100,)))
        check("rfft2", sample("rfft", (200, 101)))
