"""Loans: an array's own memory as a NumPy array, for code outside to read and write.

While anything holds a loan, or a view of one, the storage is pinned to the host, so both sides see every
write. Afterwards it is free to move to the device again.
"""

from typing import Any

import numpy
from numpy.typing import NDArray

from ..trace.storage import Storage, raw
from .instances import View, host_view

# A storage up to this size is fetched whole for a loan of any part of it.
MAX_FETCHED_BYTES = 1 << 20

# Set where no line of the program was changed. There, `numpy.asarray(g)` must alias `g` as NumPy's would.
drop_in = False


def pin(storage: Storage) -> NDArray[Any]:
    """Keep the contents on the host alone, for one more holder."""
    host = storage.on_host()
    storage.pinned += 1
    storage.keep_host(host)
    return host


class _Loan:
    """The `base` behind a lent array and all its views, so it goes when the last of them does."""

    def __init__(self, storage: Storage) -> None:
        self._host = pin(storage)
        self._storage = storage
        self.__array_interface__ = raw(self._host).__array_interface__

    def __del__(self) -> None:
        if hasattr(self, "_storage"):
            self._storage.pinned -= 1


def lend(array: View) -> NDArray[Any]:
    storage, layout = array._storage, array._layout
    if storage.layout.type is None or storage.tape.is_cpu or not layout.size:
        view = host_view(array).view()
    else:
        memory = numpy.asarray(_Loan(storage))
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


def is_worth_lending(array: View) -> bool:
    """False for a small part of a large device array, all of which a loan would fetch."""
    storage = array._storage
    whole = storage.layout.nbytes
    return storage.host is not None or whole <= max(MAX_FETCHED_BYTES, 2 * array._layout.nbytes)
