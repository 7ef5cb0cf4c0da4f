"""A notebook lives for days: nothing may grow with the number of operations."""

import gc
import random
import sys
import time
import weakref

import numpy
import pytest
from integration.test_threads import run_threads
from numpy.testing import assert_array_equal
from support.drivers import watched_driver

import gpuarray as np
from gpuarray.core import analysis
from gpuarray.plan import cache
from gpuarray.runtime.compiler import shaders

HOST = numpy.arange(700 * 700, dtype="int32").reshape(700, 700) % 251


def usage(driver):
    driver.calls.clear()
    gc.collect()
    np.synchronize()
    memory = np.memory_info()
    with open("/proc/self/statm") as status:
        resident = int(status.read().split()[1]) * 4096
    return {
        "host bytes": resident,
        "Python blocks": sys.getallocatedblocks(),
        "device bytes": memory.used + memory.cached,
        "Vulkan objects": sum(driver.objects.values()),
        "pipelines": driver.objects["Pipeline"],
    }


def assert_flat(samples):
    """The caches are bounded, and full early on. Some are emptied when full, so peaks are compared."""
    print(*samples, sep="\n")
    early, late = samples[: len(samples) * 2 // 3], samples[len(samples) * 2 // 3 :]
    for name, slack in zip(samples[0], (4 << 20, 5000, 1 << 20, 16, 8), strict=True):
        assert max(s[name] for s in late) <= 1.04 * max(s[name] for s in early) + slack, name


def step(np, source, rows, columns, k):
    """Twenty operations."""
    x = source[:rows, k : k + columns] * 3 + k
    x[1:] -= x[:-1] >> 1
    y = np.where(x > 100, x, -x) ^ (x & 7)
    y = np.maximum(y, x - k) * (x | 1) + abs(x)
    return (y - y.max(axis=0)).sum(dtype="int32")


@pytest.fixture
def empty_caches(monkeypatch):
    np.synchronize()
    device = np.default_device()
    monkeypatch.setattr(device, "tape", None)
    monkeypatch.setattr(device.stream.shaders, "_alive", weakref.WeakValueDictionary())
    return device


def test_plans_are_dropped_to_bound_the_pipelines(monkeypatch, empty_caches):
    monkeypatch.setattr(shaders, "MAX_PIPELINES", 4)
    monkeypatch.setattr(shaders, "MAX_RECENT", 2)
    x, wanted = np.array(HOST[:9, :9]), HOST[:9, :9]
    for length in [*range(1, 13), 1, 2]:
        assert_array_equal(sum([x] * length, x), wanted * (length + 1))
        assert 0 < len(empty_caches.stream.shaders._alive) <= 5


def test_a_kernel_that_a_plan_uses_is_not_built_again(monkeypatch, empty_caches):
    monkeypatch.setattr(shaders, "MAX_RECENT", 0)
    for length in range(101, 111, 2):
        assert_array_equal(np.array(HOST[0, :length]) * 3, HOST[0, :length] * 3)
    assert len(empty_caches.stream.shaders._alive) == 1


def test_plans_are_dropped_to_bound_their_operations(monkeypatch, empty_caches):
    monkeypatch.setattr(cache, "MAX_OPERATIONS", 100)
    for length in range(101, 201, 2):
        assert_array_equal(sum([np.array(HOST[0, :length])] * 10), HOST[0, :length] * 10)
        held = sum(family.operations for family in empty_caches.tape.runner._plans.values())
        assert 0 < held <= 110
    assert held >= 80


@pytest.mark.parametrize("dtype", ["bool", "float32"])
def test_sliding_windows_leave_no_device_memory_behind(dtype):
    """A mask keeps its positions, and a product's operand its narrow copy."""
    host = (HOST[:160, :64] % 3).astype(dtype)
    array, used = np.array(host), []
    for start in range(96):
        window, wanted = array[start : start + 64], host[start : start + 64]
        if dtype == "bool":
            assert_array_equal(np.flatnonzero(window), numpy.flatnonzero(wanted))
        else:
            with np.precision("float16", pick="always"):
                assert_array_equal(window @ window, wanted @ wanted)
        used.append(np.memory_info().used)
    assert max(used[48:]) <= max(used[:48])


def test_an_index_keeps_the_bounds_of_few_of_its_views(monkeypatch):
    monkeypatch.setattr(analysis, "MAX_VIEWS", 16)
    table, index = np.array(HOST[0]), np.array(numpy.append(HOST[1], 9999))
    for start in range(50):
        assert_array_equal(table[index[start : start + 9]], HOST[0][HOST[1, start : start + 9]])
    assert len(index._storage.node.analysis) < 24


@pytest.mark.sweep
def test_a_million_operations_with_changing_shapes():
    rng, source, samples = random.Random(0), np.array(HOST), []
    start = np.stats().operations
    with watched_driver() as driver:
        while (done := np.stats().operations - start) < 1_000_000:
            shape = rng.randint(2, 100), rng.randint(1, 600), rng.randrange(100)
            assert step(np, source, *shape) == step(numpy, HOST, *shape)
            if done >= 50_000 * (len(samples) + 1):
                samples.append(usage(driver))
    assert_flat(samples)


@pytest.mark.sweep
def test_eight_threads_for_a_minute():
    samples = []
    with watched_driver() as driver:
        for _ in range(12):
            end = time.monotonic() + 5
            assert run_threads(lambda step, end=end: step == 0 or time.monotonic() < end)
            samples.append(usage(driver))
    assert_flat(samples)
