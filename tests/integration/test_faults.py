"""Whatever fails or is interrupted, each statement ends in the right answer or a clean exception."""

import contextlib
import gc
import itertools
import os
import sys
from unittest import mock

import numpy
import pytest
from numpy.testing import assert_array_equal
from support.drivers import lib, watched_driver
from support.processes import output_of

import gpuarray as np
from gpuarray.runtime.compiler import glslang

HOST = numpy.arange(6000, dtype="int32").reshape(60, 100) % 97
MEGABYTE = 1 << 20


def mixed(np, tried):
    """What `tried` runs may be run again. The writes in between overwrite their inputs."""
    a, b = tried(lambda: np.array(HOST)), tried(lambda: np.array(HOST[::-1].copy()))
    a += b
    a[1:] *= 3
    b[:, 5] = a.max(axis=1)
    total = tried(lambda: int(a.sum(dtype="int32")))
    b -= total % 7
    c = np.cumsum(b, axis=1, dtype="int32")
    b += 1
    if np is not numpy:
        tried(np.synchronize)
    return [total, *(tried(lambda x=x: numpy.array(x)) for x in (a, b, c))]


def check_mixed(tried):
    # So that a run takes several submissions.
    with mock.patch.object(np.default_device().stream, "submission_work", 40_000):
        results = mixed(np, tried)
    for got, want in zip(results, mixed(numpy, lambda statement: statement()), strict=True):
        assert_array_equal(got, want)


@pytest.fixture
def device():
    """With a tape of its own."""
    device = np.default_device()
    np.synchronize()
    with mock.patch.object(device, "tape", None):
        yield device


def start_cold(device):
    np.synchronize()
    if device.tape:
        device.tape.runner._plans.clear()
    device.stream.shaders._recent.clear()
    gc.collect(1)
    np.trim_cache()


@pytest.mark.parametrize("stride", [4, pytest.param(1, marks=pytest.mark.sweep)])
def test_a_failure_of_any_vulkan_call(device, stride):
    failures = []

    def tried(statement):
        try:
            return statement()
        except MemoryError as error:
            failures.append(error)
        return statement()

    gc.collect()
    start_cold(device)
    used = np.memory_info().used
    with watched_driver() as driver:
        check_mixed(tried)
        calls = list(driver.calls)
        assert {"vkQueueSubmit", "vkAllocateMemory"} <= set(calls)
        for number in sorted({*range(0, len(calls), stride), *map(calls.index, calls)}):
            start_cold(device)
            driver.calls, driver.failing = [], [number]
            check_mixed(tried)
            driver.failing = ()
        assert failures
        failures.clear()
        start_cold(device)
        gc.collect()
        np.trim_cache()
    assert np.memory_info().used == used
    # Arenas of parameters, command buffers and fences are kept for reuse.
    assert driver.objects["ShaderModule"] == 0
    assert driver.objects["Pipeline"] <= 0
    assert driver.objects["Memory"] == driver.objects["Buffer"] <= 1


@pytest.mark.parametrize("stride", [5, pytest.param(1, marks=pytest.mark.sweep)])
def test_an_interrupt_at_any_point(device, stride):
    """Python delivers a signal as a function starts, or as a call into C returns."""
    folders = ("backends", "runtime", os.path.join("trace", "tape"))
    folders += tuple(os.path.join("plan", name) for name in ("runner", "executor", "graph", "turns"))
    watched = tuple(os.path.join(os.path.dirname(np.__file__), folder) for folder in folders)
    left = 0

    def interrupt(frame, event, argument):
        nonlocal left
        # Python would print and drop an interrupt in a finaliser. Polls come in any number.
        ignored = frame.f_code.co_name in ("__del__", "retire", "finished", "check")
        if event in ("call", "c_return") and frame.f_code.co_filename.startswith(watched) and not ignored:
            left -= 1
            if left == 0:
                raise KeyboardInterrupt

    def tried(statement):
        with contextlib.suppress(KeyboardInterrupt):
            sys.setprofile(interrupt)
            try:
                return statement()
            finally:
                sys.setprofile(None)
        return statement()

    check_mixed(tried)
    for point in itertools.count(1, stride):
        left = point
        check_mixed(tried)
        if left > 0:
            break
    assert point > 200


