"""The suite's own comparison lets no case pass by raising, unless the case says so."""

import re
from pathlib import Path

import hypothesis
import numpy
import pytest
from hypothesis import strategies as st
from support import comparing
from support.comparing import assert_same, refusal

import gpuarray

pytestmark = pytest.mark.one_backend

HOST = numpy.arange(4)


def fails(message):
    return pytest.raises(pytest.fail.Exception, match=message)


@pytest.mark.parametrize("expected", [{}, {"raises": ValueError}, {"may_raise": ValueError}])
def test_an_error_must_be_the_one_expected(expected):
    with fails("NumPy raised IndexError"):
        assert_same(lambda np, x: x[9], HOST, **expected)


def test_both_sides_must_raise():
    assert_same(lambda np, x: x[9], HOST, raises=IndexError)
    with fails("NumPy did not raise"):
        assert_same(lambda np, x: x[0], HOST, raises=IndexError)
    for expected in {"raises": IndexError}, {"may_raise": IndexError}:
        with pytest.raises(AssertionError, match="did not raise IndexError"):
            assert_same(lambda np, x: x[9 * (np is numpy)], HOST, **expected)


def test_an_error_of_ours_alone_is_not_excused():
    with pytest.raises(IndexError):
        assert_same(lambda np, x: x[9 * (np is gpuarray)], HOST, may_raise=IndexError)


def test_a_sweep_must_compare_a_value():
    assert_same(lambda np, x: x[9], HOST, may_raise=IndexError)
    with fails("compared no value"):
        comparing.check_tally()
    assert_same(lambda np, x: x[0], HOST, may_raise=IndexError)


def test_a_refused_example_does_not_count():
    @hypothesis.settings(max_examples=3)
    @hypothesis.given(st.integers(0, 7))
    def drawn(k):
        assert_same(lambda np, x: x[7 - k], HOST, may_raise=IndexError)

    drawn()
    assert comparing.tally["compared"] == 3 and comparing.tally["excused"] > 0


def test_there_must_be_something_to_compare():
    with fails("no result"):
        assert_same(lambda np: np.ones(3).sort())


def test_the_reference_must_be_numpys():
    ours = gpuarray.array(HOST)
    for case in (lambda np, x: x, ours), (lambda np: [ours],), (lambda np: np.sum(ours),):
        with fails("used gpuarray"):
            assert_same(*case)


def test_a_comment_names_the_error():
    assert refusal("a + 1") is None
    assert refusal("a.sum(9)  # AxisError") is numpy.exceptions.AxisError
    line = "-a  # TypeError for bc, OverflowError for u"
    assert [refusal(line, code) for code in "?DBf"] == [TypeError, TypeError, OverflowError, None]


def test_no_other_test_uses_the_public_helper():
    files = Path(comparing.__file__).parents[1].rglob("*.py")
    users = {file.name for file in files if re.search(r"assert_same_as_numpy\(", file.read_text("utf-8"))}
    assert users == {"comparing.py", "test_testing.py"}
