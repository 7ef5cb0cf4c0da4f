"""The state of an array, and what needs no more than that. array.py adds NumPy's methods and protocols.

This is the hot path, and can be compiled, so it has no metaclass and looks at no frames. Layers above
`dispatch` read `_layout`, which is immutable, and leave the other slots to the functions below.
"""

from collections.abc import Callable
from typing import Any, Final, TypeVar

import numpy
from mypy_extensions import mypyc_attr
from numpy.typing import NDArray

from ..runtime.devices import Device
from ..runtime.events import interceptors
from ..runtime.settings import settings
from ..trace.dtypes import SCALARS
from ..trace.layout import Layout, Shape
from ..trace.node import Node
from ..trace.storage import Storage, raw
from ..trace.tape import Tape
from . import callers
from .subscripts import is_element


class Dispatcher:
    """What an array needs of `dispatch`, which lies above it. That layer calls `connect` when it is imported."""

    __slots__ = ("call", "call_ufunc", "elementwise", "get_item", "set_item")

    def connect(
        self,
        call: Callable[[Any, tuple[Any, ...], dict[str, Any]], Any],
        call_ufunc: Callable[[Any, str, tuple[Any, ...], dict[str, Any]], Any],
        elementwise: Callable[[Any, Any, Any, Any, bool], Any],
        get_item: Callable[[Any, Any], Any],
        set_item: Callable[[Any, Any, Any], None],
    ) -> None:
        self.call, self.call_ufunc, self.elementwise = call, call_ufunc, elementwise
        self.get_item, self.set_item = get_item, set_item


dispatcher: Final = Dispatcher()


@mypyc_attr(allow_interpreted_subclasses=True)
class ArrayBase:
    """A layout laid over a storage, `_offset` bytes in.

    `_host` is the same view as a NumPy array. It holds only while `_host_of` is the storage's `host`.
    """

    __slots__ = ("_storage", "_layout", "_offset", "_base", "_writeable", "_host", "_host_of")
    # A Storage and a Layout, or in a selection their proxies, until any look at one of their attributes. Compiled
    # code checks types, so such a look comes before either is given its type.
    _storage: Any
    _layout: Any
    _offset: int
    _base: Any
    _writeable: bool
    _host: Any
    _host_of: object

    def _become(self, other: "ArrayBase") -> None:
        self._storage, self._layout, self._offset = other._storage, other._layout, other._offset
        self._host_of = other._host_of
        if other._host_of is not False:
            self._host = other._host

    @property
    def strides(self) -> Shape:
        return self._layout.strides

    @property
    def ndim(self) -> int:
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        return self._layout.size

    @property
    def itemsize(self) -> int:
        return self._layout.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    @property
    def base(self) -> Any:
        return self._base

    @property
    def device(self) -> Device:
        return self._storage.tape.device

    def __len__(self) -> int:
        if not self._layout.shape:
            raise TypeError("len() of unsized object")
        return self._layout.shape[0]

    # An element of an array that is on the host needs no decision. Another thread may move the contents at any
    # call, so each use of the host's follows its test.

    def __getitem__(self, key: Any) -> Any:
        if self._host_of is self._storage.host and not callers.array_api:
            storage: Storage = self._storage
            layout: Layout = self._layout
            is_one = len(layout.shape) == 1 if type(key) is int else is_element(layout, key)
            if is_one and self._host_of is storage.host:
                return self._host[key]
        return dispatcher.get_item(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        if not self._storage.node and type(value) in SCALARS and self._writeable:
            is_one, storage = is_element(self._layout, key), self._storage
            if is_one and self._host_of is storage.host and not (storage.node or storage.is_moving):
                self._host[key] = value
                if not storage.node:
                    return
        if interceptors:
            dispatcher.call(numpy.ndarray.__setitem__, (self, key, value), {})
        else:
            dispatcher.set_item(self, key, value)

    def __delitem__(self, key: Any) -> None:
        raise ValueError("cannot delete array elements")


_Array = TypeVar("_Array", bound=ArrayBase)
_new: Final[Any] = ArrayBase.__new__


def view_of(source: _Array, layout: Layout, shift: int = 0, writeable: bool = True) -> _Array:
    """It starts this many bytes after the source does, and is read-only if that is."""
    array: _Array = _new(type(source))
    array._layout = layout
    array._storage = source._storage
    array._offset = source._offset + shift
    array._base = source if source._base is None else source._base
    array._writeable = source._writeable and writeable
    array._host_of = False
    return array


def host_view(array: ArrayBase, host: NDArray[Any] | None = None) -> NDArray[Any]:
    """The array in its storage's host memory, fetched if need be. After writing it, call `keep_host`."""
    is_empty = not array._layout.size
    layout: Layout = array._layout
    storage: Storage = array._storage
    if is_empty and layout is not storage.layout:
        return numpy.empty(layout.shape, layout.dtype)
    if host is None:
        host = storage.on_host()
    if array._host_of is host:
        return array._host
    view = host
    if layout is not storage.layout:
        memory = host.ravel("K") if host.dtype.hasobject else raw(host)
        view = numpy.ndarray(layout.shape, layout.dtype, memory, array._offset, layout.strides)
    # A large array must be able to let go of its host memory when it moves to the device.
    if host.size < settings.min_size or storage.tape.is_cpu:
        array._host, array._host_of = view, host
    return view


def tape_for(array: ArrayBase) -> Tape:
    return array._storage.tape


def storage_layout(array: ArrayBase) -> Layout:
    return array._storage.layout


def current_node(array: ArrayBase) -> Node | None:
    """That of its storage, unless the values are on the host alone."""
    return array._storage.node


def device_node(array: ArrayBase) -> Node:
    """That of its storage, uploaded if need be."""
    return array._storage.on_device()


def is_on_host(array: ArrayBase) -> bool:
    return array._storage.host is not None


def is_pinned(array: ArrayBase) -> bool:
    return array._storage.is_pinned()


def is_writeable(array: ArrayBase) -> bool:
    return array._writeable


def offset_of(array: ArrayBase) -> int:
    return array._offset


def is_addressable(array: ArrayBase) -> bool:
    """Whether kernels can take it: they know its dtype, and its elements start at multiples of their size."""
    return array._layout.type is not None and not array._offset % array._layout.dtype.itemsize


def covers_storage(array: ArrayBase) -> bool:
    return array._layout.is_dense and array._layout.nbytes == array._storage.layout.nbytes


def shares_storage(a: ArrayBase, b: ArrayBase) -> bool:
    return a._storage is b._storage
