"""Arrays on their way between an unchanged program and other code."""

import ctypes
import hashlib
import io
import pickle
import sys
from collections.abc import Sequence

import hypothesis
import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.counting import counting
from support.examples import few
from support.library import library
from support.marking import run_marked, run_plain

import gpuarray

N = 20_000


@pytest.fixture(autouse=True)
def on_device():
    with gpuarray.settings(min_size=16384, fallback="raise"):
        yield


def same_as_numpy(source):
    """The program leaves its results in `out`."""
    got, want = (run(source, library=library, N=N)["out"] for run in (run_marked, run_plain))
    for one, other in zip(got, want, strict=True):
        numpy.testing.assert_array_equal(gpuarray.asnumpy(one), other)


ARRIVALS = [
    "w = store.make(N, False)",
    "w, _ = store.make(N, False), 0",
    "w = [store.make(N, False) for _ in 'a'][0]",
    "box = {}; box['w'] = store.make(N, False); w = box.pop('w')",
    "for w in iter(lambda: store.make(N, False), 0) if 0 else [store.make(N, False)]: pass",
    "w = store.make(2 * N, False).reshape(2, N).T[::-1, 1]",
    "w = np.frombuffer(bytes(8 * N))",
]


@pytest.mark.parametrize("arrival", ARRIVALS)
def test_an_array_that_only_the_program_holds_is_uploaded_once(arrival):
    with counting() as counts:
        names = run_marked(
            f"store = library.Store()\n{arrival}\n[(w * k).sum() for k in range(5)]", library=library, N=N
        )
    assert counts.uploads == 1 and counts.launches >= 5 and names["w"]._storage.host is None


def test_a_shared_array_is_uploaded_again_only_when_it_has_changed():
    source = """
        store = library.Store()
        w = store.make(N, True)
        out = [(w * k).sum() for k in range(5)]
        store.write(0, 1)
        out += [(w * k).sum() for k in range(5)]
    """
    with counting() as counts:
        same_as_numpy(source)
    assert counts.uploads == 2


def test_the_large_parts_of_a_shared_array_share_an_upload():
    source = """
        store = library.Store()
        w = store.make(3 * N, True)
        a, b = w[:N], w[N : 2 * N]
        out = [a + b, a * b]
        store.kept[0][N] = -1
        out += [a * 2, a - b]
    """
    with counting() as counts:
        same_as_numpy(source)
    assert counts.uploads == 2


def test_a_fill_between_two_libraries_moves_nothing():
    source = "w = library.Store().make(4 * N, False)\nw[::2] = 0\nout = [library.total(w)]"
    with counting() as counts:
        same_as_numpy(source)
    assert counts.uploads == counts.downloads == 0


def test_an_archives_members_are_uploaded_once():
    numpy.savez(file := io.BytesIO(), w=numpy.ones((200, 200)), b=numpy.ones(200))
    file.seek(0)
    with counting() as counts:
        run_marked("p = dict(np.load(file))\n[(p['w'] @ p['w'] + p['b']).sum() for _ in range(4)]", file=file)
    assert counts.uploads == 2


def test_a_callback_computes_on_the_device_and_gives_numpys_array():
    source = """
        def slope(y):
            return y * y + y - y * 2 + np.sqrt(y * 0)
        out = [library.call(slope, library.Store().make(N, True))]
    """
    with counting() as counts:
        same_as_numpy(source)
    assert (counts.uploads, counts.downloads) == (1, 1)


@pytest.mark.parametrize("use", ["table[index]", "table.take(index)", "table[:2].dot(np.ones((2, N)))"])
def test_a_numpy_array_takes_no_large_operand_to_the_host(use):
    with counting() as counts:
        same_as_numpy(f"table = library.Store().make(9, True)\nindex = np.arange(N) % 9\nout = [{use}.sum()]")
    assert counts.download_bytes <= 64


