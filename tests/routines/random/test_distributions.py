"""Unseeded draws: their distributions, and how long a generator counts as unseeded."""

from unittest import mock

import numpy
import pytest
import scipy.stats as st
from support.counting import counting

import gpuarray
from gpuarray.core import recording
from gpuarray.routines.random import generators
from gpuarray.testing import assert_matches, mirrored
from gpuarray.trace.ops import Opcode

N = 20_000


@pytest.fixture
def rng():
    """It takes the path of unseeded generators, with the same numbers in every run."""
    rng = gpuarray.random.default_rng(1)
    rng._unseeded = True
    return rng


@pytest.fixture
def module(monkeypatch):
    """The state of the module's functions, as in a new process."""
    before = numpy.random.get_bit_generator()
    numpy.random.set_bit_generator(numpy.random.MT19937(2**127 + 12345))
    monkeypatch.setattr(generators, "MAX_SEARCH_WORDS", 1 << 20)
    yield generators._Global()
    numpy.random.set_bit_generator(before)


def on_device(draw):
    with counting() as counts:
        result = draw()
    assert counts.host_calls == 0 and counts.launches > 0
    return gpuarray.asnumpy(result)


def assert_follows(values, law):
    values = numpy.sort(values.ravel()).astype(float)
    points = numpy.unique(values[:: len(values) // 200])
    seen = numpy.searchsorted(values, points, "right") / len(values)
    # Kolmogorov's bound, which a right sample passes but for one time in 10^5.
    assert abs(seen - law.cdf(points)).max() < 2.5 / len(values) ** 0.5
    low, high = law.support()
    assert low <= values[0] and values[-1] <= high


EVERYWHERE = [
    ("random", (), st.uniform()),
    ("integers", (-3, 8), st.randint(-3, 8)),
    ("normal", (2, 3), st.norm(2, 3)),
]
LAWS = [
    ("uniform", (-1, 3), st.uniform(-1, 4)),
    ("integers", (-(2**62), 2**63), st.uniform(-(2.0**62), 3 * 2.0**62)),
    ("exponential", (2,), st.expon(0, 2)),
    ("lognormal", (0.5, 2), st.lognorm(2, 0, numpy.exp(0.5))),
    ("laplace", (1, 2), st.laplace(1, 2)),
    ("logistic", (1, 2), st.logistic(1, 2)),
    ("gumbel", (1, 2), st.gumbel_r(1, 2)),
    ("rayleigh", (2,), st.rayleigh(0, 2)),
    ("weibull", (1.5,), st.weibull_min(1.5)),
    ("pareto", (3,), st.lomax(3)),
    ("power", (3,), st.powerlaw(3)),
    ("standard_cauchy", (), st.cauchy()),
    ("triangular", (1, 2, 5), st.triang(0.25, 1, 4)),
    *(("gamma", (shape, 2), st.gamma(shape, 0, 2)) for shape in (0.05, 1, 3.5, 1e12)),
    ("chisquare", (3,), st.chi2(3)),
    ("standard_t", (3,), st.t(3)),
    ("f", (3, 7), st.f(3, 7)),
    *(("beta", shapes, st.beta(*shapes)) for shapes in ((0.3, 2), (5, 0.7))),
    *(("poisson", (mean,), st.poisson(mean)) for mean in (0.3, 23, 25, 1000, 1e12)),
    *(
        ("binomial", pair, st.binom(*pair))
        for pair in ((1, 0.3), (60, 0.5), (1000, 0.97), (10**12, 0.2), (5, 1))
    ),
    ("negative_binomial", (3.5, 0.1), st.nbinom(3.5, 0.1)),
    *(("geometric", (p,), st.geom(p)) for p in (0.2, 1e-6)),
]


@pytest.mark.parametrize(
    ("name", "parameters", "law"),
    EVERYWHERE + [pytest.param(*x, marks=pytest.mark.one_backend) for x in LAWS],
)
def test_distribution(rng, request, name, parameters, law):
    shape = (100 if request.config.getoption("--sweep") else 1, N)
    values = on_device(lambda: getattr(rng, name)(*parameters, size=shape))
    want = getattr(numpy.random.default_rng(0), name)(*parameters, size=1)
    assert (values.dtype, values.shape) == (want.dtype, shape)
    assert_follows(values, law)


def test_float32(rng):
    for name, parameters, law in [
        ("random", (), st.uniform()),
        ("standard_normal", (), st.norm()),
        ("standard_exponential", (), st.expon()),
        ("standard_gamma", (0.6,), st.gamma(0.6)),
    ]:
        values = gpuarray.asnumpy(getattr(rng, name)(*parameters, size=N, dtype="f"))
        assert values.dtype == "f"
        assert_follows(values, law)


def test_philox_gives_its_published_answer():
    zero = gpuarray.zeros(2, "u4")
    # With the greatest bound, the value is the upper half of the first block.
    call = Opcode("random", "random_integer")
    layout = gpuarray.zeros(2, "u8")._layout
    value = recording.record_map(layout, call, [0, 0, zero, 2**64 - 1], ["u64", "u64", "u32", "u64"])
    assert value[0] == 0x9B00DBD8_BC57AC4C


@pytest.mark.one_backend
def test_draws_are_independent(rng):
    a, b = (gpuarray.asnumpy(rng.standard_normal(N)) for _ in range(2))
    assert (
        abs(numpy.corrcoef([a[1:], a[:-1], b[1:], a[1:] ** 2, a[:-1] ** 2]) - numpy.eye(5)).max()
        < 4.5 / N**0.5
    )


@pytest.mark.one_backend
def test_a_repeated_draw_gets_new_keys_in_the_same_order():
    with mock.patch("gpuarray.routines.random.generators._key_from", lambda bits: 2**128 - 1):
        # The first call runs the implementation, and the later ones its captured graph.
        first, *later = (gpuarray.random.default_rng().laplace(size=123).tolist() for _ in range(3))
    assert later == [first, first]
    assert len({gpuarray.random.default_rng().laplace(size=123).tobytes() for _ in range(3)}) == 3


@pytest.mark.one_backend
def test_a_draw_fuses_into_its_use(rng):
    with counting() as counts:
        kept = (rng.random(N) ** 2 + rng.random(N) ** 2 < 1).astype("f")
    assert (counts.launches, counts.downloads) == (1, 0)
    assert abs(kept.mean() - numpy.pi / 4) < 0.015


@pytest.mark.one_backend
def test_parameters_broadcast(rng):
    counts = on_device(lambda: rng.poisson(mirrored(numpy.array([0, 4, 300])), (N, 3)))
    picks = on_device(lambda: rng.integers([-128, 5], [[127], [5]], (N, 2, 2), "b", endpoint=True))
    assert not counts[:, 0].any() and (picks[:, 1, 1] == 5).all() and picks.dtype == "b"
    assert_follows(counts[:, 2], st.poisson(300))
    assert_follows(picks[:, 0, 0], st.randint(-128, 128))


@pytest.mark.one_backend
def test_bad_parameters_raise(rng):
    for draw in [
        lambda: rng.exponential(-1, 5),
        lambda: rng.poisson(mirrored(numpy.array([1, numpy.nan]))),
        lambda: rng.binomial(3, 1.5, 5),
        lambda: rng.triangular(1, 0, 2, 5),
        lambda: rng.integers([1, 5], 5),
        lambda: rng.choice(3, 5, p=[0.5, 0.6, -0.1]),
        lambda: rng.choice(3, 5, p=[0.5, 0.6, 0.1]),
        lambda: rng.choice(3, 3, False, [0.5, 0.5, 0]),
        lambda: rng.choice(3, 4, False),
    ]:
        with pytest.raises(ValueError):
            draw()


@pytest.mark.one_backend
def test_choice_and_permutation(rng):
    p = [0, 0.1, 0.6, 0.3, 0]
    assert_follows(on_device(lambda: rng.choice(5, N, p=p)), st.rv_discrete(values=([1, 2, 3], p[1:4])))
    order = on_device(lambda: rng.permutation(N))
    assert (numpy.sort(order) == numpy.arange(N)).all()
    assert_follows(order[: N // 10], st.randint(0, N))
    assert len(set(on_device(lambda: rng.choice(N, N // 2, False)))) == N // 2
    # A few of many are nearly independent picks.
    weights = numpy.tile([0, 1, 3, 0], N) / (4 * N)
    picks = on_device(lambda: rng.choice(4 * N, 2000, False, weights))
    assert len(set(picks)) == 2000
    assert_follows(picks % 4, st.rv_discrete(values=([1, 2], [0.25, 0.75])))


@pytest.mark.one_backend
def test_a_permutation_shows_no_pattern(rng):
    for order in (on_device(lambda: rng.permutation(N)) for _ in range(3)):
        for other in numpy.arange(N), numpy.roll(order, 1), numpy.roll(order, 128):
            for cells in (order % 32 * 32 + other % 32, order * 32 // N * 32 + other * 32 // N):
                assert st.chisquare(numpy.bincount(cells)).pvalue > 1e-5
            assert_follows((order - other) % N, st.randint(0, N))


def test_legacy_functions_are_drawn_on_the_device(module):
    assert_follows(on_device(lambda: module.rand(2, N)), st.uniform())
    numpy.random.rand(100_000), module.randn()
    assert_follows(on_device(lambda: module.randint(-3, 8, N)), st.randint(-3, 8))
    module.seed()
    assert on_device(lambda: module.random_sample(N)).std() > 0.2


def numpys_next(state):
    twin = numpy.random.RandomState()
    twin.set_state(state)
    return twin.rand(N)


@pytest.mark.one_backend
@pytest.mark.parametrize(
    "how", ["seed", "numpy.seed", "set_state", "numpy.set_state", "numpy.set_bit_generator"]
)
def test_a_global_state_that_was_given_gives_numpys_numbers(module, how):
    on_device(lambda: module.rand(N))
    given = {"seed": 3, "set_state": numpy.random.RandomState(3).get_state()}
    owner, _, name = how.rpartition(".")
    getattr(numpy.random if owner else module, name)(given.get(name) or numpy.random.MT19937(3))
    for _ in range(2):
        want = numpys_next(numpy.random.get_state())
        assert_matches(module.rand(N), want)


@pytest.mark.one_backend
def test_a_state_given_before_import_gives_numpys_numbers(module):
    numpy.random.set_state(state := numpy.random.RandomState(3).get_state())
    assert_matches(generators._Global().rand(N), numpys_next(state))
    numpy.random.seed(3)
    assert_matches(generators._Global().rand(N), numpys_next(state))


@pytest.mark.one_backend
def test_a_state_that_was_shown_gives_numpys_numbers(module, rng):
    for legacy in module, gpuarray.random.RandomState():
        want = numpys_next(legacy.get_state())
        assert_matches(legacy.rand(N), want)
    twin = numpy.random.default_rng()
    twin.bit_generator.state = rng.bit_generator.state
    assert_matches(rng.random(N), twin.random(N))


@pytest.mark.one_backend
def test_a_state_that_numpy_saves_and_restores_repeats_the_draws(module):
    state = numpy.random.get_state()
    first = [on_device(lambda: module.rand(N)), module.rand(), on_device(lambda: module.rand(N))]
    numpy.random.set_state(state)
    assert_matches([module.rand(N), module.rand(), module.rand(N)], first)
    on_device(lambda: module.rand(N))


@pytest.mark.one_backend
def test_the_module_has_numpys_names():
    for name in numpy.random.__all__:
        assert callable(getattr(gpuarray.random, name))
    assert gpuarray.random.rand.__self__ is generators.GLOBAL
