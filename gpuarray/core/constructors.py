"""The ways to make a GPUArray."""

from typing import Any, Final

from numpy.typing import NDArray

from ..runtime.settings import settings
from ..trace.layout import LAYOUTS, Layout, layout_of
from ..trace.node import Node
from ..trace.storage import Storage, make_storage
from ..trace.tape import Tape
from .array import GPUArray
from .base import ArrayBase

_new: Final[Any] = ArrayBase.__new__


def make_array(storage: Any, layout: Any, offset: int, base: Any, writeable: bool) -> GPUArray:
    """`new_array` and `view_of` do the same inline: a call is a tenth of an operation's cost."""
    array: GPUArray = _new(GPUArray)
    array._storage, array._layout, array._offset = storage, layout, offset
    array._base, array._writeable, array._host_of = base, writeable, False
    return array


def new_array(tape: Tape, layout: Layout, node: Node | None, host: Any) -> GPUArray:
    """All of a new storage, which holds a node or a small NumPy array."""
    array: GPUArray = _new(GPUArray)
    storage = Storage()
    array._storage = storage
    storage.tape = tape
    storage.layout = array._layout = layout
    storage.node = node
    storage.host = array._host = host
    storage.pinned = array._offset = 0
    storage.accesses = 0.0
    storage.is_moving = False
    array._base = None
    array._writeable = True
    array._host_of = False if host is None else host
    return array


def relayout(array: GPUArray, layout: Layout) -> GPUArray:
    """A result under another layout. It is no view: nothing else holds the first."""
    return make_array(array._storage, layout, array._offset, None, array._writeable)


def from_node(tape: Tape, node: Node) -> GPUArray:
    return new_array(tape, node.op.layout, node, None)


def from_host(tape: Tape, host: NDArray[Any]) -> GPUArray:
    """Take over a dense, writable NumPy array that nothing else holds."""
    layout = LAYOUTS.get((host.dtype, host.shape, host.strides))
    if layout is None or layout.dtype is not host.dtype:
        layout = layout_of(host.dtype, host.shape, host.strides)
        # `long` and `longlong` share layouts, but some of NumPy's functions tell them apart.
        host = host if layout.dtype.num == host.dtype.num else host.view(layout.dtype)
    if layout.size < settings.min_size or layout.type is None or tape.is_cpu:
        return new_array(tape, layout, None, host)
    return make_array(make_storage(tape, layout, None, host), layout, 0, None, True)


def same_view(
    array: GPUArray, tape: Tape, node: Node | None, host: Any = None, writeable: bool = True
) -> GPUArray:
    """The array's view of a new storage, with these contents."""
    storage = make_storage(tape, array._storage.layout, node, host)
    return make_array(storage, array._layout, array._offset, None, writeable)


def snapshot(array: GPUArray) -> GPUArray:
    """The same view of the values that it has now. On the device that copies nothing: a write makes a new node."""
    storage = array._storage
    node = storage.node
    return same_view(array, storage.tape, node, None if node else storage.on_host().copy("K"))