OUT = [
    "library.total(x, x[::2], more=[x * 2])",
    "library.total(*[x, x])",
    "(lambda f: f(x + 1))(library.total)",
    "hashlib.sha256(x).hexdigest()",
    "io.BytesIO().write(x)",
    "bytearray(x) == x.tobytes()",
    "ctypes.c_double.from_buffer(x, 8).value",
    "library.same(x, x)",
    "x.__array_wrap__(x + 1).sum()",
    "store.keep(x) or store[0] is x",
    "store.keep(x) or [y for y in store.kept][0] is x",
    "type(x) is np.ndarray, isinstance(x, np.ndarray), {np.ndarray: 1}[type(x)], np.ndarray.sum(x)",
]


@pytest.mark.parametrize("size", [9, N])
@pytest.mark.parametrize("use", OUT)
def test_other_code_takes_our_arrays(use, size):
    names = {"library": library, "hashlib": hashlib, "io": io, "ctypes": ctypes}
    source = f"store = library.Store()\nx = np.arange({size}.0) * 2\nout = {use}"
    assert run_marked(source, **names)["out"] == run_plain(source, **names)["out"]


THROUGH_OTHERS = [
    "out = list(map(library.total, [x, x + 1]))",
    "import functools\nout = functools.partial(library.total, x)()",
    "from concurrent.futures import ThreadPoolExecutor as P\nwith P() as p: out = p.submit(library.total, x).result()",
    "import threading\nt = threading.Thread(target=store.keep, args=(x,))\nt.start(); t.join(); out = store[0] is x",
    "import installed\nrows = installed.Rows()\nout = rows.append(x)",
    "@library.compiled\nclass C:\n def __init__(self, x): pass\nout = C(x)",
    "out = library.Box() * x",
    "def f(k): return *[], x + k\nout = library.first(f)",
    "import joblib\nout = type(joblib.delayed(lambda x: x)(x)[1][0]).__name__",
    "import scipy.sparse as s\nm = s.csr_array((x, np.arange(N), [0, N]))\nx *= 2; m.data[0] = 5\nout = m.sum(), x[0]",
    "import xarray\nout = float(xarray.DataArray(x * 2, {'t': x}, 't').interp(t=x[1:] - 1).sum())",
]


@pytest.mark.parametrize("use", THROUGH_OTHERS)
def test_arrays_reach_a_library_by_other_ways_than_a_plain_call(use):
    source = f"store = library.Store()\nx = np.arange(N * 1.0) * 2\n{use}"
    with gpuarray.settings(fallback="allow"):
        assert (
            run_marked(source, library=library, N=N)["out"] == run_plain(source, library=library, N=N)["out"]
        )


STEPS = """
a[{i}] = np.arange(N * 1.0) * {k}
a[{i}] = store.make(N, {k} % 2)
a[{i}] = store[{k}]
a[{i}] = a[{j}][::-1]
a[{i}] = a[{j}] + a[{i}]
a[{i}] = np.asarray(a[{j}])
a[{i}] = big[{k}]
a[{i}] += a[{j}]
a[{i}][{k}::3] = {k}
a[{i}][{k}] = -1
a[{i}][...] = a[{j}] * 2
x = store[{k}]; x *= 2; out.append(x + a[{j}]); del x
store[{k}][{k}:] -= 1
store[{k}] = a[{j}]
store.keep(a[{j}])
store.keep(a[{j}][::-1])
store.write({k}, 1)
del store.kept[1:]
out.append(a[{i}] - a[{j}])
out.append(library.total(a[{i}][{k}:]))
big += 1
""".strip().splitlines()
_steps = st.builds(
    str.format, st.sampled_from(STEPS), i=st.integers(0, 2), j=st.integers(0, 2), k=st.integers(0, 7)
)


@hypothesis.settings(few(60), phases=[hypothesis.Phase.generate])
@given(st.lists(_steps, min_size=8, max_size=24))
def test_aliases_across_the_boundary(steps):
    start = "store, out, big = library.Store(), [], np.ones((8, N))\na = [np.ones(N), store.make(N, True), big[0]]"
    same_as_numpy("\n".join([start, *steps, "out += [*a, *store.kept, big]"]))


