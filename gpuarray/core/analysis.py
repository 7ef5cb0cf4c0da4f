"""Value analysis: what has been learned about a node's value. It stays true, since the value never changes."""

from typing import Any, TypeVar

from ..trace.node import Node
from .base import ArrayBase

# A loop may look at ever new views of one array. What is known of them is dropped when there are this many, or
# when those that hold device memory cover the array this many times.
MAX_VIEWS = 1024
MAX_COVERAGE = 4

_Value = TypeVar("_Value")


def analysis_of(node: Node) -> dict[Any, Any]:
    if not hasattr(node, "analysis"):
        node.analysis = {}
    return node.analysis


def recall(array: ArrayBase, kind: Any) -> Any:
    """The finding of this kind about just this view; None if there is none."""
    node = array._storage.node
    return node and analysis_of(node).get((kind, array._layout, array._offset))


def remember(array: ArrayBase, kind: Any, value: _Value, holds_memory: bool = False) -> _Value:
    """It is kept only while the array has these values on the device."""
    if (node := array._storage.node) is None:
        return value
    analysis, whole, key = (
        analysis_of(node),
        max(1, node.op.layout.size),
        (kind, array._layout, array._offset),
    )
    share = max(1 / MAX_VIEWS, holds_memory * min(1, key[1].size / whole) / MAX_COVERAGE)
    total = analysis.get("views", 0.0) + share
    if total > 1:
        for old in list(analysis):
            if type(old) is tuple and len(old) == len(key):
                analysis.pop(old, None)
        total = share
    analysis["views"], analysis[key] = total, value
    return value
