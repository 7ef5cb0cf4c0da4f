"""Proxies for those of NumPy's classes whose instances gpuarray must have a hand in making."""

from collections.abc import Callable
from typing import Any

_SUBCLASSABLE = 1 << 10  # in a type's flags


class ProxyClass(type):
    """Calling a proxy calls `_make`. For `isinstance`, and as a base class, it is the class `_real`."""

    _real: type
    _make: Callable[..., Any]

    def __new__(meta, name: str, bases: tuple[type, ...], *args: Any, **kwargs: Any) -> Any:
        if ProxyClass not in map(type, bases):
            return super().__new__(meta, name, bases, *args, **kwargs)
        return type(name, tuple(b._real if isinstance(b, ProxyClass) else b for b in bases), *args, **kwargs)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return cls._make(*args, **kwargs)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, cls._real)

    def __subclasscheck__(cls, other: type) -> bool:
        return other is cls or issubclass(other, cls._real)

    # For `type(x) == proxy`, and for tables by type.

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._real

    def __hash__(cls) -> int:
        return hash(cls._real)


def proxy_class(real: type, make: Callable[..., Any], module: str) -> Any:
    """It derives from the real class where it can, since `view` takes no other."""
    members = {"_real": real, "_make": staticmethod(make), "__module__": module, "__doc__": real.__doc__}
    return ProxyClass(real.__name__, (real,) if real.__flags__ & _SUBCLASSABLE else (), members)
