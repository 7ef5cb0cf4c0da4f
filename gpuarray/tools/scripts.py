"""Runs a script or a module as `python` would, with gpuarray for its NumPy."""

import atexit
import builtins
import contextlib
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from ..interop.loading import compile_marked, marking
from ..runtime import frames
from .checker import checking
from .profiler import profile


def _run_file(path: str) -> None:
    """`runpy.run_path` would take the module away before threads and exit handlers are done with it."""
    path = os.path.join(os.getcwd(), path)  # not normalised: `..` may follow a link
    loader = SourceFileLoader("__main__", path)
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins)
    exec(compile_marked(loader.get_data(path), path, "exec"), vars(main))


def _run(target: str, is_module: bool) -> None:
    if is_module:
        frames.own_packages.add(target.partition(".")[0])
    else:
        is_source = os.path.isfile(target) and not target.endswith((".zip", ".pyz"))
        if not (is_source and sys.flags.safe_path):
            folder = os.path.dirname(os.path.realpath(target)) if is_source else os.path.abspath(target)
            sys.path[: not sys.flags.safe_path] = [folder]
        if is_source:
            return _run_file(target)
    sys.modules["__main__"] = ModuleType("__main__")
    # The interpreter's own entry point for `-m`, and for a folder or an archive.
    runpy._run_module_as_main(target if is_module else "__main__", is_module)  # type: ignore[attr-defined]


def _hide_frames_when_shown() -> None:
    show = sys.excepthook

    def excepthook(kind: Any, error: BaseException, traceback: Any) -> None:
        frames.hide_frames(error)
        show(kind, error, error.__traceback__)

    sys.excepthook = excepthook


def run(target: str, arguments: list[str], is_module: bool, profiles: bool, checks: bool) -> int:
    """The exit status, unless the program raises or exits with one of its own."""
    sys.argv = ["-m" if is_module else target, *arguments]
    # It lasts as long as the program's threads and exit handlers do.
    lasting = contextlib.ExitStack()
    atexit.register(lasting.close)
    lasting.enter_context(marking())
    with contextlib.ExitStack() as watchers:
        if profiles:
            watchers.callback(lambda: print(f"\n{report}", file=sys.stderr))
            report = watchers.enter_context(profile())
        check = watchers.enter_context(checking()) if checks else None
        try:
            _run(target, is_module)
        except SystemExit as error:
            if error.code:
                raise
        except BaseException:
            _hide_frames_when_shown()
            raise
    return int(check is not None and check.difference is not None)
