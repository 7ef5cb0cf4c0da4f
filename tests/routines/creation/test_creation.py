import base64
import copy
import pickle

import numpy
import pytest
from support.comparing import assert_same, refusal
from support.counting import counting

import gpuarray
from gpuarray.testing import assert_matches

ON_DEVICE = """
np.zeros((3, 4)); np.ones(7, 'uint8'); np.full((2, 3), 7); np.full((2, 3), 2.9, int, order='F'); np.full(3, 1j)
np.full((3, 4), x[:, :1]); np.zeros(5, bool); np.zeros(()); np.zeros_like(x.T); np.ones_like(x, 'float16', 'F')
np.full_like(x, 2.5); np.zeros_like(x.T, shape=(2, 2)); np.eye(3, 5, 1); np.identity(3, int); np.tri(4, 3, -1)
np.arange(9); np.arange(3, 90, 7); np.arange(9, -5, -2, dtype='int8'); np.arange(0, 1, 0.01); np.arange(stop=4.0)
np.arange(0.1, 7, 0.3, dtype='float32'); np.arange(2**53, 2**53 + 9); np.arange(0.5, 9, 1.5, dtype=int)
np.arange(250, 300, dtype='uint8'); np.arange(np.float32(5)); np.arange(2, stop=7); np.arange(3000, dtype='float16')
np.linspace(0, 1); np.linspace(2, -3, 11, endpoint=False, retstep=True); np.linspace(0, 9, 7, dtype=int)
np.linspace(x[0], 7, 5, axis=1); np.array([x[0], x[1] * 2]); np.array([x, x], 'float32'); np.array(x, order='F')
"""
ON_HOST = """
np.zeros(0); np.zeros(3, 'U2'); np.arange(0); np.arange(5, 1); np.array(['a', 'bc']); np.array([1, None])
np.arange('2020-01', '2020-04', dtype='datetime64[M]'); np.array(3.5); np.array(range(4), ndmin=2)
np.zeros_like(['ab']); np.zeros_like(x, 'U1'); np.linspace(0, 1, 1)
np.zeros(-1)  # ValueError
np.zeros(2.5)  # TypeError
np.zeros(3, order='K')  # ValueError
np.full(3, 300, 'int8')  # OverflowError
np.full((2, 2), [1, 2, 3])  # ValueError
np.arange(0, 5, 0)  # ZeroDivisionError
np.linspace(0, 1, -1)  # ValueError
np.array([[1, 2], [3]])  # ValueError
np.array([x[0], x[0, :2]])  # ValueError
np.array([300], 'uint8')  # OverflowError
np.asarray([1], copy=False)  # ValueError
"""


def split(texts):
    return [text.strip() for text in texts.replace("\n", ";").split(";") if text.strip()]


@pytest.mark.parametrize("text", split(ON_DEVICE))
def test_made_on_the_device(text):
    x = numpy.arange(12).reshape(3, 4)
    with counting() as counts:
        assert_same(lambda np, x: eval(text), x)
    assert counts.uploads <= 1


@pytest.mark.parametrize("text", split(ON_HOST + ON_DEVICE))
@pytest.mark.parametrize("min_size", [0, 10**6])
@pytest.mark.one_backend
def test_made_anywhere(text, min_size, allow_fallback):
    with gpuarray.settings(min_size=min_size):
        assert_same(lambda np, x: eval(text), numpy.arange(12).reshape(3, 4), raises=refusal(text))


@pytest.mark.parametrize("min_size", [0, 100])
def test_moving_data_copies_it(min_size):
    with gpuarray.settings(min_size=min_size):
        host = numpy.arange(6.0)
        array = gpuarray.asarray(host)
        host[0] = 9
        fetched, own = gpuarray.asnumpy(array), numpy.array(array)
        fetched[1] = own[2] = 9
        assert array.tolist() == [0, 1, 2, 3, 4, 5]
        with pytest.raises(ValueError, match="avoid copy"):
            gpuarray.asarray(host, copy=False)


def test_frombuffer_is_numpy_s_own():
    memory = bytearray(4)
    gpuarray.frombuffer(memory, "uint8")[1] = 7
    assert memory == b"\0\7\0\0"


def test_devices_of_arrays():
    here = gpuarray.default_device()
    a, b = gpuarray.ones(3), gpuarray.arange(3, device="cpu")
    assert (a.device, b.device, (b * 2).device, (a + b).device) == (here, "cpu", "cpu", here)
    assert a.to_device(here) is a
    assert (a.to_device("cpu").device, b.to_device(here).device) == ("cpu", here)
    assert gpuarray.asarray(b, device=here).device == here
    assert gpuarray.asarray(b) is b
    with gpuarray.use_device("cpu"):
        assert (gpuarray.zeros(2).device, gpuarray.zeros_like(a).device) == ("cpu", here)
    assert (a + b).tolist() == (b + a).tolist() == [1, 2, 3]


def test_too_large_an_array_is_refused_at_once():
    with pytest.raises(MemoryError, match="bytes"):
        gpuarray.zeros(2**44)
    with pytest.raises(MemoryError):
        gpuarray.ones((2**22, 1)) * gpuarray.ones(2**22)


@pytest.mark.parametrize("protocol", [2, 5])
def test_pickle(protocol):
    host = numpy.asfortranarray(numpy.arange(12.0).reshape(3, 4))
    restored = pickle.loads(pickle.dumps(gpuarray.array(host) * 1, protocol))
    assert isinstance(restored, gpuarray.GPUArray)
    assert_matches(restored, host)
    assert_matches(copy.deepcopy(restored), host)
    for function in (gpuarray.add, gpuarray.sum, gpuarray.linalg.norm, gpuarray.default_device()):
        assert pickle.loads(pickle.dumps(function, protocol)) is function


def test_pickle_of_release_0_1_opens():
    stored = base64.b64decode(
        "gASVtQAAAAAAAACMCGdwdWFycmF5lIwSR1BVQXJyYXkuX3VucGlja2xllJOUjBZudW1weS5fY29yZS5tdWx0aWFycmF5lIwM"
        "X3JlY29uc3RydWN0lJOUjAVudW1weZSMB25kYXJyYXmUk5RLAIWUQwFilIeUUpQoSwFLA4WUaAaMBWR0eXBllJOUjAJpMpSJ"
        "iIeUUpQoSwOMATyUTk5OSv////9K/////0sAdJRiiUMGAQACAAMAlHSUYoWUUpQu"
    )
    assert_matches(pickle.loads(stored), numpy.array([1, 2, 3], "int16"))
