"""`GPUArray.flags`."""

from typing import Any

from .instances import View

_SHORT = {"C": "c_contiguous", "F": "f_contiguous", "O": "owndata", "W": "writeable", "A": "aligned"}
_SHORT |= {"X": "writebackifcopy", "B": "behaved", "CA": "carray", "FA": "farray"}
_LISTED = ("c_contiguous", "f_contiguous", "owndata", "writeable", "aligned", "writebackifcopy")


class Flags:
    __slots__ = ("_array",)
    writebackifcopy = False

    def __init__(self, array: View) -> None:
        self._array = array

    c_contiguous = contiguous = property(lambda self: self._array._layout.c_contiguous)
    f_contiguous = fortran = property(lambda self: self._array._layout.f_contiguous)
    owndata = property(lambda self: self._array._base is None)
    behaved = property(lambda self: self.aligned and self.writeable)
    carray = property(lambda self: self.behaved and self.c_contiguous)
    farray = property(lambda self: self.behaved and self.fnc)
    fnc = property(lambda self: self.f_contiguous and not self.c_contiguous)
    forc = property(lambda self: self.f_contiguous or self.c_contiguous)

    @property
    def aligned(self) -> bool:
        layout = self._array._layout
        return not any(step % layout.dtype.alignment for step in (self._array._offset, *layout.strides))

    @property
    def writeable(self) -> bool:
        return self._array._writeable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        base = self._array._base
        if value and base is not None and not base._writeable:
            raise ValueError("cannot set WRITEABLE flag to True of this array")
        self._array._writeable = bool(value)

    def __getitem__(self, name: str) -> Any:
        if not (name.isupper() and hasattr(self, _SHORT.get(name, name.lower()))):
            raise KeyError("Unknown flag")
        return getattr(self, _SHORT.get(name, name.lower()))

    def __setitem__(self, name: str, value: bool) -> None:
        if name not in ("W", "WRITEABLE"):
            raise KeyError("Unknown flag")
        self.writeable = value

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in _LISTED)
