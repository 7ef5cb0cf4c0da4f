"""Muting one thread's warnings. `warnings.catch_warnings` would change the filters of all threads."""

import contextlib
import operator
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator


class _Local(threading.local):
    matches: Callable[[type], object] = ().__contains__


class _ByThread(type):
    # It runs no Python code, so no thread is switched out while it reads the filters, which would skip one.
    __subclasscheck__ = property(operator.attrgetter("local.matches"))


class _Muted(Warning, metaclass=_ByThread):
    """Every category counts as this one in a thread that is muted, and none does in the others."""

    local = _Local()


@contextlib.contextmanager
def muted_warnings() -> Iterator[Collection[type]]:
    """Gives the categories of the warnings that this thread would have given in the block."""
    categories: defaultdict[type, object] = defaultdict(object)
    before, filters = _Muted.local.matches, warnings.filters
    try:
        _Muted.local.matches = categories.__getitem__
        warnings.simplefilter("ignore", _Muted)
        yield categories
    finally:
        _Muted.local.matches = before
        with contextlib.suppress(ValueError):
            filters.remove(("ignore", None, _Muted, None, 0))  # type: ignore[attr-defined]
