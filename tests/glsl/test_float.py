"""Every exact float loop against NumPy, and the primitives that are not ufuncs."""

import re
from fractions import Fraction

import numpy
import pytest
from support.exact import DTYPES, FLOATS, check, device, evaluate, loop_cases, operands

from gpuarray.runtime.compiler import probe
from gpuarray.runtime.compiler.shaders import ShaderCache
from gpuarray.runtime.devices import Device, get_device
from gpuarray.runtime.settings import settings
from gpuarray.runtime.stats import Stats

WIDE = [("native", "f32"), ("careless", "f32"), ("native", "f64"), ("float64,int64", "f64")]
EVERY = [*WIDE, ("native", "f16")]
EVERY += [
    pytest.param(kind, name, marks=pytest.mark.sweep)
    for kind in ("careless", "float64", "int64", "float64,int64")
    for name in FLOATS
    if (kind, name) not in WIDE
]


@pytest.fixture(autouse=True)
def quiet():
    with numpy.errstate(all="ignore"):
        yield


@pytest.mark.parametrize(("kind", "name"), EVERY)
def test_loops(kind, name):
    arrays = operands([name] * 3, 70_000)
    if name == "f16":
        arrays[0][-(2**16) :] = numpy.arange(2**16, dtype="u2").view("f2")
    check(kind, arrays, loop_cases((name,) * 3, arrays))


@pytest.mark.parametrize(
    "source",
    [
        "multiply_f32(X, d)",
        "add_f32(X, e)",
        "cast_f64_f32(cast_f32_f64(X))",
        "negative_f32(cast_f64_f32(cast_f32_f64(negative_f32(X))))",
    ],
)
def test_loops_on_computed_operands(source):
    """A compiler may reason about a result in ways that it cannot about a load."""
    a, b = operands(["f32"] * 2)
    arrays = [x[~numpy.isnan(a) & ~numpy.isnan(b)] for x in (a, b, a)]
    cases = loop_cases(("f32",) * 3, arrays)
    for name in ("b8", "f16", "f64"):
        cases[f"cast_f32_{name}(a)"] = arrays[0].astype(DTYPES[name])
    cases = {re.sub(r"\b[abc]\b", source.replace("X", r"\g<0>"), text): want for text, want in cases.items()}
    check("native", [*arrays, *(numpy.full_like(arrays[0], x) for x in (1.0, -0.0))], cases)


@pytest.mark.parametrize(("kind", "name"), EVERY)
def test_ldexp(kind, name):
    a, n = operands([name, "i64"])
    reach = 2 * numpy.finfo(a.dtype).maxexp + 70
    n[-15_000:] = numpy.random.default_rng(1).integers(-reach, reach, 15_000)
    cases = {
        f"ldexp_{name}_i64(a, b)": numpy.ldexp(a, n),
        f"ldexp_{name}_i32(a, c)": numpy.ldexp(a, n.astype("i4")),
    }
    check(kind, [a, n, n.astype("i4")], cases)


@pytest.mark.parametrize(("kind", "name"), WIDE)
def test_signs_of_nans_are_kept(kind, name):
    (a,) = operands([name], 100)
    cases = {
        f"signbit_{name}({ufunc.__name__}_{name}(a))": numpy.signbit(ufunc(a))
        for ufunc in (numpy.negative, numpy.absolute, numpy.positive)
    }
    check(kind, [a], cases)


@pytest.mark.parametrize(("kind", "name"), WIDE[:3])
def test_drivers_do_not_rewrite_literals_or_chains(kind, name):
    a, b = arrays = operands([name] * 2)
    cases = {}
    for ufunc in (
        numpy.add,
        numpy.multiply,
        numpy.divide,
        numpy.less,
        numpy.equal,
        numpy.maximum,
        numpy.minimum,
    ):
        call = f"{ufunc.__name__}_{name}"
        for literal in (1.0, -1.0, 2.0, 3.0):
            cases[f"{call}(a, constant_{name}({literal}))"] = ufunc(a, literal)
        cases[f"{call}(absolute_{name}(a), negative_{name}(b))"] = ufunc(abs(a), -b)
    for ufunc in (numpy.less, numpy.greater, numpy.equal):
        cases[f"{ufunc.__name__}_{name}(a, constant_{name}(0.0))"] = ufunc(a, 0)
    cases[f"multiply_{name}(a, cast_b8_{name}(less_{name}(a, b)))"] = a * (a < b)
    cases[f"add_{name}(a, cast_b8_{name}(less_{name}(a, b)))"] = a + (a < b)
    cases[f"subtract_{name}(a, a)"] = a - a
    cases[f"subtract_{name}(add_{name}(a, b), b)"] = a + b - b
    cases[f"add_{name}(multiply_{name}(a, b), b)"] = a * b + b
    cases[f"reciprocal_{name}(sqrt_{name}(a))"] = 1 / numpy.sqrt(a)
    cases[f"less_{name}(a, b) ? a : b"] = numpy.where(a < b, a, b)
    check(kind, arrays, cases)


