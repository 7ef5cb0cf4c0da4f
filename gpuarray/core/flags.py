"""`GPUArray.flags`."""

from typing import Any

import numpy

from .base import ArrayBase, host_view

_SHORT = {"C": "c_contiguous", "F": "f_contiguous", "O": "owndata", "W": "writeable", "A": "aligned"}
_SHORT |= {"X": "writebackifcopy", "B": "behaved", "CA": "carray", "FA": "farray"}
_BITS = {
    "c_contiguous": 0x1,
    "f_contiguous": 0x2,
    "owndata": 0x4,
    "writeable": 0x400,
    "aligned": 0x100,
    "writebackifcopy": 0x2000,
}
_SETTABLE = ("writeable", "aligned", "writebackifcopy")


class Flags:
    """As they were when asked for, but for what is set through them."""

    __slots__ = ("_array", "_layout", "_writeable")
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, array: ArrayBase) -> None:
        self._array, self._layout, self._writeable = array, array._layout, array._writeable

    c_contiguous = contiguous = property(lambda self: self._layout.c_contiguous)
    f_contiguous = fortran = property(lambda self: self._layout.f_contiguous)
    owndata = property(lambda self: self._array._base is None)
    behaved = property(lambda self: self.aligned and self.writeable)
    carray = property(lambda self: self.behaved and self.c_contiguous)
    farray = property(lambda self: self.behaved and self.fnc)
    fnc = property(lambda self: self.f_contiguous and not self.c_contiguous)
    forc = property(lambda self: self.f_contiguous or self.c_contiguous)
    num = property(lambda self: sum(bit for name, bit in _BITS.items() if getattr(self, name)))

    @property
    def aligned(self) -> bool:
        layout = self._layout
        steps = [stride for extent, stride in zip(layout.shape, layout.strides, strict=True) if extent > 1]
        return not (layout.size and any(x % layout.dtype.alignment for x in (self._array._offset, *steps)))

    @aligned.setter
    def aligned(self, value: bool) -> None:
        if bool(value) != self.aligned:
            raise ValueError("the ALIGNED flag of a GPUArray follows from its address and strides")

    @property
    def writebackifcopy(self) -> bool:
        return False

    @writebackifcopy.setter
    def writebackifcopy(self, value: bool) -> None:
        if value:
            raise ValueError("cannot set WRITEBACKIFCOPY flag to True")

    @property
    def writeable(self) -> bool:
        return self._writeable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        array, base = self._array, self._array._base
        if value and base is not None and not base._writeable:
            raise ValueError("cannot set WRITEABLE flag to True of this array")
        array._writeable = self._writeable = bool(value)
        # The host's view of the array may have the old flag. A record is a view of that, and takes its flag.
        array._host_of = False
        if not value and self._layout.dtype.names:
            array._host, array._host_of = host_view(array).view(), array._storage.host
            array._host.flags.writeable = False

    def __getitem__(self, name: str) -> Any:
        if not hasattr(self, attribute := _attribute(name)) or attribute == "num":
            raise KeyError("Unknown flag")
        return getattr(self, attribute)

    def __setitem__(self, name: str, value: bool) -> None:
        if _attribute(name) not in _SETTABLE:
            raise KeyError("Unknown flag")
        setattr(self, _attribute(name), value)

    def __eq__(self, other: Any) -> bool:
        return (
            self.num == other.num if isinstance(other, Flags | type(numpy.empty(0).flags)) else NotImplemented
        )

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in _BITS)


def _attribute(key: Any) -> str:
    key = key.decode() if isinstance(key, bytes) else key
    return _SHORT.get(key, key.lower()) if isinstance(key, str) and key.isupper() and key[0] != "_" else ""
