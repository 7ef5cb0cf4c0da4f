"""`gpuarray.testing` notices each way in which a result can be wrong."""

import numpy
import pytest
from hypothesis import given

import gpuarray
from gpuarray.testing import assert_matches, assert_same_as_numpy, mirrored, strategies

pytestmark = pytest.mark.one_backend

HOST = numpy.array([[0.0, 1.0], [2.0, numpy.nan]])


@pytest.mark.parametrize(
    "wrong",
    [
        numpy.nextafter(HOST, 9),
        numpy.where(HOST == 0, -0.0, HOST),
        numpy.nan_to_num(HOST),
        HOST.astype("float32"),
        HOST[None],
        numpy.asfortranarray(HOST),
    ],
    ids=["last bit", "sign of zero", "NaN", "dtype", "shape", "order"],
)
def test_a_wrong_result_fails(wrong):
    assert_matches(gpuarray.asarray(HOST), HOST)
    with pytest.raises(AssertionError):
        assert_matches(gpuarray.asarray(wrong), HOST)


def test_ulps_bound_the_error():
    assert_matches(HOST * (1 + 2**-51), HOST, ulps=2)
    with pytest.raises(AssertionError, match=r"2 of 4 differ; at \(0, 1\)"):
        assert_matches(HOST * (1 + 2**-50), HOST, ulps=2)


def test_a_stray_write_and_a_missing_error_fail():
    with pytest.raises(AssertionError, match="differ"):
        assert_same_as_numpy(lambda np, x: x.fill(7) if np is gpuarray else None, HOST)
    with pytest.raises(AssertionError, match="did not raise IndexError"):
        assert_same_as_numpy(lambda np, x: x[9 * (np is numpy)], HOST)


@given(strategies.arrays())
def test_mirrored_keeps_the_strides(host):
    array = mirrored(host)
    assert type(array) is gpuarray.GPUArray
    assert [s for s, n in zip(array.strides, host.shape, strict=True) if n > 1] == [
        s for s, n in zip(host.strides, host.shape, strict=True) if n > 1
    ]
    assert array.tobytes() == host.tobytes()
