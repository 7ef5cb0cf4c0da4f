"""Functions that repeat, pad, choose and number elements."""

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.comparing import assert_same, refusal
from support.counting import counting

import gpuarray
import gpuarray.lib.stride_tricks
from gpuarray.testing import assert_matches
from gpuarray.testing.strategies import DTYPES, arrays, random_values, shapes

pytestmark = pytest.mark.one_backend

RNG = numpy.random.default_rng(0)
MATRIX, INDEX = random_values(RNG, "f", (5, 6), "whole"), numpy.array([2, 0, 3, 1, 1, 3])
# Each is an expression of `a`, a (5, 6) array, and `i`, INDEX.
EXPRESSIONS = """
np.repeat(a, 3)
a.repeat(2, 0)
np.repeat(a, i, 1)
np.repeat(a, i * 0, 1)
np.repeat(a, i - 1, 1)  # ValueError
np.repeat(a, i, 0)  # ValueError
np.repeat(a, -1)  # ValueError
np.tile(a, 2)
np.tile(a, (2, 1, 3))
np.tile(a, 1)
np.resize(a, (7, 9))
np.resize(a, 4)
np.delete(a, -2, 1)
np.delete(a, 6, 1)  # IndexError
np.delete(a, np.s_[3:0:-1], 0)
np.delete(a, np.s_[::4])
np.delete(a, i, 1)
np.delete(a, [2], 1)
np.delete(a, [], 1)
np.delete(a, i > 1, 1)
np.delete(a, i > 1, 0)  # ValueError
np.insert(a, -1, 7, 1)
np.insert(a, 2, a[:, 0], 1)
np.insert(a, [2], a[:, :2], 1)
np.insert(a, i - 1, a, 1)
np.insert(a, np.s_[::9], 1)
np.insert(a, i + 4, 1, 1)  # IndexError
np.insert(a, 31, 1)  # IndexError
np.block([[a, a[:, :2]], [i, 7, 8]])
np.block([a, [a]])  # ValueError
np.trim_zeros(i * (i < 2))
np.trim_zeros(i * 0, "b")
np.select([a.real > 1, i > 1], [a, i], -1)
np.select([a.real > 1], [2.5])
np.select([a], [a])  # TypeError for iufc
np.select([i > 2, i > 0], [i.astype("B"), 1])  # TypeError
np.select([i > 2, i > 0], [i.astype("B"), i.astype("b")])
np.choose(i, [a, 1, a[0], -2])
np.choose(i, [a, 1])  # ValueError
np.choose(i * 7 - 9, [a, 1, a[0]], mode="wrap")
np.choose(i * 3, [a[k % 5] for k in range(10)])
i.choose(a[:3], mode="clip")
np.piecewise(a, [a.real < 0, a.real > 2], [lambda v, k: v * k, 1, lambda v, k: v[::-1]], 1)
np.piecewise(i, i > 1, [5])
np.apply_along_axis(lambda v: v[:2, None] * v[:3], 0, a)
np.apply_along_axis(lambda v: v.real.max(), 1, a)
np.apply_over_axes(np.max, a.real, [0, -1])
np.meshgrid(a[0], i, [1, 2])
np.meshgrid(a[0], i, indexing="ij", sparse=True)
np.meshgrid(a[0], i, copy=False)
np.indices((3, 4))
np.indices((3, 4), "f", True)
np.fromfunction(lambda j, k, by: j * by + k, (3, 4), by=2)
a[np.ix_([0, 4], i > 1)]
np.mgrid[1:4, 0:1:5j]
np.mgrid[-1:2:7j]
np.ogrid[0:9:2]
np.ogrid[:3, :4]
np.r_[a[0], 3, 1:4, 0:1:3j]
np.r_[a[0], 3]
np.r_["1,2,0", i, i]
np.r_["0,2", i, a]
np.c_[a, a[:, 0], :5]
np.unravel_index(i * 7, (2, 3, 4), "F")
np.unravel_index(i << 33, (2**20, 2**20))
np.unravel_index(i, (3, 1))  # ValueError
np.ravel_multi_index((i, i[:2, None]), (4, 3))
np.ravel_multi_index((i, i - 2), (2, 3), ("wrap", "clip"), "F")
np.ravel_multi_index((i, i), (4, 3))  # ValueError
np.diag(a, 1)
np.diag(a[0], -2)
np.diagflat(a[:2], 1)
np.trace(a, 1)
a.reshape(5, 2, 3).trace(0, 2, 0)
np.vander(i)
np.vander(i, 3, True)
np.tril_indices(5, -1, 7)
np.triu_indices(5, 9)
np.triu_indices_from(a, 1)
np.tril_indices_from(a, 99)
np.mask_indices(4, np.triu, 1)
np.diag_indices_from(a[:, 1:])
np.diag_indices_from(a)  # ValueError
np.packbits(a.real > 0)
np.packbits(i - i[:, None], 0, "little")
np.packbits(a)  # TypeError for fc
np.unpackbits((i * 77).astype("B"))
np.unpackbits((i * 77).astype("B").reshape(2, 3), 0, -3, "little")
np.unpackbits((i * 77).astype("B"), count=50)
a.byteswap().tobytes()
i[::2].byteswap(True)
np.lib.stride_tricks.as_strided(i[1:], (3, 2), (8, -8))
np.pad(a, 2)
np.pad(a, [(1, 0), (2, 3)], constant_values=[(1, 2), (3, 4)])
np.pad(a, (1, 7), "edge")
np.pad(a, [(4, 3), (5, 5)], "reflect")
np.pad(a, [(4, 0), (0, 0)], "symmetric")
np.pad(a[:1], 17, "reflect")
np.pad(a, 17, "symmetric")
np.pad(a, [(4, 4), (13, 1)], "wrap")
np.pad(i, (2, 17), "reflect", reflect_type="odd")
np.pad(i, (8, 2), "symmetric", reflect_type="odd")
np.pad(a.real, (4, 1), "linear_ramp", end_values=(8, -1))
np.pad(a.real, 1, "maximum", stat_length=2)
np.pad(i, 2, "mean")
np.pad(a, 1, "empty")[1:-1, 1:-1]
np.pad(a, -1)  # ValueError
np.pad(a, 1.5)  # TypeError
np.pad(a, 1, "edge", end_values=1)  # ValueError
""".strip().splitlines()


