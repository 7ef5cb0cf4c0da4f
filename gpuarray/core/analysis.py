"""Value analysis: what has been learned about a node's value. It stays true, since the value never changes."""

from typing import Any, TypeVar

from ..trace.layout import Layout
from ..trace.tape import Node

# A loop may look at ever new views of one array. What is known of them is dropped when there are this many, or
# when those that hold device memory cover the array this many times.
MAX_VIEWS = 1024
MAX_COVERAGE = 4

_Value = TypeVar("_Value")


def analysis_of(node: Node) -> dict[Any, Any]:
    if not hasattr(node, "analysis"):
        node.analysis = {}
    return node.analysis


def remember_view(
    node: Node, key: tuple[Any, Layout, int], value: _Value, holds_memory: bool = False
) -> _Value:
    """Keep a finding about one view. The key is its kind, the view's layout, and its offset."""
    analysis, whole = analysis_of(node), max(1, node.op.layout.size)
    share = max(1 / MAX_VIEWS, holds_memory * min(1, key[1].size / whole) / MAX_COVERAGE)
    total = analysis.get("views", 0.0) + share
    if total > 1:
        for old in list(analysis):
            if type(old) is tuple and len(old) == len(key):
                analysis.pop(old, None)
        total = share
    analysis["views"], analysis[key] = total, value
    return value
