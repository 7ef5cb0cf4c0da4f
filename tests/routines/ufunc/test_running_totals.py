"""What regrouping must keep of a walk from left to right: the way each step goes, and a product's zeros."""

import numpy
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.comparing import assert_same
from support.counting import counting
from support.samples import cases

import gpuarray
from gpuarray.routines.ufunc import reduce as reductions
from gpuarray.testing import assert_matches

# Rows that share a tile, parts under two levels of carries, and columns under three.
CUTS = [((40, 100), 1), ((70_001,), 0), ((2, 4200, 3), 1)]
MORE_CUTS = [
    *[((n,), 0) for n in (2, 14, 1792, 1793, 3328, 3329, 1_000_000, 12_000_000)],
    *[((300, n), 1) for n in (2, 7, 8, 17, 1000)],
    *[((512, 7000), 1), ((3, 60_000), 1), ((17, 5), 0), ((500, 3000), 0), ((20, 70_000), 0)],
]
WAYS = cases(
    [(*cut, dtype) for cut, dtype in zip(CUTS, "dfd", strict=True)],
    swept=[
        (*cut, dtype) for cut in CUTS + MORE_CUTS for dtype in "efdFD" if cut[0] < (2e6,) or dtype in "fd"
    ],
)


def on_device(function, *arrays):
    with numpy.errstate(all="ignore"):
        return numpy.asarray(function(gpuarray, *map(gpuarray.array, arrays))), function(numpy, *arrays)


def from_rows(rows, shape, axis):
    return numpy.moveaxis(rows.reshape(*numpy.delete(shape, axis), -1), -1, axis).copy()


def steps(rng, shape, axis):
    """Stretches of zeros and of each sign, short and long, with sizes that rounding often loses."""
    size = numpy.prod(shape)
    lengths = rng.choice([1, 2, 5, 20, 300, 9000], size, p=[0.4, 0.3, 0.2, 0.09, 0.0097, 0.0003])
    lengths = lengths[: numpy.searchsorted(lengths.cumsum(), size) + 1]
    signs = rng.choice([-1, 0, 1], len(lengths)).repeat(lengths)[:size]
    terms = signs * (rng.random(size) < 0.7) * 10 ** rng.uniform(-18, 0, size)
    return from_rows(terms, shape, axis)


def assert_steps_follow(totals, ways, axis):
    totals, ways = numpy.moveaxis(totals, axis, 0), numpy.moveaxis(ways, axis, 0)[1:]
    assert not (totals[1:] < totals[:-1])[ways >= 0].any()
    assert not (totals[1:] > totals[:-1])[ways <= 0].any()


@pytest.mark.parametrize("shape, axis, dtype", WAYS)
def test_a_sum_goes_the_way_of_each_term(shape, axis, dtype):
    rng = numpy.random.default_rng(0)
    a = (steps(rng, shape, axis) + (1j * steps(rng, shape, axis) if dtype in "FD" else 0)).astype(dtype)
    got, _ = on_device(lambda np, a: np.cumsum(a, axis), a)
    for part in (numpy.real, numpy.imag):
        assert_steps_follow(part(got), part(a), axis)
        exact, sizes = (x.cumsum(axis, numpy.longdouble) for x in (part(a), abs(part(a))))
        info = numpy.finfo(dtype)
        assert (abs(part(got) - exact) <= 4 * info.eps * sizes + info.smallest_subnormal).all()


@pytest.mark.parametrize("shape, axis, dtype", WAYS)
def test_a_product_goes_the_way_of_each_factor(shape, axis, dtype):
    rng = numpy.random.default_rng(1)
    logarithms = steps(rng, shape, axis)
    logarithms /= max(1, abs(logarithms.cumsum(axis)).max())
    a = numpy.exp(logarithms * (1 + 1j if dtype in "FD" else 1)).astype(dtype)
    a *= rng.choice([1, -1], shape, p=[0.99, 0.01])
    got, _ = on_device(lambda np, a: np.cumprod(a, axis), a)
    if dtype in "FD":
        for part in (numpy.real, numpy.imag):
            assert_steps_follow(part(got), numpy.where(a == 1, 0, numpy.nan), axis)
    else:
        assert_steps_follow(abs(got), abs(a) - 1, axis)
    tolerance = 1e-3 if dtype == "e" else numpy.finfo(dtype).eps * shape[axis]
    assert_allclose(got, a.cumprod(axis, numpy.clongdouble).astype("D"), tolerance)


