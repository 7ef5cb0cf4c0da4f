"""Copies of an array's values on the host."""

from typing import Any

import numpy
from numpy.typing import NDArray

from ..runtime.settings import settings
from ..trace.dtypes import Unsupported
from ..trace.storage import raw
from .base import ArrayBase, covers_storage, host_view
from .nodes import packed

# A view with gaps is packed on the device first if that saves this much of the download.
MIN_SKIPPED_BYTES = 1 << 16


def host_copy(host: NDArray[Any]) -> NDArray[Any]:
    # `copy` would give strings of no length a length of 1.
    return host.copy("K") if host.itemsize else numpy.ndarray(host.shape, host.dtype)


def to_host(array: ArrayBase, may_repeat: bool = False) -> NDArray[Any]:
    """A fresh, writable NumPy array. Only the bytes that the view needs are downloaded.

    With `may_repeat`, a view that repeats memory gives one that does, for reading.
    """
    storage, layout, node = array._storage, array._layout, array._storage.node
    keeps_strides = may_repeat and layout.repeats_memory and not layout.dtype.hasobject
    if (storage.host is not None or node is None or layout.size == 0) and not keeps_strides:
        return host_copy(host_view(array))
    start = array._offset + layout.low
    if layout.high - layout.low - layout.nbytes > MIN_SKIPPED_BYTES:
        try:
            node, start = packed(array), 0
            layout = node.op.layout
        except Unsupported:
            pass
    if layout.is_dense:
        result = numpy.ndarray(layout.shape, layout.dtype, strides=layout.strides)
        span = raw(result)
    else:
        span = numpy.empty(layout.high - layout.low, numpy.uint8)
        result = numpy.ndarray(layout.shape, layout.dtype, span, -layout.low, layout.strides)
    if node is None:
        span[:] = raw(storage.on_host())[start : start + len(span)]
    else:
        storage.tape.download(node, start, span)
    return result if layout.is_dense or keeps_strides else result.copy("K")


def as_host(value: Any) -> Any:
    return to_host(value) if issubclass(type(value), ArrayBase) else value


def read(array: ArrayBase) -> NDArray[Any]:
    """The values, for reading at once. Many small reads of one storage bring it to the host."""
    storage = array._storage
    if storage.host is None and 0 < array._layout.size < settings.min_size:
        storage.note_access()
    return to_host(array, True) if storage.host is None else host_view(array)


def summary(result: Any) -> Any:
    """A few values that nothing else holds, as a NumPy array. Their kernel writes straight to the host."""
    if not issubclass(type(result), ArrayBase):
        return numpy.asarray(result)
    storage, layout = result._storage, result._layout
    if storage.node is None or storage.host is not None or not covers_storage(result):
        return to_host(result)
    values = numpy.ndarray(layout.shape, layout.dtype, strides=layout.strides)
    storage.tape.download(storage.node, 0, raw(values), True)
    return values


def to_scalar(result: ArrayBase) -> Any:
    """The same for a 0-d result, as a NumPy scalar."""
    node = result._storage.node
    if node is None:
        return host_view(result)[()]
    value = numpy.empty(1, result._layout.dtype)
    result._storage.tape.download(node, result._offset, value.view(numpy.uint8), True)
    return value[0]
