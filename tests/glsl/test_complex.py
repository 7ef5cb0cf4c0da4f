"""The loops of glsl/lib/complex."""

from fractions import Fraction

import numpy
import pytest
from support import maths
from support.maths import assert_identical, assert_none, by_function, open_target, targets

from gpuarray.runtime.devices import get_device

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
every_target = pytest.mark.parametrize("target", targets("complex64", in_ci=False))

EXACT = """positive negative conjugate rint add subtract divide reciprocal isnan isinf isfinite logical_not
    logical_and logical_or logical_xor equal not_equal less less_equal greater greater_equal maximum minimum
    fmax fmin""".split()


def special_and_sampled_pairs(dtype):
    pairs = maths.combinations(maths.special_values(dtype), 2), maths.samples("add", dtype, 20_000)
    return [numpy.concatenate(column) for column in zip(*pairs, strict=True)]


def few_specials(dtype, *sizes):
    parts = numpy.array([*sizes, *(-float(x) for x in sizes), numpy.nan], numpy.finfo(dtype).dtype)
    return maths.join(*maths.combinations(parts, 2))


@pytest.mark.parametrize(("name", "target"), by_function(maths.COMPLEX, "complex64", in_ci=("sqrt",)))
def test_function(name, target):
    maths.check_function(name, *open_target(target), count=16_000)


@pytest.mark.sweep
@pytest.mark.parametrize(("name", "target"), by_function(maths.COMPLEX, "complex64", in_ci=()))
def test_function_on_many_operands(name, target):
    maths.check_function(name, *open_target(target), count=400_000)


@every_target
def test_exact_loops_equal_numpy(target):
    dtype, device = open_target(target)
    pair = special_and_sampled_pairs(dtype)
    operands = [pair[: maths.ufunc(name).nin] for name in EXACT]
    expected = list(map(maths.on_host, EXACT, operands))
    results = maths.evaluate(
        list(map(maths.call, EXACT, operands)), [x.dtype for x in expected], pair, device
    )
    for result, wanted, inputs in zip(results, expected, operands, strict=True):
        assert_identical(result, wanted, *inputs)


@every_target
def test_clip_equals_numpy(target):
    dtype, device = open_target(target)
    operands = maths.combinations(few_specials(dtype, 1, numpy.inf), 3)
    assert_identical(maths.on_device("clip", operands, device), maths.on_host("clip", operands), *operands)


@every_target
def test_products(target):
    """One product of each part is fused, as in NumPy on any processor that can."""
    dtype, device = open_target(target)
    kind, real = maths.suffix(dtype), numpy.finfo(dtype).dtype
    rng = numpy.random.default_rng(2)
    a, b, c = (maths.join(*rng.normal(size=(2, 500)).astype(real)) for _ in range(3))
    calls = [f"multiply_{kind}(a, b)", f"square_{kind}(a)", f"multiply_add_{kind}(a, b, c)"]
    calls.append(f"make_complex_{maths.suffix(real)}(imag_{kind}(a), real_{kind}(b))")

    def fused(*columns):
        rows = zip(*(map(Fraction, column.tolist()) for column in columns), strict=True)
        return numpy.array([float(x * y + z) for x, y, z in rows], real)

    def product(a, b):
        return maths.join(fused(a.real, b.real, -a.imag * b.imag), fused(a.real, b.imag, a.imag * b.real))

    multiplied, squared, added, made = maths.evaluate(calls, [dtype] * 4, [a, b, c], device)
    assert_identical(multiplied, product(a, b), a, b)
    assert_identical(squared, product(a, a), a)
    assert_identical(made, maths.join(a.imag, b.real))
    assert (abs(added - (a * b + c)) <= 3 * numpy.finfo(dtype).eps * (abs(a * b) + abs(c))).all()
    a, b = maths.combinations(few_specials(dtype, 0, 1, 3, numpy.inf), 2)
    assert_identical(maths.evaluate(calls, [dtype] * 4, [a, b, a], device)[0], a * b, a, b)


@every_target
def test_products_keep_subnormals(target):
    dtype, device = open_target(target)
    a = few_specials(dtype, 0, numpy.finfo(dtype).tiny / 4, numpy.finfo(dtype).tiny)
    a, b = (grid.ravel() for grid in numpy.meshgrid(a, few_specials(dtype, 0.25, 2.0**40)))
    assert_identical(maths.on_device("multiply", [a, b], device), a * b, a, b)


@every_target
def test_whole_powers_equal_numpy(target):
    dtype, device = open_target(target)
    z = numpy.concatenate([maths.special_values(dtype), *maths.samples("exp", dtype, 4000)])
    exponents = numpy.resize(numpy.arange(-99, 100), len(z)).astype(dtype)
    assert_identical(maths.on_device("power", [z, exponents], device), z**exponents, z, exponents)
    literals = [-5, -1, 0, 1, 2, 3, 4, 16]
    calls = [f"whole_power_{maths.suffix(dtype)}(a, {n})" for n in literals]
    for n, result in zip(literals, maths.evaluate(calls, [dtype] * len(calls), [z], device), strict=True):
        assert_identical(result, numpy.power(z, numpy.full_like(z, n)), z)


@every_target
def test_power_of_special_values(target):
    dtype, device = open_target(target)
    grids = numpy.meshgrid(
        few_specials(dtype, 0, 0.5, 1, 3, numpy.inf), few_specials(dtype, 0, 0.375, numpy.inf)
    )
    operands = [grid.ravel() for grid in grids]
    result, expected = maths.on_device("power", operands, device), maths.on_host("power", operands)
    # C leaves the signs open for exp(-inf + nan * 1j), which is zero.
    unsigned = (result == 0) & (expected == 0) & numpy.isinf(operands).any(axis=0)
    assert_none(maths.differ_in_kind(result, expected) & ~unsigned, *operands, result, expected)


@every_target
def test_small_imaginary_parts_keep_their_digits(target):
    """Complex-step differentiation needs this, which a bound on the modulus does not give."""
    dtype, device = open_target(target)
    info = numpy.finfo(dtype)
    z = (numpy.linspace(0.05, 0.95, 50) + 1e-20j).astype(dtype)
    for name in sorted(set(maths.COMPLEX) - {"power", "absolute"}):
        result, true = maths.on_device(name, [z], device), maths.reference(name, [z])
        for part in (numpy.real, numpy.imag):
            numpy.testing.assert_allclose(part(result), part(true), rtol=4 * info.eps, err_msg=name)


def test_every_complex_loop_has_a_function():
    defined = get_device().stream.shaders.library
    ufuncs = [u for u in vars(numpy._core.umath).values() if isinstance(u, numpy.ufunc)]
    wanted = {
        f"{u.__name__}_{maths.suffix(numpy.dtype(loop[0]))}"
        for u in ufuncs
        for loop in u.types
        if loop[0] in "FD" and u.signature is None and not u.__name__.startswith("_")
    }
    assert len(wanted) > 100
    assert [name for name in sorted(wanted) if name not in defined] == []
