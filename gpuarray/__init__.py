"""NumPy on any Vulkan GPU: `import gpuarray as np`."""

import importlib as _importlib
import sys as _sys
import typing as _typing

import numpy as _numpy

from .runtime import compiled as _loader  # noqa: F401

# isort: split
from . import routines as _routines  # noqa: F401
from .autotune.decisions import precision_decisions
from .autotune.precision import precision
from .backends.interface import DeviceError
from .core.array import GPUArray
from .core.control import idle, memory_info, reset_stats, stats, synchronize, trim_cache
from .dispatch.fallback import FallbackError, FallbackWarning
from .interop import forks as _forks  # noqa: F401
from .interop.array_api import NamespaceInfo as __array_namespace_info__
from .interop.hooks import after_import as _after_import
from .interop.namespace import Submodules as _Submodules
from .interop.namespace import mirror as _mirror
from .routines.io import asnumpy
from .runtime.devices import Device, default_device, devices, set_default_device, use_device
from .runtime.settings import settings

if _typing.TYPE_CHECKING:
    # For editors. The functions take NumPy's arguments, and their results have `ndarray`'s attributes.
    from . import fft as fft
    from . import linalg as linalg
    from . import nn
    from . import random as random
    from . import testing as testing
    from ._names import *  # noqa: F403
    from .nn import grad, value_and_grad
    from .tools.profiler import profile
else:
    from .interop.namespace import vectorize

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
_after_import("dask.array", lambda _: _importlib.import_module(".interop.dask", __name__))

# The modules of names that are imported on first use.
_LATER = {"profile": ".tools.profiler", "grad": ".nn", "value_and_grad": ".nn"}


def __getattr__(name: str) -> _typing.Any:
    if name == "nn":
        return _importlib.import_module(".nn", __name__)
    if name in _LATER:
        return getattr(_importlib.import_module(_LATER[name], __name__), name)
    return _from_numpy(name)


def load_ipython_extension(shell: _typing.Any) -> None:
    """`%load_ext gpuarray`."""
    _importlib.import_module(".tools.notebooks", __name__).load(shell)


def unload_ipython_extension(shell: _typing.Any) -> None:
    _importlib.import_module(".tools.notebooks", __name__).unload()
