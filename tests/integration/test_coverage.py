"""docs/coverage.md is current, and each function that it puts on the device is tested and timed there."""

import re
import runpy
import warnings
from pathlib import Path

import hypothesis
import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.calls import CALLS, PATH
from support.comparing import assert_same
from support.counting import counting
from support.examples import few

import gpuarray
from gpuarray.testing import assert_matches, mirrored, strategies

pytestmark = pytest.mark.one_backend

ROOT = Path(__file__).parents[2]
coverage = runpy.run_path(str(ROOT / "scripts" / "coverage.py"))
FUNCTIONS, place_of = coverage["functions"](), coverage["place_of"]
ON_DEVICE = {path: f for path, f in FUNCTIONS.items() if place_of(f, path.rpartition(".")[2]) == "device"}


def missing(paths):
    """The device functions that go by none of these names."""
    named = {id(ON_DEVICE.get(path)) for path in paths}
    return {path for path, function in ON_DEVICE.items() if id(function) not in named}


def places(page):
    found = {}
    for section in page.split("\n## ")[1:]:
        heading, *paragraphs = section.split("\n\n")
        for paragraph in paragraphs:
            found |= {(heading, name): paragraph.split("*")[2] for name in re.findall("`(.+?)`", paragraph)}
    return found


def test_the_page_is_current():
    written, fresh = coverage["PAGE"].read_text(), coverage["page"]()
    if f"NumPy {numpy.__version__}." in written:
        assert written == fresh, "run scripts/coverage.py"
    old, new = places(written), places(fresh)
    shared = old.keys() & new.keys()
    assert len(shared) > 0.9 * len(new)
    assert {name for name in shared if old[name] != new[name]} == set()


def test_nearly_all_numeric_functions_run_on_the_device():
    numeric = coverage["numeric_functions"]()
    assert len(numeric) > 300
    assert len(numeric.keys() & ON_DEVICE.keys()) >= 0.95 * len(numeric)


def test_each_has_a_property_test():
    # test_ufuncs.py takes these from NumPy.
    elementwise = [path for path, f in ON_DEVICE.items() if isinstance(f, numpy.ufunc) and not f.signature]
    assert missing([*elementwise, *(call.id for call in CALLS)]) == set()


def test_each_has_a_benchmark():
    files = (ROOT / "benchmarks" / "functions").glob("*.py")
    text = " ".join(case for file in files for case in runpy.run_path(str(file))["CASES"].values())
    assert missing(PATH.findall(text)) == set()
    draws = {
        name
        for heading, names in coverage["sections"]().items()
        for name, place in names.items()
        if "random" in heading and place == "device"
    }
    assert draws - set(re.findall(r"(?:np\.random|g)\.(\w+)\(", text)) == set()


@st.composite
def operands(draw, names, dtype, values):
    """Those of these names that calls.py describes."""
    short, long = st.integers(3, 6), st.integers(3, 9) | st.sampled_from([17, 70])
    shape, length = (*draw(st.lists(short, min_size=1, max_size=2)), draw(long)), draw(long)

    def array(shape, dtype=dtype, values=values):
        return strategies.arrays(dtype, shape, values)

    def conditioned(x):
        return ((x + x.mT.conj()) + 50 * numpy.eye(x.shape[-1])).astype(x.dtype)

    kinds = {
        "a": array(shape),
        "b": array(shape),
        "v": array((length,)),
        "w": array((length,)),
        "m": array(shape[-2:]),
        "s": array((2, shape[0], shape[0]), dtype if dtype.kind != "b" else "i1", "whole").map(conditioned),
        "mask": array(shape, bool),
        "i": array(shape, int, "whole").map(lambda x: x % 3),
        "k": st.integers(-len(shape), len(shape) - 1),
    }
    return {name: draw(kind) for name, kind in kinds.items() if name in names}


@pytest.mark.parametrize(("line", "dtypes", "values", "tolerance"), CALLS)
@few(2)
@given(st.data())
def test_function(line, dtypes, values, tolerance, data):
    dtype = data.draw(st.sampled_from(dtypes))
    given = data.draw(operands(re.findall(r"\w+", line), dtype, values))
    function = eval(f"lambda np, {', '.join(given)}: ({line})")
    with counting() as counts:
        # Some lines refuse bools or complex numbers.
        assert_same(function, *given.values(), may_raise=TypeError if dtype.kind in "bc" else (), **tolerance)
    if dtype == numpy.float64:
        # It is the device that ran it.
        assert counts.host_calls == 0
        assert counts.operations > 0


@pytest.mark.parametrize("name", ["polynomial.polyval", "chebyshev.chebval", "legendre.legval"])
def test_series_with_several_sets_of_coefficients(name):
    module, function = name.split(".")
    evaluate = getattr(getattr(numpy.polynomial, module), function)
    x, c = numpy.arange(3.0), numpy.arange(9.0).reshape(3, 3)
    assert evaluate(mirrored(x), c).tolist() == evaluate(x, c).tolist()


def placed(host, start, home):
    """The values as part of a larger storage that lives there, and what must stay alive to keep it so."""
    flat = numpy.concatenate(
        [numpy.zeros(start, host.dtype), host.ravel(), numpy.zeros(40 - start, host.dtype)]
    )
    if home == "records":
        whole = gpuarray.array(flat.view([("field", host.dtype)]))["field"]
    else:
        whole = gpuarray.array(flat)
    if home in ("host", "both"):
        whole._storage.on_host()
    if home == "host":
        whole._storage.node = None
    return whole[start : start + host.size].reshape(host.shape), whole.data if home == "pinned" else None


@pytest.mark.sweep
@pytest.mark.parametrize(("line", "dtypes", "values", "tolerance"), CALLS)
@hypothesis.settings(max_examples=3)
@given(st.data(), st.sampled_from([0, 0, 8, 30]))
def test_repeated_calls_wherever_the_operands_live(line, dtypes, values, tolerance, data, min_size):
    """From its second call on, a function's captured graph stands for it, on views that start elsewhere."""
    given = data.draw(operands(re.findall(r"\w+", line), numpy.dtype(float), "whole"))
    function = eval(f"lambda np, {', '.join(given)}: ({line})")
    homes = st.sampled_from(["device", "device", "device", "host", "both", "pinned", "records"])
    homes = [data.draw(homes) for _ in given]
    with gpuarray.settings(min_size=min_size, fallback="allow"), warnings.catch_warnings(action="ignore"):
        for start in (0, 16, 32, 16):
            hosts = [x.copy() if type(x) is numpy.ndarray else x for x in given.values()]
            pairs = [
                placed(x, start, home) if type(x) is numpy.ndarray else (x, None)
                for x, home in zip(hosts, homes, strict=True)
            ]
            arrays = [array for array, _ in pairs]
            got, want = function(gpuarray, *arrays), function(numpy, *hosts)
            assert_matches([got, arrays], [want, hosts], **tolerance, order=False)
