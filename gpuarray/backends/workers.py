"""Threads for calls that release the GIL: staging copies, and compiling.

`concurrent.futures` takes a lock of the whole process to submit work. A signal handler or a fork hook that
needed a worker while its own thread held that lock would wait for ever.
"""

import _thread
import atexit
import contextlib
import gc
import os
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

_CORES = os.cpu_count() or 1
THREADS = {"copy": min(8, _CORES), "compile": min(16, _CORES)}


class _Batch:
    def __init__(self) -> None:
        self.outcomes: SimpleQueue[Exception | None] = SimpleQueue()
        self.is_wanted = True

    def run(self, call: Callable[[], None]) -> None:
        try:
            if self.is_wanted:
                call()
        except Exception as error:
            self.outcomes.put(error)
        else:
            self.outcomes.put(None)


class _Pool:
    def __init__(self, size: int) -> None:
        self._size = size
        self._jobs: SimpleQueue[tuple[_Batch, Callable[[], None]]] = SimpleQueue()
        self.locks: list[Any] = []  # one for each thread, held while it works

    def _work(self, lock: Any) -> None:
        while True:
            job = self._jobs.get()
            with lock:
                _Batch.run(*job)
            del job

    def start(self, batch: _Batch, calls: Sequence[Callable[[], None]]) -> None:
        # No thread starts once the main one has ended, though others and exit handlers go on.
        with contextlib.suppress(RuntimeError):
            while len(self.locks) < min(self._size, len(calls)):
                _thread.start_new_thread(self._work, (lock := _thread.allocate_lock(),))
                self.locks.append(lock)
        for call in calls:
            if self.locks:
                self._jobs.put((batch, call))
            else:
                batch.run(call)


_pools: dict[str, _Pool] = {}


def run_all(purpose: str, calls: Sequence[Callable[[], None]]) -> None:
    """Make the calls side by side, and raise the first failure. Ctrl-C does not wait for them."""
    batch, collects = _Batch(), gc.isenabled()
    try:
        # In a worker, a finalizer that used an array would wait for the device that this thread holds.
        gc.disable()
        _pools.setdefault(purpose, _Pool(THREADS[purpose])).start(batch, calls)
        for failure in [batch.outcomes.get() for _ in calls]:
            if failure:
                raise failure
    finally:
        batch.is_wanted = False
        if collects:
            gc.enable()


@atexit.register
def _finish() -> None:
    # Drivers crash when they are unloaded in the middle of a compile.
    for pool in list(_pools.values()):
        for lock in pool.locks:
            with lock:
                pass


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.clear)
