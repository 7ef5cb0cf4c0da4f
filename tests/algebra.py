"""Compares expressions in a, b and c with NumPy's, for the tests of products and linear algebra."""

import warnings

import numpy
import pytest

from gpuarray.testing import assert_same_as_numpy, strategies


def whole(dtype, *shape):
    """Small whole numbers, whose sums are exact in any order."""
    return strategies.random_values(numpy.random.default_rng(sum(shape)), dtype, shape, "whole")


def normal(dtype, *shape):
    return strategies.random_values(numpy.random.default_rng(sum(shape)), dtype, shape, "finite") / 20


def _function(statement, arrays):
    return eval(f"lambda np, {', '.join('abc'[: len(arrays)])}: ({statement})")


def check(statement, *arrays, ulps=0.01, **options):
    """By default, exactly but for the sign of zero, which depends on the order of a sum."""
    function = _function(statement, arrays)
    with warnings.catch_warnings(action="ignore"):
        function(numpy, *(array.copy() for array in arrays))  # a slip in a test must not pass as an error
    assert_same_as_numpy(function, *arrays, ulps=ulps, **options)


def check_error(statement, *arrays, kind=(ValueError, TypeError, IndexError)):
    function = _function(statement, arrays)
    with pytest.raises(kind):
        function(numpy, *arrays)
    assert_same_as_numpy(function, *arrays)
