"""Settings, read from GPUARRAY_* variables at import and assignable afterwards."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Final

FALLBACKS = ("allow", "warn", "raise")
FEATURES = ("fusion", "float64", "int64", "narrow_storage", "subgroups", "matrix_units")


def _choice(value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"choose from {', '.join(choices)}")
    return value


def _count(value: str | int) -> int:
    if not str(value).isdecimal():
        raise ValueError("expected a whole number, 0 or more")
    return int(value)


def _features(value: str | Iterable[str]) -> frozenset[str]:
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    return frozenset(_choice(name, FEATURES) for name in names)


_SETTINGS: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "device": ("auto", str),
    "fallback": ("allow", lambda value: _choice(value, FALLBACKS)),
    "min_size": (16384, _count),
    "memory_limit": (None, lambda value: None if value is None else _count(value)),
    "cache_dir": (None, lambda value: None if value is None else Path(value).expanduser()),
    "disable": ((), _features),
    "debug": (0, _count),
}


class Settings:
    """Assign to an attribute to change it, or use `with settings(fallback="raise"):` for one block."""

    __slots__ = tuple(_SETTINGS)
    device: str
    fallback: str
    min_size: int
    memory_limit: int | None
    cache_dir: Path | None
    disable: frozenset[str]
    debug: int

    def __init__(self) -> None:
        for name, (default, _) in _SETTINGS.items():
            setattr(self, name, os.environ.get(f"GPUARRAY_{name.upper()}", "").strip() or default)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in _SETTINGS:
            raise AttributeError(f"no setting is called {name!r}; there are {', '.join(_SETTINGS)}")
        try:
            super().__setattr__(name, _SETTINGS[name][1](value))
        except ValueError as error:
            raise ValueError(f"{value!r} is not a valid {name} (GPUARRAY_{name.upper()}): {error}") from None

    def __call__(self, **values: Any) -> contextlib.AbstractContextManager[None]:
        return contextlib.contextmanager(self._changed)(values)

    def _changed(self, values: dict[str, Any]) -> Iterator[None]:
        before = {name: getattr(self, name) for name in values}
        try:
            for name, value in values.items():
                setattr(self, name, value)
            yield
        finally:
            for name, value in before.items():
                setattr(self, name, value)

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{name}={getattr(self, name)!r}' for name in _SETTINGS)})"


settings: Final = Settings()
