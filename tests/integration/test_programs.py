"""Whole programs and the behaviour cases, on the device."""

import runpy
import warnings
from pathlib import Path

import numpy
import pytest
from support import numpy_behaviour
from support.check_behaviour import difference, outcome

import gpuarray

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
measure = runpy.run_path(str(BENCHMARKS / "measure_programs.py"))


@pytest.mark.parametrize("path", sorted((BENCHMARKS / "programs").glob("*.py")), ids=lambda path: path.stem)
@pytest.mark.parametrize(
    "size, min_size",
    [
        ("tiny", 0),
        pytest.param("tiny", 2000, marks=pytest.mark.one_backend),
        pytest.param("small", 0, marks=pytest.mark.sweep),
    ],
)
def test_program(path, size, min_size):
    program = runpy.run_path(str(path))
    inputs = program["inputs"](numpy.random.default_rng(7), **program["SIZES"][size])
    with gpuarray.settings(min_size=min_size):
        got, want = (measure["measure"](xp, program, inputs, 0)[2] for xp in (gpuarray, numpy))
    assert measure["mismatch"](got, want, program["RTOL"]) is None


@pytest.mark.parametrize("name", [name for name in vars(numpy_behaviour) if name.startswith("case_")])
def test_behaviour(name):
    case = getattr(numpy_behaviour, name)
    with warnings.catch_warnings(action="ignore"):
        got, want = outcome(case, gpuarray), outcome(case, numpy)
        assert isinstance(want, Exception) == name.endswith("_raises"), want
        assert difference(got, want, name.endswith("_exact")) is None
