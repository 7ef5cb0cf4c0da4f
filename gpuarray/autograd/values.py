"""Plain arrays as the training code needs them: on the device even when 0-d, and safe from later writes."""

from collections.abc import Callable
from typing import Any

import numpy

from ..core.array import GPUArray
from ..core.base import (
    current_node,
    device_node,
    host_view,
    is_on_host,
    offset_of,
    storage_layout,
    tape_for,
    view_of,
)
from ..core.constructors import from_host, same_view
from ..core.context import compose
from ..dispatch import current_tape, is_small
from ..dispatch.arguments import from_numpy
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
        return from_numpy(tape, value) if value.size > 1 else from_host(tape, numpy.array(value))
    return value


def frozen_array(array: GPUArray) -> GPUArray:
    """The array as it is now. On the device that costs nothing, since a write makes a new node."""
    tape, node, whole = tape_for(array), current_node(array), storage_layout(array)
    if not is_on_host(array) or not (is_small(array) or whole.type is None):
        return same_view(array, tape, device_node(array))
    if node is not None and whole.nbytes == array.nbytes:
        return same_view(array, tape, node, host_view(view_of(array, whole, -offset_of(array))).copy("K"))
    return from_host(tape, host_view(array).copy("K"))
