"""The Kompute back end: its tensors, algorithms and sequences, on a device with no optional feature."""

import importlib
from typing import Any

KP_VERSION = "0.9.0"
INSTALL_COMMAND = "python -m gpuarray.backends.kompute.install"


def __getattr__(name: str) -> Any:
    # On demand, because the installer in this package must run before `kp` and the Vulkan loader exist.
    if name not in ("Backend", "adapters"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(".backend", __name__), name)
