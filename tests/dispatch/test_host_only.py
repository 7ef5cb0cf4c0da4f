"""Misaligned views, and arrays of objects, dates, records and strings, are NumPy's to compute at every size."""

import numpy
import pytest
from support.comparing import assert_same, refusal
from support.counting import counting

import gpuarray
from gpuarray.testing import assert_matches

pytestmark = pytest.mark.one_backend

# Three times, since later calls go through what earlier ones cached.
MIN_SIZES = 0, 0, 0, 20


def table(text):
    return pytest.mark.parametrize(
        "text", [t.strip() for t in text.replace("\n", ";").split(";") if t.strip()]
    )


def compare(run):
    for min_size in MIN_SIZES:
        with gpuarray.settings(min_size=min_size):
            assert_matches(run(gpuarray), run(numpy), order=False)


# Each makes `x` of 24 misaligned elements of `raw`.
MISALIGNED = {
    "header": "raw[3:195].view('i8')",
    "row": "raw[:392].reshape(2, 196)[:, :192].view('i8')[1]",
    "strides": "raw[:288].reshape(24, 12)[:, :8].view('i8')[:, 0]",
    "field": "raw[:386].view([('tag', 'u1'), ('values', 'i8', 24)])['values'][0]",
    "as_strided": "np.lib.stride_tricks.as_strided(raw.view('i8'), (2, 24), (5, 8))[1]",
}


@pytest.mark.parametrize("view", MISALIGNED)
@table("""
-x; x + 1; 2 * x; x + y; y - x; x.max(); x.cumsum(); x.copy(); x.astype('f4'); np.sort(x); x @ y; x[::2] * 1
np.where(y > 3, x, y); np.concatenate([y, x]); np.array([x, y]); x[y]; x[y > 3].sum(); y[x]; y.take(x); np.bincount(x)
np.roll(x, 1); x.reshape(4, 6).T.ravel(); np.full(24, x); np.tile(x, 2); x.tolist(); np.nonzero(x); np.unique(x)
x.__iadd__(y); y.__iadd__(x); x.__setitem__(..., y); y.__setitem__(slice(1, None), x[1:]); x.__setitem__(slice(5), 7)
x.__setitem__(y > 3, 0); y.__setitem__(x, 1); np.add.at(x, y, 1); np.negative(y, out=x); x.sort(); x.fill(2)
""")
def test_misaligned_views(view, text):
    def run(np):
        raw, y = np.zeros(400, "u1"), np.arange(24)[::-1].copy()
        x = eval(MISALIGNED[view])
        x[...] = numpy.arange(24) * 5 % 23
        raw += 0
        return eval(text), raw + 0, y + 0

    compare(run)


def test_complex_numbers_half_an_element_in():
    compare(lambda np: (np.arange(66.0) + 1)[1:-1].view(complex) * 2)


def test_aligned_views_of_the_same_bytes_stay_on_the_device():
    raw = gpuarray.zeros(100, "u1")
    x = raw[1:97].view("i4")
    x += 1
    with counting() as counts:
        raw += 1
        assert raw.sum() == 124
    assert (counts.host_calls, counts.uploads) == (0, 1)
    assert x[0] == 0x01010102


ARRAYS = {
    "objects": "np.array([complex(k % 5, 1) for k in range(30)], object)",
    "dates": "(np.arange(30) % 7 - 1).view('M8[D]')",
    "durations": "np.where(np.arange(30) == 4, -(2**63), np.arange(30) % 7).view('m8[s]')",
    "records": "(np.arange(30) % 7).view([('a', 'i4'), ('b', 'i4')])",
    "strings": "(np.arange(30) % 7 + 65).view('S8')",
}


@table("""
x.conj(); np.real(x); np.imag(x); np.iscomplex(x); np.isreal(x); np.nan_to_num(x); np.sort(x); x.max()
np.diff(x); np.roll(x, 1); np.unique(x); np.nonzero(x); np.count_nonzero(x); np.tril(x.reshape(5, 6)); x[3] in x
np.array_equal(x, x); np.isin(x, x[:2]); np.where(np.arange(30) > 3, x, x[::-1]); np.pad(x, 1); np.ptp(x); x.sum()
np.median(x); np.nanmax(x); np.zeros_like(x); np.concatenate([x, x]); np.diag(x); np.trim_zeros(x); x.repeat(2)
np.round(x)  # TypeError
""")
def test_other_dtypes(text):
    def run(np, array):
        return repr(numpy.array(eval(text, {"np": np, "x": eval(ARRAYS[array])})))

    for array in ARRAYS:
        for min_size in MIN_SIZES:
            with gpuarray.settings(min_size=min_size):
                assert_same(run, array, raises=refusal(text), may_raise=(TypeError, ValueError))


