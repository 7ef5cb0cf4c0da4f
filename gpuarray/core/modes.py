"""State of the calling context that changes how an operation runs."""

import contextlib
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy
from numpy._core.umath import _extobj_contextvar

from ..trace.dtypes import LeftToHost
from ..trace.tape import Tape

# The device's tape, inside a function that is composed of others. There, 0-d results stay on the device,
# and an operation without a kernel sends the whole function to NumPy, not just itself.
composing: ContextVar[Tape | None] = ContextVar("composing", default=None)

# Set by grad. It is shown each call first, and gives NotImplemented for one with no traced operand.
interceptor: ContextVar[Callable[..., Any] | None] = ContextVar("interceptor", default=None)

# The precision and the pick inside `with precision(...)`; None is "exact".
narrowing: ContextVar[tuple[str, str] | None] = ContextVar("narrowing", default=None)

# numpy.geterr() takes a microsecond. This takes 30 ns, and gives a new object whenever the state changes.
error_state = _extobj_contextvar.get
# The last state seen that raises nothing.
quiet: list[object] = [None]


def check_error_state() -> None:
    state = error_state()
    if state is not quiet[0]:
        if not {"raise", "call", "log"}.isdisjoint(numpy.geterr().values()):
            raise LeftToHost("errstate asks for floating-point errors, which only NumPy detects")
        quiet[0] = state


with contextlib.suppress(LeftToHost):
    check_error_state()