def test_the_users_own_array_types():
    source = """
        class Signal:
            def __array__(self, dtype=None, copy=None):
                return np.ones(N, dtype) * 2

        class Duck:
            def __array_ufunc__(self, ufunc, method, *inputs):
                return ufunc == np.add

            def __array_function__(self, function, types, args, kwargs):
                return {np.sum: 7}[function]

        out = [np.asarray(Signal()).sum(), np.sum(Signal()), np.ones(N) + Duck(), np.sum(Duck())]
    """
    same_as_numpy(source)
    swapped = run_plain("import gpuarray as np\nif True:" + source, N=N)["out"]
    assert swapped == [2 * N, 2 * N, True, 7]


def test_what_an_unchanged_program_pickles_opens_without_gpuarray():
    data = run_marked("import pickle\ndata = pickle.dumps([np.arange(3), np.sum, np.ndarray])")["data"]
    assert b"gpuarray" not in data and pickle.loads(data)[0].tolist() == [0, 1, 2]


def test_subclasses_views_and_generators_are_numpys():
    same_as_numpy("""
        class Tagged(np.ndarray):
            tag = "kept"

        doubled = np.arange(3).view(Tagged) * 2
        out = [doubled.tag, doubled, np.ones(3).view(np.ndarray).sum()]
        out += [isinstance(np.random.default_rng(0), np.random.Generator), isinstance([1], np.ndarray)]
    """)


@pytest.mark.parametrize("name", ["asarray", "ascontiguousarray", "atleast_2d", "ravel", "transpose"])
@pytest.mark.parametrize("size", [5, N])
def test_a_write_through_a_converted_array_reaches_the_original(name, size):
    host = numpy.zeros(size)
    run_marked(f"np.{name}(host)[...] = 1", host=host)
    assert host.all()


# With the import swapped


def test_numpys_asarray_aliases_until_it_lets_go():
    array = gpuarray.zeros(N)
    held = numpy.asarray(array)
    held[0] = 1
    array += 1
    assert held[:3].tolist() == array[:3].tolist() == [2, 1, 1]
    del held
    with counting() as counts:
        array += 1
        array += 1
    assert counts.uploads == 1 and array[:3].tolist() == [4, 3, 3]


def test_asarray_shares_a_mapped_file_or_a_buffer_unless_a_transfer_is_asked_for(tmp_path):
    for source in (numpy.memmap(tmp_path / "x", "u1", "w+", shape=N), bytearray(N)):
        gpuarray.asarray(source, device=gpuarray.default_device())[:] = 1
        gpuarray.asarray(source, copy=True)[:] = 2
        assert source[5] == 0
        gpuarray.asarray(source).reshape(2, -1)[0] = 7
        assert source[5] == 7


def test_functions_and_methods_pickle():
    for function in (gpuarray.add.reduce, gpuarray.ndarray.sum, gpuarray.sum):
        assert pickle.loads(pickle.dumps(function))(gpuarray.ones(N)) == N


@pytest.mark.skipif(sys.version_info < (3, 12), reason="a Python class has no buffer")
def test_the_buffer_protocol():
    array = gpuarray.arange(N) * 2
    assert bytearray(array) == array.tobytes()
    memoryview(array)[1] = 7
    assert array.sum() == N * (N - 1) + 5


def test_the_profile_counts_what_other_code_takes():
    source = "x = np.ones(N)\nfor _ in range(3):\n    x += 1\n    library.total(x)"
    with gpuarray.profile() as found:
        run_marked(source, library=library, N=10 * N)
    line = found.lines["<program>", 5]
    assert (line.loans, line.loan_bytes) == (3, 240 * N)
    assert "<program>:5" in str(found).partition("What would gain most:")[2].splitlines()[1]


@pytest.mark.parametrize("make", [numpy.random.RandomState, numpy.random.default_rng])
def test_numpys_own_generator_loses_no_rows(make):
    x, want = gpuarray.arange(2 * N).reshape(N, 2), numpy.arange(2 * N).reshape(N, 2)
    with pytest.raises(TypeError, match="would lose rows"):
        make(0).shuffle(x)
    assert not isinstance(x, Sequence)
    make(0).shuffle(numpy.asarray(x))
    make(0).shuffle(want)
    numpy.testing.assert_array_equal(x, want)
