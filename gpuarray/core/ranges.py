"""Bounds on the values of integer arrays, which spare an index its check, and the wait that goes with it."""

import functools
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy

from ..trace.dtypes import DTYPES, DType, type_words
from ..trace.layout import Layout
from ..trace.node import Node
from ..trace.ops import COPY, WHERE, Gather, Iota, Map, Roll
from .analysis import analysis_of, remember
from .base import ArrayBase, covers_storage

Range = tuple[int, int]  # both ends included

# How many operations back a range is derived from.
MAX_DEPTH = 8


class Source(NamedTuple):
    """An array operand of a node."""

    node: Node
    layout: Layout
    offset: int


def pending_operands(node: Node) -> list[Source | bytes] | None:
    """The arrays and scalars of a Map, Roll or Gather; None once it has been computed, and they are gone."""
    op, sources, data = node.op, zip(node.args, node.offsets, strict=False), node.data
    if node.block is not None or type(op) not in (Map, Roll, Gather):
        return None
    operands: list[Source | bytes] = []
    for place, layout in enumerate(op.operands):
        if layout is None:
            assert isinstance(op, Map)
            size = 4 * type_words(op.types[place])
            operands.append(data[:size])
            data = data[size:]
        else:
            source, offset = next(sources)
            operands.append(Source(source, layout, offset))
    return operands


@functools.cache
def _limits(dtype: DType) -> Range:
    return (0, 1) if dtype.kind == "b" else (int(numpy.iinfo(dtype).min), int(numpy.iinfo(dtype).max))


def _cast(found: Range | None, dtype: DType) -> Range | None:
    if dtype.kind not in "biu":
        return None
    low, high = _limits(dtype)
    return found if found and low <= found[0] and found[1] <= high else (low, high)


def _corners(function: Callable[..., int]) -> Callable[..., Range]:
    """For a function that is monotonic in each operand."""

    def bound(*operands: Range) -> Range:
        values = [function(*corner) for corner in product(*operands)]
        return min(values), max(values)

    return bound


def _for_positive(function: Callable[..., Range]) -> Callable[..., Range | None]:
    return lambda a, b: function(a, b) if b[0] > 0 else None


_RULES: dict[str, Callable[..., Range | None]] = {
    "add": _corners(int.__add__),
    "subtract": _corners(int.__sub__),
    "multiply": _corners(int.__mul__),
    "negative": _corners(int.__neg__),
    "minimum": _corners(min),
    "maximum": _corners(max),
    "clip": _corners(lambda a, low, high: min(max(a, low), high)),
    "floor_divide": _for_positive(_corners(int.__floordiv__)),
    "right_shift": _for_positive(_corners(int.__rshift__)),
    "remainder": _for_positive(lambda a, b: (0, b[1] - 1)),
    "bitwise_and": lambda *both: min([(0, high) for low, high in both if low >= 0], default=None),
}


def _derive(node: Node, depth: int) -> Range | None:
    op = node.op
    if type(op) is Iota:
        return 0, op.layout.size - 1
    operands = pending_operands(node) if depth else None
    if operands is None:
        return None
    if not isinstance(op, Map):
        assert isinstance(operands[0], Source)
        return _of_storage(operands[0].node, op.layout.dtype, depth - 1)
    rule = _RULES.get(op.opcode.name)
    if (rule is None and op.opcode not in (COPY, WHERE)) or any(name[0] not in "biu" for name in op.types):
        return None
    ranges: list[Range] = []
    for operand, dtype in zip(operands, map(DTYPES.__getitem__, op.types), strict=True):
        if isinstance(operand, Source):
            ranges.append(_cast(_of_view(operand, depth - 1), dtype) or _limits(dtype))
        else:
            value = int.from_bytes(operand[: dtype.itemsize], "little", signed=dtype.kind == "i")
            ranges.append((value, value))
    if rule is None:
        return min(low for low, _ in ranges[-2:]), max(high for _, high in ranges[-2:])
    # Boolean arithmetic is logic, which the rules do not describe.
    return None if op.result_type == "b8" else _cast(rule(*ranges), DTYPES[op.result_type])


def _of_storage(node: Node, dtype: DType, depth: int) -> Range | None:
    if dtype.kind not in "biu":
        return None
    analysis = analysis_of(node)
    if ("range", dtype) not in analysis:
        derived = _derive(node, depth) if node.op.layout.dtype == dtype else None
        if derived is None:
            return _limits(dtype)
        analysis["range", dtype] = _cast(derived, dtype)
    return analysis["range", dtype]


def _of_view(source: Source, depth: int) -> Range | None:
    node, layout, offset = source
    analysis = analysis_of(node)
    own = analysis.get(("extremes", layout, offset)) or analysis.get(("range", layout, offset))
    return own or _of_storage(node, layout.dtype, depth)


def declare_range(array: ArrayBase, low: int, high: int) -> None:
    """Promise that `low <= x <= high` for every element. It holds for views and copies too, until a write."""
    node, layout = array._storage.node, array._layout
    if node is not None and (low, high) != _limits(layout.dtype):
        if covers_storage(array):
            analysis_of(node)["range", layout.dtype] = int(low), int(high)
        else:
            remember(array, "range", (int(low), int(high)))


def known_range(array: ArrayBase) -> Range:
    """Bounds that hold for an integer array, found without reading it."""
    node, layout = array._storage.node, array._layout
    return (node and _of_view(Source(node, layout, array._offset), MAX_DEPTH)) or _limits(layout.dtype)