@pytest.mark.parametrize(("kind", "name"), [*WIDE, ("careless", "f64")])
def test_results_that_nearly_tie(kind, name):
    a, b, c = arrays = list(probe._operands(DTYPES[name].type))
    cases = {
        f"divide_{name}(a, b)": a / b,
        f"sqrt_{name}(a)": numpy.sqrt(a),
        f"sqrt_{name}(c)": numpy.sqrt(c),
    }
    check(kind, arrays, cases)


@pytest.mark.sweep
@pytest.mark.parametrize("kind", ["native", "careless"])
def test_every_float32_significand(kind):
    for start in range(0x3F000000, 0x40000000, 2**22):
        a = numpy.arange(start, start + 2**22, dtype="u4").view("f4")
        b = numpy.random.default_rng(start).permutation(a)
        check(
            kind,
            [a, b],
            {"sqrt_f32(a)": numpy.sqrt(a), "reciprocal_f32(a)": 1 / a, "divide_f32(a, b)": a / b},
        )


def fused(a, b, c):
    """a * b + c by fractions, rounded once."""
    if not numpy.isfinite([a, b, c]).all():
        return c if numpy.isfinite([a, b]).all() else a * b + c
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    if exact == 0:
        return a * b + c
    info, size = numpy.finfo(a), abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)  # the denominator is a power of two
    size = round(size / unit) * unit
    return (1 if exact > 0 else -1) * (float(size) if size <= Fraction(float(info.max)) else numpy.inf)


@pytest.mark.parametrize(("kind", "name"), WIDE)
def test_fma_and_product_error(kind, name):
    a, b, c = arrays = operands([name] * 3, 8000)
    c[::3] = (-a * b)[::3]
    c[1::6] = (a * b * numpy.random.default_rng(2).choice([-1.5, -0.5, 2.0**-20, 2.0**20], len(a)))[1::6]
    info = numpy.finfo(a.dtype)
    want = numpy.array(list(map(fused, a, b, c)), a.dtype)
    # The hardware's float32 may flush.
    flushed = numpy.any([(x != 0) & (abs(x) <= info.tiny) for x in (a, b, c, want)], axis=0)
    hardware = name == "f32" and device(kind).stream.shaders.library.flags["FUSED_FMA"]
    safe = numpy.all([(abs(x) > info.tiny**0.25) & (abs(x) < info.max**0.25) for x in (a, b)], axis=0)
    error = numpy.zeros_like(a)
    error[safe] = list(map(fused, a[safe], b[safe], -(a * b)[safe]))
    cases = {
        f"fma_{name}(a, b, c)": numpy.ma.array(want, mask=flushed & hardware),
        f"product_error_{name}(a, b, multiply_{name}(a, b))": numpy.ma.array(error, mask=~safe),
    }
    check(kind, arrays, cases)


@pytest.mark.parametrize(("kind", "name"), [WIDE[0], *WIDE[2:]])
def test_quick_operations(kind, name):
    a, b, c = arrays = list(numpy.random.default_rng(3).uniform(0.1, 9, (3, 1000)).astype(DTYPES[name]))
    cases = {
        f"quick_add_{name}(a, b)": (a + b, 0),
        f"quick_subtract_{name}(a, b)": (a - b, 0),
        f"quick_multiply_{name}(a, b)": (a * b, 0),
        f"quick_divide_{name}(a, b)": (a / b, 3),
        f"quick_sqrt_{name}(a)": (numpy.sqrt(a), 3),
        f"multiply_add_{name}(a, b, c)": (a * b + c, 1),
    }
    results = evaluate(kind, arrays, [(text, name) for text in cases])
    for got, (want, ulps) in zip(results, cases.values(), strict=True):
        numpy.testing.assert_array_max_ulp(got, want, ulps)


def test_the_probe_is_cached_and_not_counted(tmp_path, monkeypatch):
    default = get_device()
    with settings(cache_dir=tmp_path):
        fresh = Device(default.name, default.adapter)
        stream = fresh.stream
        first = ShaderCache(stream.backend, fresh.capabilities, fresh.stats, fresh.adapter)
        assert fresh.stats == Stats()
        monkeypatch.delattr(probe, "probe")
        again = ShaderCache(stream.backend, fresh.capabilities, fresh.stats, fresh.adapter)
    assert again.library.flags == first.library.flags == default.stream.shaders.library.flags


def test_the_probe_knows_lavapipe():
    default = get_device()
    if "llvmpipe" not in default.product:
        pytest.skip("other devices differ")
    flags = default.stream.shaders.library.flags
    assert all(flags[flag] for flag in probe.FLAGS if flag != "FUSED_FMA")


def test_the_probe_notices_a_wrong_instruction():
    default = get_device()
    stream = default.stream

    def build(kernel):
        wrong = kernel.replace("a / b", "a * (1.0 / b)").replace("a < b", "a < b - 1e-38")
        return stream.shaders.prepare([(wrong, 1)])[0].pipeline

    flags = probe.probe(stream.backend, build, default.capabilities.float64)
    assert not {"EXACT_DIVIDE32", "COMPARES_SUBNORMALS32"} & set(flags)
