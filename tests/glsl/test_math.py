"""The real functions of glsl/lib/math."""

import runpy
from pathlib import Path

import numpy
import pytest
from support import maths
from support.maths import assert_accurate, assert_identical, assert_none, by_function, open_target, targets
from support.shaders import run_kernel

from gpuarray.runtime.devices import get_device

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
every_target = pytest.mark.parametrize("target", targets("float32", in_ci=False))


@pytest.mark.parametrize(("name", "target"), by_function(maths.REAL, "float32", in_ci=("exp", "log", "sin")))
def test_function(name, target):
    maths.check_function(name, *open_target(target), count=40_000)


@pytest.mark.sweep
@pytest.mark.parametrize(("name", "target"), by_function(maths.REAL, "float32", in_ci=()))
def test_function_on_many_operands(name, target):
    maths.check_function(name, *open_target(target), count=1_000_000)


def test_float16_is_rounded_from_float32():
    x = numpy.arange(2**16, dtype="uint16").view("float16")
    y = numpy.random.default_rng(0).permutation(x)
    names = [name for name in maths.REAL if name not in maths.SPECIAL]
    operands = {name: [x, y][: maths.ufunc(name).nin] for name in names}
    results = maths.evaluate(
        [maths.call(name, operands[name]) for name in names], [x.dtype] * len(names), [x, y]
    )
    for name, result in zip(names, results, strict=True):
        true = maths.reference(name, operands[name])
        assert maths.errors(name, operands[name], result, true).max() < 0.501, name
        assert_none(maths.differ_in_kind(result, true.astype("float16")), *operands[name], result)


@every_target
def test_exact_cases_are_exact(target):
    dtype, device = open_target(target)
    info = numpy.finfo(dtype)

    def check(name, expected, *operands):
        operands = [numpy.array(x, dtype) for x in operands]
        assert_identical(maths.on_device(name, operands, device), numpy.array(expected, dtype), *operands)

    k = numpy.arange(info.minexp - info.nmant, info.maxexp)
    check("exp2", numpy.ldexp(1.0, k), k)
    check("log2", k, numpy.ldexp(1.0, k))
    check("power", numpy.ldexp(1.0, k), numpy.full(len(k), 2), k)
    k = range(-info.precision * 5, info.precision * 5)
    check("log10", k, [float(f"1e{j}") for j in k])
    n = numpy.arange(1, 256)
    check("cbrt", -n, -(n**3))
    check("hypot", n * n + 1, n * n - 1, 2 * n)
    check("power", n, n * n, numpy.full(len(n), 0.5))
    check("logaddexp2", n + 1, n, n)
    cases = [(b**e, b, e) for b in range(-99, 100) for e in range(40) if dtype.type(b**e).item() == b**e]
    check("power", *zip(*cases, strict=True))
    x = maths.samples("exp", dtype, 8000)[0]
    check("power", x, x, numpy.ones_like(x))
    for name in ("exp", "cos", "cosh", "erfc"):
        check(name, [1], [0])
    check("arctan2", numpy.pi * numpy.arange(5) / 4, [0, 1, 1, 1, 0], [1, 1, 0, -1, -1])
    check("arcsin", [numpy.pi / 2], [1])
    check("arccos", [0, numpy.pi / 2, numpy.pi], [1, 0, -1])


@every_target
def test_angles_nearest_to_multiples_of_half_pi(target):
    """In each binade, the numerators of pi/2's convergents are where the reduction cancels most."""
    dtype, device = open_target(target)
    info = numpy.finfo(dtype)
    angles = []
    with maths.mpmath.workprec(2 * info.maxexp):
        for shift in range(1 - info.nmant, info.maxexp - info.nmant):
            rest, before, whole = maths.mpmath.ldexp(2 / maths.mpmath.pi, shift) % 1, 0, 1
            while whole < 2 ** (info.nmant + 1):
                angles.append(numpy.ldexp(float(whole), shift))
                step, rest = int(1 / rest), 1 / rest % 1
                before, whole = whole, step * whole + before
    x = [numpy.array(angles, dtype)]
    assert min(abs(maths.reference("cos", x))) < info.eps / 32
    for name in ("sin", "cos", "tan"):
        assert_accurate(name, x, maths.on_device(name, x, device), maths.reference(name, x))


def test_functions_take_nothing_from_lavapipes_loop_limit():
    kernel = """layout(local_size_x = 256) in;
    void main() {
        if (gl_LocalInvocationID.x != 0u) return;
        f32 x = load_f32(0, 0u);
        uint rounds = 0u;
        for (; rounds < parameter(0); rounds++) {
            x = whole_power_f32(sin_f32(x * 1e20), 5) + half_power_f32(abs(x) + 1.0, -7);
        }
        store_f32(0, 0u, x);
        store_u32(1, 0u, rounds);
    }"""
    arrays = [numpy.ones(1, "float32"), numpy.zeros(1, "uint32")]
    assert run_kernel(get_device(), kernel, arrays, 1, (40_000,))[1] == 40_000


def check_literal_powers(function, literals, exponents, dtype, device):
    info, rng = numpy.finfo(dtype), numpy.random.default_rng(1)
    reach = rng.choice([max(abs(e), 1) for e in exponents], 20_000)
    x = 2.0 ** (rng.uniform(info.minexp - info.nmant, info.maxexp, len(reach)) / reach)
    x = numpy.concatenate(
        [x.astype(dtype), *maths.samples("exp", dtype, 20_000), maths.special_values(dtype)]
    )
    x = numpy.concatenate([numpy.arange(10, dtype=dtype) ** 2, x])
    calls = [f"{function}_{maths.suffix(dtype)}(a, {n})" for n in literals]
    for exponent, result in zip(
        exponents, maths.evaluate(calls, [dtype] * len(calls), [x], device), strict=True
    ):
        operands = [x, numpy.full_like(x, exponent)]
        true = maths.reference("power", operands)
        assert_accurate("power", operands, result, true)
        assert_none(maths.differ_in_kind(result, true.astype(dtype)), *operands, result)
        exact = true[:10] == true[:10].astype(dtype)
        assert_identical(result[:10][exact], true[:10][exact].astype(dtype))


@every_target
def test_whole_powers(target):
    literals = [-63, -16, -7, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 15, 16, 63]
    check_literal_powers("whole_power", literals, literals, *open_target(target))


@every_target
def test_half_powers(target):
    literals = range(-7, 8, 2)
    check_literal_powers("half_power", literals, [n / 2 for n in literals], *open_target(target))


@pytest.mark.one_backend
@pytest.mark.parametrize("name", maths.REAL)
def test_reference_agrees_with_mpmath(name):
    operands = maths.samples(name, numpy.dtype("float32"), 80)
    true = maths.reference(name, operands)
    keep = numpy.isfinite(true.astype("float32"))
    exact = maths.exact(name, [x[keep] for x in operands])
    numpy.testing.assert_allclose(true[keep], exact.astype("float64"), rtol=1e-10, atol=1e-50)


def test_every_inexact_loop_has_a_function():
    defined = get_device().stream.shaders.library
    wanted = {
        f"{name}_{maths.suffix(numpy.dtype(loop[0]))}"
        for name in [*maths.REAL, "float_power"]
        for loop in maths.ufunc(name).types
        if loop[0] in "efd"
    }
    assert len(wanted) > 80
    assert [name for name in sorted(wanted) if name not in defined] == []


@pytest.mark.one_backend
def test_coefficients_are_current():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/coefficients.py"))
    assert script["TARGET"].read_text(encoding="utf-8") == script["generate"]()
