"""What the array API standard asks of a namespace, where NumPy's own answer would not do."""

import importlib
from typing import Any

import numpy
from numpy import ndarray

from ..core.array import GPUArray
from ..core.base import tape_for
from ..core.callers import refuses_scalars
from ..dispatch.arguments import as_array, from_numpy
from ..dispatch.placement import current_tape
from ..routines.creation.arrays import converted, creates
from ..routines.manipulation.views import view
from ..runtime.devices import Device, default_device, devices, get_device

_numpy_info = numpy.__array_namespace_info__()


class NamespaceInfo:
    """`__array_namespace_info__`. Every device has every dtype: what its hardware lacks is emulated."""

    def capabilities(self) -> dict[str, Any]:
        return _numpy_info.capabilities()

    def default_device(self) -> Device:
        return default_device()

    def devices(self) -> list[Device]:
        return devices()

    def default_dtypes(self, *, device: Any = None) -> dict[str, Any]:
        get_device(device)
        return _numpy_info.default_dtypes()

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, Any]:
        get_device(device)
        return _numpy_info.dtypes(kind=kind)


@view(ndarray.__array_namespace__)
def array_namespace(a: GPUArray, *, api_version: str | None = None) -> Any:
    numpy.empty(0).__array_namespace__(api_version=api_version)
    refuses_scalars()
    return importlib.import_module("gpuarray")


@creates(numpy.from_dlpack)
def from_dlpack(x: Any, /, *, copy: bool | None = None) -> GPUArray:
    tape = current_tape()
    if type(x) is GPUArray and tape_for(x) is tape:
        return converted(x, None, "K", copy)
    if copy is False:
        raise BufferError(f"the data cannot reach {tape.device} without a copy")
    return as_array(x) if type(x) is GPUArray else from_numpy(tape, numpy.from_dlpack(x))