@table("""
box.__setitem__(0, w); box.reshape(1, 2).__setitem__((0, 0), w); box.__setitem__(..., [w, w[1:]]); box.fill(w)
box.put([0, 1], [w, w[1:]]); box.__setitem__(..., np.array([w, w[1:]], object)); box.flat.__setitem__(0, w)
""")
@pytest.mark.parametrize("size", [4, 40])
def test_an_array_of_objects_holds_the_array_itself(text, size):
    with gpuarray.settings(min_size=20):
        w, box = gpuarray.ones(size), gpuarray.empty(2, object)
        eval(text, {"np": gpuarray, "w": w, "box": box})
        assert box[0] is w and box.item(0) is w and box.copy().take(0) is w
        box[0] *= 2
        w += 1
        assert_matches((box[0], w), (numpy.full(size, 3.0),) * 2)


@pytest.mark.parametrize("make", [lambda w: {"w": w}, lambda w: [w, [1]], lambda w: (w,), numpy.array])
def test_an_element_keeps_its_identity(make):
    element, box = make(gpuarray.ones(40)), gpuarray.empty(1, object)
    box[0] = element
    assert all(found is element for found in (box[0], box.item(), box.take(0), box.sum()))


@table("""
x[:, :0].__iadd__(1); x.__setitem__(slice(0), 1); x.__setitem__((..., slice(0)), y[:, :0] * 2); x[:0].sum()
x[5:5].copy(); np.add(x[:0], 1, out=y[:0]); np.concatenate([x, y[:0]]); x[:0].tolist(); x[:0].fill(0); repr(x[:0])
np.copyto(x[:0], 1); x[:0].astype(int); x[:0].reshape(-1, 5); x[:0].T @ y[:0]; np.sort(x[:0]); x[:, 1:1][3:]
x[np.zeros(0, int)]; x.__setitem__(np.zeros(0, int), 1); x.__setitem__([], 1); np.add.at(x, [], 1)
""")
@pytest.mark.parametrize("min_size", [0, 20])
def test_an_empty_slice_moves_nothing(text, min_size):
    with gpuarray.settings(min_size=min_size):
        names = {"np": gpuarray, "x": gpuarray.ones((30, 30)), "y": gpuarray.ones((30, 30))}
        with counting() as counts:
            for _ in range(20):
                eval(text, names)
    assert counts.download_bytes == 0


def test_an_empty_slice_has_numpys_errors():
    x = gpuarray.ones((30, 30))
    with pytest.raises(ValueError, match="broadcast"):
        x[:0] = gpuarray.ones(7)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        x[:0] = 1


def test_getsizeof_counts_the_data_that_an_array_owns():
    x = gpuarray.ones(1000)
    assert x[:].__sizeof__() < 200 and x.__sizeof__() == x[:].__sizeof__() + 8000


def test_a_view_that_repeats_memory_is_not_stored_whole():
    shape = (1 << 33, 4)
    assert gpuarray.broadcast_to("text", shape)[5, 1] == "text"
    assert numpy.asarray(gpuarray.broadcast_to(gpuarray.arange(9.0)[5:], shape))[-1].tolist() == [5, 6, 7, 8]


def test_a_subclass_goes_first_in_every_operator():
    names = ["eq", "ne", "gt", "le", "radd", "rmatmul", "rdivmod", "rpow"]
    own = type("Own", (numpy.ndarray,), {f"__{name}__": lambda a, b, name=name: name for name in names})
    x, y = gpuarray.ones(3), numpy.ones(3).view(own)
    assert [x == y, x != y, x < y, x >= y, x + y, x @ y, divmod(x, y), x**y] == names


def test_put_takes_the_elements_of_an_array_of_objects(allow_fallback):
    assert_same(lambda np, a, b: np.put(a, [2, 0], b), numpy.zeros(3, object), numpy.array(["x", None]))
