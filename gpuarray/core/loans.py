"""Loans: an array's own memory as a NumPy array, for code outside to read and write.

While anything holds a loan, or a view of one, the storage is pinned to the host, so both sides see every
write. Afterwards it is free to move to the device again.
"""

import weakref
from typing import Any

import numpy
from numpy.typing import NDArray

from ..runtime.events import listeners
from ..runtime.settings import settings
from .base import ArrayBase, host_view
from .trees import map_tree, mapped_keywords


def report(array: ArrayBase) -> None:
    """Other code is about to take its values."""
    for listener in listeners:
        if array._storage.host is None and array.size >= settings.min_size:
            listener.lent(array.nbytes)


class Loan:
    """The `base` behind a lent array and all its views, so it goes when the last of them does."""

    def __init__(self, array: Any) -> None:
        storage, start = array._storage, array._offset
        report(array)
        self._host = storage.pin(start + array._layout.low, start + array._layout.high)
        self.array, self.storage = array, storage
        # In elements, since SciPy copies a view that has under half as many as its base.
        self.__array_interface__ = self._host.ravel("K").__array_interface__

    def __del__(self) -> None:
        if hasattr(self, "storage"):
            self.storage.unpin()


# By the id of an array, what it is lent as, so that code which is given it twice sees one object.
_lent_as: weakref.WeakValueDictionary[int, NDArray[Any]] = weakref.WeakValueDictionary()


def _is_alike(view: NDArray[Any], array: ArrayBase) -> bool:
    layout = array._layout
    form = layout.shape, layout.strides, layout.dtype, array._writeable
    return (view.shape, view.strides, view.dtype, view.flags.writeable) == form


def lend(array: ArrayBase) -> NDArray[Any]:
    storage, layout = array._storage, array._layout
    if storage.layout.type is None or not layout.size:
        view = host_view(array).view()
    elif (
        storage.pinned
        and array._base is None
        and (lender := getattr(storage, "lender", None))
        and _is_alike(lender.array, array)
    ):
        return lender.array
    elif storage.pinned and (known := _lent_as.get(id(array))) is not None and _is_alike(known, array):
        return known
    else:
        view = numpy.ndarray(
            layout.shape, layout.dtype, numpy.asarray(Loan(array)), array._offset, layout.strides
        )
        _lent_as[id(array)] = view
    view.flags.writeable = array._writeable
    return view


def _lent(value: Any) -> Any:
    return lend(value) if issubclass(type(value), ArrayBase) else value


def lend_all(value: Any) -> Any:
    """Arguments, keywords or results, with each array among them lent."""
    return mapped_keywords(_lent, value) if type(value) is dict else map_tree(_lent, value)


def lend_for_ever(array: ArrayBase) -> NDArray[Any]:
    """For an address, which is a bare number: there is no telling when it is no longer held."""
    array._storage.pin(0, array._storage.layout.nbytes)
    return lend(array)
