"""Which code is the user's own."""

import functools
import os
import sys
import sysconfig
from collections.abc import Iterator
from types import FrameType, TracebackType
from typing import Any

from ..trace.origins import is_ours

_STANDARD_LIBRARY = (sysconfig.get_path("stdlib") + os.sep, "<frozen ")

# The package that `-m` names is the user's, wherever it is installed.
own_packages: set[str] = set()


@functools.lru_cache(4096)
def _is_installed(filename: str) -> bool:
    is_library = not {"site-packages", "dist-packages"}.isdisjoint(filename.split(os.sep))
    return is_library or is_ours(filename) or filename.startswith(_STANDARD_LIBRARY)


def is_users(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of the script or notebook, or of a module that is not installed."""
    name, filename = str(namespace.get("__name__")), namespace.get("__file__")
    if name == "__main__" or name.partition(".")[0] in own_packages:
        return not (isinstance(filename, str) and is_ours(filename))
    return isinstance(filename, str) and not _is_installed(filename)


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def users_line() -> tuple[str, int]:
    """The innermost line of the user's that is running; with none, the line that called gpuarray."""
    outside = None
    for frame in _stack():
        if is_users(frame.f_globals):
            return frame.f_code.co_filename, frame.f_lineno
        if outside is None and not is_ours(frame.f_code.co_filename):
            outside = frame.f_code.co_filename, frame.f_lineno
    return outside or ("<gpuarray>", 0)


def hide_frames(error: BaseException | None, seen: set[int] | None = None) -> None:
    """Take the runner's and gpuarray's frames out of an exception's traceback, and out of its causes'."""
    seen = set() if seen is None else seen
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    kept, entry = [], error.__traceback__
    while entry is not None:
        frame = entry.tb_frame
        if not is_ours(frame.f_code.co_filename) and frame.f_globals.get("__name__") != "runpy":
            kept.append(entry)
        entry = entry.tb_next
    rebuilt = None
    for entry in reversed(kept):
        rebuilt = TracebackType(rebuilt, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    error.__traceback__ = rebuilt
    for other in (error.__cause__, error.__context__, *getattr(error, "exceptions", ())):
        if isinstance(other, BaseException):
            hide_frames(other, seen)
