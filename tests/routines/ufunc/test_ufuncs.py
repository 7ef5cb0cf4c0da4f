"""The whole op table against NumPy, over dtypes, special values, broadcasting and strides."""

import operator

import numpy
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from support.comparing import assert_same
from support.examples import few
from support.samples import cases

import gpuarray
from gpuarray.core.loops import resolve
from gpuarray.testing import assert_matches
from gpuarray.testing.strategies import (
    DTYPES,
    FLOATS,
    INTEGERS,
    arrays,
    broadcastable,
    shapes,
    special_values,
)
from gpuarray.trace.layout import dense
from gpuarray.trace.table import UFUNCS

NUMERIC = {
    ufunc.__name__: ufunc
    for ufunc in vars(numpy).values()
    if isinstance(ufunc, numpy.ufunc) and ufunc.signature is None and ufunc is not numpy.isnat
}
ROUNDED = {name for name, cost in UFUNCS.items() if cost >= 24} - {
    "floor_divide",
    "remainder",
    "fmod",
    "divmod",
}
# NumPy's own vector routines are up to 4 ULP from the true value, and ours up to 2; 4 for complex.
REAL_ULPS, COMPLEX_ULPS = 6, 8


def loops(ufunc):
    codes = [signature.split("->")[0] for signature in ufunc.types]
    return [tuple(map(numpy.dtype, code)) for code in codes if set(code) <= set("?bBhHiIlLqQefdFD")]


@pytest.mark.one_backend
@pytest.mark.parametrize(
    "codes", cases(["iq"], [], [a + b for a in "?bBhHiI" for b in "qQ" if a + b != "iq"])
)
def test_integers_widened_in_the_kernel_that_uses_them(codes):
    def results(np, narrow, wide):
        names = "floor_divide remainder fmod gcd lcm left_shift right_shift less maximum".split()
        widened = narrow.astype(wide.dtype)
        pairs = [getattr(np, name)(*pair) for name in names for pair in ((widened, wide), (wide, widened))]
        return *pairs, abs(widened), np.sign(widened), np.bitwise_count(widened), np.less(narrow, wide)

    assert_same(results, *numpy.meshgrid(*map(special_values, codes)))


def test_every_ufunc_is_in_the_table():
    assert NUMERIC.keys() <= UFUNCS.keys()


@pytest.mark.parametrize("name", NUMERIC)
def test_every_loop_has_a_kernel(name):
    ufunc, device = NUMERIC[name], gpuarray.default_device()
    for dtypes in loops(ufunc):
        assert len(resolve(device, ufunc, tuple(dense(dtype, (3,)) for dtype in dtypes))) == ufunc.nout


@pytest.mark.parametrize("name", NUMERIC)
@few(2)
@given(st.data())
def test_ufunc(name, data):
    ufunc = NUMERIC[name]
    # Hypothesis starts with the first choice, which should not be bool every time.
    choices = loops(ufunc)
    start = sum(name.encode()) % len(choices)
    dtypes = data.draw(st.sampled_from(choices[start:] + choices[:start]))
    shape = (*data.draw(shapes(max_dims=2, max_size=200)), 67)
    is_complex = dtypes[0].kind == "c"
    # NumPy's complex powers lose digits as their operands grow; tests/glsl checks ours against mpmath.
    values = "whole" if is_complex and ("power" in name or name == "exp2") else "any"
    operands = [data.draw(arrays(dtypes[0], shape, values))]
    operands += [data.draw(arrays(dtype, broadcastable(shape), values)) for dtype in dtypes[1:]]
    if is_complex and "power" in name:
        operands[1] = operands[1].real.astype(dtypes[1])
    # Which of two equal zeros wins is up to the platform.
    settle = (lambda x: x + False) if name in ("maximum", "minimum", "fmax", "fmin") else (lambda x: x)
    ulps = COMPLEX_ULPS if is_complex else REAL_ULPS if name in ROUNDED else 0
    if is_complex and (name in ROUNDED or name in ("multiply", "square", "divide", "reciprocal", "sign")):
        # Whether NumPy's own products overflow on the way depends on the processor's fused multiply-add.
        operands = [numpy.where(numpy.isfinite(x) & (abs(x) > 1e18), x.dtype.type(3), x) for x in operands]
    if name == "log1p" and is_complex:
        # NumPy's loses digits near zero; tests/glsl checks ours there.
        operands[0][abs(operands[0]) < 0.25] = 3
    if name.startswith("logaddexp"):
        # Where the larger operand cancels the logarithm, NumPy too loses digits; tests/glsl checks ours there.
        with numpy.errstate(all="ignore"):
            result = ufunc(*operands)
            operands[0][abs(result) < result - numpy.maximum(*operands)] = 3
    if name == "power" and dtypes[1].kind == "i":
        # One negative exponent makes NumPy refuse them all.
        assert_same(
            lambda np, x, y: np.power(x, y), *operands, raises=ValueError if (operands[1] < 0).any() else None
        )
        operands[1] = operands[1] & numpy.iinfo(dtypes[1]).max
    assert_same(lambda np, *xs: settle(getattr(np, name)(*xs)), *operands, ulps=ulps)


@pytest.mark.parametrize("name", ["erf", "erfc", "expit"])
def test_scipy_special(name):
    x = numpy.linspace(-5, 5, 1001, dtype="float32")
    function = getattr(scipy.special, name)
    result = function(gpuarray.array(x))
    assert isinstance(result, gpuarray.GPUArray)
    assert_matches(result, function(x.astype(float)).astype("float32"), ulps=2)


