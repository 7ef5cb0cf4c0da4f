"""Has the hot path imported from its compiled form, if that was built from the source as it is now.

The package imports this first. hatch_build.py makes the files.
"""

import json
import os
import sys
import zlib
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent.parent
_FOLDER = _PACKAGE / "_compiled"


def _obstacle() -> str | None:
    if os.environ.get("GPUARRAY_COMPILED") == "0":
        return "GPUARRAY_COMPILED is 0"
    if not (_FOLDER / f"all__mypyc{EXTENSION_SUFFIXES[0]}").exists():
        return "it was installed without a C compiler, or as editable"
    # The modules know each other's insides, so one edit sets them all aside.
    for path, crc in json.loads((_FOLDER / "sources.json").read_bytes()).items():
        if not (_PACKAGE / path).exists() or zlib.crc32((_PACKAGE / path).read_bytes()) != crc:
            return f"{path} has changed since it was compiled"
    return None


class _Finder:
    def __init__(self) -> None:
        files = _FOLDER.glob(f"*.*{EXTENSION_SUFFIXES[0]}")
        self._files = {f"gpuarray.{x.name.removesuffix(EXTENSION_SUFFIXES[0])}": str(x) for x in files}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        file = self._files.get(name)
        return ModuleSpec(name, ExtensionFileLoader(name, file), origin=file) if file else None


# Why the source is running; None if the compiled form is.
obstacle = _obstacle()
if obstacle is None:
    sys.meta_path.insert(0, _Finder())
