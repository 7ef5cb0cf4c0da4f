"""bfloat16 arrays against ml_dtypes' own loops."""

import numpy
import pytest
from ml_dtypes import bfloat16
from support.algebra import whole
from support.counting import counting

import gpuarray
from gpuarray import nn
from gpuarray.testing import assert_matches

one_backend, sweep = pytest.mark.one_backend, pytest.mark.sweep
EVERY = numpy.arange(1 << 16, dtype="H").view(bfloat16)


def check(statement, *arrays, ulps=0):
    function = eval(f"lambda np, {', '.join('abc'[: len(arrays)])}: [{statement}]")
    with numpy.errstate(all="ignore"):
        wanted = function(numpy, *(array.copy() for array in arrays))
        for got, want in zip(function(gpuarray, *map(gpuarray.array, arrays)), wanted, strict=True):
            assert got.dtype == want.dtype
            wide = "f" if want.dtype == bfloat16 else want.dtype
            got, want = (gpuarray.asnumpy(x).astype(wide) for x in (got, want))
            assert_matches(got, want, ulps * 2**16 + 0.01)


def test_arithmetic_on_every_value():
    other = numpy.random.default_rng(0).permutation(EVERY)
    check(
        "a + b, a * b - 0.3, a / b, np.sqrt(a), abs(a) < b, np.maximum(a, b), a * np.float32(3)", EVERY, other
    )


@sweep
def test_the_other_loops():
    other = numpy.random.default_rng(0).permutation(EVERY)
    for (
        name
    ) in "negative floor ceil trunc rint sign signbit isnan isfinite square reciprocal logical_not".split():
        check(f"np.{name}(a)", EVERY)
    for name in "copysign fmin fmax heaviside fmod remainder equal logical_xor".split():
        check(f"np.{name}(a, b)", EVERY, other)
    for name in "exp exp2 expm1 log log2 log1p cbrt sin tan arcsin arctan sinh tanh arccosh deg2rad".split():
        check(f"np.{name}(a)", EVERY, ulps=1)
    check(
        "np.hypot(a, b), np.arctan2(a, b), np.logaddexp(a, b), a**b, a**2, a**3, a // 3", EVERY, other, ulps=1
    )


@one_backend
def test_casts_round_once():
    ties = (numpy.arange(1 << 16, dtype="I") << 16 | 0x8000).view("f")
    check("a.astype(bfloat16), np.nextafter(a, 0).astype(bfloat16), b.astype(float)", ties, EVERY)
    # These lie over a tie by less than the types on the way can hold.
    above = gpuarray.array([1 + 2**-8 + 2**-40, 2**-134 + 2**-170]).astype(bfloat16)
    assert above.view("H").tolist() == [0x3F81, 1]
    above = gpuarray.array([2**60 + 2**52 + 1, -(2**60) - 2**52 - 1, 2**60 + 2**52, -3]).astype(bfloat16)
    assert [int(x) for x in gpuarray.asnumpy(above)] == [2**60 + 2**53, -(2**60) - 2**53, 2**60, -3]


@one_backend
@pytest.mark.parametrize(
    "statement",
    [
        "a.T.copy(), a.sum(1), a.argmax(0), a * a.max(), a.max(1, where=a < -1, initial=-9), a @ a.T, a.dot(a.T)",
        pytest.param(
            "a[[2, 0]], a[a > 0], np.concatenate([a, a]), np.where(a > 0, a, 0.5), a.mean(1)", marks=sweep
        ),
        pytest.param(
            "np.full(5, 0.3, bfloat16), np.eye(3, dtype='bfloat16'), np.ones_like(a), np.triu(a)", marks=sweep
        ),
        pytest.param(
            "a.__setitem__([0, 2], 3.3) or a, a.__setitem__(a > 1, 0) or a.__iadd__(a[0])", marks=sweep
        ),
    ],
)
def test_functions(statement):
    check(statement, whole("f", 4, 5).astype(bfloat16))


@one_backend
def test_a_long_sum_is_kept_in_float32():
    assert gpuarray.ones(4096, bfloat16).sum() == 4096


@one_backend
def test_other_functions_fall_back(allow_fallback):
    with counting() as counts:
        check(
            "np.sort(a), np.cumsum(a), np.arange(9, dtype=bfloat16), np.nextafter(a, a + 1)", EVERY[-900:-200]
        )
    assert counts.host_calls == 4


@one_backend
@pytest.mark.parametrize("min_size", [16384, pytest.param(0, marks=sweep)])
def test_gradients(min_size):
    def loss(w, x):
        return (nn.relu(nn.conv2d(x, w.astype(x.dtype))) * 0.5).astype("f").sum()

    w, x = whole("f", 2, 3, 2, 2), whole("f", 1, 3, 3, 3)
    with gpuarray.settings(min_size=min_size):
        got, want = (gpuarray.grad(loss)(w, gpuarray.array(x, dtype)) for dtype in (bfloat16, "f"))
    numpy.testing.assert_array_equal(got, want)
