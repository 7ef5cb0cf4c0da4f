"""Pickle, `copy` and DLPack."""

import copy
import pickle
from pathlib import Path

import numpy
import pytest
from support.comparing import assert_same
from support.counting import counting

import gpuarray
from gpuarray.testing import assert_matches

pytestmark = pytest.mark.one_backend

HOST = numpy.arange(12, dtype="float32").reshape(3, 4)


def test_a_pickle_from_the_first_release_opens():
    """Never write that file again: users hold pickles like it."""
    stored = pickle.loads(Path(__file__).with_name("arrays-0.1.0.pickle").read_bytes())
    wanted = {
        "fortran": numpy.arange(6, dtype="float32").reshape(2, 3).T,
        "complex": numpy.array([1 + 2j]),
        "scalar": numpy.array(True),
        "text": numpy.array(["é"]),
    }
    for name, want in wanted.items():
        assert type(stored[name]) is gpuarray.GPUArray and stored[name].device is gpuarray.default_device()
        assert_matches(stored[name], want)


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize(
    "host", [HOST, HOST.T, HOST[::-1, ::2], HOST[:0]], ids=["C", "F", "strided", "empty"]
)
def test_pending_work_is_pickled(host, protocol):
    assert_same(lambda np, x: pickle.loads(pickle.dumps(x + 1, protocol)), host)


def test_a_pickle_opens_on_the_default_device():
    data = pickle.dumps(gpuarray.asarray(HOST))
    with gpuarray.use_device("cpu"):
        assert pickle.loads(data).device == "cpu"


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_are_independent_and_stay_on_the_device(duplicate):
    original = gpuarray.asarray(HOST).T
    with counting() as counts:
        copied = duplicate(original)
        original += 1
    assert (counts.downloads, counts.uploads) == (0, 0)
    assert_matches(copied, HOST.T)


def test_dlpack_goes_through_the_host():
    array = gpuarray.from_dlpack(HOST.T)
    assert type(array) is gpuarray.GPUArray
    assert_matches(numpy.from_dlpack(array + 1), HOST.T + 1)
    numpy.from_dlpack(array, copy=False)[0, 0] = 9
    assert (array[0, 0], HOST[0, 0]) == (9, 0)
    with pytest.raises(BufferError, match="without a copy"):
        gpuarray.from_dlpack(HOST, copy=False)
