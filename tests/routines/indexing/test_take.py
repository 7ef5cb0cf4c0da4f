"""Reading through index arrays and masks."""

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.comparing import assert_same
from support.counting import counting
from support.samples import cases, check, expressions
from support.subscripts import subscripted

import gpuarray
from gpuarray.core.ranges import declare_range, known_range
from gpuarray.testing import assert_matches
from gpuarray.testing.strategies import DTYPES, arrays, random_values

RNG = numpy.random.default_rng(0)
CUBE = random_values(RNG, "f", (4, 5, 6))
INDEX = numpy.array([[3, -1, 0], [1, 1, -4]])


@given(subscripted(DTYPES))
def test_any_subscript(case):
    a, key = case
    assert_same(lambda np, a, key: a[key], a, key)


@pytest.mark.one_backend
@expressions("""
    a[[0, 2], :, [[1], [2]]]
    a[1, :, i]
    a[:, i, ..., 0]
    [a[:, i.T], a[i.T], a[i.T, 0, :1], a[i.T, i.T, 1]]
    a[[]]
    a[True]
    a[:, False]
    a[i[0, 0, ...], 1, 2]
    a[[i[0], i[1]]]
    a[i.astype("Q")]
    a[a > np.inf]
    a.T[a.T > 0]
    a[i + 1]  # IndexError
    a[i - 1]  # IndexError
    a[i + 2**32]  # IndexError
    a[i, i.T]  # IndexError
    a[i, i, i, i]  # IndexError
    a[..., i, ...]  # IndexError
    a[i * 1.0]  # IndexError
    a[1.0]  # IndexError
    a["x"]  # IndexError
    a[a[0] > 0]  # IndexError
    a[:0][i]  # IndexError
    np.take(a, i)
    np.take(a, 7)
    a.take(i * 9, 1, mode="wrap")
    a.take(i * 9, -1, mode="clip")
    a.take(i * 9, -1)  # IndexError
    a.take(i, mode="other")  # ValueError
    a.take(i > 0, out=np.empty((2, 3), "f"))
    a.take(i * 1.0)  # TypeError
    np.take_along_axis(a, i[None, :1], 2)
    np.take_along_axis(a, i[0], None)
    np.take_along_axis(a, i, 0)  # ValueError
    np.compress([0, 1, 1], a, 1)
    a.compress(a[0, 0] > -np.inf, 0)  # IndexError
    a.compress(a[:, 0, 0] > 0, 0)
    np.extract(a > 0, a)
    np.argwhere(a > 0)
    np.argwhere(a > np.inf)
    np.flatnonzero(a.T)
    np.nonzero(a[:0])
""")
def test_arguments(expression):
    check(expression, a=CUBE, i=INDEX)


@pytest.mark.parametrize(
    "size, share", cases([(2047, 0.5), (70_001, 0.001)], [(1, 1), (2049, 1), (2_200_003, 0.3)])
)
def test_positions_of_a_mask(size, share):
    bytes_ = (RNG.random(size) < share) * RNG.choice([1, 2, 128, 255], size).astype("B")
    assert_same(lambda np, a: [np.flatnonzero(a.view(bool)[k:]) for k in (0, 3, 8)], bytes_)


@pytest.mark.one_backend
@given(arrays(DTYPES))
def test_nonzero(a):
    assert_same(lambda np, a: np.nonzero(a), a, order=False, may_raise=() if a.ndim else ValueError)


@pytest.mark.one_backend
def test_an_index_is_checked_once_and_a_mask_counted_once():
    a, index = gpuarray.arange(100.0), gpuarray.array(RNG.integers(100, size=50))
    mask = a > 30
    with counting() as counts:
        results = [a[index], a[index[::2]], a[index.copy()], a[index[index // 2]], a[mask], (a + 1)[mask]]
    assert counts.downloads == 2
    assert_matches(results[-1], numpy.arange(32.0, 101))
    index[7] = 100
    with pytest.raises(IndexError, match="index 100 is out of bounds for axis 0 with size 100"):
        a[index]


@pytest.mark.one_backend
def test_batches_of_one_index_soon_need_no_check():
    host = RNG.integers(100, size=(20, 8))
    a, index = gpuarray.arange(100.0), gpuarray.array(host)
    with counting() as counts:
        batches = [a[row] for row in index]
    assert counts.downloads == 2
    assert_matches(gpuarray.stack(batches), host.astype(float))


@pytest.mark.one_backend
def test_a_batch_is_judged_by_its_own_indices():
    a, index = gpuarray.arange(100.0), gpuarray.array([[1, 2], [3, 4], [5, 6], [7, 100], [-8, 9]])
    assert [a[index[k]].tolist() for k in (0, 1, 2, 4)] == [[1, 2], [3, 4], [5, 6], [92, 9]]
    with pytest.raises(IndexError, match="index 100 is out of bounds"):
        a[index[3]]
    assert gpuarray.bincount(index[2]).tolist() == [0, 0, 0, 0, 0, 1, 1]


@pytest.mark.one_backend
def test_a_known_range_needs_no_wait_and_the_gather_fuses():
    table, bytes_ = gpuarray.arange(256.0), gpuarray.array(RNG.integers(256, size=999).astype("B"))
    unknown = gpuarray.array(RNG.integers(-9999, 9999, 999))
    with counting() as counts:
        result = table[bytes_] + table[unknown % 256] + table[unknown.clip(0, 254) + 1]
    assert (counts.downloads, counts.launches) == (0, 1)
    host = numpy.asarray(unknown)
    assert_matches(result, numpy.asarray(bytes_) + host % 256 + host.clip(0, 254) + 1.0)


@pytest.mark.one_backend
@given(st.data())
def test_derived_ranges_hold(data):
    names = "add subtract multiply minimum maximum floor_divide remainder right_shift bitwise_and".split()
    host = numpy.arange(-20, 21).astype(data.draw(st.sampled_from("bhq")))
    array = gpuarray.array(host)
    declare_range(array, -20, 20)
    with numpy.errstate(all="ignore"):
        for name in data.draw(st.lists(st.sampled_from(names), max_size=4)):
            other, dtype = data.draw(st.integers(0, 100)), data.draw(st.sampled_from("bBhq"))
            host, array = (getattr(numpy, name)(x, other).astype(dtype) for x in (host, array))
    low, high = known_range(array)
    assert low <= host.min() and host.max() <= high


@pytest.mark.one_backend
def test_small_operands_stay_on_the_host_beside_large_ones():
    with gpuarray.settings(min_size=100):
        assert_same(lambda np, a, i: (a[i], a[a[:, 0, 0] > 0], i[0][(a > 0) * 1]), CUBE, INDEX)
