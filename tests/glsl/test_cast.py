"""astype between all types, against NumPy."""

import platform
import warnings

import numpy
import pytest
from support.exact import DTYPES, FLOATS, check, edges, operands

KINDS = ["native", "float64,int64"]
CASES = [(kind, name) for kind in KINDS for name in DTYPES]
CASES += [(kind, name) for kind in ("int64", "float64") for name in ("i64", "u64", "f32", "f64")]
CASES += [("careless", "f32"), ("careless", "f64")]


@pytest.fixture(autouse=True)
def quiet():
    with numpy.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", numpy.exceptions.ComplexWarning)
        yield


def values(name):
    if name[0] == "c":
        part = values(f"f{int(name[1:]) // 2}")
        return numpy.stack([part, part[::-1]], axis=1).view(DTYPES[name]).ravel()
    if name == "f16":
        return numpy.arange(2**16, dtype="u2").view("f2")
    (a,) = operands([name])
    if name not in FLOATS:
        return a
    # The ends of the other types, ties between their numbers, and the neighbours of both.
    marks = [edges(other).astype(a.dtype) for other in DTYPES if other[0] != "c"]
    for other in ("f16", "f32"):
        (low,) = operands([other], 2000)
        marks.append(
            (low.astype(float) / 2 + numpy.nextafter(low, numpy.inf).astype(float) / 2).astype(a.dtype)
        )
    marks = numpy.concatenate([*marks, numpy.array([2.0**64, 2.0**128 - 2.0**103], a.dtype)])
    return numpy.concatenate(
        [a, marks, numpy.nextafter(marks, numpy.inf), numpy.nextafter(marks, -numpy.inf)]
    )


def undefined(a, target):
    """Where C leaves the result open, less what is the same on every x86-64."""
    if a.dtype.kind not in "fc" or DTYPES[target].kind not in "iu":
        return False
    real, info = a.real.astype(float), numpy.iinfo(DTYPES[target])
    if platform.machine() not in ("x86_64", "AMD64"):
        return ~((real > info.min - 1.0) & (real < info.max + 1.0))
    # For these two it depends on the vector instructions and the element's position.
    return target in ("u32", "u64") and ~((real >= -(2.0**31)) & (real < info.max + 1.0))


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_casts(kind, name):
    a = values(name)
    cases = {
        f"cast_{name}_{target}(a)": numpy.ma.array(a.astype(dtype), mask=undefined(a, target))
        for target, dtype in DTYPES.items()
    }
    check(kind, [a], cases)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["i32", "i64", "f32", "f64"])
def test_round_trips_are_not_folded(kind, name):
    a = values(name)
    cases = {}
    for via in ("i8", "i32", "i64", "f16", "f32"):
        there = a.astype(DTYPES[via])
        want = numpy.ma.array(there.astype(a.dtype), mask=undefined(a, via) | undefined(there, name))
        cases[f"cast_{via}_{name}(cast_{name}_{via}(a))"] = want
    check(kind, [a], cases)


def test_float16_keeps_every_bit():
    a = values("f16")
    check("native", [a], {"to_bits_f16(a)": a.view("u2").astype("u4")})
