"""NumPy's names as gpuarray offers them: functions go through dispatch, and the rest is NumPy's own."""

import functools
import importlib
import importlib.util
import inspect
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import MethodType, ModuleType
from typing import Any

import numpy
from numpy import ndarray

from ..core.callers import calling_library
from ..core.loans import lend_all
from ..dispatch.calls import call
from ..dispatch.elementwise import call_ufunc
from .proxy import proxy_class

# They deal in no arrays at all.
_UNWRAPPED = frozenset(
    "isscalar iterable issubdtype isdtype promote_types broadcast_shapes isfortran seterr "
    "geterr seterrcall geterrcall setbufsize getbufsize set_printoptions get_printoptions printoptions "
    "show_config show_runtime get_include info test binary_repr base_repr typename mintypecode "
    "format_float_positional format_float_scientific frompyfunc".split()
)
# What these make goes on using its operands' memory, so they get loans.
_HOLDERS = frozenset("frombuffer nested_iters nditer ndenumerate broadcast MaskedArray Arrayterator".split())
# These take a seed only as one of NumPy's own arrays.
_SEEDED = frozenset("SeedSequence MT19937 PCG64 PCG64DXSM Philox SFC64".split())
# The functions of these modules know only NumPy's arrays, so they get loans too.
_HOST_MODULES = tuple(
    f"numpy.{name}" for name in ("ma", "rec", "char", "matlib", "ctypeslib", "lib.recfunctions")
)
INDEXERS = frozenset(("r_", "c_", "mgrid", "ogrid"))


class Ufunc:
    """A NumPy ufunc that also takes host operands to the device, and gives GPUArrays."""

    def __init__(self, ufunc: numpy.ufunc) -> None:
        self._ufunc = ufunc
        self.__name__, self.__doc__ = ufunc.__name__, ufunc.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # `DataFrame.apply` keeps what a ufunc gives as its own memory.
        if args and type(args[0]) is ndarray and calling_library() == "pandas":
            return self._ufunc(*args, **kwargs)
        return call_ufunc(self._ufunc, "__call__", args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in ("reduce", "accumulate", "reduceat", "outer", "at"):
            return _Function(_call, getattr(self._ufunc, name))
        return getattr(self._ufunc, name)

    # So that libraries which are handed it, or which test for a ufunc, take it for NumPy's.
    __class__ = property(lambda self: numpy.ufunc)

    def __eq__(self, other: object) -> bool:
        return self._ufunc is getattr(other, "_ufunc", other)

    def __hash__(self) -> int:
        return hash(self._ufunc)

    def __repr__(self) -> str:
        return repr(self._ufunc)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return wrap_ufunc, (self._ufunc,)


@functools.cache
def wrap_ufunc(ufunc: numpy.ufunc) -> Ufunc:
    return Ufunc(ufunc)


class _Indexer:
    def __init__(self, indexer: Any) -> None:
        self._indexer = indexer

    def __getitem__(self, key: Any) -> Any:
        return call(type(self._indexer).__getitem__, (self._indexer, key), {})


class _Function(functools.partial[Any]):
    """Passes for NumPy's function, its first argument: the two are equal, and bind alike in a class's body."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None or inspect.isbuiltin(self.args[0]) else MethodType(self, instance)

    def __eq__(self, other: object) -> bool:
        return self.args[0] == (other.args[0] if type(other) is _Function else other)

    def __hash__(self) -> int:
        return hash(self.args[0])

    def __reduce__(self) -> Any:
        return vars(self).get("__qualname__") or (_Function, (self.func, *self.args))

    def __repr__(self) -> str:
        return repr(self.args[0])


def _call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return call(function, args, kwargs)


def _call_lending(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return function(*lend_all(args), **lend_all(kwargs))


def dispatched(
    function: Callable[..., Any], module: str, by: Callable[..., Any] = _call
) -> Callable[..., Any]:
    wrapper: Any = functools.update_wrapper(_Function(by, function), function, updated=())
    wrapper.__module__, wrapper.__qualname__ = module, function.__name__
    return wrapper


def lending(function: Callable[..., Any], module: str) -> Callable[..., Any]:
    wrapper = dispatched(function, module, _call_lending)
    return proxy_class(function, wrapper, module) if isinstance(function, type) else wrapper


class vectorize(numpy.vectorize):
    """As `numpy.vectorize`. The function is Python's, so it runs on the host."""

    __module__ = "gpuarray"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # As an argument, it is seen to be a callback, which may keep or write the arrays that it gets.
        return call(numpy.vectorize.__call__, (self, *args), kwargs)


def _on_device(value: Any, name: str, module: str) -> Any:
    """For the modules that have device implementations."""
    if isinstance(value, numpy.ufunc):
        return wrap_ufunc(value)
    if name in INDEXERS:
        return _Indexer(value)
    if callable(value) and not isinstance(value, type) and name not in _UNWRAPPED:
        return dispatched(value, module)
    return value


def _on_host(value: Any, name: str, module: str) -> Any:
    return lending(value, module) if inspect.isroutine(value) else value


def _as_it_is(value: Any, name: str, module: str) -> Any:
    """The other modules' functions are built on operators and on NumPy's dispatch."""
    return value


def counterpart(name: str) -> str | None:
    """The name of gpuarray's module for one of NumPy's. The private ones have none."""
    package, *parts = name.split(".")
    if package != "numpy" or parts[:1] == ["core"] or any(part.startswith("_") for part in parts):
        return None
    return ".".join(["gpuarray", *parts])


def mirror(
    source: ModuleType, namespace: dict[str, Any], adapt: Callable[[Any, str, str], Any] = _on_device
) -> Callable[[str], Any]:
    """A module `__getattr__` that makes each of the source's names on first use, which keeps import quick."""
    module = namespace["__name__"]

    def find(name: str) -> Any:
        if name.startswith("__") and not name.startswith("__array"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        value = getattr(source, name)
        own_name = getattr(value, "__name__", name) if callable(value) else name
        if isinstance(value, ModuleType):
            ours = counterpart(value.__name__)
            value = importlib.import_module(ours) if ours else value
        elif own_name != name and getattr(source, own_name, None) is value:
            # An alias is the same object as the name it stands for.
            value = namespace.get(own_name) or find(own_name)
        else:
            value = lending(value, module) if name in _HOLDERS | _SEEDED else adapt(value, name, module)
        namespace[name] = value
        return value

    public = getattr(source, "__all__", None) or [name for name in vars(source) if name[0] != "_"]
    namespace["__all__"] = sorted({*public, *namespace.get("__all__", ())})
    namespace["__dir__"] = lambda: namespace["__all__"]
    if hasattr(source, "__path__"):
        namespace.setdefault("__path__", [])
    return find


class Submodules:
    """An import hook. It gives gpuarray each of NumPy's modules for which it has no file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        theirs = "numpy" + name.removeprefix("gpuarray")
        if counterpart(theirs) != name:
            return None
        try:
            found = importlib.util.find_spec(theirs)
        except ModuleNotFoundError:
            return None
        return found and ModuleSpec(name, self, origin=theirs)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        source = importlib.import_module(module.__spec__.origin)
        is_host = f"{source.__name__}.".startswith(tuple(f"{name}." for name in _HOST_MODULES))
        module.__doc__ = source.__doc__
        module.__getattr__ = mirror(source, vars(module), _on_host if is_host else _as_it_is)
