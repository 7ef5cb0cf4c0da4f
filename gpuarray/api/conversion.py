"""Arrays as Python objects and files, and the attributes that expose their memory."""

from collections.abc import Iterator
from typing import Any

import numpy
from numpy import ndarray

from ..core.array import GPUArray
from ..core.loans import lend, pin
from ..core.transfer import capture, read, to_host
from ..trace.dtypes import NoWork
from .dispatch import current_tape, implements
from .views import view


def asnumpy(x: Any) -> Any:
    """A fresh, writable NumPy array with the same values."""
    return to_host(x) if type(x) is GPUArray else numpy.array(x)


@view(ndarray.item)
def item(a: GPUArray, *args: Any) -> Any:
    if a._storage.host is not None or a.size == 1:
        return read(a).item(*args)
    if not args:
        raise ValueError("can only convert an array of size 1 to a Python scalar")
    index: Any = args[0] if len(args) == 1 else args
    if type(index) is not tuple:
        index = numpy.unravel_index(range(a.size)[index], a.shape)
    if len(index) != a.ndim:
        raise ValueError("incorrect number of indices for array")
    return read(a[(*index, ...)]).item()


@view(ndarray.ctypes.__get__)
def ctypes(a: GPUArray) -> Any:
    # An address is a bare number: there is no telling when it is no longer held.
    pin(a._storage)
    return lend(a).ctypes


view(ndarray.data.__get__)(lambda a: lend(a).data)


@view(ndarray.resize)
def resize(a: GPUArray, *shape: Any, refcheck: bool = True) -> None:
    if a._base is not None:
        raise ValueError("cannot resize this array: it does not own its data")
    host = to_host(a)
    host.resize(*shape, refcheck=False)
    if host.size == a.size:
        a._become(a.reshape(host.shape, order="A"))
    else:
        a._become(capture(current_tape(), host))


class FlatIterator:
    """`GPUArray.flat`."""

    def __init__(self, base: GPUArray) -> None:
        self.base = base
        self.index = 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    @property
    def coords(self) -> tuple[int, ...]:
        return tuple(map(int, numpy.unravel_index(self.index % len(self), self.base.shape)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | numpy.integer):
            return self.base[numpy.unravel_index(range(len(self))[key], self.base.shape)]
        return self.base.flatten()[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, int | numpy.integer):
            self.base[numpy.unravel_index(range(len(self))[key], self.base.shape)] = value
            return
        flat = self.base.flatten()
        # A flat assignment repeats its values rather than broadcasting them.
        if numpy.size(value):
            flat[key] = numpy.resize(value, flat[key].shape) if numpy.ndim(value) else value
        self.base[...] = flat.reshape(self.base.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.copy().__array__(dtype, copy)

    def copy(self) -> GPUArray:
        return self.base.flatten()


view(ndarray.flat.__get__)(FlatIterator)
view(ndarray.flat.__set__)(lambda a, value: FlatIterator(a).__setitem__(..., value))


@implements(numpy.save, numpy.savez, numpy.savez_compressed, numpy.savetxt)
@implements(numpy.load, numpy.loadtxt, numpy.genfromtxt, numpy.fromfile, numpy.fromregex)
@implements(numpy.fromstring, numpy.fromiter, numpy.array2string, numpy.array_repr, numpy.array_str)
def through_host(*args: Any, **kwargs: Any) -> Any:
    raise NoWork("files and text are NumPy's own work, plus a transfer")
