"""State of the calling context that changes how an operation runs."""

import functools
import os
import re
import sys
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType
from typing import Any

import numpy
from numpy._core.umath import _extobj_contextvar

from ..trace.dtypes import LeftToHost
from ..trace.origins import is_ours
from ..trace.tape import Tape

# The device's tape, inside a function that is composed of others. There, 0-d results stay on the device,
# and an operation without a kernel sends the whole function to NumPy, not just itself.
composing: ContextVar[Tape | None] = ContextVar("composing", default=None)

# Set by grad. It is shown each call first, and gives NotImplemented for one with no traced operand.
interceptor: ContextVar[Callable[..., Any] | None] = ContextVar("interceptor", default=None)

# The precision and the pick inside `with precision(...)`; None is "exact".
narrowing: ContextVar[tuple[str, str] | None] = ContextVar("narrowing", default=None)

# Composed functions call each other through these.
_GO_BETWEENS = (os.path.dirname(numpy.__file__) + os.sep, functools.__file__)


def compose(tape: Tape | None, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function as part of a composed one on this tape; for None, as the user would."""
    token = composing.set(tape)
    try:
        return function(*args, **kwargs)
    finally:
        composing.reset(token)


def is_interruption() -> bool:
    """Inside a composed function: whether the caller is no part of it, but a handler, finalizer or debugger."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code is not compose.__code__:
        if not (is_ours(name := frame.f_code.co_filename) or name.startswith(_GO_BETWEENS)):
            return True
        frame = frame.f_back
    return False


# numpy.geterr() takes a microsecond. This takes 30 ns, and gives a new object whenever the state changes.
error_state = _extobj_contextvar.get
# The last error state and warnings filters seen that raise nothing.
quiet: list[object] = [None, None]

_ERRORS = ("divide by zero", "overflow", "underflow", "invalid value")
_OTHER_MESSAGES = ("Mean of empty slice", "All-NaN slice encountered", "All-NaN axis encountered")


@functools.lru_cache(256)
def _matches_numpys(pattern: re.Pattern[str] | str) -> bool:
    names = [name for name, value in vars(numpy).items() if isinstance(value, numpy.ufunc)]
    names += ["cast", "reduce", "accumulate", "reduceat", "at", "dot", "fft", "ifft", "det", "slogdet"]
    messages = [f"{error} encountered in {name}" for error in _ERRORS for name in names]
    return any(
        re.match(pattern, message) for message in (*messages, *_OTHER_MESSAGES, "Degrees of freedom <= 0")
    )


def warnings_raise() -> bool:
    """Whether a filter may make one of NumPy's RuntimeWarnings an exception."""
    for action, message, category, module, line in warnings.filters:
        # `issubclass` would count as a warning in a thread that is muted.
        if category in RuntimeWarning.__mro__:
            if action == "error" and (message is None or _matches_numpys(message)):
                return True
            if message is None and module is None and not line:
                return False
    return False


def is_strict() -> bool:
    """Whether a floating-point error would do more than warn. Only NumPy detects those."""
    if error_state() is quiet[0] and warnings.filters == quiet[1]:
        return False
    state, filters, actions = error_state(), list(warnings.filters), set(numpy.geterr().values())
    if not actions.isdisjoint(("raise", "call", "log")) or ("warn" in actions and warnings_raise()):
        return True
    quiet[:] = state, filters
    return False


def check_error_state() -> None:
    if is_strict():
        raise LeftToHost(
            "errstate or a warnings filter asks for floating-point errors, which only NumPy detects"
        )


is_strict()
