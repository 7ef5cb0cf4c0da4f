"""Notes about a node's value. They stay true, since it never changes."""

from typing import Any, TypeVar

from ..trace.layout import Layout
from ..trace.tape import Node

# A loop may look at ever new views of one array. Their notes are dropped when there are this many, or when
# those that hold device memory cover the array this many times.
MAX_VIEWS = 1024
MAX_COVERAGE = 4

_Value = TypeVar("_Value")


def facts(node: Node) -> dict[Any, Any]:
    if not hasattr(node, "facts"):
        node.facts = {}
    return node.facts


def note_view(node: Node, key: tuple[Any, Layout, int], value: _Value, holds_memory: bool = False) -> _Value:
    """Add a fact about one view. The key is what the fact is of, the view's layout, and its offset."""
    notes, whole = facts(node), max(1, node.op.layout.size)
    share = max(1 / MAX_VIEWS, holds_memory * min(1, key[1].size / whole) / MAX_COVERAGE)
    total = notes.get("views", 0.0) + share
    if total > 1:
        for old in list(notes):
            if type(old) is tuple and len(old) == len(key):
                notes.pop(old, None)
        total = share
    notes["views"], notes[key] = total, value
    return value
