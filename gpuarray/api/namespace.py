"""NumPy's names as gpuarray offers them: functions go through dispatch, and the rest is NumPy's own."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy

from .dispatch import call
from .ufuncs import call_ufunc

# They give arrays over memory that the caller holds, or deal in no arrays at all.
_UNWRAPPED = frozenset(
    "frombuffer isscalar iterable issubdtype isdtype promote_types broadcast_shapes isfortran seterr "
    "geterr seterrcall geterrcall setbufsize getbufsize set_printoptions get_printoptions printoptions "
    "show_config show_runtime get_include info test binary_repr base_repr typename mintypecode "
    "format_float_positional format_float_scientific frompyfunc".split()
)
_INDEXERS = frozenset(("r_", "c_", "mgrid", "ogrid"))


class Ufunc:
    """A NumPy ufunc that also takes host operands to the device, and gives GPUArrays."""

    def __init__(self, ufunc: numpy.ufunc) -> None:
        self._ufunc = ufunc
        self.__name__, self.__doc__ = ufunc.__name__, ufunc.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return call_ufunc(self._ufunc, "__call__", args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in ("reduce", "accumulate", "reduceat", "outer", "at"):
            return lambda *args, **kwargs: call_ufunc(self._ufunc, name, args, kwargs)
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
        return _wrap_ufunc, (self._ufunc,)


@functools.cache
def _wrap_ufunc(ufunc: numpy.ufunc) -> Ufunc:
    return Ufunc(ufunc)


class _Indexer:
    def __init__(self, indexer: Any) -> None:
        self._indexer = indexer

    def __getitem__(self, key: Any) -> Any:
        return call(type(self._indexer).__getitem__, (self._indexer, key), {})


def dispatched(function: Callable[..., Any], module: str) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return call(function, args, kwargs)

    wrapper.__module__, wrapper.__qualname__ = module, function.__name__
    return wrapper


def mirror(source: ModuleType, namespace: dict[str, Any]) -> Callable[[str], Any]:
    """A module `__getattr__` that makes each of the source's names on first use, which keeps import quick."""
    module = namespace["__name__"]

    def find(name: str) -> Any:
        if name.startswith("__") and not name.startswith("__array"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        value = getattr(source, name)
        if isinstance(value, numpy.ufunc):
            value = _wrap_ufunc(value)
        elif name in _INDEXERS:
            value = _Indexer(value)
        elif callable(value) and not isinstance(value, type) and name not in _UNWRAPPED:
            # An alias is the same object as the name it stands for.
            value = (
                dispatched(value, module)
                if value.__name__ == name or not hasattr(source, value.__name__)
                else namespace.get(value.__name__) or find(value.__name__)
            )
        namespace[name] = value
        return value

    namespace["__all__"] = sorted({*source.__all__, *namespace.get("__all__", ())})
    namespace["__dir__"] = lambda: namespace["__all__"]
    return find
