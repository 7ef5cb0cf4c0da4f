"""Has the user's code compiled with marks, wherever it is loaded."""

import ast
import contextlib
import functools
import importlib.util
import sys
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..core import callers
from ..core.muting import muted_warnings
from ..runtime.frames import is_users, own_packages, serves_gpuarray
from .hooks import after_import
from .marks import marked, unmarked

# They run a script that they compile themselves.
_LAUNCHERS = ("runpy", "cProfile", "trace", "coverage.execfile")


def compile_marked(source: Any, filename: Any, mode: str, *args: Any, **kwargs: Any) -> Any:
    """As `compile`."""
    code = compile(source, filename, mode, *args, **kwargs | {"dont_inherit": True})
    if not callers.drop_in or not isinstance(code, CodeType):
        return code
    with muted_warnings():
        return marked(ast.parse(source, filename, mode), code, mode)


def _get_code(loader: Any, name: str) -> CodeType | None:
    """Python's cache is read and written as ever, and never holds a mark."""
    code = super(SourceFileLoader, loader).get_code(name)
    if code is None or not is_users({"__name__": name, "__file__": loader.path}):
        return code
    with muted_warnings():
        return marked(ast.parse(loader.get_data(loader.path), loader.path), code)


def _for_pytest(rewrite: ModuleType) -> None:
    """It compiles test files itself, to explain their assertions, and caches them."""

    def run(code: CodeType, namespace: dict[str, Any]) -> None:
        __tracebackhide__ = True
        if callers.drop_in and is_users(namespace):
            loader, path = namespace["__loader__"], code.co_filename
            with muted_warnings():
                tree = ast.parse(source := loader.get_data(path), path)
                rewrite.rewrite_asserts(tree, source, path, loader.config)
            code = marked(tree, code)
        exec(code, namespace)

    vars(rewrite)["exec"] = run


def _for_numba(bytecode: ModuleType) -> None:
    """It reads bytecode, so a function that it is given loses its marks."""
    get = bytecode.get_code_object

    def get_code_object(function: Any) -> Any:
        if type(function) is FunctionType:
            function.__code__ = unmarked(function.__code__)
        return get(function)

    vars(bytecode)["get_code_object"] = get_code_object


def _for_debuggers(bdb: ModuleType) -> None:
    """A step passes over a hook or an operation, as it does over NumPy's compiled code."""
    stop_here = bdb.Bdb.stop_here
    bdb.Bdb.stop_here = lambda self, frame: (
        not (callers.drop_in and serves_gpuarray(frame)) and stop_here(self, frame)
    )


@functools.cache
def _meet_other_loaders() -> None:
    after_import("_pytest.assertion.rewrite", _for_pytest)
    after_import("numba.core.bytecode", _for_numba)
    after_import("bdb", _for_debuggers)
    for name in _LAUNCHERS:
        after_import(name, lambda module: vars(module).update(compile=compile_marked))


def include(*names: str) -> None:
    """Treat these installed packages as the user's own. Each of the names may be several, with commas."""
    for name in ",".join(names).split(",") if names else ():
        if not name.isidentifier() or name == "gpuarray" or name in sys.stdlib_module_names:
            raise ValueError(f"{name!r} is not the name of a package that can be included")
        if name in sys.modules and name not in own_packages:
            raise ValueError(f"{name} is imported already, so it cannot be included")
        if importlib.util.find_spec(name) is None:
            raise ValueError(f"there is no package {name!r} to include")
        own_packages.add(name)


@contextlib.contextmanager
def marking() -> Iterator[None]:
    """In this block, the user's own modules are marked as they are imported."""
    _meet_other_loaders()
    SourceFileLoader.get_code, callers.drop_in = _get_code, True  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        del SourceFileLoader.get_code
        callers.drop_in = callers.has_strayed = False
