"""Work on each side of `min_size`, which the other tests set to 0: its values, its writes and where it runs."""

import copy
import re
import warnings

import numpy
import pytest
from support.calls import CALLS
from support.comparing import assert_same
from support.counting import counting
from support.samples import cases, expressions, values

import gpuarray
from gpuarray.runtime.settings import Settings

pytestmark = pytest.mark.one_backend

DEFAULT, LOW = 16384, 64
# For each threshold, shapes with one element fewer, with as many, and with one more.
SHAPES = {
    DEFAULT: {"under": (3, 5461), "at": (4, 4096), "over": (5, 3277)},
    LOW: {"under": (7, 9), "at": (8, 8), "over": (5, 13)},
}
SIDES = pytest.mark.parametrize(
    ("min_size", "side"),
    cases([(DEFAULT, side) for side in SHAPES[DEFAULT]], swept=[(LOW, side) for side in SHAPES[LOW]]),
)


def whole(*shape, seed=1):
    return values(float, *shape, kind="whole", seed=seed)


def run(expression, min_size, operands, **tolerance):
    """Compare the expression with NumPy's, and give what the device did for it and for reading its results."""
    used = {name: x for name, x in operands.items() if name in re.findall(r"\w+", expression)}
    function = eval(f"lambda np, {', '.join(used)}: ({expression})")
    with gpuarray.settings(min_size=min_size), counting() as counts:
        assert_same(function, *used.values(), **tolerance)
    return counts


def assert_placed(counts, on_device):
    assert counts.host_calls == 0
    if on_device:
        assert counts.operations > 0 and counts.launches > 0
    else:
        assert (counts.operations, counts.launches, counts.uploads, counts.downloads) == (0, 0, 0, 0)


def around(min_size, side):
    """`x`, `y`, `m`, `mask` and the permutation `i` are near the threshold. The others are well under it."""
    rows, columns = SHAPES[min_size][side]
    n = rows * columns
    return {
        "n": n,
        "x": whole(n),
        "y": whole(n, seed=2),
        "m": whole(rows, columns, seed=3),
        "mask": whole(n, seed=4) > 0,
        "i": numpy.random.default_rng(5).permutation(n),
        "column": whole(rows, 1, seed=6),
        "row": whole(columns, seed=7),
        "few": numpy.array([2, 0, 1]),
    }


def test_the_default_is_the_one_tested(monkeypatch):
    monkeypatch.delenv("GPUARRAY_MIN_SIZE", raising=False)
    assert Settings().min_size == DEFAULT


@SIDES
@expressions("""
    x + y, -x, x > 0
    np.maximum(x, 1)
    x.astype("f")
    np.where(mask, x, y)
    x.sum(), x.argmax()
    m.sum(0), m.T.max(0)
    x @ y
    np.cumsum(x)
    np.sort(x)
    np.roll(x, 3)
    m.T.ravel()
    x[i]
    x[mask]
    np.nonzero(mask)
    np.bincount(i)
""")
def test_operands_of_one_size(expression, min_size, side):
    assert_placed(run(expression, min_size, around(min_size, side), ulps=0.01), side != "under")


@SIDES
@expressions("""
    m + row, column * m
    m - numpy.arange(m.shape[1]), numpy.ones(m.shape) + m
    m.T * column.ravel().tolist()
    np.where(column > 0, m, row)
    np.clip(m, column, 3)
    m @ row
    few[i % 3]
    np.take(few, i, mode="wrap")
    np.searchsorted(np.sort(few), x)
    np.isin(x, few)
    np.convolve(x, few, "same")
""")
def test_the_largest_operand_decides(expression, min_size, side):
    assert_placed(run(expression, min_size, around(min_size, side), ulps=0.01), side != "under")


@SIDES
@expressions("""
    np.ones(n)
    np.full(n, 3, "i2")
    np.arange(n)
    np.linspace(0, n - 1, n)
    np.random.default_rng(1).random(n)
    column + row
    np.outer(column, row)
    column @ row[None]
    np.where(column > 0, row, 0)
    np.tile(row, len(column))
    np.repeat(row, len(column))
    np.pad(few, (0, n - 3))
""")
def test_the_size_of_a_result_decides(expression, min_size, side):
    assert_placed(run(expression, min_size, around(min_size, side), ulps=0.01), side != "under")