def test_a_lost_device_is_one_clear_exception(device):
    x = np.array(HOST) + 1
    with watched_driver() as driver:
        driver.failing, driver.error = range(1000), lib.VK_ERROR_DEVICE_LOST
        for _ in range(2):
            with pytest.raises(np.DeviceError, match="VK_ERROR_DEVICE_LOST") as caught:
                np.asnumpy(x)
            assert caught.value.__context__ is None
    assert_array_equal(x, HOST + 1)


@pytest.mark.one_backend
def test_a_lost_device_that_reports_success_gives_no_result(device):
    def saturated(device, semaphore, value):
        value[0] = 2**64 - 1
        return lib.VK_SUCCESS

    x = np.array(HOST)
    with watched_driver() as driver:
        driver.vkGetSemaphoreCounterValue = saturated
        for read in (x.max, x.tolist, np.synchronize):
            with pytest.raises(np.DeviceError, match="VK_ERROR_DEVICE_LOST"):
                read()


def test_a_kernel_that_does_not_compile_is_blamed_on_its_line(device, tmp_path):
    compile_glsl = glslang.compile_glsl

    def compile_most(source, version):
        return compile_glsl(source.replace("bitwise_xor_i32(v", "broken(v"), version)

    start_cold(device)
    with np.settings(cache_dir=tmp_path), mock.patch.object(glslang, "compile_glsl", compile_most):
        good = np.array(HOST[:59, :97]) + 1
        bad, line = good ^ 5, sys._getframe().f_lineno
        with pytest.warns(RuntimeWarning, match="smaller pieces"):
            assert_array_equal(good, HOST[:59, :97] + 1)
        with pytest.raises(np.DeviceError, match=f"(?s)did not compile.*test_faults.py:{line}"):
            np.asnumpy(bad)
    assert_array_equal(bad, (HOST[:59, :97] + 1) ^ 5)


@pytest.fixture
def ten_megabytes(device):
    gc.collect()
    np.trim_cache()
    used, cached, *_ = np.memory_info()
    with np.settings(memory_limit=used + cached + 10 * MEGABYTE):
        yield


def test_out_of_memory(ten_megabytes):
    host = numpy.arange(MEGABYTE, dtype="int32")
    whole = np.array(host)
    whole += 1
    fits = whole * 2
    too_much, line = np.tile(whole, 2) * 3, sys._getframe().f_lineno
    assert_array_equal(fits, (host + 1) * 2)
    for read in (np.synchronize, too_much.tolist, too_much.tolist):
        with pytest.raises(
            MemoryError, match=f"(?s)8,388,608 bytes.* used .* cached .*test_faults.py:{line}"
        ):
            read()
    assert_array_equal(whole, host + 1)
    assert whole[:1000].sum() == 500500


def test_a_failed_result_is_computed_once_there_is_room(ten_megabytes):
    others = [np.array(numpy.ones(MEGABYTE, "int32")) for _ in range(2)]
    late = np.arange(MEGABYTE, dtype="int32")
    with pytest.raises(MemoryError):
        np.asnumpy(late)
    others.clear()
    assert_array_equal(late, numpy.arange(MEGABYTE))


def test_a_run_too_large_for_memory_is_made_in_pieces(ten_megabytes):
    """Each step fits. A whole run would hold a block of every size at once."""

    def totals(np):
        sizes = range(500_000, 1_000_000, 70_000)
        return [np.cumsum(np.ones(size, "int32"), dtype="int32")[::50_000].copy() for size in sizes]

    for got, want in zip(totals(np), totals(numpy), strict=True):
        assert_array_equal(got, want)


def test_pending_work_pins_a_bounded_amount(ten_megabytes):
    host, total = numpy.ones(MEGABYTE // 4, "int32"), np.zeros(MEGABYTE // 4, "int32")
    for _ in range(60):
        total += host
    assert_array_equal(total, 60 * host)


@pytest.mark.one_backend
def test_ctrl_c_during_a_long_wait():
    source = """
        import os, signal, threading, gpuarray as np
        def work(n):
            i = np.arange(n, dtype="float32")
            return np.sin(i[:, None] * i).max()
        work(300)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            while True:
                work(8000)
        except KeyboardInterrupt:
            print(np.arange(100_000).sum())
    """
    assert output_of(source) == "4999950000"
