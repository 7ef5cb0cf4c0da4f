"""Basic subscripts: integers, slices, None and the ellipsis."""

from typing import Any, Final

import numpy

from ..trace.layout import PHANTOM_ADDRESS, Layout, layout_of

INTEGERS: Final = frozenset(numpy.dtype(code).type for code in "bBhHiIlLqQ") | {int}
MAX_REMEMBERED = 512

Subscript = tuple[Layout, int, bool]  # the view's layout, how far in it starts, and whether it is one element

_BASIC = INTEGERS | {slice, type(None), type(...)}
_ONE_INTEGER: Final = (int,)


def is_element(layout: Layout, key: Any) -> bool:
    if type(key) is not tuple:
        return type(key) in INTEGERS and len(layout.shape) == 1
    for item in key:
        if type(item) not in INTEGERS:
            return False
    return len(key) == len(layout.shape)


def locate(phantom: Any, like: Layout) -> tuple[Layout, int]:
    """The layout and offset of a view that NumPy made of `like.phantom()`."""
    offset = phantom.__array_interface__["data"][0] - PHANTOM_ADDRESS if phantom.size else 0
    return layout_of(like.dtype, phantom.shape, phantom.strides), offset


def _derive(layout: Layout, items: tuple[Any, ...]) -> Layout | None:
    """None for one element. NumPy applies the key, and so raises if it is bad."""
    phantom = layout.derived.get(numpy.ndarray)
    if phantom is None:
        phantom = layout.derived[numpy.ndarray] = layout.phantom()
    found = phantom[items]
    return layout_of(layout.dtype, found.shape, found.strides) if type(found) is numpy.ndarray else None


def subscript(layout: Layout, key: Any) -> Subscript | None:
    """None for a key that is not basic. A bad key raises what NumPy raises."""
    shape, strides, derived = layout.shape, layout.strides, layout.derived
    if type(key) is int and (found := derived.get(_ONE_INTEGER)) and -shape[0] <= key < shape[0]:
        return found[0], key % shape[0] * strides[0], found[1]
    items = key if type(key) is tuple else (key,)
    # What decides the view's layout. A loop's keys are all new, but seldom differ in more than the offset.
    name: tuple[Any, ...] = ()
    offset = axis = 0
    item: Any
    try:
        for item in items:
            kind = type(item)
            if kind is slice:
                start, stop, step = item.indices(shape[axis])
                name += (stop - start, step)
            elif kind in INTEGERS:
                start, extent = item if kind is int else int(item), shape[axis]
                if not -extent <= start < extent:
                    raise IndexError
                start %= extent
                name += (int,)
            elif item is None:
                name += (item,)
                continue
            elif item is ...:
                axis += len(shape) + 1 - sum([other is not None for other in items])
                name += (item,)
                continue
            else:
                return None
            offset += start * strides[axis]
            axis += 1
    except (IndexError, TypeError, ValueError):
        if _BASIC.issuperset(map(type, items)):
            _derive(layout, items)
        return None
    found = derived.get(name)
    if found is None:
        view = _derive(layout, items)
        if len(derived) > MAX_REMEMBERED:
            derived.clear()
        found = derived[name] = view or layout_of(layout.dtype, (), ()), view is None
    return found[0], offset if found[0].size else 0, found[1]
