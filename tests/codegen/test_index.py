"""The index arithmetic and the overlap test, against brute force."""

import itertools

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.examples import few

from gpuarray.codegen.index import Quotient, Remainder, Variable, combine, divide, flatten, of, unflatten
from gpuarray.trace.layout import layout_of
from gpuarray.trace.overlap import disjoint, overlaps_itself

pytestmark = pytest.mark.one_backend


def evaluate(index, values):
    def atom_value(atom):
        if isinstance(atom, Quotient):
            return evaluate(atom.dividend, values) // atom.divisor
        return evaluate(atom.definition, values) if isinstance(atom, Remainder) else values[atom]

    return index.constant + sum(factor * atom_value(atom) for atom, factor in index.terms)


AXES = st.lists(st.tuples(st.integers(1, 6), st.integers(-24, 24)), min_size=1, max_size=3)


@few(300)
@given(AXES, st.integers(-30, 30), st.integers(1, 12), st.integers(1, 6))
def test_division(axes, constant, first, second):
    variables = [Variable(extent) for extent, _ in axes]
    index = combine([(of(v), factor) for v, (_, factor) in zip(variables, axes, strict=True)], constant)
    quotient, remainder = divide(index, first)
    parts = [quotient, remainder, *divide(quotient, second)]
    for point in itertools.product(*(range(v.extent) for v in variables)):
        values = dict(zip(variables, point, strict=True))
        high, low = divmod(evaluate(index, values), first)
        for part, expected in zip(parts, (high, low, *divmod(high, second)), strict=True):
            assert part.bounds()[0] <= evaluate(part, values) == expected <= part.bounds()[1]


def test_coordinates_of_a_position_rejoin_without_division():
    position = combine([(of(Variable(105)), 4)], 3)
    assert flatten(unflatten(position, [5, 7, 12]), [84, 12, 1]) == position


@few(300)
@given(AXES, AXES, st.integers(-20, 20))
def test_overlap_is_never_missed(first, second, gap):
    def touched(axes, offset):
        steps = [[k * stride for k in range(extent)] for extent, stride in axes]
        return [offset + sum(point) for point in itertools.product(*steps)]

    a, b = (layout_of(numpy.dtype("uint8"), *zip(*axes, strict=True)) for axes in (first, second))
    assert not (disjoint(a, 0, b, gap) and set(touched(first, 0)) & set(touched(second, gap)))
    assert overlaps_itself(a) or len(set(touched(first, 0))) == a.size


def test_columns_are_disjoint():
    column = layout_of(numpy.dtype("float32"), (9,), (40,))
    assert disjoint(column, 0, column, 36)
