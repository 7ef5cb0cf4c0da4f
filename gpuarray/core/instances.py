"""The state of an array, and the few ways to make one. Its NumPy surface is in array.py."""

from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import NDArray

from ..runtime.settings import settings
from ..trace.layout import LAYOUTS, Layout, layout_of
from ..trace.storage import Storage, make_storage, raw
from ..trace.tape import Node, Tape

if TYPE_CHECKING:
    from .array import GPUArray


class View:
    """A layout laid over a storage, `_offset` bytes in.

    `_host` is the same view as a NumPy array. It holds only while `_host_of` is the storage's `host`.
    """

    __slots__ = ("_storage", "_layout", "_offset", "_base", "_writeable", "_host", "_host_of", "__weakref__")
    _storage: Storage
    _layout: Layout
    _offset: int
    _base: "GPUArray | None"
    _writeable: bool
    _host: NDArray[Any]
    _host_of: object


# GPUArray, which puts itself here: its methods need the functions below, and they make its instances.
array_type: Any = None
_new = object.__new__


def make_array(
    storage: Storage, layout: Layout, offset: int, base: "GPUArray | None", writeable: bool
) -> "GPUArray":
    """`new_array` and `view_of` do the same inline: a call is a tenth of an operation's cost."""
    array = _new(array_type)
    array._storage = storage
    array._layout = layout
    array._offset = offset
    array._base = base
    array._writeable = writeable
    array._host_of = False
    return array


def new_array(tape: Tape, layout: Layout, node: Node | None, host: Any) -> "GPUArray":
    """All of a new storage, which holds a node or a small NumPy array."""
    array = _new(array_type)
    array._storage = storage = Storage()
    storage.tape = tape
    storage.layout = array._layout = layout
    storage.node = node
    storage.host = array._host = host
    storage.pinned = storage.accesses = array._offset = 0
    storage.is_moving = False
    array._base = None
    array._writeable = True
    array._host_of = False if host is None else host
    return array


def from_node(tape: Tape, node: Node) -> "GPUArray":
    return new_array(tape, node.op.layout, node, None)


def from_host(tape: Tape, host: NDArray[Any]) -> "GPUArray":
    """Take over a dense, writable NumPy array that nothing else holds."""
    layout = LAYOUTS.get((host.dtype, host.shape, host.strides))
    if layout is None or layout.dtype is not host.dtype:
        layout = layout_of(host.dtype, host.shape, host.strides)
    if layout.size < settings.min_size or layout.type is None or tape.is_cpu:
        return new_array(tape, layout, None, host)
    # A large array must be able to let go of its host memory when it moves to the device.
    return make_array(make_storage(tape, layout, None, host), layout, 0, None, True)


def view_of(source: "GPUArray", layout: Layout, offset: int) -> "GPUArray":
    array = _new(array_type)
    array._layout = layout
    array._storage = source._storage
    array._offset = offset
    array._base = source if source._base is None else source._base
    array._writeable = source._writeable
    array._host_of = False
    return array


def same_view(
    array: View, tape: Tape, node: Node, host: NDArray[Any] | None = None, writeable: bool = True
) -> "GPUArray":
    """The array's view of a new storage, which holds `node`."""
    storage = make_storage(tape, array._storage.layout, node, host)
    return make_array(storage, array._layout, array._offset, None, writeable)


def host_view(array: View, host: NDArray[Any] | None = None) -> NDArray[Any]:
    """The array in its storage's host memory, fetched if need be. After writing it, call `keep_host`."""
    layout = array._layout
    if host is None:
        if layout.size == 0 and array._storage.host is None:
            return numpy.empty(layout.shape, layout.dtype)
        host = array._storage.on_host()
    if array._host_of is host:
        return array._host
    if layout is array._storage.layout:
        view = host
    elif layout.size == 0:
        view = numpy.empty(layout.shape, layout.dtype)
    else:
        memory = host.ravel("K") if host.dtype.hasobject else raw(host)
        view = numpy.ndarray(layout.shape, layout.dtype, memory, array._offset, layout.strides)
    if host.size < settings.min_size or array._storage.tape.is_cpu:
        array._host, array._host_of = view, host
    return view


def is_small(array: View) -> bool:
    """Whether NumPy can take it as it is, for less than a launch would cost."""
    storage = array._storage
    return storage.host is not None and (array._layout.size < settings.min_size or storage.tape.is_cpu)


def is_addressable(array: View) -> bool:
    """Whether kernels can take it: they know its dtype, and its elements start at multiples of their size."""
    return array._layout.type is not None and not array._offset % array._layout.dtype.itemsize


def covers_storage(array: View) -> bool:
    return array._layout.is_dense and array._layout.nbytes == array._storage.layout.nbytes
