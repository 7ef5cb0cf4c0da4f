"""The bounded table behind every cache that is not a function's memo."""

from collections.abc import Callable
from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Cache(dict[_Key, _Value]):
    """When full, it drops a sixteenth, of all ages. Dropping the oldest would fail a long loop at every step."""

    def __init__(self, limit: int, on_drop: Callable[[_Value], object] | None = None) -> None:
        self._limit, self._on_drop, self._turn = limit, on_drop, 0

    def add(self, key: _Key, value: _Value) -> _Value:
        if len(self) >= self._limit and key not in self:
            self.thin()
        self[key] = value
        return value

    def thin(self) -> None:
        self._turn += 1
        keys = list(self)
        for key in keys[self._turn % min(16, len(keys) or 1) :: 16]:
            if (value := self.pop(key, None)) is not None and self._on_drop:
                self._on_drop(value)
