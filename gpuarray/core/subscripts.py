"""Basic subscripts: integers, slices, None and the ellipsis."""

from typing import Any

import numpy

from ..trace.layout import PHANTOM_ADDRESS, Layout, layout_of

INTEGERS = frozenset(numpy.dtype(code).type for code in "bBhHiIlLqQ") | {int}
MAX_REMEMBERED = 128
# Longer than any axis, so that bounds counted from its end differ from those counted from its start.
_ENDLESS = (1 << 61) - 12345

Subscript = tuple[Layout, int, bool]  # the view's layout, how far in it starts, and whether it is one element
# A subscript whose integers are 0, and for each of those its place in the key, and its axis's extent and stride.
_Pattern = tuple[Subscript, tuple[tuple[int, int, int], ...]]


def locate(phantom: Any, like: Layout) -> tuple[Layout, int]:
    """The layout and offset of a view that NumPy made of `like.phantom()`."""
    offset = phantom.__array_interface__["data"][0] - PHANTOM_ADDRESS if phantom.size else 0
    return layout_of(like.dtype, phantom.shape, phantom.strides), offset


def _plain(layout: Layout, items: tuple[Any, ...]) -> Subscript | None:
    """For integers in range, slices that are not empty, and None. A loop's keys are all new, and this is quick."""
    shape, strides, offset, axis = [], [], 0, 0
    for item in items:
        if item is None:
            shape.append(1)
            strides.append(0)
            continue
        if axis == len(layout.shape):
            return None
        extent, stride = layout.shape[axis], layout.strides[axis]
        axis += 1
        if type(item) is slice and (taken := range(extent)[item]) and abs(taken.step) <= extent:
            shape.append(len(taken))
            strides.append(stride * taken.step)
            offset += taken.start * stride
        elif type(item) is int and -extent <= item < extent:
            offset += item % extent * stride
        else:
            return None
    found = layout_of(layout.dtype, (*shape, *layout.shape[axis:]), (*strides, *layout.strides[axis:]))
    return found, offset, not found.shape


def _derive(layout: Layout, items: tuple[Any, ...]) -> Subscript:
    if layout.size and (plain := _plain(layout, items)):
        return plain
    found = layout.phantom()[items]
    if type(found) is numpy.ndarray:
        return *locate(found, layout), False
    axes = zip(items, layout.shape, layout.strides, strict=True)
    return layout_of(layout.dtype, (), ()), sum(int(k) % n * stride for k, n, stride in axes), True


def _pattern(layout: Layout, items: tuple[Any, ...]) -> _Pattern:
    """What is the same for all values of a key's integers."""
    # This raises if the key is bad, so its integers lie within their axes.
    found, offset, is_element = derived = _derive(layout, items)
    if int not in map(type, items):
        return derived, ()
    spare = len(layout.shape) - sum(item is not None and item is not ... for item in items)
    integers, axis = [], 0
    for place, item in enumerate(items):
        if type(item) is int:
            # NumPy starts a view without elements anywhere.
            extent, stride = layout.shape[axis], layout.strides[axis] if found.size else 0
            integers.append((place, extent, stride))
            offset -= item % extent * stride
        axis += spare if item is ... else item is not None
    return (found, offset, is_element), tuple(integers)


def subscript(layout: Layout, key: Any) -> Subscript | None:
    """None for a key that is not basic. A bad key raises what NumPy raises."""
    derived = layout.derived
    if type(key) is int and layout.shape and -layout.shape[0] <= key < layout.shape[0]:
        if int not in derived:
            derived[int] = layout_of(layout.dtype, layout.shape[1:], layout.strides[1:])
        return derived[int], key % layout.shape[0] * layout.strides[0], len(layout.shape) == 1
    items = key if type(key) is tuple else (key,)
    name: tuple[Any, ...] = ()
    for item in items:
        kind = type(item)
        if kind is int:
            name += (int,)
        elif kind is slice:
            # Slices have no hash before Python 3.12. This also refuses 2.0, which equals 2 but is no index.
            name += item.indices(_ENDLESS)
        elif item is None or item is ...:
            name += (item,)
        elif kind in INTEGERS:
            return subscript(layout, tuple([int(k) if type(k) in INTEGERS else k for k in items]))
        else:
            return None
    pattern = derived.get(name)
    if pattern is None:
        if len(derived) > MAX_REMEMBERED:
            derived.clear()
        derived[name] = pattern = _pattern(layout, items)
    found, integers = pattern
    if not integers:
        return found
    offset = found[1]
    for place, extent, stride in integers:
        item = items[place]
        if not -extent <= item < extent:
            return _derive(layout, items)
        offset += item % extent * stride
    return found[0], offset, found[2]
