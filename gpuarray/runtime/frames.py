"""Whose code is running. Nothing here counts frames, since compiled functions have none."""

import os
import sys
import warnings
from types import CodeType, FrameType, TracebackType
from typing import Any

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_INSTALLED = (PACKAGE, os.path.dirname(os.__file__) + os.sep, "<frozen ")

Origin = tuple[CodeType, int]  # an instruction, whose line takes longer to find and is seldom wanted

# The package that `-m` names is the user's, wherever it is installed.
own_packages: set[str] = set()


def outside(
    paths: str | tuple[str, ...] = PACKAGE, start: FrameType | None = None, stop: CodeType | None = None
) -> FrameType:
    """The innermost frame whose file is not under these paths, or that runs `stop`; failing that, the outermost."""
    frame = start or sys._getframe()
    while (code := frame.f_code).co_filename.startswith(paths) and code is not stop and frame.f_back:
        frame = frame.f_back
    return frame


def callers_place() -> Origin:
    frame = outside()
    return frame.f_code, frame.f_lasti


def file_and_line(origin: Origin) -> str:
    code, offset = origin
    return f"{code.co_filename}:{next(line for _, end, line in code.co_lines() if offset < end)}"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """At the line that called gpuarray."""
    frame = outside()
    module, registry = frame.f_globals.get("__name__"), frame.f_globals.setdefault("__warningregistry__", {})
    warnings.warn_explicit(message, category, frame.f_code.co_filename, frame.f_lineno, str(module), registry)


def _is_installed(filename: str) -> bool:
    is_library = not {"site-packages", "dist-packages"}.isdisjoint(filename.split(os.sep))
    return is_library or filename.startswith(_INSTALLED)


def is_users(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of the script or notebook, or of a module that is not installed."""
    name, filename = str(namespace.get("__name__")), namespace.get("__file__")
    if name == "__main__" or name.partition(".")[0] in own_packages:
        return not (isinstance(filename, str) and filename.startswith(PACKAGE))
    return isinstance(filename, str) and not _is_installed(filename)


def users_line() -> tuple[str, int]:
    """The innermost line of the user's that is running; with none, the line that called gpuarray."""
    frame = caller = outside()
    while not is_users(frame.f_globals) and frame.f_back:
        frame = outside(start=frame.f_back)
    frame = frame if is_users(frame.f_globals) else caller
    return frame.f_code.co_filename, frame.f_lineno


def serves_gpuarray(frame: FrameType | None) -> bool:
    """Whether it is gpuarray's, or is a library's that gpuarray has called."""
    while frame and not is_users(frame.f_globals):
        if frame.f_code.co_filename.startswith(PACKAGE):
            return True
        frame = frame.f_back
    return False


def hide_frames(error: BaseException | None, seen: set[int] | None = None) -> None:
    """Take the runner's and gpuarray's frames out of an exception's traceback, and out of its causes'."""
    seen = set() if seen is None else seen
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    kept, entry = [], error.__traceback__
    while entry is not None:
        frame = entry.tb_frame
        # The entries that compiled code adds have relative paths.
        if (
            not frame.f_code.co_filename.startswith((PACKAGE, "gpuarray/"))
            and frame.f_globals.get("__name__") != "runpy"
        ):
            kept.append(entry)
        entry = entry.tb_next
    rebuilt = None
    for entry in reversed(kept):
        rebuilt = TracebackType(rebuilt, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    error.__traceback__ = rebuilt
    for other in (error.__cause__, error.__context__, *getattr(error, "exceptions", ())):
        if isinstance(other, BaseException):
            hide_frames(other, seen)
