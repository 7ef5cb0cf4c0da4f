"""What the array API standard asks of a namespace, where NumPy's own answer would not do."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy
from numpy import ndarray

from ..core import array as arrays
from ..core.array import GPUArray
from ..core.callers import outer_library
from ..core.context import composing
from ..core.instances import from_host
from ..core.recording import common_tape
from ..core.transfer import capture
from ..dispatch.arguments import as_array
from ..dispatch.calls import current_tape
from ..routines.creation.arrays import converted, creates
from ..routines.manipulation.views import view
from ..runtime.devices import Device, default_device, devices, get_device
from . import namespace

# With their array API dispatch on, these refuse to mix a NumPy scalar with another library's array.
_ONE_NAMESPACE = ("scipy", "sklearn")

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


def _without_scalars(function: Callable[..., Any], operands: slice | int) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any) -> Any:
        result = function(*args)
        is_number = isinstance(result, numpy.number | numpy.bool_)
        if is_number and composing.get() is None and outer_library() in _ONE_NAMESPACE:
            return from_host(common_tape(args[operands]) or current_tape(), numpy.array(result))
        return result

    return wrapper


@functools.cache
def _give_no_scalars() -> None:
    """From now on, those libraries get 0-d arrays. Programs that do not use them pay nothing for this."""
    for owner in (arrays.surface, namespace):
        owner.call = _without_scalars(owner.call, 1)  # type: ignore[method-assign]
        owner.call_ufunc = _without_scalars(owner.call_ufunc, 2)  # type: ignore[method-assign]
    GPUArray.__getitem__ = _without_scalars(GPUArray.__getitem__, slice(1))  # type: ignore[method-assign]


@view(ndarray.__array_namespace__)
def array_namespace(a: GPUArray, *, api_version: str | None = None) -> Any:
    numpy.empty(0).__array_namespace__(api_version=api_version)
    if outer_library() in _ONE_NAMESPACE:
        _give_no_scalars()
    return importlib.import_module("gpuarray")


@creates(numpy.from_dlpack)
def from_dlpack(x: Any, /, *, copy: bool | None = None) -> GPUArray:
    tape = current_tape()
    if type(x) is GPUArray and x._storage.tape is tape:
        return converted(x, None, "K", copy)
    if copy is False:
        raise BufferError(f"the data cannot reach {tape.device} without a copy")
    return as_array(x) if type(x) is GPUArray else capture(tape, numpy.from_dlpack(x))
