"""Loans: an array's own memory as a NumPy array, for code outside to read and write.

While anything holds a loan, or a view of one, the storage is pinned to the host, so both sides see every
write. Afterwards it is free to move to the device again.
"""

from typing import Any

import numpy
from numpy.typing import NDArray

from ..trace.storage import Storage, raw
from .base import ArrayBase, host_view
from .trees import map_tree, mapped_keywords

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


def lend(array: ArrayBase) -> NDArray[Any]:
    storage, layout = array._storage, array._layout
    if storage.layout.type is None or storage.tape.is_cpu or not layout.size:
        view = host_view(array).view()
    else:
        memory = numpy.asarray(_Loan(storage, array._offset + layout.low, array._offset + layout.high))
        view = numpy.ndarray(layout.shape, layout.dtype, memory, array._offset, layout.strides)
    view.flags.writeable = array._writeable
    return view


def _lent(value: Any) -> Any:
    return lend(value) if issubclass(type(value), ArrayBase) else value


def lend_all(value: Any) -> Any:
    """Arguments, keywords or results, with each array among them lent."""
    return mapped_keywords(_lent, value) if type(value) is dict else map_tree(_lent, value)


def lend_for_ever(array: ArrayBase) -> None:
    """For a holder of which there is no telling when it lets go."""
    array._storage.pin(0, array._storage.layout.nbytes)
