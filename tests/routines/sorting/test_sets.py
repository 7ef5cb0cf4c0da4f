"""Distinct values and set operations."""

import numpy
import pytest
from support.samples import check, dtypes, expressions, values, with_nans

import gpuarray

pytestmark = pytest.mark.one_backend


@pytest.mark.parametrize("dtype", dtypes("f"))
@expressions("""
    np.unique(a), np.unique(a, True, True, True), np.unique(a.T, return_counts=True, equal_nan=False)
    np.unique_all(a), np.sort(np.unique_values(a)), np.unique_counts(a), np.unique_inverse(a).values
    np.isin(a, b), np.isin(a.T, b[:5], invert=True), np.isin(a, b[:0]), np.isin(b[0], a)
    np.union1d(a, b), np.intersect1d(a, b), np.setxor1d(a, b), np.setdiff1d(a, b)
    np.intersect1d(a, b, return_indices=True)
    np.ediff1d(a), np.ediff1d(a, b[:2], b[2])  # TypeError for b
""")
def test_functions(dtype, expression):
    a, b = with_nans(dtype, 9, 11, kind="whole"), values(dtype, 40, kind="whole", seed=4)
    check(expression, a=a, b=b[b.real != 1], ulps=0.1)


@expressions("""
    np.unique(a, True, True, True, axis=0)
    np.unique(a.reshape(20, 3, 5), return_counts=True, axis=1), np.unique(a[:, :1], axis=0)
    np.unique(a[:1, :1], True, True, True), np.unique(a[:0]), np.unique(a[:1], axis=0)
    np.unique(a, axis=2)  # AxisError
    np.isin(a, [1.5, 1]), np.isin(a, range(1, 30), kind="table"), np.isin(a, 1)
    np.isin(a, [0.5], kind="table")  # ValueError
    np.isin(a, [1], kind="nonsense")  # ValueError
    np.setdiff1d(a[0], [7], True), np.intersect1d(a, []), np.setxor1d(a[:0], a), np.setdiff1d(a, a)
    np.ediff1d(a, 0.5)  # TypeError
""")
def test_arguments(expression):
    check(expression, a=values("i4", 60, 5, kind="whole") % 2)


@pytest.mark.parametrize(("dtype", "low"), [("b", -128), ("I", 2**32 - 250), ("q", -(2**63))])
def test_integers_of_a_short_range_are_counted(monkeypatch, dtype, low):
    monkeypatch.setattr("gpuarray.routines.sorting.sets.MIN_COUNTED", 1)
    monkeypatch.setattr("gpuarray.routines.sorting.sets._runs", None)
    a = (numpy.random.default_rng(1).integers(84, size=(30, 21)) * 3 + low).astype(dtype)
    check("np.unique(a.T, True, True, True), np.unique(a * 0)", a=a)


def test_signed_and_unsigned_64_bit_values_stay_distinct():
    a = numpy.array([-1, 2**62, 2**62 + 1, 5])
    b = numpy.array([2**64 - 1, 2**62 + 1, *range(20)], numpy.uint64)
    assert gpuarray.isin(a, b).tolist() == [False, False, True, True]


@pytest.mark.sweep
def test_large():
    a = numpy.random.default_rng(5).integers(-40_000, 40_000, 1_000_000)
    check("np.unique(a, True, True, True), np.isin(a, a[:9999])", a=a)
    check("np.unique(a, True, True, True, 0)", a=numpy.tile(a.reshape(500, -1) % 2, (2, 1)))
