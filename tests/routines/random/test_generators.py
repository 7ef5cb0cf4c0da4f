"""Seeded generators give NumPy's numbers, and are left in NumPy's state."""

import copy
import pickle

import numpy
import pytest
import scipy.sparse
import scipy.stats
from support.comparing import assert_same, refusal
from support.counting import counting
from support.samples import cases, expressions

import gpuarray
from gpuarray.kernels.random import pcg64, ziggurat
from gpuarray.testing import assert_matches, mirrored

FLOATS = [numpy.dtype("f"), numpy.dtype("d")]


def check(draw, seed=0, sizes=(1, 2, 33, 9001), on_device=True):
    """With and without a held-back half, and each size from where the last one stopped."""
    ours, theirs = gpuarray.random.default_rng(seed), numpy.random.default_rng(seed)
    for size in sizes:
        for held in 0, 1:
            for rng in ours, theirs:
                if rng.bit_generator.state["has_uint32"] != held:
                    rng.random(dtype="f")
            with counting() as counts:
                got = draw(ours, size)
            assert_matches(got, draw(theirs, size))
            assert ours.bit_generator.state == theirs.bit_generator.state
            assert counts.host_calls == (not on_device)


@pytest.mark.parametrize("dtype", FLOATS)
def test_random(dtype):
    check(lambda rng, size: rng.random(size, dtype))


@pytest.mark.parametrize("dtype", cases(FLOATS[:1], FLOATS[1:]))
def test_standard_normal(dtype):
    check(lambda rng, size: rng.standard_normal(size, dtype), sizes=(1, 2, 33, 9001, 200_000))


@pytest.mark.one_backend
def test_invocations_that_mark_many_units(monkeypatch):
    monkeypatch.setattr(pcg64, "GROUPS", 2)
    check(lambda rng, size: rng.standard_normal(size, "f"), sizes=(40_001, 140_001))
    check(lambda rng, size: rng.integers(3 << 30, size=size), sizes=(140_001,))


@pytest.mark.one_backend
@pytest.mark.parametrize("dtype", FLOATS)
def test_draws_that_end_on_a_slow_attempt(dtype):
    values = numpy.random.default_rng(3).standard_normal(30_000, dtype)
    ends = [*numpy.flatnonzero(abs(values) > 3.66)[:3], *numpy.flatnonzero(abs(values) < 0.2)[:20]]
    for end in ends:
        check(lambda rng, size: rng.standard_normal(size, dtype), 3, [int(end) + 1])


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", FLOATS)
def test_long_streams(dtype):
    check(lambda rng, size: rng.standard_normal(size, dtype), 11, [30_000_000])
    check(lambda rng, size: rng.random(size, dtype), 12, [20_000_000])
    check(lambda rng, size: rng.integers(3 << 30, size=size), 13, [20_000_000])


@pytest.mark.one_backend
def test_uniform_and_normal():
    check(lambda rng, size: rng.uniform(-2, 0.1, (size, 3)))
    check(lambda rng, size: rng.normal(0.3, 1.7, size), sizes=[40_000])


@pytest.mark.one_backend
def test_parameters_broadcast():
    centres = numpy.arange(12, dtype="f").reshape(3, 4).T
    check(lambda rng, size: rng.normal(centres, [1, 2, 3], (size, 4, 3)), sizes=[7])
    check(lambda rng, size: rng.uniform(-1, centres), sizes=[0])


BOUNDS = {
    "q": [
        (0, 1000),
        (-5, -4),
        (-(1 << 30), (1 << 31) + 1),
        (0, 1 << 32),
        (-(1 << 63), 1),
        (-(1 << 63), 1 << 63),
    ],
    "Q": [(5, (1 << 63) + 9)],
    "i": [(-7, 1 << 31)],
    "h": [(-20_000, 20_001)],
    "B": [(3, 140), (0, 256)],
    "?": [(0, 2), (1, 2)],
}


@pytest.mark.parametrize("dtype", cases("QB", "qih?"))
def test_integers(dtype):
    for low, high in BOUNDS[dtype]:
        check(lambda rng, size, low=low, high=high: rng.integers(low, high, size, dtype))
    check(lambda rng, size: rng.integers(low, high - 1, size, dtype, endpoint=True), sizes=[50])


@pytest.mark.one_backend
@pytest.mark.parametrize("dtype", FLOATS)
def test_the_ziggurat_decides_as_numpys_does(dtype):
    limits, widths, heights, _ = ziggurat.ziggurat(dtype)
    layers = numpy.arange(256, dtype="u8")
    assert (ziggurat.units_used(limits << 9 | layers, dtype) > 1).all()
    assert (ziggurat.units_used(limits - 1 << 9 | layers, dtype)[limits > 0] == 1).all()

    # For a point in each wedge, the uniform numbers on either side of where these tables start to reject.
    digits, layers = numpy.finfo(dtype).nmant + 1, layers[1:]
    size = limits[1:] // 3 + 2**digits // 3
    x = size.astype(dtype) * widths[1:]
    density, accepted = numpy.exp(-0.5 * x.astype(float) * x), numpy.zeros(255, "u8")
    for bit in reversed(range(digits)):
        u = (accepted | 1 << bit).astype(dtype) / 2**digits
        accepted |= ((heights[:-1] - heights[1:]) * u + heights[1:] < density).astype("u8") << bit
    # In float64 the heights are right to a few ULP, and the kernel decides nothing so close.
    doubt = (density * 2.0**-48 / (heights[:-1] - heights[1:]) * 2**digits).astype("u8")
    for u, expected in (accepted - doubt, x), (accepted + doubt + 1, 0 * x):
        units = ziggurat.as_uniform(u << 8 * dtype.itemsize - digits, dtype)
        rows = numpy.stack([size << 9 | layers, units, 0 * layers + 2], 1)
        got = [ziggurat.scripted_normals(row[None], dtype, 1)[0][0] for row in rows]
        assert (got == expected).all()


