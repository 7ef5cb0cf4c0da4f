"""State of the calling context that changes how an operation runs."""

import contextlib
import functools
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import numpy

from ..runtime.frames import PACKAGE, outside
from ..runtime.numpy_internals import error_state
from ..trace.dtypes import LeftToHost
from ..trace.tape import Tape

# The device's tape, inside a function that is composed of others. There, 0-d results stay on the device,
# and an operation without a kernel sends the whole function to NumPy, not just itself.
composing: ContextVar[Tape | None] = ContextVar("composing", default=None)

# Set by grad. It is shown each call first, and gives NotImplemented for one with no traced operand.
tracer: ContextVar[Callable[..., Any] | None] = ContextVar("tracer", default=None)

# The precision and the pick inside `with precision(...)`; None is "exact".
narrowing: ContextVar[tuple[str, str] | None] = ContextVar("narrowing", default=None)

# Composed functions call each other through these.
_GO_BETWEENS = (PACKAGE, os.path.dirname(numpy.__file__) + os.sep, functools.__file__)


@contextlib.contextmanager
def holding(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def compose(tape: Tape | None, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function as part of a composed one on this tape; for None, as the user would."""
    token = composing.set(tape)
    try:
        return function(*args, **kwargs)
    finally:
        composing.reset(token)


def is_interruption() -> bool:
    """Inside a composed function: whether the caller is no part of it, but a handler, finalizer or debugger."""
    return not outside(_GO_BETWEENS, stop=compose.__code__).f_code.co_filename.startswith(_GO_BETWEENS)


# What becomes of NumPy's warnings: none raises; only those that errstate does not govern; or floating-point ones too.
QUIET, WARNINGS_RAISE, STRICT = range(3)
# The last error state and warnings filters seen, and their mode.
_last: tuple[object, object, int] = (None, None, QUIET)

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


def _warnings_raise() -> bool:
    """Whether a filter may make one of NumPy's RuntimeWarnings an exception."""
    for action, message, category, module, line in warnings.filters:
        # `issubclass` would count as a warning in a thread that is muted.
        if category in RuntimeWarning.__mro__:
            if action == "error" and (message is None or _matches_numpys(message)):
                return True
            if message is None and module is None and not line:
                return False
    return False


def error_mode() -> int:
    global _last
    state, filters, mode = _last
    if error_state() is not state or warnings.filters != filters:
        state, filters, actions = error_state(), list(warnings.filters), set(numpy.geterr().values())
        mode = WARNINGS_RAISE if _warnings_raise() else QUIET
        if not actions.isdisjoint(("raise", "call", "log")) or ("warn" in actions and mode):
            mode = STRICT
        _last = state, filters, mode
    return mode


def check_error_state() -> None:
    if error_mode() == STRICT:
        raise LeftToHost(
            "errstate or a warnings filter asks for floating-point errors, which only NumPy detects"
        )
