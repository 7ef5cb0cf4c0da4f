"""Where values live under the default settings, and what moving them costs."""

import numpy
import pytest
from support.counting import counting

import gpuarray as np
from gpuarray.testing import assert_matches

N = 100_000


@pytest.fixture(autouse=True)
def default_min_size(on_device):
    with np.settings(min_size=16384):
        yield


def test_tiny_arrays_never_reach_the_device():
    with counting() as counts:
        a = np.arange(12.0).reshape(3, 4)
        a[1:] += np.exp(a[:-1]).mean(axis=0)
        total = (a @ a.T).sum()
    assert (counts.launches, counts.uploads, counts.host_calls) == (0, 0, 0)
    host = numpy.arange(12.0).reshape(3, 4)
    host[1:] += numpy.exp(host[:-1]).mean(axis=0)
    assert total == (host @ host.T).sum()


def test_large_result_of_small_operands_is_made_on_the_device():
    a = np.arange(500.0)
    with counting() as counts:
        results = a[:, None] * a, np.outer(a, a + 1)
    assert counts.launches >= 1
    assert counts.upload_bytes <= 2 * a.nbytes
    assert results[1][499, 499] == 499 * 500


@pytest.mark.parametrize("dtype", ["bool", "int8", "float32", "complex64"])
def test_a_small_numpy_operand_is_captured_at_the_call(dtype):
    def steps(np):
        a, small = np.array(numpy.arange(3.0 * N).reshape(3, N).T), numpy.array([2, 0, 1], dtype)[::-1]
        results = [a * small, small - a, np.less(small, a)]
        small[:] = 1
        a += small.real
        small[:] = 0
        return [*results, a]

    for got, wanted in zip(steps(np), steps(numpy), strict=True):
        assert_matches(got, wanted)


def test_a_numpy_index_is_checked_on_the_host():
    a, index = np.arange(N), numpy.arange(-N, N, 7)
    with counting() as counts:
        picked, masked = a[index], a[numpy.arange(N) % 3 == 0]
        assert len(masked) == N // 3 + 1
    assert counts.downloads == 0
    assert_matches(picked, index % N)
    assert_matches(masked, numpy.arange(0, N, 3))
    with pytest.raises(IndexError, match=f"index {-N - 1} is out of bounds"):
        a[index - 1]


def test_element_loop_moves_the_array_once_each_way():
    a = np.arange(N)
    with counting() as counts:
        for k in range(1, 2000):
            a[k] += a[k - 1]
        total = a.sum()
    assert total == numpy.arange(2000).cumsum().sum() + sum(range(2000, N))
    assert counts.downloads < 12
    assert counts.download_bytes < 2 * a.nbytes
    assert counts.uploads == 1


def test_one_element_does_not_move_the_array():
    a = np.arange(10 * N)
    with counting() as counts:
        a[5] = -1
        assert (a[5], a[-1], a.item(7)) == (-1, 10 * N - 1, 7)
    assert (counts.download_bytes, counts.uploads) == (24, 0)


def test_views_see_writes_on_either_side():
    a = np.zeros(N)
    head = a[:10]
    for k in range(50):
        head[k % 10] = k
    a += 1
    head *= 2
    assert head.tolist() == [82 + 2 * k for k in range(10)]
    assert a.sum() == N - 10 + 910


@pytest.mark.parametrize("shape", [(N,), (300, 400), (5, 200, 100)])
@pytest.mark.parametrize("dtype", ["int8", "float64"])
def test_printing_downloads_only_what_it_shows(shape, dtype):
    host = numpy.random.default_rng(0).normal(0, 30, shape).astype(dtype)
    a = np.array(host)
    with counting() as counts:
        texts = [repr(a), str(a), repr(a[::-1].T), f"{a}"]
    assert texts == [repr(host), str(host), repr(host[::-1].T), f"{host}"]
    assert counts.download_bytes <= 4 * 6 ** len(shape) * 8 * 2


def test_repeated_calls_agree_with_the_first():
    """From its second call on, a function's nodes come from a captured graph."""
    host = numpy.random.default_rng(1).random((200, 100))

    def work(np, a, b):
        c = a.copy()
        np.add(a[1:], b[:-1], out=c[1:])
        c[:, 3] = b[:, 0].astype("float32")
        return c, np.where(a > 0.5, a, -0.0), np.where(a > 0.5, b, 0.0), np.stack([a, b]).max(0), a.T.ravel()

    for _ in range(3):
        a, b = np.array(host), np.array(host[::-1].copy())
        assert_matches(work(np, a, b), work(numpy, host, host[::-1].copy()))
        assert_matches(work(np, a, a), work(numpy, host, host))
        assert_matches(work(np, a, a.copy()), work(numpy, host, host))
        assert_matches(a, host)
        with pytest.warns(numpy.exceptions.ComplexWarning):
            (a * 1j).astype(float)


