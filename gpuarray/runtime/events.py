"""How tools watch: they listen to events, or intercept calls. Both apply to all threads."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

_Tool = TypeVar("_Tool")


class Listener:
    """While there is one, each launch runs alone, between two waits."""

    def recorded(self, node: Any) -> None: ...

    def launched(self, kernel: str, nodes: list[Any], seconds: float) -> None: ...

    def uploaded(self, nbytes: int) -> None: ...

    def downloaded(self, nbytes: int) -> None: ...

    def lent(self, nbytes: int) -> None:
        """Other code has taken this much of an array, which was on the device."""

    def fell_back(self, function: str, reason: str) -> None: ...


# It is given a function that goes on with the call, then NumPy's function, the arguments and the keywords.
Interceptor = Callable[[Callable[[], Any], Any, tuple[Any, ...], dict[str, Any]], Any]

listeners: list[Listener] = []
interceptors: list[Interceptor] = []


@contextlib.contextmanager
def added(tools: list[_Tool], tool: _Tool) -> Iterator[None]:
    tools.append(tool)
    try:
        yield
    finally:
        tools.remove(tool)


def log(message: str) -> None:
    """For `settings.debug`."""
    print(f"gpuarray: {message}", file=sys.stderr)
