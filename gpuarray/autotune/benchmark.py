"""Timing several ways to do one operation. Benchmarks are not counted in `stats`."""

import bisect
import contextlib
import dataclasses
import functools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..core.context import composing, holding, narrowing
from ..plan.runner import Runner
from ..runtime.devices import Device
from ..trace.tape import Tape

# The ways take turns until each one's two best times agree: at least this many, and at most so many or so long.
MIN_TURNS, MAX_TURNS = 3, 30
BENCHMARK_SECONDS = 0.5
AGREEMENT = 1.05


@functools.cache
def _benchmark_tape(device: Device) -> Tape:
    """A tape apart, so that no benchmark takes in another thread's work, or leaves plans among the user's."""
    return Tape(device, Runner)


@contextlib.contextmanager
def benchmarking(device: Device) -> Iterator[Tape]:
    tape, stream = _benchmark_tape(device), device.stream
    with stream.lock, holding(composing, tape), holding(narrowing, None):
        counts = dataclasses.asdict(stream.stats)
        try:
            yield tape
        finally:
            # What a benchmark that failed has left.
            tape.nodes.clear()
            tape.deferred.clear()
            for name, count in counts.items():
                setattr(stream.stats, name, count)


def _seconds(tape: Tape, run: Callable[[], Any]) -> float:
    """Until what `run` gives has been computed. Later calls copy its nodes from a captured graph, so recording
    them is not timed, unless `run` waits for the device.
    """
    start, downloads = time.perf_counter(), tape.device.stats.downloads
    result = run()
    if tape.device.stats.downloads == downloads:
        start = time.perf_counter()
    tape.runner.finish()
    del result
    tape.device.stream.backend.wait()
    return time.perf_counter() - start


def benchmark(tape: Tape, ways: Sequence[Callable[[], Any]]) -> tuple[list[float], bool]:
    """Each way's least time, and whether all have settled. They take turns, so a busy spell delays them alike."""
    # Run together, their kernels compile side by side.
    _seconds(tape, lambda: [run() for run in ways])
    times: list[list[float]] = [[] for _ in ways]
    for turn in range(1, MAX_TURNS + 1):
        for run, own in zip(ways, times, strict=True):
            bisect.insort(own, _seconds(tape, run))
        is_settled = turn >= MIN_TURNS and all(own[1] <= AGREEMENT * own[0] for own in times)
        if is_settled or (turn >= MIN_TURNS and sum(map(sum, times)) > BENCHMARK_SECONDS):
            break
    return [own[0] for own in times], is_settled
