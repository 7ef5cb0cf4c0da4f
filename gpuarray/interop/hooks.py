"""Acting on another library once it is imported, which spares everyone else its import."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_actions: dict[str, Callable[[ModuleType], object]] = {}


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in _actions else None
        if spec is not None:
            load = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                load(module)
                _actions[name](module)

            spec.loader.exec_module = exec_module
        return spec


def after_import(name: str, action: Callable[[ModuleType], object]) -> None:
    """Now if the module is imported, or else when it is."""
    if name in sys.modules:
        action(sys.modules[name])
        return
    if not _actions:
        sys.meta_path.insert(0, _Finder())
    _actions[name] = action
