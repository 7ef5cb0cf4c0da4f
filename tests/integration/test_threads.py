"""Threads and processes."""

import contextlib
import itertools
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from numpy.testing import assert_array_equal
from support.counting import counting
from support.processes import output_of, run_process

import gpuarray as np
from gpuarray.plan import turns

HOST = numpy.arange(40 * 50, dtype="int32").reshape(40, 50)


@contextlib.contextmanager
def hasty_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            yield pool
    finally:
        sys.setswitchinterval(interval)


def work(np, shared, lazy, seed):
    """Reads arrays that other threads read too, one of which none has computed yet."""
    own = shared[: 30 + seed % 8] * seed
    own[1:] += lazy[: len(own) - 1]
    own -= own.max(axis=1, keepdims=True)
    return int(own.sum(dtype="int32")) + int(lazy[seed % 40, 3])


def run_threads(should_go_on):
    shared, lazies = np.array(HOST), {}

    def thread(number):
        for step in itertools.takewhile(should_go_on, itertools.count()):
            lazy = lazies.setdefault(step % 16, (step, shared + step))
            seed = number + 8 * (step % 5)
            assert work(np, shared, lazy[1], seed) == work(numpy, HOST, HOST + lazy[0], seed)
            lazies.pop((step + 8) % 16, None)
        return step

    with hasty_threads() as pool:
        return sum(pool.map(thread, range(8)))


def test_threads_share_arrays():
    assert run_threads(lambda step: step < 12) == 8 * 11


@pytest.fixture
def shared_tape():
    """Threads take turns from when a second one uses the device."""
    np.array(HOST)
    np.synchronize()
    with ThreadPoolExecutor(1) as other:
        other.submit(np.synchronize).result()


def test_threads_keep_their_own_plans(plans, shared_tape):
    def total(np, x):
        for k in range(6):
            x = (x * 3 + k) % 1000
        return int(x.max())

    x = np.array(HOST)
    assert total(np, x) == total(numpy, HOST)
    plans.clear()
    with hasty_threads() as pool:
        assert set(pool.map(lambda _: total(np, x), range(200))) == {total(numpy, HOST)}
    assert not plans


def test_two_threads_build_on_each_others_results(shared_tape):
    x = np.array(HOST)
    with ThreadPoolExecutor(1) as other, counting() as counts:
        for _ in range(5):
            x = other.submit(np.multiply, x + 1, 2).result()
    assert counts.launches == 1
    assert_array_equal(x, HOST * 32 + 62)


def test_synchronize_computes_what_an_ended_thread_recorded(shared_tape):
    with ThreadPoolExecutor(1) as other:
        theirs = other.submit(lambda: np.array(HOST) * 2).result()
    own = np.array(HOST) + 1
    np.synchronize()
    with counting() as counts:
        assert_array_equal(np.asnumpy(theirs) + np.asnumpy(own), 3 * HOST + 1)
    assert counts.launches == 0


def test_memory_that_only_another_threads_pending_work_holds_is_freed_when_needed(shared_tape):
    size = 1 << 20
    np.trim_cache()
    with np.settings(memory_limit=sum(np.memory_info()[:2]) + 7 * size), ThreadPoolExecutor(1) as other:
        large = np.arange(size, dtype="int32")
        np.synchronize()
        total = other.submit(np.max, large, keepdims=True).result()
        del large
        assert np.asnumpy(np.ones(size, "int32")).all()
        assert total.tolist() == [size - 1]


def test_work_does_not_pile_up_over_many_threads(monkeypatch, shared_tape):
    monkeypatch.setattr(turns, "MAX_WAITING_THREADS", 4)
    x, before = np.array(HOST), np.stats().launches
    with contextlib.ExitStack() as stack:
        for _ in range(20):
            x = stack.enter_context(ThreadPoolExecutor(1)).submit(np.add, x, 1).result()
            assert len(np.default_device().tape.runner._turns.waiting) <= 5
    assert np.stats().launches > before
    assert_array_equal(x, HOST + 20)


@pytest.mark.parametrize("min_size", [0, 200, 1000])
def test_threads_write_their_own_parts_of_one_array(min_size):
    def write(np, totals, row):
        mask = np.arange(8) == row
        for step in range(25):
            totals[row] += step
            totals[row, step] = row
            totals[row, 30:33] -= 1
            totals[mask] = totals[row] + 1
            np.multiply(totals[row], -1, out=totals[row])

    wanted = numpy.zeros((8, 300), "int32")
    for row in range(8):
        write(numpy, wanted, row)
    with np.settings(min_size=min_size), hasty_threads() as pool:
        totals = np.zeros((8, 300), "int32")
        list(pool.map(lambda row: write(np, totals, row), range(8)))
        assert_array_equal(totals, wanted)


@pytest.mark.one_backend
def test_a_wait_releases_the_gil():
    i = np.arange(3000, dtype="float32")
    result = np.sin(i[:, None] * i).max(axis=0)
    waiting, turns = threading.Thread(target=np.synchronize), 0
    waiting.start()
    while waiting.is_alive():
        turns += 1
        time.sleep(0)
    assert turns > 1 and result[0] == 0


@pytest.mark.one_backend
def test_spawned_workers_and_joblib(tmp_path):
    script = tmp_path / "workers.py"
    script.write_text(
        """
import multiprocessing, joblib, gpuarray as np

def doubled(x):
    return x * 2

if __name__ == "__main__":
    x = np.arange(50_000) + 1
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        results = pool.map(doubled, [x])
    results += joblib.Parallel(2, max_nbytes=None)(joblib.delayed(doubled)(x) for _ in range(2))
    print({(type(result).__name__, int(result.sum())) for result in results})
"""
    )
    result = run_process(script)
    assert result.stdout.strip() == "{('GPUArray', 2500050000)}", result.stderr


def test_exit_with_work_in_flight_and_work_after_the_main_thread():
    source = """
        import atexit, threading, numpy, gpuarray as np
        def late():
            print(np.array(numpy.ones(1 << 20, "int32")).cumsum(dtype="int32")[-1])
        atexit.register(late)
        threading.Thread(target=lambda: (threading.main_thread().join(), late())).start()
        i = np.arange(1000, dtype="float32")
        pending = np.sin(i[:, None] * i)
        np.idle()
    """
    assert output_of(source).split() == ["1048576"] * 2