@pytest.mark.parametrize("text", ["np.multiply(x, -1, out=x)", "x.__imul__([-1])", "np.cumsum(x, out=x)"])
def test_a_write_happens_once_when_both_sides_hold_the_array(text):
    host = numpy.arange(10)
    x = np.array(host)
    x._storage.on_device()
    assert eval(text, {"np": np, "x": x}) is x
    assert x.tolist() == eval(text, {"np": numpy, "x": host}).tolist()


def test_a_loop_of_calls_on_short_rows_moves_to_the_host():
    a = np.arange(N * 1.0).reshape(-1, 10)
    with counting() as counts:
        totals = [row.sum() + np.dot(row, row) for row in a[:500]]
    assert totals == [row.sum() + row @ row for row in numpy.arange(5000.0).reshape(-1, 10)]
    assert counts.downloads < 12 and counts.launches < 12


def test_boundary_writes_leave_a_stencil_on_the_device():
    u = np.ones((200, 200))
    with counting() as counts:
        for _ in range(30):
            u[1:-1] += u[2:] - u[:-2]
            u[0], u[-1], u[:, 0] = 1, 1, 1
    assert (counts.downloads, counts.uploads) == (0, 0)
    assert u.sum() == u.size


def test_repeated_calls_follow_a_view_that_moves():
    host = numpy.arange(4.0 * N)
    x = np.array(host)
    for start in range(0, 3 * N, N // 4):
        part, other = x[start : start + N], x[N : 2 * N]
        assert np.may_share_memory(part, other) == (0 < start < 2 * N)
        assert np.dot(part, other > N + 2) == host[start + 3 : start + N].sum()
        assert part.reshape(100, -1).T[::-1][0, 1] == start + 2 * N // 100 - 1


def test_results_of_large_work_are_collected_without_a_wait():
    x, out = np.ones((300, 300)), np.zeros((300, 300))
    with counting() as counts:
        for k in range(300):
            out[k] = (x * k).sum(axis=0)
    assert counts.downloads == 0 and out[-1, 0] == 299 * 300


def test_repeated_calls_on_a_field_of_records(allow_fallback):
    records = np.ones(N, [("x", "f8"), ("y", "f8")])
    for _ in range(3):
        assert records["x"].sum() == N
        assert np.where(records["x"] > 0, records["y"], 0).sum() == N


@pytest.mark.parametrize(
    "text", ["total += x[index].sum()", "x[index] = k", "np.add.at(x, index, 1)", "total += x.take(index)[0]"]
)
def test_a_loop_that_picks_a_few_elements_moves_to_the_host(text):
    def loop(np):
        names = {"np": np, "x": np.arange(N), "indices": np.arange(N) * 7919 % N, "total": 0}
        exec(f"for k in range(500):\n index = indices[3 * k : 3 * k + 3]\n {text}", names)
        return names["total"], names["x"]

    with counting() as counts:
        result = loop(np)
    assert_matches(result, loop(numpy))
    assert counts.downloads < 20 and counts.launches < 40


def test_picks_between_large_operations_stay_on_the_device():
    x, index = np.zeros(N), np.arange(5)
    with counting() as counts:
        for _ in range(30):
            x[index] += 1
            x *= 2
    assert counts.downloads == 0 and x[4] == 2**31 - 2


def test_short_rows_of_ever_new_lengths_move_to_the_host_sooner():
    a = np.ones((2000, 2000))
    with counting() as counts:
        totals = [np.dot(a[k, :k], a[0, :k]) for k in range(20, 200)]
    assert totals == list(range(20, 200)) and counts.downloads < 16


def test_an_accumulator_like_a_result_of_large_work_needs_no_upload():
    x = np.ones((N, 4))
    with counting() as counts:
        for _ in range(3):
            means = x.mean(axis=0)
            total = np.zeros_like(means)
            total += means
    assert (counts.uploads, counts.downloads) == (0, 0)
    assert total.tolist() == [1] * 4
