"""NumPy on any Vulkan GPU: `import gpuarray as np`."""

import importlib as _importlib
from typing import Any as _Any

import numpy as _numpy

from .api.control import idle, memory_info, reset_stats, stats, synchronize, trim_cache
from .api.conversion import asnumpy
from .api.fallback import FallbackError, FallbackWarning
from .api.namespace import mirror as _mirror
from .backends.interface import DeviceError
from .core.array import GPUArray
from .runtime.devices import Device, default_device, devices, set_default_device, use_device
from .runtime.settings import settings

__version__ = "0.1.0"
ndarray = GPUArray

__all__ = [
    "Device",
    "DeviceError",
    "FallbackError",
    "FallbackWarning",
    "GPUArray",
    "asnumpy",
    "default_device",
    "devices",
    "idle",
    "memory_info",
    "ndarray",
    "reset_stats",
    "set_default_device",
    "settings",
    "stats",
    "synchronize",
    "trim_cache",
    "use_device",
]

# Importing the package of this name put it here, where NumPy's function belongs.
del globals()["trace"]
_from_numpy = _mirror(_numpy, globals())


def __getattr__(name: str) -> _Any:
    if name in ("fft", "lib", "linalg", "random"):
        return _importlib.import_module(f".{name}", __name__)
    return _from_numpy(name)
