"""Functions that take a function, on both sides of `min_size`."""

import itertools

import numpy
import pytest

import gpuarray
from gpuarray.testing import assert_matches

pytestmark = [pytest.mark.one_backend, pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")]

X = numpy.arange(48.0).reshape(3, 16) % 7 - 3


class Tagged(numpy.ndarray):
    pass


@pytest.fixture(autouse=True, params=[0, 16, 1000])
def placement(request, on_device):
    with gpuarray.settings(min_size=request.param, fallback="allow"):
        yield


def reusing(np):
    work = np.empty(16)
    return lambda row: np.multiply(row, 2, out=work)


def reusing_on_host(np):
    work = numpy.empty(16)
    return lambda row: work.__setitem__(..., row) or work


def reusing_a_list(np):
    work = [0]
    return lambda row: work.__setitem__(0, row.sum()) or work


def in_turn(*functions):
    def make(np):
        turns = itertools.cycle(functions)
        return lambda row: next(turns)(row)

    return make


ROW_FUNCTIONS = {
    "mask": lambda np: lambda row: np.ma.masked_less(row, 0),
    "masked scalar": in_turn(lambda row: numpy.ma.array(1.0, mask=True), lambda row: row.sum()),
    "subclass": lambda np: lambda row: numpy.array(row).view(Tagged),
    "matrix": lambda np: lambda row: numpy.matrix(numpy.array(row).reshape(4, 4)),
    "buffer": reusing,
    "host buffer": reusing_on_host,
    "list buffer": reusing_a_list,
    "wider later": in_turn(lambda row: row.astype("i2"), lambda row: row / 2),
    "wrapped later": in_turn(lambda row: numpy.uint8(1), lambda row: 300),
    "scalar later": in_turn(lambda row: row, lambda row: 2),
    "text later": in_turn(lambda row: row, lambda row: numpy.array(["5"])),
    "text": in_turn(lambda row: "a", lambda row: "bcd"),
    "objects": lambda np: lambda row: {"sum": float(row.sum())},
    "arrays in a tuple": lambda np: lambda row: (row, -row),
    "writes its row": lambda np: lambda row: row.__imul__(2)[0],
}

CALLS = {
    **{
        f"apply_along_axis, {name}": (lambda np, x, f: np.apply_along_axis(f, 0, x.T), make)
        for name, make in ROW_FUNCTIONS.items()
    },
    **{
        f"apply_over_axes, {name}": (lambda np, x, f: np.apply_over_axes(f, x, [0, -1]), make)
        for name, make in {
            "mask": lambda np: lambda a, axis: np.ma.masked_less(a, 2).sum(axis),
            "subclass": lambda np: lambda a, axis: numpy.array(a).view(Tagged).sum(axis),
            "writes": lambda np: lambda a, axis: a.__iadd__(1),
        }.items()
    },
    **{
        f"piecewise, {name}": (lambda np, x, f: np.piecewise(x, [x < 0, x > 1], [f, f, 9]), make)
        for name, make in {
            "mask": ROW_FUNCTIONS["mask"],
            "text": lambda np: lambda values: numpy.array(["5"]),
            "objects": lambda np: lambda values: values.astype(object),
        }.items()
    },
    "fromfunction, mask": (
        lambda np, x, f: np.fromfunction(f, x.shape),
        lambda np: lambda j, k: np.ma.masked_less(j - k, 0),
    ),
    "mask_indices, mask": (
        lambda np, x, f: np.stack(np.mask_indices(6, f, 1)),
        lambda np: lambda m, k: np.ma.array(m, mask=np.triu(m, k)),
    ),
    "mask_indices, objects": (
        lambda np, x, f: np.stack(np.mask_indices(6, f)),
        lambda np: lambda m, k: numpy.full(m.shape, None),
    ),
    "pad": (
        lambda np, x, f: np.pad(x, 1, f),
        lambda np: lambda row, width, axis, named: row.__setitem__(0, row.sum()),
    ),
    "vectorize, buffer": (lambda np, x, f: np.vectorize(f, signature="(n)->(n)")(x), reusing),
    "vectorize, writes": (
        lambda np, x, f: np.vectorize(f, excluded={1})(x[0, :3].copy(), x),
        lambda np: lambda value, table: table.__iadd__(value).sum(),
    ),
}


def outcome(np, call, make, x):
    function, calls = make(np), []
    result = call(np, x, lambda *args: calls.append(1) or function(*args))
    return result, x, len(calls)


@pytest.mark.parametrize("name", CALLS)
def test_results_writes_and_number_of_calls(name):
    got, want = (outcome(np, *CALLS[name], np.array(X)) for np in (gpuarray, numpy))
    assert_matches(got, want)
    if isinstance(want[0], numpy.ma.MaskedArray):
        assert got[0].tolist() == want[0].tolist()


@pytest.mark.parametrize("name", ["apply_along_axis, writes its row", "apply_over_axes, writes"])
def test_writes_reach_a_numpy_operand(name):
    assert_matches(*(outcome(np, *CALLS[name], X.copy()) for np in (gpuarray, numpy)))


def test_keywords_reach_the_function():
    got = gpuarray.apply_along_axis(lambda row, function: function(row), 1, gpuarray.array(X), function=abs)
    assert_matches(got, abs(X))
