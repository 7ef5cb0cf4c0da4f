"""The one cache of resolved calls. A signature is a function, and all but the values of its arguments."""

from collections.abc import Iterable
from typing import Any, Final

import numpy

from ..core.array import GPUArray
from ..core.context import narrowing
from ..core.errors import error_mode
from ..core.trees import Args, Keywords
from ..runtime.cache import Cache
from ..runtime.numpy_internals import NO_VALUE
from ..runtime.settings import settings
from ..trace.layout import WIDEST_ACCESS, Layout
from ..trace.storage import Storage
from ..trace.tape import Tape

MAX_SIGNATURES = 1 << 14
MAX_ITEMS = 64

# These compare equal only if no implementation could tell them apart.
PLAIN: Final = frozenset((int, bool, str, type(None), type(...), type, Layout, type(NO_VALUE)))

# It holds a `Signature`, or for a plain elementwise call an `Elementwise`.
SIGNATURES: Final[Cache[tuple[Any, ...], Any]] = Cache(MAX_SIGNATURES)


class Signature:
    """What has been learned from the calls that have one."""

    __slots__ = ("calls", "graph", "is_open", "by_ranges", "stays_small")

    def __init__(self, calls: int = 0) -> None:
        self.calls = calls
        self.graph: Any = None  # a CapturedGraph
        self.is_open = True  # capture has not been tried
        self.by_ranges = False  # each set of the operands' known ranges has a signature of its own
        self.stays_small = False  # with small operands, the implementation gave the call back to NumPy


def describe(values: Iterable[Any], words: list[Any]) -> bool:
    """Add what an implementation can know of these; of an array, its layout. False if that is not possible."""
    for value in values:
        kind = type(value)
        if kind is GPUArray:
            words.append(value._layout)
        elif kind in PLAIN or (issubclass(kind, numpy.dtype) and value.isbuiltin):
            words += (kind, value)
        elif kind is float:
            words.append(value.hex())
        elif kind is tuple or kind is list:
            words += (kind, len(value))
            if len(value) > MAX_ITEMS or not describe(value, words):
                return False
        elif kind is slice:
            words.append(kind)
            parts = value.start, value.stop, value.step
            if GPUArray in map(type, parts) or not describe(parts, words):
                return False
        elif issubclass(kind, numpy.number | numpy.bool_ | complex):
            words += (kind, numpy.asarray(value).tobytes())
        else:
            return False
    return True


def signature_of(
    tape: Tape, function: Any, args: Args, kwargs: Keywords, arrays: list[GPUArray]
) -> Signature | None:
    """A captured graph needs all `arrays` among the arguments. None if an argument cannot be described."""
    words = [tape, function, settings.min_size, narrowing.get(), error_mode(), *kwargs]
    if not describe(args, words) or (kwargs and not describe(kwargs.values(), words)):
        return None
    earlier: list[GPUArray] = []
    for array in arrays:
        if array._storage.tape is not tape:
            return None
        storage: Storage = array._storage
        node, layout = storage.node, array._layout
        whole = node.op.layout if node else storage.layout
        # These can only be read on the host, so their calls are not captured.
        is_fixed = node is None and (storage.is_pinned() or whole.size == 1)
        is_plain = layout is whole and array._writeable and not is_fixed
        words.append(is_plain or (array._offset % WIDEST_ACCESS, array._writeable, whole, is_fixed))
        for other in earlier:
            # Which arguments are one array, share a storage, or are copies that share a node.
            words.append(
                (other is array) + (other._storage is storage) + (other._storage.node is node is not None) * 3
            )
        earlier.append(array)
    key = tuple(words)
    return SIGNATURES.get(key) or SIGNATURES.add(key, Signature())
