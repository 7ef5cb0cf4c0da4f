"""What is said of a large call that ran on the host for want of a kernel."""

from typing import Any

from ..runtime.events import listeners
from ..runtime.frames import warn
from ..runtime.settings import settings
from ..trace.dtypes import LeftToHost, Unsupported
from ..trace.tape import Tape


class FallbackError(RuntimeError):
    """An operation has no kernel, and `settings.fallback` is "raise"."""


class FallbackWarning(UserWarning):
    """An operation has no kernel, and `settings.fallback` is "warn"."""


def name_of(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__name__", repr(function))
    return name if getattr(owner, "__name__", None) is None else f"{owner.__name__}.{name}"  # type: ignore


def report(tape: Tape, function: Any, reason: Unsupported) -> None:
    policy = "allow" if isinstance(reason, LeftToHost) else settings.fallback
    if policy == "raise":
        raise FallbackError(f"{name_of(function)} has no kernel: {reason}")
    tape.device.stats.host_calls += 1
    if policy == "warn":
        warn(f"{name_of(function)} ran on the host: {reason}", FallbackWarning)
    for listener in listeners:
        listener.fell_back(name_of(function), str(reason))
