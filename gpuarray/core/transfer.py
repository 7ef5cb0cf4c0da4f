"""Copies between arrays and the host."""

from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import NDArray

from ..runtime.settings import settings
from ..trace.dtypes import Unsupported
from ..trace.layout import dense, layout_of
from ..trace.ops import COPY
from ..trace.storage import raw
from ..trace.tape import Tape
from .instances import View, from_host, from_node, host_view
from .recording import record_map

if TYPE_CHECKING:
    from .array import GPUArray

# A view with gaps is packed on the device first if that saves this much of the download.
MIN_SKIPPED_BYTES = 1 << 16


def capture(tape: Tape, host: NDArray[Any], order: Any = "K", dtype: Any = None) -> "GPUArray":
    """A copy of a NumPy array: on the device, unless it is small or only the host can hold it."""
    layout = layout_of(host.dtype, host.shape, host.strides)
    as_it_is = order == "K" or (order == "C" and layout.c_contiguous)
    if not (as_it_is and layout.is_dense and (dtype is None or host.dtype == dtype)):
        array = from_host(tape, host.astype(dtype or host.dtype, order))
        if stays_on_device(tape, array):
            array._storage.on_device()
        return array
    if not tape.holds(layout) or layout.size < max(1, settings.min_size):
        return from_host(tape, _copy(host))
    return from_node(tape, tape.upload(dense(host.dtype, host.shape, layout.order), raw(host)))


def stays_on_device(tape: Tape, array: View) -> bool:
    return tape.holds(array._layout) and array._layout.size >= max(1, settings.min_size)


def _copy(host: NDArray[Any]) -> NDArray[Any]:
    # `copy` would give strings of no length a length of 1.
    return host.copy("K") if host.itemsize else numpy.ndarray(host.shape, host.dtype)


def to_host(array: "GPUArray", may_repeat: bool = False) -> NDArray[Any]:
    """A fresh, writable NumPy array. Only the bytes that the view needs are downloaded.

    With `may_repeat`, a view that repeats memory gives one that does, for reading.
    """
    storage, layout, node = array._storage, array._layout, array._storage.node
    keeps_strides = may_repeat and layout.repeats_memory and not layout.dtype.hasobject
    if (storage.host is not None or node is None) and not keeps_strides:
        return _copy(host_view(array))
    if layout.size == 0:
        return numpy.empty(layout.shape, layout.dtype)
    if layout.high - layout.low - layout.nbytes > MIN_SKIPPED_BYTES:
        try:
            return to_host(record_map(dense(layout.dtype, layout.shape, layout.order), COPY, [array]))
        except Unsupported:
            pass
    if layout.is_dense:
        result = numpy.ndarray(layout.shape, layout.dtype, strides=layout.strides)
        span = raw(result)
    else:
        span = numpy.empty(layout.high - layout.low, numpy.uint8)
        result = numpy.ndarray(layout.shape, layout.dtype, span, -layout.low, layout.strides)
    start = array._offset + layout.low
    if node is None:
        span[:] = raw(storage.on_host())[start : start + len(span)]
    else:
        storage.tape.download(node, start, span)
    return result if layout.is_dense or keeps_strides else result.copy("K")


def read(array: "GPUArray") -> NDArray[Any]:
    """The values, for reading at once. Many small reads of one storage bring it to the host."""
    storage = array._storage
    if storage.host is None and 0 < array._layout.size < settings.min_size:
        storage.note_access()
    return to_host(array, True) if storage.host is None else host_view(array)


def to_scalar(result: "GPUArray") -> Any:
    """A 0-d result that nothing else holds, as a NumPy scalar. Its kernel writes straight to the host."""
    node = result._storage.node
    if node is None:
        return host_view(result)[()]
    value = numpy.empty(1, result._layout.dtype)
    result._storage.tape.download(node, result._offset, value.view(numpy.uint8), True)
    return value[0]
