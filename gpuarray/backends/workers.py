"""Threads for calls that release the GIL: staging copies, and compiling."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

THREADS = min(8, os.cpu_count() or 1)


@functools.cache
def _pool(purpose: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, f"gpuarray-{purpose}")


def start(purpose: str, function: Callable[..., Any], *args: Any) -> Future[Any]:
    try:
        return _pool(purpose).submit(function, *args)
    except RuntimeError:
        # Pools take no work once the main thread has ended, though other threads and exit handlers go on.
        done: Future[Any] = Future()
        done.set_result(function(*args))
        return done
