"""NumPy's arrays as ours, without a copy. One is borrowed until nothing else holds its memory, and then owned."""

import sys
import weakref
from typing import Any

import numpy
from numpy import ndarray

from ..trace.dtypes import GLSL_TYPES
from ..trace.layout import dense, layout_of
from ..trace.storage import make_storage, raw
from ..trace.support import holds
from ..trace.tape import Tape
from .array import GPUArray
from .constructors import make_array
from .loans import Loan

# By the id of a NumPy array that is borrowed, what it was adopted as.
_adopted: weakref.WeakValueDictionary[int, GPUArray] = weakref.WeakValueDictionary()


def _references(holder: Any, name: str) -> int:
    return sys.getrefcount(getattr(holder, name))


class Lender:
    """Holds a borrowed array, and shows NumPy the memory that it spans."""

    def __init__(self, array: Any, low: int, count: int) -> None:
        self.array, self._alone = array, object()
        address = array.__array_interface__["data"][0] + low
        self.__array_interface__ = {
            "shape": (count,),
            "typestr": array.dtype.str,
            "data": (address, False),
            "version": 3,
        }

    def has_let_go(self) -> bool:
        """Whether nothing else can change the memory, or see a change that is made to it."""
        once, holder, name = _references(self, "_alone"), self, "array"
        while type(getattr(holder, name)) is ndarray:
            if _references(holder, name) > once or weakref.getweakrefcount(getattr(holder, name)):
                return False
            holder, name = getattr(holder, name), "base"
        return holder.flags.owndata if holder.base is None else type(holder.base) is bytes  # type: ignore[attr-defined]


def _address(array: Any) -> int:
    return array.__array_interface__["data"][0]


def crossed(array: Any) -> GPUArray | None:
    """The GPUArray that a NumPy array was adopted as, or that it was lent from, if there is one."""
    found = _adopted.get(id(array))
    if (
        found is not None
        and hasattr(found._storage, "lender")
        and id(found._storage.lender.array) == id(array)
    ):
        is_alike = (found.shape, found.dtype, found._writeable) == (
            array.shape,
            array.dtype,
            array.flags.writeable,
        )
        return found if is_alike else None
    loan = array.base
    while type(loan) is ndarray:
        loan = loan.base
    if type(loan) is not Loan or array.dtype not in GLSL_TYPES or not array.size:
        return None
    layout, owner = layout_of(array.dtype, array.shape, array.strides), loan.array
    offset = _address(array) - loan.__array_interface__["data"][0]
    if (layout, offset, array.flags.writeable) == (
        owner._layout,
        owner._offset,
        owner._writeable,
    ) and owner._storage is loan.storage:
        return owner
    return make_array(
        loan.storage, layout, offset, owner if owner.base is None else owner.base, array.flags.writeable
    )


def adopt(tape: Tape, array: Any) -> Any:
    """An array over the same memory, which stays pinned to the host while anything else holds that.

    One that kernels cannot take stays NumPy's.
    """
    if (found := crossed(array)) is not None:
        return found
    layout = layout_of(array.dtype, array.shape, array.strides)
    if not (layout.size and layout.type and array.flags.aligned):
        return array
    whole = dense(layout.dtype, ((layout.high - layout.low) // array.itemsize,))
    if not holds(tape.device, whole) or array.dtype.metadata or array.dtype.kind == "V":
        return array
    lender = Lender(array, layout.low, whole.size)
    memory = numpy.asarray(lender)
    if layout.is_dense:
        whole, memory = layout, ndarray(layout.shape, layout.dtype, raw(memory), 0, layout.strides)
    storage = make_storage(tape, whole, None, memory)
    storage.lender, storage.pinned = lender, 1
    result = _adopted[id(array)] = make_array(storage, layout, -layout.low, None, array.flags.writeable)
    return result


def is_shared_buffer(array: Any) -> bool:
    """Whether it is writable memory that no NumPy array owns, such as a mapped file's."""
    base = array
    while issubclass(type(base), ndarray):
        base = base.base
    return base is not None and array.flags.writeable
