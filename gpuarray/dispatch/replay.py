"""A transcript, and how it is copied onto a tape. transcripts.py makes them and finds them."""

import operator
from typing import Any, NamedTuple

from ..core.array import GPUArray
from ..core.instances import make_array, new_array
from ..trace.layout import WIDEST_ACCESS, Layout
from ..trace.ops import Op
from ..trace.storage import make_storage
from ..trace.tape import Node, Tape

# A transcript serves views wherever they start, if they are aligned alike. So that it can tell which argument
# an offset was counted from, the stand-in for argument k starts this many bytes in, times k + 1.
APART = 1 << 48


def _moved(offset: int, arrays: list[GPUArray]) -> int:
    """The real offset for one in a rehearsal."""
    k = (offset + APART // 2) // APART
    return offset - k * APART + (arrays[k - 1]._offset & -WIDEST_ACCESS) if k else offset


class Made(NamedTuple):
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


def playable(offsets: tuple[int, ...]) -> tuple[int, ...] | _Moving:
    unmoved = tuple((offset + APART // 2) % APART - APART // 2 for offset in offsets)
    return offsets if unmoved == offsets else _Moving(offsets, unmoved)


def picker(numbers: list[int]) -> Any:
    """The quickest way to these items of a list: the number of one, or else a function that gives a tuple."""
    return numbers[0] if len(numbers) == 1 else operator.itemgetter(*numbers) if numbers else lambda _: ()


class Transcript(NamedTuple):
    """Nodes are numbered: those of the `inputs` arguments, the `constants`, then the recorded ones."""

    inputs: list[int]
    constants: list[Node]
    nodes: list[tuple[Op, Any, Any, bytes]]  # with a `picker` of their operands, `playable` and data
    facts: list[tuple[int, dict[Any, Any]]]
    writes: list[tuple[int, int]]  # which argument's storage gets which node
    result: Any
    whole: int | None  # the node that is the result, where that is one new array over all of it

    def play(self, tape: Tape, arrays: list[GPUArray], locked: bool = False) -> Any:
        inputs, constants, nodes, facts, writes, result, whole = self
        if writes and not locked:
            with tape.device.lock:
                return self.play(tape, arrays, True)
        values = []
        for k in inputs:
            storage = arrays[k]._storage
            values.append(storage.node or storage.on_device())
        values += constants
        for op, pick, offsets, data in nodes:
            if type(offsets) is _Moving:
                offsets, unmoved = offsets
                for array in arrays:
                    if array._offset >= WIDEST_ACCESS:
                        offsets = tuple([_moved(offset, arrays) for offset in offsets])
                        break
                else:
                    offsets = unmoved
            values.append(
                tape.record(op, (values[pick],) if type(pick) is int else pick(values), offsets, data)
            )
        for number, notes in facts:
            values[number].analysis = notes.copy()
        for argument, number in writes:
            storage = arrays[argument]._storage
            storage.node, storage.host = values[number], None
        if whole is None:
            return _rebuild(result, tape, arrays, values)
        return new_array(tape, result.layout, values[whole], None)


def _rebuild(result: Any, tape: Tape, arrays: list[GPUArray], values: list[Node]) -> Any:
    kind = type(result)
    if kind is Made:
        source, storage, layout, offset, writeable, is_view = result
        offset = offset and _moved(offset, arrays)
        if storage is not None:
            made = make_storage(tape, storage, values[source], None)
            return make_array(made, layout, offset, None, writeable)
        array = arrays[source]
        if not is_view:
            return array
        return make_array(
            array._storage, layout, offset, array if array._base is None else array._base, writeable
        )
    if kind is tuple or kind is list:
        return kind([_rebuild(item, tape, arrays, values) for item in result])
    return result
