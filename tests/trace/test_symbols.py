"""A trace gives what the code would have given, or refuses."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuarray.trace.symbols import Trace, common_divisor, gcd, value_of

pytestmark = pytest.mark.one_backend

FORMS = """
{} + {}; {} - {}; {} * {}; {} // {}; {} % {}; -{} & {}; {} | {}; gcd({}, {}); min({}, {}); max({}, {}); abs({} - {})
{} < {}; {} <= {}; {} > {}; {} >= {}; {} == {}; {} != {}; {} or {}; math.floor({} / {}); ({} / 3 < {}); int({} + {})
({} + 0).bit_length() << {} % 5; {} >> {} % 3; len(range({} % 4)) + {}; sum(divmod({}, {}))
"""
forms = st.sampled_from([form.strip() for line in FORMS.strip().splitlines() for form in line.split(";")])
leaves = st.sampled_from(["a", "a", "b", "(2 * a)", "(a + 1)", "(3 - 4 * a)", "1", "2", "4", "7", "(-3)"])
formulas = st.recursive(
    leaves,
    lambda inner: st.builds(lambda form, x, y: f"({form.format(x, y)})", forms, inner, inner),
    max_leaves=6,
)


@settings(max_examples=400)
@given(formulas, st.integers(-9, 9), st.integers(-9, 9))
def test_other_values_give_the_same_as_the_code_or_nothing(formula, a, b):
    code = compile(formula, "<formula>", "eval")

    def run(a, b):
        try:
            return eval(code, {"gcd": gcd, "math": math, "a": a, "b": b})
        except ZeroDivisionError:
            return None

    trace = Trace()
    result = run(*trace.lift([[a + 1, b], [a, b + 1], [a, b]]))
    assert value_of(result) == run(a, b)
    if result is not None:
        bind = trace.finish([result])
        assert bind([a, b]) == (run(a, b),)
        for x in range(-9, 10):
            for y in range(-9, 10):
                assert bind([x, y]) in (None, (run(x, y),)) or run(x, y) is None


def test_numbers_that_move_together_are_one_variable():
    trace = Trace()
    n, stride, fixed = trace.lift([[5, 48, 3], [6, 56, 3], [9, 80, 3]])
    assert stride // 8 - n == 1 and n > 2 and type(fixed) is int
    bind = trace.finish([n * stride])
    assert [bind(x) for x in ([100, 808, 3], [100, 800, 3], [100, 808, 4], [2, 24, 3])] == [
        (80800,),
        *[None] * 3,
    ]


def test_a_divisor_needs_no_guard_where_it_need_not_be_the_greatest():
    trace = Trace(guards_remainders=False)
    (n,) = trace.lift([[4], [8]])
    assert [common_divisor(x, 4) for x in (n, 2 * n, 8 * n + 4)] == [1, 2, 4]
    assert trace.finish([n])([7]) == (7,)
