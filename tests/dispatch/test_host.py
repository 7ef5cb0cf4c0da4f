"""The host path: every name works, writes come back, and it is counted."""

import subprocess
import sys

import numpy
import pytest
from support.comparing import assert_same, refusal
from support.counting import counting

import gpuarray
from gpuarray.testing import assert_matches

pytestmark = pytest.mark.one_backend


def no_kernel(x):
    return numpy.frompyfunc(abs, 1, 1)(x)


@pytest.mark.parametrize("module", ["", "linalg", "fft", "random", "testing"])
def test_every_public_name_is_there(module):
    ours, theirs = (getattr(np, module) if module else np for np in (gpuarray, numpy))
    assert [name for name in theirs.__all__ if not hasattr(ours, name)] == []
    assert set(theirs.__all__) <= set(ours.__all__)


def test_every_attribute_of_ndarray_is_there():
    x = gpuarray.ones((2, 2))
    assert [
        name
        for name in dir(numpy.ones(1))
        if name[0] != "_" and hasattr(numpy.ones((2, 2)), name) and not hasattr(x, name)
    ] == []
    assert callable(gpuarray.trace)
    assert isinstance(gpuarray.add, numpy.ufunc)
    assert gpuarray.abs is gpuarray.absolute


def test_policies():
    x = gpuarray.arange(-2, 2)
    with pytest.raises(gpuarray.FallbackError, match="abs"):
        no_kernel(x)
    with gpuarray.settings(fallback="warn"), pytest.warns(gpuarray.FallbackWarning) as caught:
        no_kernel(x)
    assert caught[0].filename == __file__
    with gpuarray.settings(fallback="allow"), counting() as counts:
        assert no_kernel(x).tolist() == [2, 1, 0, 1]
    assert counts.host_calls == 1


def test_scalars_shapes_and_small_arrays_are_no_fallback():
    with counting() as counts:
        assert gpuarray.sqrt(4.0) == 2
        assert gpuarray.prod((2, 3)) == 6
        assert gpuarray.result_type("int8", "uint8") == "int16"
        assert gpuarray.broadcast_shapes((2, 1), (3,)) == (2, 3)
        with gpuarray.settings(min_size=100):
            assert no_kernel(gpuarray.arange(3) - 1).tolist() == [1, 0, 1]
    assert (counts.host_calls, counts.launches) == (0, 0)


def test_an_operand_that_was_only_read_is_not_uploaded_again(allow_fallback):
    x = gpuarray.arange(50.0)
    no_kernel(x)
    with counting() as counts:
        assert (x + 1).sum() == 1275
    assert counts.uploads == 0


WRITES = """
x[2:].setfield(3, 'int32'); np.random.default_rng(1).shuffle(x[1:]); x[::2].byteswap(inplace=True)
np.frompyfunc(abs, 1, 1)(x - 5, out=x, casting='unsafe'); np.frompyfunc(abs, 1, 1)(x - 5, x, casting='unsafe')
x.view([('a', 'int32'), ('b', 'int32')])['a'] = 1; np.asmatrix(x)[0, 1] = 99; x.data[3] = 77; x.resize((2, 6))
x.view('S8')[0] = b'abc'; x[1:].view('uint8')[1:9].view('int64')[0] = 5; x.getfield('int16', 2)[...] = 1
"""


@pytest.mark.parametrize("text", [t.strip() for t in WRITES.replace("\n", ";").split(";") if t.strip()])
@pytest.mark.parametrize("min_size", [0, 100])
def test_writes_come_back(text, min_size, allow_fallback):
    def run(np, x):
        before = x * 2
        exec(text)
        return before, x + 1

    with gpuarray.settings(min_size=min_size):
        assert_same(run, numpy.arange(12))


def test_memory_held_outside_stays_shared(allow_fallback):
    x = gpuarray.arange(4.0)
    matrix = gpuarray.asmatrix(x)
    x += 1
    matrix[0, 0] = 9
    assert (x * 1).tolist() == matrix.tolist()[0] == [9, 2, 3, 4]


HOST_ONLY = """
np.array(['b', 'a', 'c'])[np.array([2, 0])]; np.sort(np.array(['b', 'a']))[::-1]; np.array(['a', 'b']) == 'a'
np.array([1, 'a', None], object)[1:]; np.array([1, 2], object) * 2; np.array([[1], [1, 2]], object)[1]
np.array(['2020-01-01'], 'datetime64[D]') + np.arange(3); np.arange(3).astype(str); np.arange(3) == 'a'
np.array([(1, 2.0)], [('a', 'i2'), ('b', 'f8')])['b'] * 2; np.arange(3, dtype='>i4') + 1
np.array(['1.5']).astype(float); np.arange(3).astype(np.longdouble).sum(); np.array(['x'], 'T')[0:1].copy()
np.arange(3) == None; np.ma.masked_less(numpy.arange(3), 1).sum() + np.arange(2); np.r_[1:4, np.arange(2)]
np.arange(3) + None  # TypeError
"""


@pytest.mark.parametrize("text", [t.strip() for t in HOST_ONLY.replace("\n", ";").split(";") if t.strip()])
@pytest.mark.parametrize("min_size", [0, 100])
def test_other_dtypes_live_on_the_host(text, min_size, allow_fallback):
    with gpuarray.settings(min_size=min_size):
        assert_same(lambda np: eval(text), raises=refusal(text))


def test_other_array_types_keep_their_say(allow_fallback):
    class Declines:
        __array_ufunc__ = None

        def __radd__(self, other):
            return "reflected"

    x = gpuarray.arange(3)
    assert x + Declines() == "reflected"
    masked = x + numpy.ma.masked_less(numpy.arange(3), 1)
    assert masked.tolist() == [None, 2, 4]


def test_errstate_that_raises_runs_on_the_host():
    x = gpuarray.zeros(3)
    assert_matches(1 / x, numpy.full(3, numpy.inf))
    with numpy.errstate(divide="raise"):
        assert (x / 1).tolist() == [0, 0, 0]
        with pytest.raises(FloatingPointError):
            1 / x


def test_files(tmp_path):
    x = gpuarray.arange(6.0).reshape(2, 3)
    gpuarray.save(tmp_path / "x.npy", x)
    gpuarray.savetxt(tmp_path / "x.txt", x)
    for loaded in (gpuarray.load(tmp_path / "x.npy"), gpuarray.loadtxt(tmp_path / "x.txt")):
        assert isinstance(loaded, gpuarray.GPUArray)
        assert loaded.tolist() == x.tolist()
    mapped = gpuarray.load(tmp_path / "x.npy", mmap_mode="r+")
    assert isinstance(mapped, numpy.memmap)


def test_import_touches_no_device():
    code = "import sys, gpuarray; print([m for m in ('vulkan', 'cffi', 'kp', 'numpy.random') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_info_lists_devices():
    output = subprocess.check_output([sys.executable, "-m", "gpuarray", "--info"], text=True)
    assert all(device.name in output for device in gpuarray.devices())


@pytest.mark.parametrize("dtype", ["i1,f4", object])
def test_a_sequence_is_one_record_or_object(dtype, allow_fallback):
    def assign(np):
        x = np.zeros(3, dtype)
        x.fill((1, 2))
        x[0] = (9, 10)
        return x.tolist()

    assert assign(gpuarray) == assign(numpy)
