"""Timing several ways to do one operation. Trials are not counted in `stats`."""

import contextlib
import dataclasses
import functools
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from ..core.array import GPUArray
from ..core.instances import same_view
from ..core.modes import composing, narrowing
from ..plan.runner import Runner
from ..runtime.devices import Device
from ..trace.tape import Node, Tape

# Each way is timed up to this often, and no longer than this, after one run that compiles it.
MAX_TRIALS = 7
TRIAL_SECONDS = 0.1


@contextlib.contextmanager
def holding(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@functools.cache
def _trial_tape(device: Device) -> Tape:
    """A tape apart, so that no trial takes in another thread's work, or leaves plans among the user's."""
    tape = Tape(device)
    tape.runner = Runner(tape)
    return tape


@contextlib.contextmanager
def trials(device: Device) -> Iterator[Tape]:
    tape, stream = _trial_tape(device), device.stream
    with stream.lock, holding(composing, tape), holding(narrowing, None):
        counts = dataclasses.asdict(stream.stats)
        try:
            yield tape
        finally:
            # What a trial that failed has left.
            tape.nodes.clear()
            tape.recipes.clear()
            for name, count in counts.items():
                setattr(stream.stats, name, count)


def stand_in(tape: Tape, x: GPUArray, node: Node) -> GPUArray:
    """The same view of this node, read-only."""
    return same_view(x, tape, node, writeable=False)


def seconds(tape: Tape, run: Callable[[], Any]) -> float:
    """The least time until what `run` gives has been computed. Later calls copy its nodes from a transcript,
    so recording them is not timed, unless `run` waits for the device.
    """
    times: list[float] = []
    while len(times) <= MAX_TRIALS and sum(times[1:]) < TRIAL_SECONDS:
        start, downloads = time.perf_counter(), tape.stats.downloads
        result = run()
        if tape.stats.downloads == downloads:
            start = time.perf_counter()
        tape.runner.finish()
        del result
        tape.device.stream.backend.wait()
        times.append(time.perf_counter() - start)
    return min(times[1:])
