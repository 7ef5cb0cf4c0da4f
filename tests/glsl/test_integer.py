"""Every bool and integer loop against NumPy."""

import numpy
import pytest
from support.exact import INTEGERS, check, device, exact_loops, loop_cases, operands

WIDE = [(kind, name) for kind in ("native", "int64") for name in ("i64", "u64")]
NARROW = [("native", name) for name in ("b8", *INTEGERS) if not name.endswith("64")]


@pytest.mark.parametrize("kind", ["native", "int64", "float64", "float64,int64"])
def test_no_exact_loop_is_missing(kind):
    library = device(kind).stream.shaders.library
    functions = [function for function, *_ in exact_loops()]
    assert len(functions) > 550
    assert [function for function in functions if function not in library] == []


@pytest.mark.parametrize(("kind", "name"), NARROW + WIDE)
def test_loops(kind, name):
    a, b, c = arrays = operands([name] * 3)
    check(kind, arrays, loop_cases((name,) * 3, arrays) | {f"multiply_add_{name}(a, b, c)": a * b + c})


@pytest.mark.parametrize(("kind", "name"), WIDE)
def test_signed_with_unsigned(kind, name):
    types = (name, "u64" if name == "i64" else "i64")
    arrays = operands(types)
    cases = loop_cases(types, arrays)
    assert len(cases) == 6
    check(kind, arrays, cases)


@pytest.mark.parametrize("kind", ["native", "int64"])
def test_high_product_and_remainders_at_their_ends(kind):
    a, b = operands(["u64", "u64"])
    multiple = a // numpy.maximum(b, 1) * b
    high = (a.astype(object) * b.astype(object) >> 64).astype(numpy.uint64)
    with numpy.errstate(divide="ignore"):
        cases = {"floor_divide_u64(c, b)": multiple // b, "floor_divide_u64(d, b)": (multiple - 1) // b}
    check(kind, [a, b, multiple, multiple - 1], cases | {"multiply_high_u64(a, b)": high})