@pytest.mark.one_backend
def test_out():
    def fill(np, out):
        return np.random.default_rng(1).standard_normal(out=out) is out

    assert_same(fill, numpy.zeros((5, 7)))
    assert_same(fill, numpy.zeros((5, 7)).T)
    assert_same(fill, numpy.zeros(20)[::2], raises=ValueError)
    assert_same(fill, numpy.zeros(4, "f"), raises=TypeError)


@pytest.mark.one_backend
@expressions("""
    rng.normal(0, -1, 5)  # ValueError
    rng.normal(numpy.zeros(3), 1, (3, 1))  # ValueError
    rng.normal(1j, 1, 5)  # TypeError
    rng.uniform(1, 0, 5)  # ValueError
    rng.uniform(0, numpy.inf, 5)  # OverflowError
    rng.random(-1)  # ValueError
    rng.random(2.5)  # TypeError
    rng.random((2, 0))
    rng.random(())
    rng.random(5, "e")  # TypeError
    rng.random(5, shape=3)  # TypeError
    rng.integers(3, 3, 5)  # ValueError
    rng.integers(0, 257, 5, "B")  # ValueError
    rng.integers(-1, 5, 5, "B")  # ValueError
    rng.integers(0, 1 << 70, 5)  # ValueError
    rng.integers(0, 5, 5, "f")  # TypeError
    rng.integers(0, 5.5, 5)
    rng.integers([0, 3], [5, 9])
    rng.choice(0, 5)  # ValueError
    rng.choice(3, 5, replace=False)  # ValueError
    rng.choice(["a", "b"], 5)
    rng.permutation(-1)
    rng.multivariate_normal([0, 1], [[1, 0], [0, 2]], 4)
    rng.bytes(7)
""")
def test_edges_and_errors_are_numpys(expression):
    def run(np):
        rng = np.random.default_rng(2)
        return eval(expression), rng.random()

    assert_same(run, raises=refusal(expression))


@pytest.mark.one_backend
def test_other_seeded_draws_are_numpys_by_design():
    check(lambda rng, size: rng.gamma(2.0, size=size), sizes=[50], on_device=False)
    assert_same(lambda np: np.random.Generator(np.random.Philox(4)).random(50))
    assert_same(lambda np: np.random.RandomState(4).randn(5, 3))


@pytest.mark.one_backend
@pytest.mark.parametrize("make", ["default_rng", "RandomState"])
def test_reordering_leaves_the_array_on_the_device(make):
    def reorder(np, a):
        rng = getattr(np.random, make)(6)
        rng.shuffle(a)
        rng.shuffle(a[:, 1])
        picks = [rng.choice(a[:, 0], (4, 2), replace) for replace in (True, False)]
        if make == "default_rng":
            picks += [rng.permutation(a, axis=1).copy(), rng.choice(a, 2, axis=1, p=[0.5, 0.3, 0.2])]
        return rng.permutation(a), rng.permutation(9), rng.choice(40, 9), *picks

    a = numpy.arange(60.0).reshape(20, 3)
    assert_same(reorder, a)
    on_device = mirrored(a)
    with counting() as counts:
        kept = getattr(gpuarray.random, make)(6).permutation(on_device)
    assert (counts.downloads, kept.shape) == (0, a.shape)


@pytest.mark.one_backend
def test_lists_and_numpy_arrays_are_shuffled_in_place():
    def shuffled(np):
        pairs, host = [(k, [k]) for k in range(9)], numpy.arange(9)
        np.random.default_rng(0).shuffle(pairs)
        np.random.RandomState(0).shuffle(x=host)
        return pairs, host

    assert_same(shuffled)


@pytest.mark.one_backend
def test_small_draws_stay_on_the_host():
    def draws(np):
        rng = np.random.default_rng(8)
        return rng.random(), rng.integers(9), rng.normal(scale=2), rng.random((2, 3)), rng.choice([4, 5], 3)

    with gpuarray.settings(min_size=16384), counting() as counts:
        assert_same(draws)
    assert (counts.launches, counts.uploads, counts.host_calls) == (0, 0, 0)


@pytest.mark.one_backend
@pytest.mark.parametrize("seed", [1, None])
@pytest.mark.parametrize("make", ["default_rng", "RandomState"])
def test_copies_continue_alike(make, seed):
    rng = getattr(gpuarray.random, make)(seed)
    rng.standard_normal()
    copies = [pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng)]
    want = gpuarray.asnumpy(rng.standard_normal(5))
    for other in copies:
        assert type(other) is type(rng)
        assert_matches(other.standard_normal(5), want)


@pytest.mark.one_backend
def test_spawn():
    assert_same(lambda np: [child.random(4) for child in np.random.default_rng(1).spawn(2)])


@pytest.mark.one_backend
@pytest.mark.parametrize("make", ["default_rng", "RandomState"])
def test_scipy_takes_our_generators(make):
    def use(np):
        rng = getattr(np.random, make)(5)
        sparse = scipy.sparse.random(9, 9, 0.3, random_state=rng)
        return (
            scipy.stats.norm.rvs(size=5, random_state=rng),
            scipy.stats.ortho_group.rvs(3, 2, rng),
            sparse.data,
        )

    assert_same(use)
    assert {type(x) for x in use(gpuarray)} == {numpy.ndarray}
