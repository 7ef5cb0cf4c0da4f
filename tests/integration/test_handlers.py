"""Signal handlers, finalizers and debuggers use arrays in the middle of any statement."""

import contextlib
import gc
import itertools
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from numpy.testing import assert_array_equal
from support.processes import output_of

import gpuarray

HOST = numpy.arange(600, dtype="int32")


def job(np, u, flags):
    v = np.array(HOST % 7)
    u += v
    u[1:-1] += 1
    top = u.max()
    flags[1] = top
    flags[2:4] += 1
    u[v > 3] *= 2
    u[np.argsort(v, stable=True)[:400]] += top
    return numpy.array(np.diff(u)), numpy.array(u), numpy.array(flags)


def states():
    """Every sum that `u` has between two statements."""
    u, v = HOST.copy(), HOST % 7
    yield u.sum()
    u += v
    yield u.sum()
    u[1:-1] += 1
    yield u.sum()
    top = u.max()
    u[v > 3] *= 2
    yield u.sum()
    u[numpy.argsort(v, stable=True)[:400]] += top
    yield u.sum()


STATES, WANTED = set(states()), job(numpy, HOST.copy(), numpy.zeros(4, "int32"))


def reduces(u, flags):
    total = u.sum()
    assert type(total) is numpy.int64 and total in STATES


def downloads(u, flags):
    assert numpy.array(u).sum() in STATES and type(u[0]) is numpy.int32


def uploads(u, flags):
    assert (gpuarray.array(HOST) + flags[:1]).max() == 599


def synchronizes(u, flags):
    gpuarray.trim_cache()
    gpuarray.synchronize()


HANDLERS = [reduces, downloads, uploads, synchronizes]


@contextlib.contextmanager
def hooked(install, hook):
    install(hook)
    try:
        yield
    finally:
        install(None)


def run_interrupted(install, handler, is_due):
    """How many moments there were. Python turns a hook off while it runs."""
    u, flags, moments, failures = gpuarray.array(HOST), gpuarray.zeros(4, "int32"), 0, []

    def hook(frame, event, argument):
        nonlocal moments
        # Polls come in any number.
        if frame.f_code.co_name not in ("finished", "check", "wait") or moments % 7 == 0:
            moments += 1
            if is_due(moments):
                try:
                    handler(u, flags)
                except BaseException as error:
                    failures.append(error)
        return hook

    with hooked(install, hook):
        results = job(gpuarray, u, flags)
    if failures:
        raise failures[0]
    for got, want in zip(results, WANTED, strict=True):
        assert_array_equal(got, want)
    return moments


@pytest.fixture
def mixed_placement():
    with gpuarray.settings(min_size=100):
        for _ in range(3):
            job(gpuarray, gpuarray.array(HOST), gpuarray.zeros(4, "int32"))
        yield


# A profile hook runs wherever a signal handler may, and a trace hook wherever a debugger stops.
@pytest.mark.parametrize("install", [sys.setprofile, sys.settrace], ids=["calls", "lines"])
@pytest.mark.parametrize("handler", HANDLERS)
@pytest.mark.parametrize("stride", [61, pytest.param(1, marks=pytest.mark.sweep)])
def test_a_handler_at_any_moment(mixed_placement, install, handler, stride):
    for moment in itertools.count(1 + HANDLERS.index(handler), stride):
        if run_interrupted(install, handler, moment.__eq__) < moment:
            break
    assert moment > 1000


@pytest.mark.parametrize("install", [sys.setprofile, sys.settrace], ids=["calls", "lines"])
def test_a_handler_at_every_moment_lets_the_statement_finish(mixed_placement, install):
    assert run_interrupted(install, downloads, lambda moment: True) > 1000


@pytest.mark.one_backend
def test_handlers_while_new_work_is_planned_and_captured():
    with gpuarray.settings(min_size=100):
        u, sums = gpuarray.array(HOST), set()
        moments = itertools.count()

        def hook(frame, event, argument):
            if next(moments) % 97 == 0:
                sums.add((type(total := u.sum()), int(total)))

        for length in (301, 302):
            x = gpuarray.array(HOST[:length])
            with hooked(sys.setprofile, hook):
                results = [numpy.array(gpuarray.diff(x * x, 2)) for _ in range(3)]
            assert_array_equal(results, 2)
        assert sums == {(numpy.int64, HOST.sum())}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_a_timer_and_finalizers(tmp_path):
    source = """
        import gc, signal, gpuarray as np
        u, seen = np.zeros(1 << 20, "int32"), set()
        def look(*_):
            seen.add(int((u - u[:1]).max()))
        class Garbage:
            def __init__(self):
                self.itself = self
            def __del__(self):
                look()
                if not is_done:
                    Garbage()
        def ring(*_):
            look()
            signal.setitimer(signal.ITIMER_REAL, 0.002)
        is_done = False
        Garbage()
        gc.set_threshold(200)
        signal.signal(signal.SIGALRM, ring)
        ring()
        for step in range(30):
            u += 1
            assert np.asnumpy(u)[-1] == (u ^ step % 3).max() ^ step % 3 == step + 1
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        is_done = True
        print(seen)
    """
    assert output_of(source, GPUARRAY_CACHE_DIR=tmp_path) == "{0}"


@pytest.mark.one_backend
def test_a_handler_compiles_while_its_thread_submits_to_an_executor():
    x, results = gpuarray.array(HOST), []

    def hook(frame, event, argument):
        if frame.f_code.co_name == "_adjust_thread_count" and not results:
            results.append(int(((x << 3) ^ (x >> 1) | 5).max()))

    with ThreadPoolExecutor(1) as pool, hooked(sys.setprofile, hook):
        pool.submit(gc.isenabled)
    assert results == [((HOST << 3) ^ (HOST >> 1) | 5).max()] and gc.isenabled()


@pytest.mark.one_backend
def test_capturing_leaves_other_threads_warnings_alone():
    x, seen = gpuarray.array(HOST[:333]), []

    def warn():
        seen.append(len(caught))
        warnings.warn("from another thread", UserWarning, stacklevel=1)

    def hook(frame, event, argument):
        if event == "call" and frame.f_code.co_name == "diff":
            thread = threading.Thread(target=warn)
            thread.start()
            thread.join()

    with warnings.catch_warnings(record=True, action="always") as caught:
        filters = list(warnings.filters)
        with hooked(sys.setprofile, hook):
            for _ in range(4):
                gpuarray.diff(x, 3)
        assert warnings.filters == filters
    assert len(caught) == len(seen) >= 2


@pytest.mark.one_backend
def test_a_call_that_warns_does_so_every_time():
    x = gpuarray.ones(333, complex)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(4):
            x.astype(float), gpuarray.full(333, numpy.complex128(1j), float)
    assert [warning.category for warning in caught] == [numpy.exceptions.ComplexWarning] * 8
