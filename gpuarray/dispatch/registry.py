"""Which of NumPy's functions have device implementations, and how each is to be called."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy

_Function = TypeVar("_Function", bound=Callable[..., Any])

# By name: the functions that write to their first argument, and those that touch only the elements of their
# first that their second indexes.
WRITES_FIRST = frozenset(
    "at copyto put putmask place fill_diagonal put_along_axis shuffle fill setfield __setitem__ __set__".split()
) | {
    f"__i{name}__" for name in "add sub mul truediv floordiv mod pow matmul lshift rshift and or xor".split()
}
INDEXES_FIRST = frozenset(("__getitem__", "__setitem__", "take", "put", "at"))


class Implementation(NamedTuple):
    run: Callable[..., Any]
    always: bool = False  # it runs for small operands too: it makes views, or results larger than they are
    scalar: bool = True  # a 0-d result becomes a NumPy scalar
    any_dtype: bool = False  # it also sees arrays that kernels cannot take
    bfloat16: bool = False  # it does not misjudge that dtype by its kind, which is that of raw bytes
    repeats: bool = True  # equal calls record equal nodes, so they can be captured


IMPLEMENTATIONS: dict[Any, Implementation] = {}
# The methods of all elementwise ufuncs, by name. Each takes the ufunc first.
UFUNC_METHODS: dict[str, Implementation] = {}
# What a function does with selections, over all rows; NotImplemented has them resolved. Each rule takes the
# function, the arguments and the keywords. That of `numpy.ufunc` is for all ufuncs.
SELECTION_RULES: dict[Any, Callable[..., Any]] = {}


def implements(*functions: Any, **traits: bool) -> Callable[[_Function], _Function]:
    """Register a device implementation of NumPy functions or `ndarray` methods.

    It may be written with NumPy's own functions and operators, and raises `Unsupported` to leave the call
    to NumPy, before it has written anything. The traits are the fields of an `Implementation`.
    """

    def register(run: _Function) -> _Function:
        IMPLEMENTATIONS.update(dict.fromkeys(functions, Implementation(run, **traits)))
        return run

    return register


def for_ufunc(function: Any) -> Implementation | None:
    """For a ufunc, or one of its methods."""
    ufunc = getattr(function, "__self__", function)
    if type(ufunc) is not numpy.ufunc or ufunc.signature is not None:
        return None
    return _bound(ufunc, "__call__" if ufunc is function else function.__name__)


@functools.lru_cache(1024)
def _bound(ufunc: numpy.ufunc, name: str) -> Implementation | None:
    method = UFUNC_METHODS.get(name)
    return method and method._replace(run=functools.partial(method.run, ufunc))
