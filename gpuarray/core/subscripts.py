"""Basic subscripts: integers, slices, None and the ellipsis."""

from typing import Any

import numpy

from ..trace.layout import PHANTOM_ADDRESS, Layout, layout_of

MAX_REMEMBERED = 128
# Longer than any axis, so that bounds counted from its end differ from those counted from its start.
_ENDLESS = (1 << 61) - 12345

Subscript = tuple[Layout, int, bool]  # the view's layout, how far in it starts, and whether it is one element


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
        if kind is slice:
            # Slices have no hash before Python 3.12. This also refuses 2.0, which equals 2 but is no index.
            name += (item.indices(_ENDLESS),)
        elif kind is int or item is None or item is ... or issubclass(kind, numpy.integer):
            name += (item,)
        else:
            return None
    found = derived.get(name)
    if found is None:
        if len(derived) > MAX_REMEMBERED:
            derived.clear()
        derived[name] = found = _derive(layout, items)
    return found
