"""A notebook lives for days: nothing may grow with the number of operations."""

import gc
import random
import sys
import time

import numpy
import pytest
from drivers import watched_driver
from test_threads import run_threads

import gpuarray as np
from gpuarray.plan import runner
from gpuarray.runtime import shaders

pytestmark = pytest.mark.sweep

HOST = numpy.arange(700 * 700, dtype="int32").reshape(700, 700) % 251


def usage(driver):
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
    }


def assert_flat(samples):
    """The caches are bounded, and full by half time. Some are emptied when full, so peaks are compared."""
    print(*samples, sep="\n")
    early, late = samples[: len(samples) * 2 // 3], samples[len(samples) * 2 // 3 :]
    for name, slack in zip(samples[0], (16 << 20, 20_000, 16 << 20, 64), strict=True):
        assert max(s[name] for s in late) <= 1.05 * max(s[name] for s in early) + slack, name


def step(np, source, rows, columns, k):
    """Twenty operations."""
    x = source[:rows, k : k + columns] * 3 + k
    x[1:] -= x[:-1] >> 1
    y = np.where(x > 100, x, -x) ^ (x & 7)
    y = np.maximum(y, x - k) * (x | 1) + abs(x)
    return (y - y.max(axis=0)).sum(dtype="int32")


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


def test_eight_threads_for_a_minute(monkeypatch):
    # Threads interleave in ever new ways, each with new kernels. These caches would take an hour to fill.
    monkeypatch.setattr(runner, "MAX_STRUCTURES", 16)
    monkeypatch.setattr(shaders, "MAX_PIPELINES", 16)
    monkeypatch.setattr(np.default_device(), "tape", None)
    samples = []
    with watched_driver() as driver:
        for _ in range(12):
            end = time.monotonic() + 5
            assert run_threads(lambda step, end=end: step == 0 or time.monotonic() < end)
            samples.append(usage(driver))
    assert_flat(samples)
