"""A captured graph, and how it is copied onto a tape."""

import functools
import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..core.array import GPUArray
from ..core.base import view_of
from ..core.constructors import make_array, new_array
from ..core.trees import map_tree
from ..trace.layout import WIDEST_ACCESS, Layout
from ..trace.node import Node
from ..trace.ops import Op
from ..trace.storage import make_storage
from ..trace.tape import Tape

# A graph serves views wherever they start, if they are aligned alike. So that it can tell which argument
# an offset was counted from, the placeholder for argument k starts this many bytes in, times k + 1.
APART = 1 << 48


def _moved(offset: int, arrays: list[GPUArray]) -> int:
    """The real offset for one in a capture."""
    k = (offset + APART // 2) // APART
    return offset - k * APART + (arrays[k - 1]._offset & -WIDEST_ACCESS) if k else offset


@dataclass(slots=True)
class Made:
    """An array in a result. `source` is an argument, or else a new storage of this layout and node."""

    source: int
    storage: Layout | None
    layout: Layout
    offset: int
    writeable: bool
    is_view: bool


class _Moving(NamedTuple):
    """A node's offsets, where some are counted from where an argument starts."""

    offsets: tuple[int, ...]
    unmoved: tuple[int, ...]  # what they come to if each argument starts in its first WIDEST_ACCESS bytes


def replayable(offsets: tuple[int, ...]) -> tuple[int, ...] | _Moving:
    unmoved = tuple((offset + APART // 2) % APART - APART // 2 for offset in offsets)
    return offsets if unmoved == offsets else _Moving(offsets, unmoved)


def getter(numbers: list[int]) -> Any:
    """The quickest way to these items of a list: the number of one, or else a function that gives a tuple."""
    return numbers[0] if len(numbers) == 1 else operator.itemgetter(*numbers) if numbers else lambda _: ()


class CapturedGraph(NamedTuple):
    """Nodes are numbered: those of the `inputs` arguments, the `constants`, then the recorded ones."""

    inputs: list[int]
    constants: list[Node]
    nodes: list[tuple[Op, Any, Any, bytes]]  # with a `getter` of their operands, `replayable` and data
    analyses: list[tuple[int, dict[Any, Any]]]
    writes: list[tuple[int, int]]  # which argument's storage gets which node
    result: Any
    whole: int | None  # the node that is the result, where that is one new array over all of it
    computes: bool  # it does more than make views

    def replay(self, tape: Tape, arrays: list[GPUArray], locked: bool = False) -> Any:
        inputs, constants, nodes, analyses, writes, result, whole, _ = self
        if writes and not locked:
            with tape.device.lock:
                return self.replay(tape, arrays, True)
        values = []
        for k in inputs:
            storage = arrays[k]._storage
            values.append(storage.node or storage.on_device())
        values += constants
        for op, get, offsets, data in nodes:
            if type(offsets) is _Moving:
                offsets, unmoved = offsets
                for array in arrays:
                    if array._offset >= WIDEST_ACCESS:
                        offsets = tuple([_moved(offset, arrays) for offset in offsets])
                        break
                else:
                    offsets = unmoved
            values.append(tape.record(op, (values[get],) if type(get) is int else get(values), offsets, data))
        for number, analysis in analyses:
            values[number].analysis = analysis.copy()
        for argument, number in writes:
            storage = arrays[argument]._storage
            storage.node, storage.host = values[number], None
        if whole is not None:
            return new_array(tape, result.layout, values[whole], None)
        if type(result) is Made:
            return _rebuild(tape, arrays, values, result)
        return map_tree(functools.partial(_rebuild, tape, arrays, values), result)


def _rebuild(tape: Tape, arrays: list[GPUArray], values: list[Node], made: Any) -> Any:
    if type(made) is not Made:
        return made
    offset = made.offset and _moved(made.offset, arrays)
    if made.storage is not None:
        storage = make_storage(tape, made.storage, values[made.source], None)
        return make_array(storage, made.layout, offset, None, made.writeable)
    array = arrays[made.source]
    return view_of(array, made.layout, offset - array._offset, made.writeable) if made.is_view else array
