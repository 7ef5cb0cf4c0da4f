"""Where work was written, for the errors that come only when it runs."""

import os
import sys
from types import FrameType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def is_ours(filename: str) -> bool:
    return filename.startswith(_PACKAGE)


def callers_line() -> tuple[str, int]:
    """The file and the line number that called into gpuarray."""
    frame: FrameType = sys._getframe(2)
    while frame.f_back and is_ours(frame.f_code.co_filename):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno
