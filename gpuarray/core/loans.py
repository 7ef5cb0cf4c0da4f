"""Loans: an array's own memory as a NumPy array, for code outside to read and write.

While anything holds a loan, or a view of one, the storage is pinned to the host, so both sides see every
write. Afterwards it is free to move to the device again.
"""

from typing import Any

import numpy
from numpy.typing import NDArray

from ..trace.storage import Storage, raw
from .instances import View, host_view

# Set where no line of the program was changed. There, `numpy.asarray(g)` must alias `g` as NumPy's would.
drop_in = False


class _Loan:
    """The `base` behind a lent array and all its views, so it goes when the last of them does."""

    def __init__(self, storage: Storage, start: int, stop: int) -> None:
        self._host = storage.pin(start, stop)
        self._storage = storage
        self.__array_interface__ = raw(self._host).__array_interface__

    def __del__(self) -> None:
        if hasattr(self, "_storage"):
            self._storage.unpin()


def lend(array: View) -> NDArray[Any]:
    storage, layout = array._storage, array._layout
    if storage.layout.type is None or storage.tape.is_cpu or not layout.size:
        view = host_view(array).view()
    else:
        memory = numpy.asarray(_Loan(storage, array._offset + layout.low, array._offset + layout.high))
        view = numpy.ndarray(layout.shape, layout.dtype, memory, array._offset, layout.strides)
    view.flags.writeable = array._writeable
    return view


def lend_all(value: Any) -> Any:
    """Arguments, with each array among them lent."""
    kind = type(value)
    if kind is tuple or kind is list:
        return kind(map(lend_all, value))
    if kind is dict:
        return {name: lend_all(item) for name, item in value.items()}
    return lend(value) if isinstance(value, View) else value
