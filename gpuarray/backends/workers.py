"""Threads for calls that release the GIL: staging copies, and compiling."""

import functools
import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

_CORES = os.cpu_count() or 1
THREADS = {"copy": min(8, _CORES), "compile": min(16, _CORES)}


@functools.cache
def _pool(purpose: str) -> Any:
    from concurrent.futures import ThreadPoolExecutor  # with logging, it would add 5 ms to our import

    return ThreadPoolExecutor(THREADS[purpose], f"gpuarray-{purpose}")


def start(purpose: str, function: Callable[..., Any], *args: Any) -> Any:
    """A future of the call."""
    try:
        return _pool(purpose).submit(function, *args)
    except RuntimeError:
        # Pools take no work once the main thread has ended, though other threads and exit handlers go on.
        result = function(*args)
        return SimpleNamespace(result=lambda: result, cancel=lambda: False)
