"""Whether the caller has asked for NumPy's floating-point errors, which the device cannot detect."""

import functools
import re
import warnings
from typing import Any, Final

import numpy

from ..runtime.numpy_internals import error_state
from ..trace.dtypes import LeftToHost

# What becomes of NumPy's warnings: none raises; only those that errstate does not govern; or floating-point ones too.
QUIET: Final = 0
WARNINGS_RAISE: Final = 1
STRICT: Final = 2
# The last error state and warnings filters seen, their mode, and whether the filters raise.
_last: Final[list[Any]] = [None, None, QUIET, False]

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
    state, filters, mode, raises = _last
    if error_state() is state and warnings.filters == filters:
        return mode
    if warnings.filters != filters:
        filters, raises = list(warnings.filters), _warnings_raise()
    state, actions = error_state(), set(numpy.geterr().values())
    is_strict = not actions.isdisjoint(("raise", "call", "log")) or (raises and "warn" in actions)
    mode = STRICT if is_strict else WARNINGS_RAISE if raises else QUIET
    _last[:] = state, filters, mode, raises
    return mode


def check_error_state() -> None:
    if error_mode() == STRICT:
        raise LeftToHost(
            "errstate or a warnings filter asks for floating-point errors, which only NumPy detects"
        )
