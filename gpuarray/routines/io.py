"""Arrays as Python objects and files, and the attributes that expose their memory."""

import math
from typing import Any

import numpy
from numpy import ndarray
from numpy.lib.npyio import NpzFile

from ..core.array import GPUArray
from ..core.base import is_on_host
from ..core.constructors import from_host
from ..core.context import compose
from ..core.loans import lend, lend_for_ever
from ..core.transfer import read, to_host
from ..dispatch import current_tape, implements, refuse_capture
from ..dispatch.arguments import as_shape, from_numpy
from ..dispatch.host import on_host
from ..trace.dtypes import NoWork
from .manipulation.views import view


def asnumpy(x: Any) -> Any:
    """A fresh, writable NumPy array with the same values."""
    return to_host(x) if type(x) is GPUArray else numpy.array(x)


@view(ndarray.item)
def item(a: GPUArray, *args: Any) -> Any:
    if is_on_host(a) or a.size == 1:
        return read(a).item(*args)
    if not args:
        raise ValueError("can only convert an array of size 1 to a Python scalar")
    index: Any = args[0] if len(args) == 1 else args
    if type(index) is not tuple:
        index = numpy.unravel_index(range(a.size)[index], a.shape)
    if len(index) != a.ndim:
        raise ValueError("incorrect number of indices for array")
    return read(a[(*index, ...)]).item()


view(ndarray.ctypes.__get__)(lambda a: lend_for_ever(a).ctypes)
view(ndarray.data.__get__)(lambda a: lend(a).data)


@view(ndarray.resize)
def resize(a: GPUArray, *shape: Any, refcheck: bool) -> None:
    """The method passes `refcheck` only if a view or a loan would be left with the old memory."""
    # A captured graph holds values, and would miss the new shape.
    refuse_capture()
    if not shape or shape[0] is None:
        return
    wanted = as_shape(shape[0] if len(shape) == 1 else shape)
    if not a.flags.forc or min(wanted, default=0) < 0:
        raise ValueError("resize takes a contiguous array, and no negative extents")
    if math.prod(wanted) == a.size:
        return a._become(a.reshape(wanted, order="A"))
    if a.base is not None:
        raise ValueError("cannot resize this array: it does not own its data")
    if refcheck:
        raise ValueError("cannot resize an array that another array refers to; use numpy.resize")
    host = to_host(a)
    host.resize(wanted, refcheck=False)
    a._become(from_numpy(current_tape(), host))


@implements(numpy.save, numpy.savez, numpy.savez_compressed, numpy.savetxt, bfloat16=True)
@implements(numpy.loadtxt, numpy.genfromtxt, numpy.fromfile, numpy.fromregex, bfloat16=True)
@implements(
    numpy.fromstring, numpy.fromiter, numpy.array2string, numpy.array_repr, numpy.array_str, bfloat16=True
)
def through_host(*args: Any, **kwargs: Any) -> Any:
    raise NoWork("files and text are NumPy's own work, plus a transfer")


def _load(*args: Any, **kwargs: Any) -> Any:
    """A pickle in the file runs code that is no part of this call."""
    return compose(None, numpy.load, *args, **kwargs)


class _Archive(NpzFile):
    def __getitem__(self, key: str) -> Any:
        member = super().__getitem__(key)
        return (
            from_host(self._tape, member)
            if type(member) is ndarray and member.flags.forc and member.flags.writeable
            else member
        )


@implements(numpy.load, always=True, scalar=False, any_dtype=True, repeats=False)
def load(*args: Any, **kwargs: Any) -> Any:
    result = on_host(_load, *args, **kwargs)
    if type(result) is NpzFile:
        result.__class__, result._tape = _Archive, current_tape()
    return result
