"""Software float64 against the hardware's."""

import numpy
import pytest
from support.exact import device, evaluate, operands

# Each gives a float64.
OPERATIONS = [f"{name}_f64(a, b)" for name in ("add", "subtract", "multiply", "divide", "maximum")]
OPERATIONS += [f"{name}_f64(a)" for name in ("sqrt", "floor", "ceil", "trunc", "rint")]
OPERATIONS += [f"cast_b8_f64({name}_f64(a, b))" for name in ("less", "less_equal", "equal")]
OPERATIONS += [f"cast_{name}_f64(cast_f64_{name}(a))" for name in ("f32", "i32", "i64", "u64")]
FUSED = ["fma_f64(a, b, c)", "fma_f64(a, b, negative_f64(multiply_f64(a, b)))"]


def compare(count, seed):
    flags = device("native").stream.shaders.library.flags
    if not flags["FLOAT64"]:
        pytest.skip("the device has no float64 to compare with")
    arrays = operands(["f64"] * 3, count, seed)
    expressions = [(text, "f64") for text in OPERATIONS + FUSED * flags["FUSED_FMA"]]
    software, hardware = (evaluate(kind, arrays, expressions) for kind in ("float64,int64", "native"))
    for (text, _), got, want in zip(expressions, software, hardware, strict=True):
        wrong = numpy.flatnonzero(got.view("u8") != want.view("u8"))
        wrong = wrong[~(numpy.isnan(got[wrong]) & numpy.isnan(want[wrong]))]
        assert not len(wrong), (text, [array[wrong[0]].hex() for array in arrays])


def test_a_sample():
    compare(100_000, 1)


@pytest.mark.sweep
@pytest.mark.parametrize("part", range(20))
def test_a_hundred_million(part):
    for seed in range(10):
        compare(500_000, (part, seed))
