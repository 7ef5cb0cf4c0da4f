"""Stages: an implementation that waits for values has no transcript, but its parts between waits can."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy

from ..core.array import GPUArray
from ..core.instances import covers_storage, is_small
from ..core.transfer import to_host
from ..trace.storage import raw
from .calls import current_tape
from .capture import transcript_of

_Function = TypeVar("_Function", bound=Callable[..., Any])


def captured(run: _Function) -> _Function:
    """Transcribe a function that reads no values, and whose arguments, given by place, seldom change."""

    @functools.wraps(run)
    def staged(*args: Any) -> Any:
        tape = current_tape()
        # In a rehearsal, the caller's transcript takes these nodes too.
        if tape is tape.device.tape:
            transcript, arrays = transcript_of(run, run, args, {}, tape)
            if transcript is not None and not (arrays and all(map(is_small, arrays))):
                return transcript.play(tape, arrays)
        return run(*args)

    return cast(_Function, staged)


def summary(result: Any) -> Any:
    """A few values that nothing else holds, as a NumPy array. Their kernel writes straight to the host."""
    if type(result) is not GPUArray:
        return numpy.asarray(result)
    storage, layout = result._storage, result._layout
    if storage.node is None or storage.host is not None or not covers_storage(result):
        return to_host(result)
    values = numpy.ndarray(layout.shape, layout.dtype, strides=layout.strides)
    storage.tape.download(storage.node, 0, raw(values), True)
    return values
