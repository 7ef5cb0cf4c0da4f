"""Parts of a large array that other code holds as NumPy's own."""

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.counting import counting

import gpuarray

ROWS, COLUMNS = 64, 4096


def matrix(np):
    return np.arange(ROWS * COLUMNS * 1.0).reshape(ROWS, COLUMNS)


@pytest.mark.parametrize("writes", [False, True])
def test_lending_a_row_moves_only_that_row(writes):
    got, want = matrix(gpuarray), matrix(numpy)
    with counting() as counts:
        for m in (got, want):
            numpy.asarray(m[3])[: 5 * writes] = -1
        assert got.sum() == want.sum()
    assert (counts.download_bytes, counts.upload_bytes) == (8 * COLUMNS + 8, 8 * COLUMNS * writes)


@given(st.lists(st.tuples(st.sampled_from("lllwwdgr"), st.integers(0, 9), st.integers(1, 4)), min_size=4))
def test_both_sides_see_every_write(allow_fallback, steps):
    def run(np):
        m, held, seen = matrix(np), [], []
        for number, (action, row, count) in enumerate(steps):
            if action == "l":
                held.append(numpy.asarray(m[row : row + count, 5:].view("u1")[:, 3::count]))
            elif action == "w" and held:
                held[row % len(held)][...] = number % 64
            elif action == "d":
                del held[:count]
            elif action == "g":
                m[row, ::count] = number
            elif action == "r":
                seen.append(numpy.array(m[row] * 2))
        seen += [part.copy() for part in held]
        held.clear()
        return [*seen, numpy.array(m)]

    for got, want in zip(run(gpuarray), run(numpy), strict=True):
        numpy.testing.assert_array_equal(got, want)