@pytest.mark.parametrize(
    "name, dtype, cut",
    cases(
        [("logaddexp", "f", CUTS[0])],
        swept=[
            (name, dtype, cut)
            for name in ("hypot", "logaddexp", "logaddexp2")
            for dtype in "efd"
            for cut in CUTS
        ],
    ),
)
def test_totals_that_only_rise(name, dtype, cut):
    shape, axis = cut
    sizes = abs(steps(numpy.random.default_rng(2), shape, axis))
    with numpy.errstate(all="ignore"):
        a = (-numpy.sqrt(sizes) if name == "hypot" else numpy.log(sizes)).astype(dtype)
    got, _ = on_device(lambda np, a: getattr(np, name).accumulate(a, axis), a)
    assert_array_equal(got.take(0, axis), a.take(0, axis))
    assert_steps_follow(
        abs(got) if name == "hypot" else got, numpy.where(a == getattr(numpy, name).identity, 0, 1), axis
    )
    tolerance = max(1e-12, 16 * numpy.finfo(dtype).eps)
    assert_allclose(got, getattr(numpy, name).accumulate(a.astype("d"), axis), tolerance, tolerance)


@pytest.mark.parametrize("shape, axis, dtype", WAYS)
def test_negative_zeros_stay(shape, axis, dtype):
    a = -numpy.zeros(shape, dtype)
    numpy.moveaxis(a, axis, 0)[shape[axis] * 2 // 3] = 0
    got, want = on_device(lambda np, a: np.cumsum(a, axis), a)
    assert got.tobytes() == want.tobytes()


def factors(rng, shape, axis, dtype):
    """Powers of two, whose products are exact, that go to the ends of the range and often beyond."""
    n, count = shape[axis], min(shape[axis], 24)
    # A complex product may outlive a size of exactly 2**maxexp, which no power of 8 is.
    step = 3 if dtype in "FD" else 1
    rows = numpy.ones((numpy.prod(shape) // n, n), dtype)
    for row in rows[:500]:
        is_close = rng.random() < 0.5
        places = rng.integers(n - count + 1) + numpy.arange(count) if is_close else rng.choice(n, count)
        size = int(numpy.finfo(dtype).maxexp * rng.choice([0.2, 0.5, 0.99])) // step
        row[places] = rng.choice([-1, 1], count) * 2.0 ** (step * rng.integers(-size, size, count))
        for special, chance in [(0, 0.4), (numpy.inf, 0.1), (numpy.nan, 0.1)]:
            if rng.random() < chance:
                row[rng.integers(n)] = special
    return from_rows(rows, shape, axis)


def assert_same_product(got, want):
    if want.dtype.kind == "c":
        got, want = (numpy.where(numpy.isfinite(x), x, numpy.nan) for x in (got, want))
    else:
        assert_array_equal(numpy.signbit(got[got == 0]), numpy.signbit(want[got == 0]))
    assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("shape, axis, dtype", WAYS)
def test_products_underflow_and_overflow_where_numpys_do(shape, axis, dtype):
    rng = numpy.random.default_rng(3)
    starts = numpy.array([0, shape[axis] // 3])
    for _ in range(1 if numpy.prod(shape) > 1e6 else 8):
        a = factors(rng, shape, axis, dtype)
        assert_same_product(*on_device(lambda np, a: np.cumprod(a, axis), a))
        assert_same_product(*on_device(lambda np, a: np.prod(a, axis, keepdims=True), a))
        assert_same_product(*on_device(lambda np, a, at: np.multiply.reduceat(a, at, axis), a, starts))


def line(*head, rest=1e3, n=5000):
    return numpy.concatenate([head, numpy.full(n - len(head), rest)])


def multiplied_at(np, a, dtype=None):
    products = np.ones(2, dtype or a.dtype)
    np.multiply.at(products, np.zeros(len(a), int), a)
    return products


LINES = [
    line(2, 0),
    line(1e-200, 1e-200),
    line(0, 1, numpy.inf),
    line(1e200, 1e200, rest=1e-3),
    line(*[1e3] * 200, 0),
    line(*[0.5] * 1074, rest=1.0),
    line(*[0.5] * 1075),
    line(*[2] * 1024, rest=0.5),
    line(numpy.finfo("d").max, rest=1.0),
    numpy.tile([1e200, 1e-200], 2500),
    numpy.tile([1e-300, 1e300, 1e300, 1e-300], 1250),
]


@pytest.mark.parametrize(
    "function",
    cases(
        [
            lambda np, a: a.prod(keepdims=True),
            lambda np, a: np.nancumprod(a),
            lambda np, a: np.prod(a[:16], keepdims=True, initial=0),
            lambda np, a: np.prod(a, keepdims=True, initial=0),
            multiplied_at,
        ],
        swept=[
            lambda np, a: np.nanprod(a, keepdims=True),
            lambda np, a: np.prod(a, keepdims=True, initial=1e-300),
            lambda np, a: np.prod(a, keepdims=True, where=np.arange(len(a)) != 1),
            lambda np, a: np.prod(a[::-1], keepdims=True),
            lambda np, a: np.prod(a.reshape(50, 100).T, keepdims=True),
            lambda np, a: np.prod(a.reshape(10, 5, 100), (0, 2)),
            lambda np, a: np.prod(a.reshape(-1, 8), 1),
            lambda np, a: np.prod(a, dtype="f", keepdims=True),
            lambda np, a: multiplied_at(np, a, "f"),
        ],
    ),
)
def test_products_keep_their_order(function):
    for a in LINES:
        assert_allclose(*on_device(function, a), 1e-11, strict=True)


@pytest.mark.parametrize("dtype", cases(["d"], swept=["e", "f"]))
def test_a_product_that_fades_is_zero_where_numpys_is(dtype):
    a = numpy.random.default_rng(4).random((1000, 900)).astype(dtype)
    got, want = on_device(lambda np, a: a.cumprod(1), a)
    assert not got[want == 0].any()
    assert_steps_follow(got, a - 1, 1)


@pytest.mark.parametrize("n", [4, 100])
def test_a_bfloat16_product_keeps_its_zero(n):
    a = line(1e-21, 1e-21, rest=1e30, n=n).astype(pytest.importorskip("ml_dtypes").bfloat16)
    assert gpuarray.array(a).prod() == 0


@pytest.mark.one_backend
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_product_too_large_for_one_kernel(axis, monkeypatch):
    monkeypatch.setattr(reductions, "MAX_ELEMENTS", 500)
    a = factors(numpy.random.default_rng(6), (20, 61), 1, "d")
    for _ in range(3):
        assert_same_product(*on_device(lambda np, a: np.prod(a, axis, keepdims=True), a))


@pytest.mark.one_backend
@pytest.mark.parametrize("axis", [(), 0, 2, (0, 2)])
def test_a_product_has_numpys_memory_order(axis):
    a = 2.0 ** numpy.random.default_rng(7).integers(-1, 2, (6, 20))
    assert_same(lambda np, a: [np.broadcast_to(x, (3, *x.shape)).prod(axis) for x in (a, a.T)], a)


def test_a_short_product_fuses():
    host = numpy.random.default_rng(5).random((1000, 12))
    a = gpuarray.array(host) + 0
    gpuarray.synchronize()
    with counting() as counts:
        result = (a + 1).prod(1) * 2
    assert counts.launches == 1
    assert_matches(result, (host + 1).prod(1) * 2)


@pytest.mark.one_backend
def test_a_determinant_keeps_its_zero():
    assert_same(lambda np, a: np.linalg.det(a), numpy.diag(line(1e200, 1e200, 0, n=20)))
