"""The methods behind GPUArray's operators, and who else may take an operator first."""

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy
from numpy import ndarray

from ..runtime.frames import outside
from . import callers, loans
from .base import ArrayBase, dispatcher
from .context import composing

_COMPARISONS = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}

# Each binary operator of ndarray that stands for a ufunc, and whether it is reflected ("r") or in place ("i").
OPERATORS: dict[Any, tuple[numpy.ufunc, str]] = {}


def is_from_host_library(value: Any) -> bool:
    module = sys.modules.get(type(value).__module__)
    return module is not None and callers.takes_only_numpys(vars(module))


def overrides_ufuncs(value: Any) -> bool:
    """Whether it is another library's array, which handles ufuncs itself."""
    return getattr(type(value), "__array_ufunc__", ndarray.__array_ufunc__) is not ndarray.__array_ufunc__


def _serves_library() -> bool:
    return not composing.get() and callers.takes_only_numpys(outside().f_globals)


def _reflection(method: Any, array: ArrayBase, other: Any) -> Any:
    """Python would let a subclass of ndarray go first: for a matrix, `*` is the matrix product."""
    name = method.__name__.strip("_")
    reflection = f"__{_COMPARISONS.get(name, 'r' + name)}__"
    is_own = getattr(type(other), reflection) is not getattr(ndarray, reflection)
    return getattr(other, reflection)(loans.lend(array)) if is_own or name in _COMPARISONS else NotImplemented


def method_for(ufunc: numpy.ufunc, name: str, form: str = "") -> Callable[..., Any]:
    method, in_place = getattr(ndarray, f"__{form}{name}__"), form == "i"
    is_plain = ufunc.signature is None
    # NumPy's operators do more than call the ufunc: `==` compares anything, and `**` has shortcuts.
    on_host = getattr(operator, f"__{form.strip('r')}{name}__", ufunc)
    if ufunc.nin == 2:
        OPERATORS[method] = ufunc, form

    def unary(self: ArrayBase) -> Any:
        if callers.has_strayed and _serves_library():
            return method(loans.lend(self))
        result = dispatcher.elementwise(ufunc, ufunc, self, None, False)
        return dispatcher.call(ufunc, (self,), {}) if result is None else result

    def binary(self: ArrayBase, other: Any) -> Any:
        if callers.has_strayed and not in_place and _serves_library():
            return on_host(loans.lend(self), loans.lend_all(other))
        result = dispatcher.elementwise(ufunc, on_host, self, other, in_place) if is_plain else None
        if result is not None:
            return result
        if callers.drop_in and not in_place and is_from_host_library(other):
            return on_host(loans.lend(self), other)
        may_reflect = not in_place and type(other) is not ndarray and issubclass(type(other), ndarray)
        if may_reflect and (result := _reflection(method, self, other)) is not NotImplemented:
            return result
        return dispatcher.call(method, (self, other), {})

    def reflected(self: ArrayBase, other: Any) -> Any:
        if callers.has_strayed and _serves_library():
            return on_host(other, loans.lend(self))
        result = dispatcher.elementwise(ufunc, on_host, other, self, False)
        return dispatcher.call(method, (self, other), {}) if result is None else result

    return unary if ufunc.nin == 1 else reflected if form == "r" else binary


def methods_for(ufunc: numpy.ufunc, name: str, forms: tuple[str, ...] = ("", "r", "i")) -> list[Any]:
    return [method_for(ufunc, name, form) for form in forms]
