"""Makes GPUArray a chunk type of Dask's arrays, once they are imported."""

import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


class _AfterDask:
    """An import hook, which spares Dask's users a call to register, and everyone else Dask's import."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "dask.array" else None
        if spec is not None:
            load = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                load(module)
                importlib.import_module(".dask_chunks", __package__)

            spec.loader.exec_module = exec_module
        return spec


def register_with_dask() -> None:
    """Now if Dask's arrays are imported, or else when they are."""
    if "dask.array" in sys.modules:
        importlib.import_module(".dask_chunks", __package__)
    else:
        sys.meta_path.insert(0, _AfterDask())