def evaluator(expression):
    return lambda np, a, i: eval(expression, {"np": np, "a": a, "i": i})


def check(expression, a=MATRIX):
    # NumPy's coordinates are interleaved in one block of memory.
    has_own_order = "_indices" in expression or "unravel" in expression
    assert_same(evaluator(expression), a, INDEX, order=not has_own_order, raises=refusal(expression, a.dtype))


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression(expression):
    check(expression)


def test_small_results_are_numpys_own_work():
    with gpuarray.settings(min_size=16384), counting() as counts:
        for expression in EXPRESSIONS:
            check(expression)
    assert counts.launches == counts.host_calls == 0


@pytest.mark.sweep
@pytest.mark.parametrize("min_size", [0, 20])
@given(
    a=arrays(DTYPES, (5, 6), "whole"), chosen=st.lists(st.sampled_from(EXPRESSIONS), min_size=12, max_size=12)
)
def test_expression_of_any_array(min_size, a, chosen):
    with gpuarray.settings(min_size=min_size):
        for expression in chosen:
            check(expression, a)


@given(
    arrays(DTYPES, shapes(1, 3, max_size=99)),
    st.sampled_from(["constant", "edge", "reflect", "symmetric", "wrap"]),
    st.data(),
)
def test_pad(a, mode, data):
    widths = [data.draw(st.tuples(st.integers(0, 12), st.integers(0, 12))) for _ in a.shape]
    assert_same(lambda np, a: np.pad(a, widths, mode), a)


@pytest.mark.parametrize(
    "expression",
    [
        "np.pad(a, 1, 'reflect')",
        "np.pad(a, 1)",
        "np.tile(a, (2, 2))",
        "a.repeat(2, 1)",
        "np.meshgrid(i, i)[1]",
    ],
)
def test_moving_elements_fuses_into_the_consumer(expression):
    a, index = gpuarray.array(MATRIX), gpuarray.array(INDEX)
    with counting() as counts:
        result = evaluator(expression)(gpuarray, a, index) + 1
    assert (counts.launches, counts.downloads) == (1, 0)
    assert_matches(result, evaluator(expression)(numpy, MATRIX, INDEX) + 1)


@pytest.mark.parametrize("shape, strides", [((7,), (8,)), ((2,), (-8,)), ((2, 2), (40, 8))])
def test_as_strided_stays_inside_the_memory(shape, strides):
    with pytest.raises(ValueError, match="outside"):
        gpuarray.lib.stride_tricks.as_strided(gpuarray.array(INDEX), shape, strides)
