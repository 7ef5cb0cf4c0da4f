"""Whether a call is small enough for the host. A loop of such calls on parts of large arrays moves them there."""

from typing import Any

import numpy
from numpy import ndarray

from ..core.array import GPUArray
from ..core.recording import check_addressable
from ..core.subscripts import INTEGERS
from ..runtime.settings import settings
from ..trace.dtypes import Unsupported, glsl_type
from ..trace.storage import QUEUED_SHARE

_TAKING = (ndarray.take, numpy.take)
# These touch only the elements of their first argument that their second advanced.
PICKING = frozenset(
    (ndarray.__getitem__, ndarray.__setitem__, *_TAKING, ndarray.put, numpy.put)
    + tuple(ufunc.at for ufunc in vars(numpy).values() if isinstance(ufunc, numpy.ufunc))
)


def picks_few(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """For one of PICKING: whether it is sure to touch a small part of a large GPUArray."""
    if kwargs or len(args) < 2 or type(args[0]) is not GPUArray or (function in _TAKING and len(args) > 2):
        return False
    layout, key = args[0]._layout, args[1]
    size, count = layout.size, 1
    if size < settings.min_size or not size:
        return False
    for item, extent in zip(key if type(key) is tuple else (key,), layout.shape, strict=False):
        if type(item) is GPUArray or type(item) is ndarray:
            if item.dtype.kind not in "iu":
                return False
            count = max(count, item.size)
        elif type(item) is list:
            count = max(count, len(item))
        elif type(item) not in INTEGERS:
            if type(item) is not slice:
                return False
            continue
        size //= extent
    return size * count < settings.min_size


def settle(arrays: list[Any], share: float) -> bool:
    """For a small call: whether its arrays are all on the host.

    Each such call counts towards moving them. Once one has moved, smaller moves follow it, where the other way
    round would take its upload.
    """
    arrays = [array for array in arrays if type(array) is GPUArray and array._layout.size]
    moved = 0
    for array in arrays:
        storage = array._storage
        if storage.layout.size >= settings.min_size:
            storage.note_access(share, array._layout)
            moved += storage.layout.nbytes * (storage.host is not None)
    for array in arrays:
        if array._storage.host is None and array._storage.layout.nbytes > 4 * moved:
            return False
    for array in arrays:
        array._storage.on_host()
    return True


def host_only(arrays: list[Any]) -> Unsupported | None:
    """Why only NumPy can read one of these operands, if that is so."""
    try:
        for array in arrays:
            check_addressable(array) if type(array) is GPUArray else glsl_type(array.dtype)
    except Unsupported as reason:
        return reason.with_traceback(None)
    return None


def is_small_call(arrays: list[Any], nested: bool, picked: GPUArray | None) -> bool:
    """Whether the operands are all small and on the host. Little of `picked` is used, so it counts as small."""
    small = True
    for array in arrays:
        if type(array) is not GPUArray:
            small = small and array.size < settings.min_size
        elif array._layout.size >= settings.min_size and array is not picked:
            small = False
            if not nested:
                array._storage.accesses = 0
    if small and nested:
        return all([a._storage.host is not None or not a.size for a in arrays if type(a) is GPUArray])
    return small and settle(arrays, QUEUED_SHARE if picked is None else 1)
