"""`a[mask]` before anyone has asked how long it is.

Its length costs a wait, and its values a compaction. Yet most selections only pass through elementwise
operations into a reduction, or back into an array under the same mask, which is done over all rows at once, in
`routines/indexing/selections.py`. Any other use resolves the selection into an ordinary array.
"""

import weakref
from collections.abc import Callable
from contextvars import Context
from typing import Any, NamedTuple

import numpy

from ..runtime.devices import Device
from ..trace.storage import Storage
from .array import GPUArray
from .constructors import make_array

# Each keeps a whole array alive, so beyond this many the oldest is resolved.
MAX_UNRESOLVED = 6

# Those that arrays still hold, oldest first.
unresolved: dict["weakref.ref[Selection]", None] = {}


def _forget(dead: "weakref.ref[Selection]") -> None:
    unresolved.pop(dead, None)


class Thunk:
    """How to make the selected rows themselves. Its operands may be thunks too."""

    __slots__ = ("_run", "_operands", "_result", "depth")

    def __init__(self, run: Callable[..., Any], *operands: Any) -> None:
        self._run, self._operands = run, operands
        self._result: Any = None
        self.depth: int = 1
        for operand in operands:
            if type(operand) is Thunk and operand.depth >= self.depth:
                self.depth = operand.depth + 1

    def result(self) -> GPUArray:
        """A new array at each call, since its users may write to it."""
        operands = self._operands
        if self._result is None:
            self._result = self._run(*[x.result() if type(x) is Thunk else x for x in operands])
            self._operands = ()
        return self._result.copy("K")


class Rows(NamedTuple):
    """It stays valid if a handler or another thread resolves the selection meanwhile."""

    mask: GPUArray
    whole: GPUArray  # with the mask's axes in place of the selected rows' one
    thunk: Thunk


class Selection:
    """A proxy for an array's storage."""

    __slots__ = ("device", "rows", "thunk", "_array", "_resolved", "__weakref__")
    device: Device
    rows: Rows | None  # None once it is being resolved
    thunk: Any
    _array: "weakref.ref[GPUArray]"
    _resolved: Any

    def resolve(self) -> GPUArray:
        """An array like the one that held this, which now has an ordinary storage and layout."""
        with self.device.lock:
            thunk = self.thunk
            if self._resolved is None:
                unresolved.pop(weakref.ref(self), None)
                # First, or the wait for the length would compute it, for being referenced.
                self.rows = None
                # Apart from the call that happens to hold now. Errors were due at the statements.
                result = Context().run(numpy.errstate(all="ignore")(thunk.result))
                # A handler may have been here meanwhile.
                self._resolved = result if self._resolved is None else self._resolved
                self.thunk = None
            if (array := self._array()) is not None and array._storage is self:
                array._become(self._resolved)
            return self._resolved


def _forwarded(name: str) -> property:
    return property(
        lambda self: getattr(self.resolve()._storage, name),
        lambda self, value: setattr(self.resolve()._storage, name, value),
    )


# Code that finds a selection takes it for the storage, and gets that.
for _name in vars(Storage):
    if not _name.startswith("_"):
        setattr(Selection, _name, _forwarded(_name))


class _UnknownLayout:
    __slots__ = ("_selection", "dtype")

    def __init__(self, selection: Selection, dtype: Any) -> None:
        self._selection, self.dtype = selection, dtype

    def __getattr__(self, name: str) -> Any:
        return getattr(self._selection.resolve()._layout, name)


def is_same(a: GPUArray, b: GPUArray) -> bool:
    """Whether two arrays on the device are one view of one value."""
    return a._storage.node is b._storage.node and a._layout is b._layout and a._offset == b._offset


def selection_of(value: Any) -> Rows | None:
    """Unless it is resolved, or no selection."""
    storage = value._storage if type(value) is GPUArray else None
    return storage.rows if type(storage) is Selection else None


def select_rows(mask: GPUArray, whole: GPUArray, thunk: Thunk, into: GPUArray | None = None) -> GPUArray:
    """A new array, or else `into` with other values."""
    selection: Any = Selection()
    selection.device = device = mask._storage.tape.device
    selection.rows = Rows(mask, whole, thunk)
    selection.thunk = thunk
    selection._resolved = None
    layout = _UnknownLayout(selection, whole._layout.dtype)
    array = make_array(selection, layout, 0, None, True) if into is None else into
    array._storage, array._layout = selection, layout
    selection._array = weakref.ref(array)
    unresolved[weakref.ref(selection, _forget)] = None
    if len(unresolved) > MAX_UNRESOLVED:
        resolve_all(device, MAX_UNRESOLVED)
    return array


def resolve_all(device: Device, keep: int = 0) -> None:
    """But for the latest few."""
    if not unresolved:
        return
    selections = [reference() for reference in list(unresolved)]
    for selection in [x for x in selections if x is not None and x.device is device][: -keep or None]:
        selection.resolve()
