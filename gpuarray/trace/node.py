"""Nodes: the values that operations take and give."""

from typing import Any

from mypy_extensions import mypyc_attr

from ..runtime.frames import Origin
from ..runtime.memory import Block
from .layout import Layout
from .ops import Empty, Op, interned


@mypyc_attr(weakrefs=True)
class Node:
    """The contents of a whole storage at one moment. Its value never changes: a write makes a new node.

    A node is computed (it has a `block`), on the tape, or deferred: left out of the run that took it off
    the tape, to be computed only if something asks for it. Reference counts tell which nodes are still
    wanted, so every node has an `args` tuple of its own.
    """

    __slots__ = ("op", "args", "offsets", "data", "block", "analysis", "origin", "__weakref__")
    op: Op
    args: tuple["Node", ...]  # one per operand that is not a scalar
    offsets: tuple[int, ...]  # where each operand starts in its storage, in bytes
    data: bytes  # the scalar operands
    block: Block | None
    analysis: dict[Any, Any]  # set on demand: what has been learned about the value, such as its range
    origin: Origin  # set for large results: the line that wrote it


def leaf(layout: Layout) -> Node:
    """A node that no operation makes, and that is not on a tape."""
    node = Node()
    node.op, node.args, node.offsets, node.data, node.block = interned(Empty, layout, ()), (), (), b"", None
    return node
