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
        return from_host(tape, host.copy("K"))
    return from_node(tape, tape.upload(dense(host.dtype, host.shape, layout.order), raw(host)))


def stays_on_device(tape: Tape, array: View) -> bool:
    return tape.holds(array._layout) and array._layout.size >= max(1, settings.min_size)


def to_host(array: "GPUArray") -> NDArray[Any]:
    """A fresh, writable NumPy array. Only the bytes that the view needs are downloaded."""
    storage, layout, node = array._storage, array._layout, array._storage.node
    if storage.host is not None or node is None:
        return host_view(array).copy("K")
    if layout.size == 0:
        return numpy.empty(layout.shape, layout.dtype)
    if layout.is_dense:
        result = numpy.ndarray(layout.shape, layout.dtype, strides=layout.strides)
        storage.tape.download(node, array._offset, raw(result))
        return result
    if layout.high - layout.low - layout.nbytes > MIN_SKIPPED_BYTES:
        try:
            return to_host(record_map(dense(layout.dtype, layout.shape, layout.order), COPY, [array]))
        except Unsupported:
            pass
    span = numpy.empty(layout.high - layout.low, numpy.uint8)
    storage.tape.download(node, array._offset + layout.low, span)
    return numpy.ndarray(layout.shape, layout.dtype, span, -layout.low, layout.strides).copy("K")


def read(array: "GPUArray") -> NDArray[Any]:
    """The values, for reading at once. Many small reads of one storage bring it to the host."""
    storage = array._storage
    if storage.host is None and array._layout.size < settings.min_size:
        storage.note_access()
    return to_host(array) if storage.host is None else host_view(array)


def to_scalar(result: "GPUArray") -> Any:
    """A 0-d result that nothing else holds, as a NumPy scalar. Its kernel writes straight to the host."""
    node = result._storage.node
    if node is None:
        return host_view(result)[()]
    value = numpy.empty(1, result._layout.dtype)
    result._storage.tape.download(node, result._offset, value.view(numpy.uint8), True)
    return value[0]