@SIDES
@expressions("""
    x.__iadd__(y) is x
    m.__imul__(column) is m
    np.add(x, 1, out=y, where=mask) is y
    np.add(column, row, out=m) is m
    np.sum(m, 0, out=row) is row
    np.cumsum(x, out=x) is x
    x.fill(7)
    x.sort()
    m.__setitem__(..., row)
    x.__setitem__(np.s_[::-1], x)
    x.__setitem__(mask, 0)
    x.__setitem__(i, y)
    row.__setitem__(..., m.max(0))
    np.copyto(m, row, where=column > 0)
    np.add.at(few, i % 3, 1)
""")
def test_writes(expression, min_size, side):
    assert_placed(run(expression, min_size, around(min_size, side), ulps=0.01), side != "under")


@SIDES
@expressions("""
    x[1:] + y[:-1], x[1:].sum(), np.sort(x[1:])
    np.concatenate([x, few]), np.concatenate([x[1:], few[:1]])
    x[few], m[few], m[1] + row, m[:, :1] * column
    x[1:].__iadd__(x[:-1]), x * 2
    x.__setitem__(few, y[:3]), x + y
    m.__setitem__(1, row), row.fill(9), m + row
    row.__setitem__(..., m[1]), m.fill(9), row * 2
    np.add.at(x, few, 1), x.sum()
    [x[k : k + 3].__iadd__(few).sum() for k in range(50)], x + y
    x + 1, x[:2].fill(9), x + 1, x.fill(3), x[:2] + 1
    np.add(x, y, out=numpy.empty(n)), numpy.ones(n).__iadd__(x)
""")
def test_work_that_crosses_the_threshold(expression, min_size, side):
    """Either side may do it, but not by falling back."""
    assert run(expression, min_size, around(min_size, side), ulps=0.01).host_calls == 0


def described(shape, length, order):
    """The operands that calls.py describes."""
    s = whole(2, order, order)
    return {
        "a": whole(*shape),
        "b": whole(*shape, seed=2),
        "v": whole(length, seed=3),
        "w": whole(length, seed=4),
        "m": whole(*shape, seed=5),
        "s": s + s.mT + 50 * numpy.eye(order),
        "mask": whole(*shape, seed=6) > 0,
        "i": whole(*shape, seed=7).astype(int) % 3,
        "k": -1,
    }


OPERANDS = {
    "tiny": described((3, 3), 3, 3),
    "under": described((7, 9), 63, 5),
    "at": described((8, 8), 64, 8),
    "over": described((5, 13), 65, 9),
    "short vectors": described((5, 13), 5, 9),
    "long vectors": described((3, 4), 65, 3),
    "large": described((9, 70), 70, 9),
}


# Even with operands at the threshold, these compute nothing, or only with parts under it.
LITTLE_WORK = r"np\.(empty|empty_like|diag_indices_from|apply_along_axis|arange|fft\.rfftfreq)\("


def largest(result):
    return max(map(largest, result)) if isinstance(result, tuple | list) else numpy.size(result)


@pytest.mark.parametrize("size", cases([size for size in OPERANDS if size != "large"], swept=["large"]))
@pytest.mark.parametrize(("line", "dtypes", "values", "tolerance"), CALLS)
def test_every_function(line, dtypes, values, tolerance, size):
    counts = run(line, LOW, OPERANDS[size], **tolerance)
    assert counts.host_calls == 0
    if size in ("at", "over", "large") and not re.match(LITTLE_WORK, line):
        assert_placed(counts, True)
    elif size in ("tiny", "under"):
        with warnings.catch_warnings(action="ignore"):
            result = eval(line, {"np": numpy, **copy.deepcopy(OPERANDS[size])})
        if largest(result) < LOW:
            assert_placed(counts, False)
