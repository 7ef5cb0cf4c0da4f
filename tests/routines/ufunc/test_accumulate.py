"""Running totals."""

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.exceptions import AxisError
from support.comparing import assert_same
from support.samples import cases, check, expressions

import gpuarray
from gpuarray.testing import assert_matches
from gpuarray.testing.strategies import DTYPES, arrays, random_values, shapes

RNG = numpy.random.default_rng(0)


@pytest.mark.parametrize(
    "shape, axis",
    cases(
        [((9000,), 0), ((700, 7), 1), ((3, 41, 70), 1)],
        [
            *[((n,), 0) for n in (1, 6, 1792, 1793)],
            *[((700, n), 1) for n in (1, 2, 13)],
            *[((5, 897), 1), ((3, 4000), 1), ((512, 1800), 1), ((5000, 3), 0)],
        ],
    ),
)
def test_every_way_of_cutting_an_axis(shape, axis):
    assert_same(lambda np, a: np.cumsum(a, axis), RNG.integers(-99, 99, shape, numpy.int32))


@pytest.mark.parametrize(
    "name, dtype",
    [
        ("add", "?"),
        ("add", "D"),
        ("multiply", "b"),
        ("maximum", "f"),
        ("logical_xor", "d"),
        ("subtract", "f"),
        ("not_equal", "?"),
    ],
)
def test_accumulate(name, dtype):
    a = random_values(RNG, dtype, (3, 1000), "whole" if name == "add" else "any")
    assert_same(lambda np, a: [getattr(np, name).accumulate(a, axis) for axis in (0, 1)], a)


@pytest.mark.sweep
@given(
    arrays(DTYPES, shapes(1), "whole"),
    st.sampled_from("add maximum fmin logical_or bitwise_xor gcd".split()),
    st.integers(-2, 2),
)
def test_accumulate_on_any_array(a, name, axis):
    assert_same(lambda np, a: getattr(np, name).accumulate(a, axis), a, may_raise=(TypeError, AxisError))


@pytest.mark.one_backend
@expressions("""
    a.cumsum()
    a.T.cumsum(0)
    np.broadcast_to(a[0], a.shape).cumsum(0)
    a[::-1, 1::2].cumsum(1)
    np.cumsum(a[0, 0, ...])
    np.cumsum(a[:0], 1)
    np.cumsum(a, 2)  # AxisError
    np.cumsum(a, 1, out=a) is a
    np.cumsum(a, 1, out=a[1:])  # ValueError
    np.cumsum(a, 0, "e")
    np.cumsum(-0.0 * abs(a))
    np.cumprod(a, 1)
    np.add.accumulate(a, None)  # ValueError
    np.cumulative_sum(a)  # ValueError
    np.cumulative_sum(a, axis=1, include_initial=True)
    np.cumulative_prod(a[0], include_initial=True, out=np.empty(7))
""")
def test_arguments(expression):
    check(expression, a=random_values(RNG, "d", (5, 6), "whole"))


@pytest.mark.one_backend
def test_a_long_float32_sum_keeps_its_digits():
    a = RNG.random(3_300_000, numpy.float32)
    assert_matches(gpuarray.array(a).cumsum(), a.cumsum(dtype=float).astype("f"), ulps=8)
