"""A model's parameters, as nested lists, tuples and dicts."""

from collections.abc import Callable
from typing import Any


def tree_map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """A tree like the first, of `function` applied to the leaves that have one place in each. None stays."""
    if isinstance(tree, dict):
        if any(not isinstance(other, dict) or other.keys() != tree.keys() for other in others):
            raise ValueError(f"the trees differ where the first has a dict with the keys {list(tree)}")
        return {
            key: tree_map(function, item, *(other[key] for other in others)) for key, item in tree.items()
        }
    if isinstance(tree, list | tuple):
        if any(not isinstance(other, list | tuple) or len(other) != len(tree) for other in others):
            raise ValueError(f"the trees differ where the first has a sequence of length {len(tree)}")
        items = [tree_map(function, *items) for items in zip(tree, *others, strict=True)]
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
    return None if tree is None else function(tree, *others)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    tree_map(found.append, tree)
    return found
