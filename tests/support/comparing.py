"""The suite's comparison with NumPy. A case that is meant to raise must say so.

The public `assert_same_as_numpy` accepts any error that both sides raise, so a slip in a case would pass.
"""

import builtins
import collections
import re

import hypothesis
import numpy
import pytest

import gpuarray
from gpuarray.testing import assert_same_as_numpy

# Of the test in progress: how many cases were "compared", and how many "excused" by `may_raise`.
tally = collections.Counter()


def _leaves(value):
    return [leaf for item in value for leaf in _leaves(item)] if isinstance(value, tuple | list) else [value]


def _reference(function, args, raises, may_raise):
    """NumPy's side. It fails with `pytest.fail`, which the public helper does not take for NumPy's error."""
    before, result = gpuarray.stats(), None
    try:
        result = function(numpy, *args)
    except Exception as error:
        if not isinstance(error, raises or may_raise):
            pytest.fail(f"NumPy raised {error!r}, which the case does not expect")
        raise
    finally:
        leaves = _leaves([result, args])
        if gpuarray.stats() != before or any(isinstance(leaf, gpuarray.GPUArray) for leaf in leaves):
            pytest.fail("NumPy's side used gpuarray, which would be compared with itself")
    if raises:
        pytest.fail(f"NumPy did not raise {raises}")
    if result is None and not any(type(arg) is numpy.ndarray for arg in args):
        pytest.fail("there is no result to compare, and no array that could have been written")
    return result


def assert_same(function, *args, raises=None, may_raise=(), **tolerance):
    """`assert_same_as_numpy`, but both sides must raise `raises`, and may raise nothing else but `may_raise`.

    `may_raise` is for drawn or swept cases, of which NumPy refuses some. The test must still compare a value,
    and a refused example is checked but does not count among those that Hypothesis draws.
    """
    returned = []

    def watched(np, *args):
        if np is not numpy:
            return function(np, *args)
        returned.append(_reference(function, args, raises, may_raise))
        return returned[0]

    assert_same_as_numpy(watched, *args, **tolerance)
    if returned:
        tally["compared"] += 1
    elif not raises:
        tally["excused"] += 1
        if hypothesis.currently_in_test_context():
            hypothesis.reject()


def check_tally():
    if tally["excused"] and not tally["compared"]:
        pytest.fail(f"NumPy refused all {tally['excused']} cases, so the test compared no value")


def refusal(line, dtype=None):
    """The error that a line of a table names, as in `# ValueError`, or None.

    `# TypeError for bc, OverflowError for u` applies only to those kinds of dtype.
    """
    for name, kinds in re.findall(r"(\w+)(?: for (\w+))?", line.partition("  # ")[2]):
        if not kinds or numpy.dtype(dtype).kind in kinds:
            return getattr(numpy.exceptions, name, None) or getattr(builtins, name)
    return None
