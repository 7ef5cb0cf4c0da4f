"""Reading and writing through basic subscripts. Other keys, shapes and casts go to `call`."""

from typing import Any

from numpy import ndarray

from ..core import callers
from ..core.array import GPUArray
from ..core.base import host_view, view_of
from ..core.context import composing, is_interruption
from ..core.recording import assign
from ..core.subscripts import subscript
from ..core.transfer import read
from ..trace.dtypes import SCALARS, Unsupported
from ..trace.storage import Storage
from .calls import call, for_array_api
from .placement import QUEUED, runs_on_host


def _kept_view(array: GPUArray, host: Any) -> Any:
    """A loop over parts of a large array on the host keeps its view."""
    if array._host_of is not host:
        array._host, array._host_of = host_view(array, host), host
    return array._host


def get_item(array: GPUArray, key: Any) -> Any:
    host, found = array._storage.host, subscript(array._layout, key)
    if found is None:
        return call(ndarray.__getitem__, (array, key), {})
    layout, shift, is_element = found
    storage: Storage = array._storage
    view = view_of(array, layout, shift)
    if is_element:
        if host is None and composing.get() and not is_interruption():
            return call(ndarray.copy, (view,), {})
        element = read(view)[()] if host is None else _kept_view(array, host)[key]
        return for_array_api(storage.tape, element) if callers.array_api else element
    if array._host_of is host:
        view._host, view._host_of = array._host[key], host
    elif host is not None and runs_on_host(storage.tape, layout.size):
        view._host, view._host_of = _kept_view(array, host)[key], host
    return view


def set_item(array: GPUArray, key: Any, value: Any) -> None:
    storage: Storage = array._storage
    found, is_array = subscript(array._layout, key), type(value) is GPUArray
    if found is not None and found[0].size == 0 < array._layout.size:
        # NumPy judges the value against the empty view, and the rest of the array stays where it is.
        return call(ndarray.__setitem__, (view_of(array, found[0]), ..., value), {})
    if found is not None and found[0].type and array._writeable and (is_array or type(value) in SCALARS):
        layout, shift, _ = found
        if (
            is_array
            and value._storage is storage
            and value._layout is layout
            and value._offset == array._offset + shift
        ):
            return  # the last step of `a[key] += x`
        size, arrays = (
            (max(layout.size, value._layout.size), [array, value]) if is_array else (layout.size, [array])
        )
        if runs_on_host(storage.tape, size, arrays, QUEUED, storage):
            with storage.tape.device.lock:
                if is_array:
                    value = value._host if value._host_of is value._storage.host else read(value)
                host = storage.on_host()
                _kept_view(array, host)[key] = value
                return storage.keep_host(host)
        if not is_array or (value._layout.shape == layout.shape and value._layout.dtype is layout.dtype):
            try:
                return assign(view_of(array, layout, shift), value)
            except Unsupported:
                pass
    call(ndarray.__setitem__, (array, key, value), {})
