"""What happens to an array where it crosses between the user's code and other code. marks.py calls these hooks."""

import builtins
import collections
import copyreg
import importlib
import operator
import sys
import types
import typing
from collections.abc import Callable
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy
from numpy import ndarray

from ..core import callers, loans
from ..core.adoption import adopt, crossed
from ..core.array import GPUArray
from ..core.callers import Role, role_of
from ..core.subclasses import ArrayType
from ..core.trees import Args, Keywords, leaves, map_tree, mapped
from ..dispatch.placement import current_tape, is_host_sized, is_small
from ..runtime.cache import Cache
from ..runtime.frames import outside
from ..runtime.numpy_internals import COPY_IF_NEEDED, global_random_state
from ..trace.dtypes import SCALARS
from .namespace import INDEXERS, counterpart, wrap_ufunc
from .scopes import APPLIERS

# In place of a hook while the code is compiled.
PREFIX = "\0gpuarray "

# Where gpuarray has functions of its own for NumPy's.
_MODULES = ("numpy", "numpy.random", "numpy.linalg", "numpy.fft", "numpy.lib.stride_tricks", "numpy.emath")
# They may give back their operand, or a view of it.
_OF_SEVERAL = frozenset("atleast_1d atleast_2d atleast_3d broadcast_arrays meshgrid ix_".split())
_CONVERTERS = _OF_SEVERAL | frozenset(
    "array asarray asanyarray ascontiguousarray asfortranarray asarray_chkfinite require from_dlpack "
    "nan_to_num real_if_close einsum".split()
)
_COPY_BY_DEFAULT = frozenset(("array", "meshgrid", "nan_to_num"))
# Types that have no memory for NumPy to share.
_SELF_CONTAINED = SCALARS | {GPUArray, list, tuple, range, str, type(None)}
# By these keywords, a library takes what it only passes on to the user's function.
_PASSED_ON = ("args", "kwargs", "fargs")
# A library that speaks the protocols still needs NumPy's arrays for the labels that these take.
_BY_LABEL = frozenset("interp sel drop_sel reindex assign_coords groupby_bins".split())
_BOUND = (MethodType, BuiltinFunctionType, type(().__len__))

_BUILTINS = {x for module in (builtins, types) for x in vars(module).values() if callable(x)}

# By the id of one of NumPy's callables: itself, and what the user's code calls in its place.
_OURS: Cache[int, tuple[Any, Any]] = Cache(4096)


def arrived(value: Any) -> Any:
    """What the user's code holds for a value from elsewhere. A small array stays NumPy's, unless it was ours."""
    if type(value) is not ndarray:
        return value
    found = crossed(value)
    return (
        found if found is not None else value if is_host_sized(value.size) else adopt(current_tape(), value)
    )


def _with_arrivals(items: Any) -> Any:
    """The same for the items of a new list or dict."""
    if type(items) is list:
        return list(map(arrived, items)) if ndarray in map(type, items) else items
    return {key: arrived(x) for key, x in items.items()} if ndarray in map(type, items.values()) else items


