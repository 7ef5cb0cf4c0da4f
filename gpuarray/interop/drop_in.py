"""What the user's code gets for `numpy` where no line of it was changed.

It is gpuarray, but for the places where a program that expects one array type would notice the second.
"""

import builtins
import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as _numpy
from numpy import ndarray as _ndarray

import gpuarray

from ..core import loans
from ..core.array import GPUArray
from ..runtime.frames import is_users
from ..runtime.numpy_internals import COPY_IF_NEEDED
from ..trace.dtypes import SCALARS
from .namespace import bound_like, counterpart
from .proxy import proxy_class

# They may give back their operand, or a view of it.
_CONVERTERS = frozenset(
    "array asarray asanyarray ascontiguousarray asfortranarray asarray_chkfinite require from_dlpack "
    "atleast_1d atleast_2d atleast_3d broadcast_arrays meshgrid ix_ nan_to_num real_if_close einsum".split()
)
_OF_SEVERAL = frozenset("atleast_1d atleast_2d atleast_3d broadcast_arrays meshgrid ix_".split())
_COPY_BY_DEFAULT = frozenset(("array", "meshgrid", "nan_to_num"))
# Types that have no memory for NumPy to share.
_SELF_CONTAINED = SCALARS | {GPUArray, list, tuple, range, str, type(None)}


def _keeping_aliases(name: str) -> Callable[..., Any]:
    """`gpuarray.asarray(h)` is a transfer. Here it is `h`, since the program may write through either."""
    ours, theirs = getattr(gpuarray, name), getattr(_numpy, name)

    @functools.wraps(theirs, updated=())
    def convert(*args: Any, **kwargs: Any) -> Any:
        sources = args if name in _OF_SEVERAL else (*args, *kwargs.values())[:1]
        if name == "einsum":
            sources = args[1:] if len(args) == 2 else ()
        copies = kwargs.get("copy", name in _COPY_BY_DEFAULT and (name == "array" or len(args) != 2))
        copies = copies is not COPY_IF_NEEDED and copies
        if copies or kwargs.get("device") is not None or _SELF_CONTAINED.issuperset(map(type, sources)):
            return ours(*args, **kwargs)
        result = theirs(*loans.lend_all(args), **kwargs)
        is_converted = isinstance(sources[0], _ndarray) and type(result) is _ndarray and result.base is None
        return gpuarray.asarray(result) if is_converted and result is not sources[0] else result

    convert.__module__, convert.__qualname__ = __name__, f"numpy.{name}"
    return bound_like(theirs, convert)


def _for_either(name: str) -> Callable[..., Any]:
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(GPUArray if type(self) is GPUArray else _ndarray, name)(self, *args, **kwargs)

    return method


def _array_class() -> Any:
    """`numpy.ndarray`: both kinds of array are its instances, and its methods take either."""
    names = [name for name, value in vars(_ndarray).items() if name[0] != "_" and callable(value)]
    methods = {name: _for_either(name) for name in names}
    # `x.view(numpy.ndarray)` makes a true instance, which must not behave as a subclass's would.
    methods["__array_wrap__"] = lambda self, *args: _numpy.asarray(self).__array_wrap__(*args)
    methods["__repr__"] = lambda self: repr(_numpy.asarray(self))
    return proxy_class(_ndarray, GPUArray, "numpy", GPUArray, **methods)


def _find(name: str) -> Any:
    value = getattr(_numpy, name)
    if name == "ndarray":
        value = _array_class()
    elif name in _CONVERTERS:
        value = _keeping_aliases(name)
    elif name == "__array_namespace_info__" or (name[0] != "_" and name != "core"):
        value = getattr(gpuarray, name)
    setattr(numpy, name, value)
    return value


numpy = ModuleType("numpy", _numpy.__doc__)
vars(numpy).update(__getattr__=_find, __dir__=lambda: dir(_numpy))
vars(numpy).update(__spec__=_numpy.__spec__, __package__="numpy", __loader__=_numpy.__loader__)


def _in_place_of(module: ModuleType) -> ModuleType:
    if module is _numpy:
        return numpy
    name = counterpart(module.__name__)
    return importlib.import_module(name) if name else module


def _is_numpy(name: Any) -> bool:
    return isinstance(name, str) and name.partition(".")[0] == "numpy"


@contextlib.contextmanager
def replacing_numpy() -> Iterator[None]:
    """In this block, the user's own modules get the proxy when they import NumPy."""
    statement, function, was_drop_in = builtins.__import__, importlib.import_module, loans.drop_in

    def __import__(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        module = statement(name, globals, locals, fromlist, level)
        if not level and _is_numpy(name) and is_users(globals or sys._getframe(1).f_globals):
            return _in_place_of(module)
        return module

    def import_module(name: str, package: str | None = None) -> ModuleType:
        module = function(name, package)
        is_wanted = _is_numpy(module.__name__) and is_users(sys._getframe(1).f_globals)
        return _in_place_of(module) if is_wanted else module

    builtins.__import__, importlib.import_module, loans.drop_in = __import__, import_module, True
    try:
        yield
    finally:
        builtins.__import__, importlib.import_module, loans.drop_in = statement, function, was_drop_in
