"""Where work was written, for the errors that come only when it runs."""

import os
import sys
from types import CodeType, FrameType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep

Origin = tuple[CodeType, int]


def is_ours(filename: str) -> bool:
    return filename.startswith(_PACKAGE)


def callers_place() -> Origin:
    """The instruction that called into gpuarray. Its line takes longer to find, and is seldom wanted."""
    frame: FrameType = sys._getframe(3)
    while frame.f_code.co_filename.startswith(_PACKAGE) and frame.f_back:
        frame = frame.f_back
    return frame.f_code, frame.f_lasti


def file_and_line(origin: Origin) -> str:
    code, offset = origin
    return f"{code.co_filename}:{next(line for _, end, line in code.co_lines() if offset < end)}"
