"""State of the calling context that changes how an operation runs."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import numpy

from ..runtime.frames import PACKAGE, outside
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
