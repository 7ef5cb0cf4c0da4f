"""Walks a call's arguments or its results: values in nested lists and tuples."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, Final

from ..runtime.numpy_internals import NO_VALUE
from ..trace.dtypes import GLSL_TYPES, SCALARS

Args = tuple[Any, ...]
Keywords = dict[str, Any]

# The types that are passed over: they are not arrays, hold none, and are never called back.
INERT: Final = SCALARS | {str, slice, type, *map(type, (None, ..., NO_VALUE, *GLSL_TYPES))}
# In a type's flags: that it derives from list or tuple. `isinstance` would ask a GPUArray for its `__class__`.
_SEQUENCE: Final = 3 << 25


def leaves(values: Iterable[Any]) -> list[Any]:
    """All that is not inert, in order."""
    found = []
    for value in values:
        if (kind := type(value)) in INERT:
            continue
        if not kind.__flags__ & _SEQUENCE:
            found.append(value)
        elif not INERT.issuperset(map(type, value)):
            found += leaves(value)
    return found


def mapped(function: Callable[[Any], Any], values: Iterable[Any]) -> list[Any]:
    """The values, with the function's result for each leaf. A sequence in which none changes stays itself."""
    found = []
    for value in values:
        if (kind := type(value)) in INERT:
            pass
        elif not kind.__flags__ & _SEQUENCE:
            value = function(value)
        elif not INERT.issuperset(map(type, value)):
            items = mapped(function, value)
            if not all(map(operator.is_, items, value)):
                plain = tuple if issubclass(kind, tuple) else list
                value = kind(*items) if hasattr(kind, "_fields") else plain(items)
        found.append(value)
    return found


def mapped_keywords(function: Callable[[Any], Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    if INERT.issuperset(map(type, kwargs.values())):
        return kwargs
    return dict(zip(kwargs, mapped(function, kwargs.values()), strict=True))


def map_tree(function: Callable[[Any], Any], value: Any) -> Any:
    return mapped(function, (value,))[0]
