"""NumPy on any Vulkan GPU: `import gpuarray as np`."""

import importlib as _importlib
import sys as _sys
import typing as _typing

import numpy as _numpy

from .api.control import idle, memory_info, reset_stats, stats, synchronize, trim_cache
from .api.conversion import asnumpy
from .api.fallback import FallbackError, FallbackWarning
from .api.namespace import Submodules as _Submodules
from .api.namespace import mirror as _mirror
from .api.precision import precision
from .api.standard import NamespaceInfo as __array_namespace_info__
from .backends.interface import DeviceError
from .core.array import GPUArray
from .integrations import register_with_dask as _register_with_dask
from .runtime.devices import Device, default_device, devices, set_default_device, use_device
from .runtime.settings import settings
from .runtime.tuner import precision_decisions

if _typing.TYPE_CHECKING:
    # For editors. The functions take NumPy's arguments, and their results have `ndarray`'s attributes.
    from . import fft as fft
    from . import linalg as linalg
    from . import nn
    from . import random as random
    from . import testing as testing
    from ._names import *  # noqa: F403
    from .integrations.profiler import profile
    from .nn import grad, value_and_grad
else:
    from .api.namespace import vectorize

    ndarray = GPUArray

__version__ = "0.1.0"

__all__ = [
    "Device",
    "DeviceError",
    "FallbackError",
    "FallbackWarning",
    "GPUArray",
    "__array_namespace_info__",
    "asnumpy",
    "default_device",
    "devices",
    "grad",
    "idle",
    "memory_info",
    "ndarray",
    "nn",
    "precision",
    "precision_decisions",
    "profile",
    "reset_stats",
    "set_default_device",
    "settings",
    "stats",
    "synchronize",
    "trim_cache",
    "use_device",
    "value_and_grad",
    "vectorize",
]

# Importing the package of this name put it here, where NumPy's function belongs.
del globals()["trace"]
_from_numpy = _mirror(_numpy, globals())
_sys.meta_path.append(_Submodules())
_register_with_dask()

# The modules of names that are imported on first use.
_LATER = {"profile": ".integrations.profiler", "grad": ".nn", "value_and_grad": ".nn"}


def __getattr__(name: str) -> _typing.Any:
    if name == "nn":
        return _importlib.import_module(".nn", __name__)
    if name in _LATER:
        return getattr(_importlib.import_module(_LATER[name], __name__), name)
    return _from_numpy(name)


def load_ipython_extension(shell: _typing.Any) -> None:
    """`%load_ext gpuarray`."""
    _importlib.import_module(".integrations.notebooks", __name__).load(shell)


def unload_ipython_extension(shell: _typing.Any) -> None:
    _importlib.import_module(".integrations.notebooks", __name__).unload()
