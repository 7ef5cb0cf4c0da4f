"""Whether work runs on the host or on the device. A loop of small calls on parts of large arrays moves them."""

import sys
from typing import Any, Final

import numpy
from numpy import ndarray

from ..core.array import GPUArray
from ..core.context import composing
from ..core.subscripts import INTEGERS
from ..core.trees import Args
from ..plan.runner import tape_of
from ..runtime.devices import default_device
from ..runtime.settings import settings
from ..trace.dtypes import NoWork
from ..trace.storage import Storage
from ..trace.tape import Tape

# An operation that does not wait for the device counts as this share of an access.
QUEUED: Final = 1 / 8


def current_tape() -> Tape:
    """That of the call in progress, or of the default device."""
    return composing.get() or tape_of(default_device())


def runs_on_host(
    tape: Tape,
    size: int,
    arrays: list[GPUArray] | None = None,
    share: float = QUEUED,
    target: Storage | None = None,
) -> bool:
    """The one decision. The work touches `size` elements of these arrays, and writes `target`, if any.

    Small work counts as this share of an access to each large array. Inside a composed function nothing is
    counted or moved, since a replay of it would not be.
    """
    storage: Storage
    if not arrays:
        return size < settings.min_size or tape.is_cpu
    if size >= settings.min_size and not tape.is_cpu:
        for array in arrays:
            storage = array._storage
            if storage.accesses and not composing.get():
                storage.accesses = 0.0
        # A write to a part, with all on the host alone, is no reason to move the whole.
        is_part = target is not None and size < target.layout.size and settings.min_size > 0
        return is_part and not composing.get() and all([array._storage.node is None for array in arrays])
    for array in arrays:
        storage = array._storage
        if storage.node is not None and (storage.host is None or storage.layout.size >= settings.min_size):
            return _settle(arrays, 0 if composing.get() else share, target)
    return True


def _settle(arrays: list[GPUArray], share: float, target: Storage | None) -> bool:
    """For small work, where some operand is on the device."""
    far = []
    for array in arrays:
        if array._storage.host is None and array._storage.node and array._layout.size:
            far.append(array._storage)
    if not share:
        return not far
    if target is not None:
        # A write runs where its target is. A value from the device is fetched while that costs less than an upload.
        is_near = far.count(target) == len(far)
        if is_near and far:
            target.note_access(share)
        return (target.host is not None or not far) and (is_near or target.is_worth_a_wait())
    moved = 0
    for array in arrays:
        storage = array._storage
        if storage.layout.size >= settings.min_size and array._layout.size:
            storage.note_access(share, array._layout)
            moved += storage.layout.nbytes * (storage.host is not None)
    # Once one has moved, smaller moves follow it, where the other way round would take its upload.
    for storage in far:
        if storage.host is None and storage.layout.nbytes > 4 * moved:
            return False
    for storage in far:
        storage.on_host()
    return True


def is_small(array: GPUArray) -> bool:
    """Whether NumPy can take it as it is, for less than a launch would cost."""
    return runs_on_host(array._storage.tape, array._layout.size) and array._storage.host is not None


def is_host_sized(size: int) -> bool:
    """Whether a new array of this size is made on the host."""
    return not size or runs_on_host(current_tape(), size)


def leave_small(size: int, *operands: Any) -> None:
    """From an implementation: give the call to NumPy if its result is empty, or it and the operands are small."""
    small = (is_small(a) if type(a) is GPUArray else is_host_sized(numpy.size(a)) for a in operands)
    if size <= 0 or (is_host_sized(size) and all(small)):
        raise NoWork("the work is small")


def indexed_size(name: str, args: Args, operands: list[Any]) -> int:
    """For a function that indexes its first argument by its second: at most how many elements it touches."""
    if len(args) < 2 or type(args[0]) is not GPUArray or (name == "take" and len(args) > 2):
        return sys.maxsize
    layout, key = args[0]._layout, args[1]
    size, count = layout.size, 1
    for item, extent in zip(key if type(key) is tuple else (key,), layout.shape, strict=False):
        if (type(item) is GPUArray or type(item) is ndarray) and item.dtype.kind in "iu":
            count = max(count, item.size)
        elif type(item) is list:
            count = max(count, len(item))
        elif type(item) is slice:
            continue
        elif type(item) not in INTEGERS:
            return sys.maxsize
        size //= extent or 1
    return max([size * count, *(x.size for x in operands[1:] if type(x) is GPUArray or type(x) is ndarray)])