SCALARS = [
    True,
    3,
    -2,
    300,
    2**63,
    2**70,
    0.1,
    -0.0,
    1e300,
    1j,
    numpy.int8(3),
    numpy.uint64(7),
    numpy.float32(0.1),
]
OPERATORS = "add sub mul truediv floordiv mod and_ or_ xor lshift rshift lt ge eq ne".split()


@few(30)
@given(st.sampled_from(OPERATORS), arrays(values="finite"), st.sampled_from(SCALARS), st.sampled_from("lri"))
def test_operator_with_scalar(name, x, scalar, form):
    function = getattr(operator, f"i{name.rstrip('_')}" if form == "i" else name, getattr(operator, name))
    ulps = 4 if numpy.result_type(x, type(scalar)(1)).kind == "c" else 0
    assert_same(
        lambda np, x: function(scalar, x) if form == "r" else function(x, scalar),
        x,
        ulps=ulps,
        may_raise=(TypeError, OverflowError),
    )


@few(15)
@given(st.sampled_from(["add", "less", "subtract"]), st.data())
def test_mixed_dtypes_and_host_operands(name, data):
    x = data.draw(arrays())
    y = data.draw(arrays(DTYPES, broadcastable(x.shape)))
    assert_same(
        lambda np, x: (getattr(numpy, name)(x, y), getattr(np, name)(y.tolist(), x)),
        x,
        may_raise=(TypeError, OverflowError),
    )


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_scalar_exponents(dtype):
    x = numpy.array(
        [-numpy.inf, -3, -1, -0.0, 0, 0.3, 1, 7, numpy.inf, numpy.nan][
            dtype == "int16" : 8 if dtype == "int16" else None
        ],
        dtype,
    )
    exponents = [0, 1, 2, 3, 9, 0.5, 1.5, -1.5, 0.3] + [-1, -2] * (dtype != "int16")
    assert_same(lambda np, x: [x**exponent for exponent in exponents], x, ulps=REAL_ULPS)


@few(12)
@given(st.data(), st.sampled_from(["no", "safe", "same_kind", "unsafe"]), st.booleans())
def test_out_where_and_casting(data, casting, masked):
    out = data.draw(arrays([*INTEGERS[::2], *FLOATS], values="whole"))
    x, y = (data.draw(arrays([*INTEGERS[::2], *FLOATS], broadcastable(out.shape), "whole")) for _ in "xy")
    mask = data.draw(arrays(bool, broadcastable(out.shape))) if masked else True
    assert_same(
        lambda np, x, y, out, mask: np.add(x, y, out=out, where=mask, casting=casting) is out,
        x,
        y,
        out,
        mask,
        may_raise=TypeError,
    )


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "float32"},
        {"dtype": "int8"},
        {"signature": "dd->d"},
        {"order": "F"},
        {"order": "A"},
        {"order": "Z"},
    ],
)
def test_loop_and_order_keywords(options):
    x = numpy.arange(12, dtype="int32").reshape(3, 4).T
    assert_same(
        lambda np, x: (np.multiply(x, 3, **options), np.multiply.outer(x, x[0], **options)),
        x,
        raises=ValueError if options == {"order": "Z"} else None,
    )


def test_two_outputs():
    x, first, second = numpy.arange(-9.0, 9) / 4, numpy.zeros(18), numpy.zeros(18, "float32")
    assert_same(lambda np, x, a, b: (np.divmod(x, 0.7, a, b), divmod(3, x), np.frexp(x)), x, first, second)
    assert_same(lambda np, x: np.modf(x, out=(x, None)), x)


def test_host_array_as_out_is_written_and_returned():
    host = same = numpy.ones(5)
    host += gpuarray.arange(5)
    assert host is same
    assert host.tolist() == [1, 2, 3, 4, 5]


@few(25)
@given(arrays(values="finite"), st.sampled_from(DTYPES), st.sampled_from("KCFA"))
def test_astype(x, dtype, order):
    # A negative float has no defined unsigned value.
    x = abs(x) if dtype.kind == "u" and x.dtype.kind in "fc" else x
    assert_same(lambda np, x: np.asarray(x).astype(dtype, order), x)


@few(10)
@given(st.data())
def test_where_and_clip(data):
    x = data.draw(arrays([*INTEGERS, *FLOATS], values="finite"))
    y, condition = (
        data.draw(arrays(dtypes, broadcastable(x.shape), "finite")) for dtypes in (FLOATS, DTYPES)
    )
    assert_same(
        lambda np, x, y, c: (
            np.where(c, x, y),
            np.where(c, 2, x),
            np.clip(x, y, 9),
            x.clip(max=5),
            np.clip(x, -999, 3),
        ),
        x,
        y,
        condition,
    )


@few(8)
@given(arrays(DTYPES[1:], values="finite"), st.integers(-2, 3))
def test_round(x, decimals):
    assert_same(lambda np, x: np.round(x, decimals), x)


@few(8)
@given(arrays(shape=shapes(1, 3)), st.integers(0, 2), st.integers(-3, 3))
def test_diff_and_triangles(x, n, k):
    assert_same(lambda np, x: (np.diff(x, n, 0), np.triu(x, k), np.tril(x, k)), x)
    assert_same(lambda np, x: np.diff(x, prepend=1, append=x[..., :2]), x)
