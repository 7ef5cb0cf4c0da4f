"""Stages: an implementation that waits for values has no transcript, but its parts between waits can."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ..core.instances import is_small
from .dispatch import current_tape
from .transcripts import transcript_of

_Function = TypeVar("_Function", bound=Callable[..., Any])


def stage(run: _Function) -> _Function:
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
