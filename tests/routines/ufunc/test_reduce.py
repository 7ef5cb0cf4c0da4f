import math

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.comparing import assert_same
from support.examples import few

import gpuarray
from gpuarray.testing import assert_matches
from gpuarray.testing.strategies import (
    DTYPES,
    FLOATS,
    INTEGERS,
    arrays,
    axes,
    broadcastable,
    random_values,
    shapes,
)


@pytest.mark.parametrize("name", ["sum", "min", "max", "any", "all", "count_nonzero", "ptp"])
@few(5)
@given(st.data(), st.booleans())
def test_exact_reduction(name, data, keepdims):
    x = data.draw(arrays(values="whole" if name in ("sum", "ptp") else "any"))
    if name == "sum" and x.dtype == "float16":
        x = x[(slice(7),) * min(x.ndim, 3) + (slice(1),) * (x.ndim - 3)]
    if x.dtype.kind == "c":
        # Which of several NaNs comes out depends on the order.
        x = numpy.where(numpy.isnan(x), x.dtype.type(numpy.nan), x)
    axis = data.draw(axes(x.ndim))
    assert_same(
        lambda np, x: getattr(np, name)(x, axis=axis, keepdims=keepdims) + False,
        x,
        may_raise=TypeError if name == "ptp" and x.dtype == bool else (),
    )


@pytest.mark.parametrize("name", ["argmin", "argmax"])
@few(10)
@given(st.data(), st.booleans(), st.sampled_from(["whole", "any"]))
def test_position_of_extreme(name, data, keepdims, values):
    x = data.draw(arrays(DTYPES[::-1], shapes(1), values))
    axis = data.draw(st.none() | st.integers(-x.ndim, x.ndim - 1))
    assert_same(lambda np, x: getattr(x, name)(axis, keepdims=keepdims), x)


@few(6)
@given(st.data())
def test_prod(data):
    x = data.draw(arrays(INTEGERS, values="whole")) | 1
    axis = data.draw(axes(numpy.ndim(x)))
    assert_same(lambda np, x: (np.prod(x, axis), np.prod(np.sign(x) * 1.0, axis)), x)


@pytest.mark.parametrize("name", ["mean", "var", "std"])
@few(5)
@given(st.data(), st.booleans())
def test_moment(name, data, keepdims):
    x = data.draw(arrays([dtype for dtype in DTYPES if dtype != "float16"], shapes(max_size=600), "whole"))
    axis = data.draw(axes(x.ndim))
    # NumPy adds along an outer axis one row at a time, and its error grows as the root of their number.
    ulps = 0 if name == "mean" and x.dtype.kind != "c" else 4 + math.sqrt(x.size)
    assert_same(lambda np, x: getattr(x, name)(axis, keepdims=keepdims), x, ulps=ulps)


@few(8)
@given(st.data())
def test_initial_where_dtype_and_out(data):
    x = data.draw(arrays([*INTEGERS[::2], *FLOATS[1:]], shapes(1, 3), "whole"))
    mask = data.draw(arrays(bool, broadcastable(x.shape)))
    out = numpy.zeros(x.shape[1:], data.draw(st.sampled_from(["int32", "float64"])))
    assert_same(
        lambda np, x, mask, out: (
            np.sum(x, 0, "int8", where=mask, initial=5),
            np.max(x, -1, where=mask, initial=-1),
            np.mean(x, where=mask),
            np.add.reduce(x, out=out) is out,
            np.bitwise_xor.reduce(x > 0, None),
        ),
        x,
        mask,
        out,
    )


@pytest.mark.parametrize("shape", [(200_003,), (70_000, 3), (3, 70_000), (701, 303), (40, 50, 60)])
def test_long_reductions(shape):
    x = random_values(numpy.random.default_rng(0), "float32", shape, "whole")
    every = [None, *range(len(shape))] + [(0, 2)] * (len(shape) == 3)
    assert_same(lambda np, x: [x.sum(axis) for axis in every] + [x.argmax(), x.argmin(0)], x)


@pytest.mark.parametrize("shape, axis", [((3_000_000,), 0), ((40, 60_000), 1), ((60_000, 40), 0)])
def test_sums_are_as_accurate_as_pairwise_ones(shape, axis):
    for x in (numpy.full(shape, 0.1, "float32"), numpy.random.default_rng(1).random(shape, "float32")):
        exact = x.sum(axis, "float64")
        pairwise = numpy.ascontiguousarray(numpy.moveaxis(x, axis, -1)).sum(-1)
        error = abs(gpuarray.asnumpy(gpuarray.array(x).sum(axis)) - exact).max()
        assert error <= max(abs(pairwise - exact).max(), numpy.spacing(pairwise).max())


def test_long_sum_keeps_infinity():
    x = numpy.ones((300, 20_000), "float32")
    x[0, 5], x[1, 7], x[1, 19_000], x[2] = numpy.inf, numpy.inf, -numpy.inf, 3e38
    assert_same(lambda np, x: x.sum(1), x)


def test_variance_survives_a_large_mean():
    x = 1e9 + numpy.arange(50_000) % 3.0
    assert_matches(gpuarray.array(x).var(ddof=1), x.var(ddof=1), ulps=8)


def test_fusion_changes_no_bits():
    x = gpuarray.array(numpy.random.default_rng(2).normal(size=(300, 301)).astype("float32"))

    def sums():
        y = x * x.T[:300, :1] + 1
        return [
            gpuarray.asnumpy(r) for r in (y.sum(), y.sum(0), y / y.sum(1, keepdims=True), y[:, :3].sum(0))
        ]

    fused = sums()
    with gpuarray.settings(disable=gpuarray.settings.disable | {"fusion"}):
        assert_matches(sums(), fused)
    assert_matches(sums(), fused)


@pytest.mark.parametrize("name", ["sum", "max", "mean", "argmax", "all", "var"])
def test_empty(name):
    for axis in (None, 0, 1):
        raises = ValueError if name in ("max", "argmax") and axis != 1 else None
        assert_same(lambda np, x, axis: getattr(np, name)(x, axis), numpy.zeros((0, 3)), axis, raises=raises)
