"""`GPUArray.flat`. Its subscripts become the array's own, so they touch only the elements that they name."""

import operator
from collections.abc import Callable
from typing import Any

import numpy
from numpy import ndarray

from ...core.array import GPUArray
from ...core.base import view_of
from ...core.subscripts import INTEGERS
from ...dispatch import call, is_small
from ...trace.layout import Shape, reshaped
from ..manipulation.views import view
from .choose import call_back


def take(a: Any, key: Any) -> Any:
    return a.flat[key]


def put(a: Any, key: Any, value: Any) -> None:
    """The host path knows by this name that `a` is written."""
    a.flat[key] = value


def _unraveled(positions: Any, shape: Shape) -> tuple[Any, ...]:
    """The first coordinate is not wrapped, so it is out of bounds just where the position is."""
    found: tuple[Any, ...] = ()
    for extent in shape[:0:-1]:
        positions, found = positions // (extent or 1), (positions % (extent or 1), *found)
    return (positions, *found)[: len(shape)]


def _plain(value: Any) -> Any:
    return value.base.ravel() if type(value) is FlatIterator else value


def _usual_key(a: GPUArray, key: Any) -> Any:
    """A slice, integers or a mask, for an array of the device. None leaves the key to NumPy's own rules."""
    if is_small(a) or a._layout.type is None or not a.size or not a.ndim:
        return None
    if key is ... or type(key) is slice:
        return slice(None) if key is ... else key
    if type(key) in (list, range):
        key = numpy.asarray(key)
        return key if key.dtype.kind in "iu" else None
    if type(key) not in (GPUArray, ndarray) or not key.ndim:
        return None
    return key if key.dtype.kind in "iu" or (key.dtype == bool and key.shape == (a.size,)) else None


def _subscript(a: GPUArray, key: Any) -> tuple[GPUArray, Any]:
    """A view and an ordinary key that name the same elements as a usual key."""
    if reshaped(a._layout, (a.size,)) is not None:
        return a.reshape(-1), key
    if type(key) is slice:
        key = call(numpy.arange, key.indices(a.size), {"device": a.device})
    if key.dtype == bool:
        return a, key.reshape(a.shape)
    return a, _unraveled(key.astype(numpy.intp, copy=False), a.shape)


def _shape_picked(key: Any, size: int) -> Shape:
    if type(key) is slice:
        return (len(range(size)[key]),)
    return (int(numpy.count_nonzero(key)),) if key.dtype == bool else key.shape


def _comparison(compare: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: compare(_plain(self), _plain(other))


class FlatIterator:
    __slots__ = ("_base", "_index")
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, base: GPUArray) -> None:
        self._base, self._index = base, 0

    base = property(lambda self: self._base)
    index = property(lambda self: self._index)
    coords = property(lambda self: _unraveled(self._index, self._base.shape))

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __len__(self) -> int:
        return self._base.size

    def __iter__(self) -> "FlatIterator":
        return self

    def __next__(self) -> Any:
        if self._index >= len(self):
            raise StopIteration
        self._index += 1
        return self._base[self._element(self._index - 1)]

    def _element(self, position: Any) -> tuple[int, ...]:
        if not -len(self) <= int(position) < len(self):
            raise IndexError(f"index {position} is out of bounds for size {len(self)}")
        return _unraveled(int(position), self._base.shape)

    def __getitem__(self, key: Any) -> Any:
        # NumPy's iterator also starts again after a subscript.
        a, self._index = self._base, 0
        if type(key) in INTEGERS:
            return a[self._element(key)]
        if (usual := _usual_key(a, _plain(key))) is None:
            return call(take, (a, key), {})
        return operator.getitem(*_subscript(a, usual)).copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        a, self._index, value = self._base, 0, _plain(value)
        if type(key) in INTEGERS:
            try:
                return a.__setitem__(self._element(key), value)
            except (TypeError, OverflowError) as error:
                raise ValueError(f"an element of {a.dtype} cannot take this value") from error
        # NumPy reads the values as it goes, and so may read what it has just written.
        overlaps = type(value) is GPUArray and numpy.may_share_memory(a, value)
        if overlaps or not a.flags.writeable or (usual := _usual_key(a, _plain(key))) is None:
            return call(put, (a, key, value), {})
        values = call(numpy.asarray, (value, a.dtype), {"device": a.device})
        if values.size:
            target, picked = _subscript(a, usual)
            # The values are repeated, not broadcast.
            target[picked] = (
                numpy.resize(values, _shape_picked(usual, a.size)) if values.size > 1 else values.reshape(())
            )

    def __delitem__(self, key: Any) -> None:
        raise TypeError("Cannot delete iterator elements")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        elements = self._base.ravel()
        # Writes to a copy would not reach the array.
        return view_of(elements, elements._layout, 0, self._base.flags.c_contiguous).__array__(dtype, copy)

    def copy(self) -> GPUArray:
        return self._base.flatten()


view(ndarray.flat.__get__)(FlatIterator)
view(ndarray.flat.__set__)(lambda a, value: call_back(FlatIterator(a).__setitem__, ..., value))
