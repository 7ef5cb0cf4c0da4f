"""Seeded operands, and tables of calls, for tests that compare with NumPy."""

import numpy
import pytest
from support.comparing import assert_same, refusal

from gpuarray.testing import strategies


def values(dtype, *shape, kind="any", seed=1):
    return strategies.random_values(numpy.random.default_rng(seed), dtype, shape, kind)


def with_nans(dtype, *shape, kind="finite"):
    a = values(dtype, *shape, kind=kind)
    if a.dtype.kind in "fc":
        a[numpy.random.default_rng(2).random(shape) < 0.2] = numpy.nan
    return a


def dtypes(common, among=strategies.DTYPES, once=""):
    """Parameters for each dtype: by their codes, for both back ends or for one. The rest are for the sweep."""
    marks = dict.fromkeys(once, pytest.mark.one_backend) | dict.fromkeys(common, ())
    return [
        pytest.param(dtype, marks=marks.get(dtype.char, pytest.mark.sweep), id=dtype.name) for dtype in among
    ]


def cases(common, once=(), swept=()):
    """Parameters, each a value or a tuple: for both back ends, for one, and for the sweep."""
    marks = (), pytest.mark.one_backend, pytest.mark.sweep
    return [
        pytest.param(*(case if type(case) is tuple else [case]), marks=mark)
        for mark, some in zip(marks, (common, once, swept), strict=True)
        for case in some
    ]


def expressions(text):
    """A parameter for each line."""
    return pytest.mark.parametrize("expression", [line.strip() for line in text.strip().splitlines()])


def check(expression, ulps=0, scale=0, order=True, **arrays):
    """Compare an expression in `np` and the arrays. A comment names its error, for the first array's dtype."""
    function = eval(f"lambda np, {', '.join(arrays)}: ({expression}\n)")
    raises = refusal(expression, next(iter(arrays.values())).dtype)
    assert_same(function, *arrays.values(), raises=raises, ulps=ulps, scale=scale, order=order)
