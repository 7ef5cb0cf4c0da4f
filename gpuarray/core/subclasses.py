"""Subclasses of `gpuarray.ndarray`. They rely on NumPy's own machinery, so they are made NumPy's."""

from typing import Any

import numpy
from numpy import ndarray

from .callers import calling_library
from .loans import lend_all


class HostArray(ndarray):
    """What a class that names GPUArray as a base gets in its place."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return super().__new__(cls, *lend_all(args), **lend_all(kwargs))

    def view(self, *args: Any, **kwargs: Any) -> Any:
        named = {name: _plain(value) for name, value in kwargs.items()}
        return super().view(*map(_plain, args), **named)


class ArrayType(type):
    """The class of GPUArray."""

    def __new__(meta, name: str, bases: tuple[type, ...], *args: Any, **kwargs: Any) -> Any:
        if ArrayType not in map(type, bases):
            return super().__new__(meta, name, bases, *args, **kwargs)
        return type(name, tuple(HostArray if type(b) is ArrayType else b for b in bases), *args, **kwargs)

    @property
    def dtype(cls) -> Any:
        """Matplotlib's shading calls `empty(shape).view(type(g))`, where NumPy takes this class for a dtype."""
        return numpy.dtype(float) if calling_library() == "matplotlib" else vars(cls)["dtype"]

    def __instancecheck__(cls, value: Any) -> bool:
        return type(value) is cls or isinstance(value, HostArray)

    def __subclasscheck__(cls, other: type) -> bool:
        return other is cls or issubclass(other, HostArray)


def _plain(kind: Any) -> Any:
    return ndarray if type(kind) is ArrayType else kind