def _convert(name: str, ours: Any, theirs: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`gpuarray.asarray(h)` is a transfer. Here it is `h`, since the program may write through either."""
    sources = args if name in _OF_SEVERAL else (*args, *kwargs.values())[:1]
    if name == "einsum":
        sources = args[1:] if len(args) == 2 else ()
    if not _SELF_CONTAINED.issuperset(map(type, sources)) and kwargs.get("device") is None:
        copies = kwargs.get("copy", name in _COPY_BY_DEFAULT and (name == "array" or len(args) != 2))
        if copies is COPY_IF_NEEDED or not copies:
            return map_tree(arrived, theirs(*loans.lend_all(args), **kwargs))
    return ours(*args, **kwargs)


def _ours_for(function: Any) -> Any:
    """None unless it is one of NumPy's that gpuarray has its own of."""
    name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    if type(owner) is numpy.ufunc:
        return getattr(wrap_ufunc(owner), name)  # a new object each time, so not worth keeping
    if getattr(function, "__objclass__", None) is ndarray:
        return lambda a, /, *args, **kwargs: getattr(GPUArray if type(a) is GPUArray else ndarray, name)(
            a, *args, **kwargs
        )
    ours = wrap_ufunc(function) if type(function) is numpy.ufunc else None
    for module in () if ours else _MODULES:
        source = numpy.emath if module == "numpy.emath" else sys.modules.get(module)
        if source is not None and vars(source).get(name) is function:
            ours = getattr(importlib.import_module(counterpart(source.__name__) or ""), name)
            break
    ours = None if ours is function else ours
    is_converter = ours is not None and name in _CONVERTERS
    return _OURS.add(
        id(function), (function, partial(_convert, name, ours, function) if is_converter else ours)
    )[1]


def _package_role(thing: Any) -> Role:
    """That of the module where a class or a function in C was defined."""
    name = getattr(thing, "__module__", None) or ""
    # A class in C that names no module counts as one of the builtins.
    if name not in sys.modules or (name == "builtins" and thing not in _BUILTINS):
        return Role.LIBRARY
    return role_of(vars(sys.modules[name]))


def _definer(kind: type, *names: str) -> type:
    """The first class in its order that defines one of these."""
    return next((x for x in kind.__mro__ for name in names if name in vars(x)), kind)


def _role(function: Any) -> Role:
    """That of the code which a call of it runs."""
    kind = type(function)
    if kind is FunctionType:
        role, wrapped = role_of(function.__globals__), function.__dict__.get("__wrapped__")
        role = Role.LIBRARY if role is Role.SPEAKER and function.__name__ in _BY_LABEL else role
        # A library's decorator passes the arguments on, but joblib's `delayed` is for sending them to a worker.
        passes_on = wrapped is not None and function.__code__.co_name != "delayed_function"
        return Role.OWN if role is not Role.OWN and passes_on and _role(wrapped) is Role.OWN else role
    if kind is MethodType or kind is partial:
        return _role(function.__func__ if kind is MethodType else function.func)
    if kind in _BOUND:
        owner = function.__self__
        if owner is None or type(owner) is ModuleType:
            return _package_role(function)
        # A method in C is of the last class that has it: those before it override it.
        kinds = (*type(owner).__mro__, *(owner.__mro__ if issubclass(type(owner), type) else ()))
        found = [x for x in kinds if x is not object and function.__name__ in vars(x)]
        return _package_role(found[-1] if found else object)
    if function is bytes or function is bytearray or function is memoryview:
        return Role.LIBRARY
    caller = _definer(kind, "__call__")
    if issubclass(kind, type) and _package_role(caller) is not Role.LIBRARY:
        return _package_role(_definer(function, "__init__", "__new__"))
    return _package_role(caller)


def _applied_role(function: Any, args: Args, kwargs: Keywords) -> Role:
    """The same, but for one such as `map`, which gives its arguments to the function that it is given."""
    role = _role(function)
    if role is Role.STANDARD and getattr(function, "__name__", None) in APPLIERS:
        applied = kwargs.get("target", args[0] if args else None)
        if callable(applied) and not _is_numpys(applied):
            return _role(applied)
    return role


def _lend_small(value: Any) -> Any:
    """A library that speaks the protocols keeps its coordinates and attributes in NumPy's arrays."""
    if type(value) is dict:
        return _lent_dict(_lend_small, value)
    return loans.lend(value) if type(value) is GPUArray and is_small(value) else value


def _lend(value: Any) -> Any:
    if type(value) is dict:
        return _lent_dict(_lend, value)
    return loans.lend(value) if type(value) is GPUArray else value


def _lent_dict(lend: Callable[[Any], Any], items: dict[Any, Any]) -> dict[Any, Any]:
    values = mapped(lend, items.values())
    return items if all(map(operator.is_, values, items.values())) else dict(zip(items, values, strict=True))


_LENDERS = {Role.LIBRARY: _lend, Role.SPEAKER: _lend_small}


def bind(function: Any, /, *args: Any, **kwargs: Any) -> Callable[[], Any]:
    """The call, ready to be made from the user's frame."""
    if found := _OURS.get(id(function)):
        ours = found[1]
    elif type(function) is BuiltinFunctionType and type(function.__self__) is ndarray:
        # NumPy's own method would take an operand to the host.
        is_far = any(type(x) is GPUArray and not is_small(x) for x in (*args, *kwargs.values()))
        if is_far and hasattr(GPUArray, function.__name__):
            return partial(
                getattr(adopt(current_tape(), function.__self__), function.__name__), *args, **kwargs
            )
        ours = None
    else:
        ours = _ours_for(function) if _is_numpys(function) else None
    if ours is not None:
        return partial(ours, *args, **kwargs)
    if not callable(function):
        return partial(operator.call, function)  # for Python's error
    lend = _LENDERS.get(_applied_role(function, args, kwargs))
    if lend is not None:
        args, kept = tuple(mapped(lend, args)), () if "target" in kwargs else _PASSED_ON
        kwargs = {name: x if name in kept else map_tree(lend, x) for name, x in kwargs.items()}
    elif type(function) in _BOUND and (trusted := _TRUSTED.get(function.__name__)) is not None:
        # Its marks need not ask again, unless each object has a function of its own by that name.
        owner = function.__self__
        name = function.__name__
        if type(owner) is not ModuleType and hasattr(type(owner), name) and name not in APPLIERS:
            trusted.add(type(owner))
    return partial(function, *args, **kwargs)


def numpys(function: Any) -> Any:
    """What to call for a function that was imported from NumPy. None of those looks at its caller's frame."""
    ours = (
        found[1]
        if (found := _OURS.get(id(function)))
        else _ours_for(function)
        if _is_numpys(function)
        else None
    )
    if ours is not None:
        return ours
    is_scalar_type = type(function) is type and issubclass(function, numpy.generic)
    return function if is_scalar_type else partial(_call_bound, function)


def _call_bound(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return bind(function, *args, **kwargs)()


def _is_numpys(function: Any) -> bool:
    if type(function) in _BOUND and type(owner := function.__self__) not in (ModuleType, type(None)):
        return type(owner) is numpy.ufunc or (
            "numpy.random" in sys.modules and owner is global_random_state()
        )
    kind = function if type(function) in (FunctionType, BuiltinFunctionType, type) else type(function)
    is_method = type(function) is type(ndarray.sum) and function.__objclass__ is ndarray
    return (
        is_method or str(kind.__module__).startswith("numpy") or type(function).__name__.startswith("cython")
    )


def bind_item(owner: Any, key: Any) -> Callable[[], Any]:
    """The same for a subscript."""
    if type(owner) is ndarray:
        is_far = any(type(x) is GPUArray and not is_small(x) for x in leaves([key]))
        owner = adopt(current_tape(), owner) if is_far else owner
    elif type(owner).__module__.startswith("numpy"):
        owner = next(
            (getattr(sys.modules["gpuarray"], x) for x in INDEXERS if getattr(numpy, x) is owner), owner
        )
    return partial(operator.getitem, owner, give(owner, key))


def give(owner: Any, value: Any) -> Any:
    """What an object gets for a value that is stored in it, or for a key."""
    if type(owner) is ndarray:
        return value
    lend = _LENDERS.get(_package_role(owner if issubclass(type(owner), type) else type(owner)))
    return arrived(value) if lend is None else map_tree(lend, value)


def returned(value: Any) -> Any:
    """What the caller of the user's function gets."""
    caller = outside().f_back
    return loans.lend_all(value) if caller and callers.takes_only_numpys(caller.f_globals) else value


def exposed(value: Any) -> Any:
    """For an attribute that gives an address."""
    return loans.lend_for_ever(value) if type(value) is GPUArray else value


def is_own(function: Any) -> bool:
    return type(function) is FunctionType and role_of(function.__globals__) is Role.OWN


def is_same(a: Any, b: Any) -> bool:
    if type(a) is ndarray or type(b) is ndarray:
        a, b = (found if type(x) is ndarray and (found := crossed(x)) is not None else x for x in (a, b))
    return a is b


class _Hook(partial[Any]):
    """Pickled with its code, it becomes a function of the standard library that does nothing more."""

    inert: tuple[Any, ...]

    def __reduce__(self) -> Any:
        return partial, self.inert


def _hook(function: Callable[..., Any], *inert: Any) -> _Hook:
    hook = _Hook(function)
    hook.inert = inert
    return hook


class _Trusted(set[type]):
    """The classes whose method of some name takes a GPUArray as it is."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __reduce__(self) -> Any:
        return frozenset, ()


_TRUSTED: collections.defaultdict[str, _Trusted] = collections.defaultdict(_Trusted)

HOOKS: dict[str, Any] = {
    "type": type,
    "ndarray": ndarray,
    "GPUArray": GPUArray,
    "arrays": frozenset((GPUArray, ndarray)),
    "carriers": frozenset[Any]((GPUArray, list, tuple, dict)),
    "slice": slice,
    "adopt": _hook(arrived, typing.cast, None),
    "adopt_items": _hook(_with_arrivals, typing.cast, None),
    "lend": _hook(loans.lend_all, typing.cast, None),
    "exposed": _hook(exposed, typing.cast, None),
    "returned": _hook(returned, typing.cast, None),
    "as_numpy_type": _hook(lambda kind: ndarray if kind is GPUArray else kind, typing.cast, None),
    "give": _hook(give, typing.cast),
    "bind": _hook(bind, partial),
    "numpys": _hook(numpys, typing.cast, None),
    "bind_item": _hook(bind_item, partial, operator.getitem),
    "is_own": _hook(is_own, callable),
    "is_same": _hook(is_same, operator.is_),
}


def constant(value: Any) -> Any:
    """The hook that a constant stands for; any other stays."""
    if type(value) is not str or not value.startswith(PREFIX):
        return value
    name = value.removeprefix(PREFIX)
    return HOOKS[name] if name in HOOKS else _TRUSTED[name.removeprefix("with ")]


# What an unchanged program pickles opens without gpuarray, its code included.
copyreg.pickle(ArrayType, lambda _: (type, (numpy.empty(0),)) if callers.drop_in else "GPUArray")  # type: ignore
