"""Plain arrays as the training code needs them: on the device even when 0-d, and safe from later writes."""

from collections.abc import Callable
from typing import Any

import numpy

from ..core.array import GPUArray
from ..core.context import compose
from ..core.instances import from_host, host_view, is_small, same_view
from ..core.transfer import capture
from ..dispatch.calls import current_tape
from ..trace.dtypes import Unsupported
from ..trace.tape import Tape


def without_waiting(tape: Tape, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a function that writes to no argument, keeping its 0-d results on the device."""
    try:
        return compose(tape, function, *args, **kwargs)
    except Unsupported:
        pass
    # Some step needs NumPy, and only calls that are not composed fall back to it.
    return compose(None, function, *args, **kwargs)


def own_array(value: Any, tape: Tape | None = None) -> Any:
    """NumPy's arrays and scalars as gpuarray's. Anything else passes through."""
    if type(value) is numpy.ndarray or isinstance(value, numpy.generic):
        tape = tape or current_tape()
        return capture(tape, value) if value.size > 1 else from_host(tape, numpy.array(value))
    return value


def snapshot(array: GPUArray) -> GPUArray:
    """The array as it is now. On the device that costs nothing, since a write makes a new node."""
    storage = array._storage
    if storage.host is None or not (is_small(array) or storage.layout.type is None):
        return same_view(array, storage.tape, storage.on_device())
    if storage.node is not None and storage.layout.nbytes == array.nbytes:
        return same_view(array, storage.tape, storage.node, storage.host.copy("K"))
    return from_host(storage.tape, host_view(array).copy("K"))
