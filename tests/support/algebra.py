"""Compares expressions in a, b and c with NumPy's, for the tests of products and linear algebra."""

import numpy
from support.comparing import assert_same

from gpuarray.testing import strategies


def whole(dtype, *shape):
    """Small whole numbers, whose sums are exact in any order."""
    return strategies.random_values(numpy.random.default_rng(sum(shape)), dtype, shape, "whole")


def normal(dtype, *shape):
    return strategies.random_values(numpy.random.default_rng(sum(shape)), dtype, shape, "finite") / 20


def _function(statement, arrays):
    return eval(f"lambda np, {', '.join('abc'[: len(arrays)])}: ({statement})")


def check(statement, *arrays, ulps=0.01, **options):
    """By default, exactly but for the sign of zero, which depends on the order of a sum."""
    assert_same(_function(statement, arrays), *arrays, ulps=ulps, **options)


def check_error(statement, *arrays, kind=(ValueError, TypeError, IndexError)):
    assert_same(_function(statement, arrays), *arrays, raises=kind)
