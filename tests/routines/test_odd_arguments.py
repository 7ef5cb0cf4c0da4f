"""Arguments that NumPy takes or refuses though few programs give them, and views of huge shapes."""

import pickle
import warnings
from collections.abc import Sequence

import numpy
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import gpuarray
from gpuarray.testing import assert_matches

pytestmark = pytest.mark.one_backend

TAKEN = """
np.einsum(m, np.array([0, 1]), m, np.array([2, 1]))
np.einsum(m, [0, 1], np.array([1, 0]))
np.einsum_path(m, np.array([0, 1]), m, np.array([2, 1]))[0]
np.size(m, np.array(1))
np.diag(m[0], np.uint64(1))
np.linalg.norm(m, np.int8(1))
np.unpackbits(m.astype("u1"), 1, np.uint64(3))
np.tile(m, True)
np.tril(m, 1.0), np.triu(m, 1.5), np.tri(4.0, k=1.0), np.tril_indices(4, 1.0)
np.zeros_like(m.T, shape=(2, 3, 4)), np.full_like(m.T, 2, shape=(2, 3)), np.ones_like(m.T, order="A", shape=(2, 3, 4))
np.percentile(m, 50, out=np.empty(1)), np.quantile(m, 0.5, 0, out=np.empty((2, 4)))
np.array(m, copy=numpy._CopyMode.IF_NEEDED) is m
np.random.Generator(np.random.PCG64(np.arange(3))).random(3), np.random.SeedSequence(np.arange(3)).pool
type("Holder", (), {"array": np.array, "zeros": np.zeros})().array([1, 2])
"""
REFUSED = """
m.reshape(True, -1)
np.concatenate([m, m], True)
np.take(m, [0], False)
np.array(m, copy="always")
np.array(m, ndmin=65)
np.add.outer(*[np.ones((1,) * 33)] * 2)
np.vecdot(m, m, axes=[-1, (-2, -1), ()])
np.quantile(m, 0.5, 0, out=np.empty(4, int))
np.nanargmax(m, 0, out=np.empty(4))
np.sum(m, 0, out=np.empty(5))
np.choose(m.astype(int), [0] * 64)
m[0].__imatmul__(m[1])
m[:, ::2].resize(6)
np.add(m, 1, out=(m, m))
np.vecdot(m, m, keepdims='true')
np.pad(m, 0, 'maximum', stat_length=0)
np.isin(m.astype('i2'), np.array([-128, 127], 'i1'), kind='table')
np.delete(np.array(1), [], 0)
"""


@pytest.fixture(params=[0, 8, 1000])
def placement(request, on_device):
    with (
        gpuarray.settings(min_size=request.param, fallback="allow"),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def evaluate(np, line):
    return eval(line, {"np": np, "numpy": numpy, "m": np.arange(12.0).reshape(3, 4)})


@pytest.mark.parametrize("line", TAKEN.strip().splitlines())
def test_taken(line, placement):
    assert_matches(evaluate(gpuarray, line), evaluate(numpy, line))


@pytest.mark.parametrize("line", REFUSED.strip().splitlines())
def test_refused(line, placement):
    with pytest.raises((RuntimeError, TypeError, ValueError)) as refusal:
        evaluate(numpy, line)
    with pytest.raises(refusal.type):
        evaluate(gpuarray, line)


def test_match_takes_an_array_as_numpy_does():
    def parts(a):
        match a:
            case [first, second]:
                return first, second

    assert parts(gpuarray.arange(2)) == parts(numpy.arange(2))
    assert not isinstance(gpuarray.arange(2), Sequence)


def test_builtins_pickle_by_name():
    assert pickle.loads(pickle.dumps(gpuarray.zeros)) is gpuarray.zeros


def test_resize_refuses_to_leave_a_view_behind(placement):
    a = gpuarray.arange(12)
    view, results = a[2:], [a + 1, a[a > 9], a.copy()]
    with pytest.raises(ValueError):
        a.resize(14)
    del view
    a.resize(14)
    assert a.tolist() == [*range(12), 0, 0]
    assert [result[-1] for result in results] == [12, 11, 11]


def test_resize_works_every_time(placement):
    for _ in range(12):
        a = gpuarray.arange(12)
        a.resize(3, 4)
        assert a.shape == (3, 4)


HUGE = """
np.broadcast_to(0.5, (1 << 40, 2))
np.broadcast_to(array=[1, 2], shape=(1 << 40, 2))
np.broadcast_to(np.float32(2), (1 << 20, 1 << 20, 2))[5]
np.broadcast_arrays([1, 2], numpy.broadcast_to(0, (1 << 40, 1)))[0]
np.asarray(numpy.broadcast_to([1, 2], (1 << 40, 2)))
np.atleast_3d(numpy.broadcast_to([1, 2], (1 << 40, 2)))
np.meshgrid(*[list(range(2000))] * 4, copy=False)[1][:, 0, 0]
np.asarray(sliding_window_view(numpy.arange(400_000)[::-1], 200_000))
"""


@pytest.mark.parametrize("line", HUGE.strip().splitlines())
@pytest.mark.parametrize("min_size", [0, 16384])
def test_repeated_memory_is_stored_once(line, min_size):
    with gpuarray.settings(min_size=min_size):
        got, want = (
            eval(line, {"np": np, "numpy": numpy, "sliding_window_view": sliding_window_view})
            for np in (gpuarray, numpy)
        )
        assert (got.shape, got.strides[:2]) == (want.shape, want.strides[:2])
        assert got[1234, :2].tolist() == want[1234, :2].tolist()
        with warnings.catch_warnings(action="ignore"):
            assert got.flags.writeable == want.flags.writeable
