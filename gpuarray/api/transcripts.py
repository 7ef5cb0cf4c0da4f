"""Transcripts: what an implementation records for given layouts, so that later calls need not run it.

A composed function takes tens of microseconds to work out a handful of nodes, and works out the same ones
every time. So on its second call it is also run on stand-ins without values. If it gets through without
asking for any, the nodes it recorded are kept, and copied onto the tape from then on.
"""

import threading
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy

from ..codegen.terms import postorder
from ..core.array import GPUArray
from ..core.instances import covers_storage, is_small, make_array
from ..core.modes import composing
from ..core.ranges import Range, declare_range, known_range
from ..trace.layout import Layout
from ..trace.ops import Empty, Op, interned
from ..trace.storage import Storage
from ..trace.tape import Node, Tape

MAX_TRANSCRIPTS = 4096
MAX_NODES = 200
# A call on small host arrays gains little from a transcript, so it must come this often first.
SMALL_CALLS = 8
MAX_ITEMS = 64
# Constants that a transcript holds stay in device memory. Those of tables.py have a bound of their own.
MAX_CONSTANT_BYTES = 4096
# A transcript serves views wherever they start, if they are aligned alike. So that it can tell which argument
# an offset was counted from, the stand-in for argument k starts this many bytes in, times k + 1.
ALIGNMENT = 16
_APART = 1 << 48

# Narrower integers are bounded well enough by their dtype.
_INDEX_TYPES = frozenset(("i32", "u32", "i64", "u64"))
# These have no use for their operands' ranges, which take longer to work out than the rest of a call.
WITHOUT_RANGES = frozenset((numpy.where, numpy.sum, numpy.ndarray.sum, numpy.mean, numpy.ndarray.mean))
_PLAIN = frozenset((int, bool, str, type(None), type(...), type, Layout, type(numpy._NoValue)))
_lock = threading.RLock()


class _Unrepeatable(BaseException):
    """Not an Exception, so that no implementation handles it."""


class _NoValues(Tape):
    def record(self, op: Op, args: tuple[Node, ...], offsets: tuple[int, ...], data: bytes = b"") -> Node:
        node = Node(op, args, offsets, data)
        self.nodes.append(node)
        return node

    def download(self, *args: Any) -> None:
        raise _Unrepeatable

    def upload(self, layout: Layout, data: Any) -> Node:
        if len(data) > MAX_CONSTANT_BYTES:
            raise _Unrepeatable
        return self.device.tape.upload(layout, data)


def refuse_rehearsal(tape: Tape) -> None:
    """For work that a transcript cannot hold: a timing, or a look at an operand's notes or at where it starts."""
    if type(tape) is _NoValues:
        raise _Unrepeatable


def _bounds(array: GPUArray) -> Range | None:
    """What is known of an index array's values. It decides whether indexing must look at them."""
    node = array._storage.node
    is_known = array._layout.type in _INDEX_TYPES and node and (node.block is None or hasattr(node, "facts"))
    return known_range(array) if is_known else None


def describe(values: Iterable[Any], key: list[Any], arrays: list[GPUArray], ranges: bool = True) -> bool:
    """Add all that an implementation can know of its arguments to `key`; false if that is not possible."""
    for value in values:
        kind = type(value)
        if kind is GPUArray:
            storage = value._storage
            node = storage.node
            if node is None and (
                storage.pinned or storage.layout.size == 1 or not storage.tape.holds(storage.layout)
            ):
                return False
            key += (
                value._layout,
                value._offset % ALIGNMENT,
                value._writeable,
                node.op.layout if node else storage.layout,
                ranges and value._layout.type in _INDEX_TYPES and _bounds(value),
            )
            for other in arrays:
                # Which arguments are one array, share a storage, or are copies that share a node.
                key.append(
                    (other is value)
                    + (other._storage is storage)
                    + (other._storage.node is node is not None) * 3
                )
            arrays.append(value)
        elif kind in _PLAIN:
            key += (kind, value)
        elif kind is float:
            key.append(value.hex())
        elif kind is tuple or kind is list:
            key += (kind, len(value))
            if len(value) > MAX_ITEMS or not describe(value, key, arrays, ranges):
                return False
        elif kind is slice:
            key.append(slice)
            if not describe((value.start, value.stop, value.step), key, arrays):
                return False
        elif isinstance(value, numpy.number | numpy.bool_ | complex):
            key += (kind, numpy.asarray(value).tobytes())
        elif isinstance(value, numpy.dtype) and value.isbuiltin:
            key += (kind, value)
        else:
            return False
    return True


def _moved(offset: int, arrays: list[GPUArray]) -> int:
    """The real offset for one in a rehearsal."""
    k = (offset + _APART // 2) // _APART
    return offset - k * _APART + (arrays[k - 1]._offset & -ALIGNMENT) if k else offset


class _Made(NamedTuple):
    """An array in a result. `source` is an argument, or else a new storage of this layout and node."""

    source: int
    storage: Layout | None
    layout: Layout
    offset: int
    writeable: bool
    is_view: bool


class Transcript(NamedTuple):
    """Nodes are numbered: those of the `inputs` arguments, the `constants`, then the recorded ones."""

    inputs: list[int]
    constants: list[Node]
    nodes: list[tuple[Op, list[int], tuple[int, ...], bytes]]
    facts: list[tuple[int, dict[Any, Any]]]
    writes: list[tuple[int, int]]  # which argument's storage gets which node
    result: Any

    def play(self, tape: Tape, arrays: list[GPUArray], locked: bool = False) -> Any:
        if self.writes and not locked:
            with tape.device.lock:
                return self.play(tape, arrays, True)
        values = []
        for k in self.inputs:
            storage = arrays[k]._storage
            values.append(storage.node or storage.on_device())
        values += self.constants
        record, value_of = tape.record, values.__getitem__
        for op, sources, offsets, data in self.nodes:
            if any(offsets):
                offsets = tuple([_moved(offset, arrays) for offset in offsets])
            values.append(record(op, tuple(map(value_of, sources)), offsets, data))
        for number, facts in self.facts:
            values[number].facts = dict(facts)
        for argument, number in self.writes:
            storage = arrays[argument]._storage
            storage.node, storage.host = values[number], None
        return _rebuild(self.result, tape, arrays, values)


def _rebuild(result: Any, tape: Tape, arrays: list[GPUArray], values: list[Node]) -> Any:
    kind = type(result)
    if kind is _Made:
        source, storage, layout, offset, writeable, is_view = result
        offset = offset and _moved(offset, arrays)
        if storage is not None:
            return make_array(Storage(tape, storage, values[source], None), layout, offset, None, writeable)
        array = arrays[source]
        if not is_view:
            return array
        return make_array(
            array._storage, layout, offset, array if array._base is None else array._base, writeable
        )
    if kind is tuple or kind is list:
        return kind([_rebuild(item, tape, arrays, values) for item in result])
    return result


class _Rehearsal:
    def __init__(self, tape: Tape, arrays: list[GPUArray], ranges: bool) -> None:
        self.tape = tape
        self.stand_ins: dict[int, GPUArray] = {}
        self.inputs: dict[Node, int] = {}
        self.storages: dict[Storage, int] = {}
        nodes: dict[Any, Node] = {}
        storages: dict[Storage, Storage] = {}
        for k, array in enumerate(arrays):
            real = array._storage
            if real not in storages:
                layout = real.node.op.layout if real.node else real.layout
                node = nodes.setdefault(real.node or real, Node(interned(Empty, layout, ()), (), (), b""))
                storages[real] = Storage(tape, layout, node, None)
                self.inputs.setdefault(node, k)
                self.storages[storages[real]] = k
            offset = 0 if covers_storage(array) else (k + 1) * _APART + array._offset % ALIGNMENT
            made = make_array(storages[real], array._layout, offset, None, array._writeable)
            if bounds := ranges and _bounds(array):
                declare_range(made, *bounds)
            self.stand_ins.setdefault(id(array), made)
        self.arrays = [self.stand_ins[id(array)] for array in arrays]
        self.before = {storage: storage.node for storage in self.storages}
        self.results: dict[Storage, Node] = {}

    def substitute(self, value: Any) -> Any:
        if type(value) in (tuple, list):
            return type(value)(map(self.substitute, value))
        if type(value) is slice and GPUArray in map(type, (value.start, value.stop, value.step)):
            raise _Unrepeatable
        return self.stand_ins[id(value)] if type(value) is GPUArray else value

    def outline(self, result: Any, number: Callable[[Node], int]) -> Any:
        kind = type(result)
        if kind is tuple or kind is list:
            return kind([self.outline(item, number) for item in result])
        if kind is not GPUArray:
            if kind not in _PLAIN and not isinstance(result, numpy.dtype):
                raise _Unrepeatable
            return result
        storage, place = result._storage, (result._layout, result._offset, result._writeable)
        for k, array in enumerate(self.arrays):
            if result is array:
                return _Made(k, None, *place, False)
        if storage in self.storages:
            return _Made(self.storages[storage], None, *place, True)
        if storage.node is None or storage.tape is not self.tape or storage in self.results:
            raise _Unrepeatable
        self.results[storage] = storage.node
        return _Made(number(storage.node), storage.layout, *place, False)

    def transcribe(self, result: Any) -> Transcript:
        written = {k: s.on_device() for s, k in self.storages.items() if s.node is not self.before[s]}
        self.outline(result, lambda node: 0)
        ends = [*self.tape.nodes, *self.results.values(), *written.values()]
        order = postorder(ends, lambda node: node.args)
        held: list[GPUArray] = []
        inputs = [node for node in order if node in self.inputs]
        constants = [node for node in order if node.block is not None]
        # All of them and in their order, so that the plans made for the first call serve the later ones.
        recorded = self.tape.nodes.copy()
        facts = [(node, node.facts) for node in recorded if hasattr(node, "facts")]
        if (
            len(recorded) > MAX_NODES
            or sum(node.op.layout.nbytes for node in constants if "table" not in getattr(node, "facts", ()))
            > MAX_CONSTANT_BYTES
            or not all(describe(found.items(), [], held) for _, found in facts)
            or held
        ):
            raise _Unrepeatable
        numbers: dict[Any, int] = {node: k for k, node in enumerate([*inputs, *constants, *recorded])}
        self.results.clear()
        return Transcript(
            [self.inputs[node] for node in inputs],
            constants,
            [(node.op, [numbers[arg] for arg in node.args], node.offsets, node.data) for node in recorded],
            [(numbers[node], found) for node, found in facts],
            [(k, numbers[node]) for k, node in written.items()],
            self.outline(result, numbers.__getitem__),
        )


def _rehearse(
    tape: Tape,
    run: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    arrays: list[GPUArray],
    ranges: bool,
) -> Transcript | None:
    if tape.rehearsals is None:
        tape.rehearsals = _NoValues(tape.device)
    rehearsal = _Rehearsal(tape.rehearsals, arrays, ranges)
    token = composing.set(rehearsal.tape)
    # In this order, since a writer comes with the first. The second guards the warnings' filters.
    with tape.device.lock, _lock:
        try:
            with warnings.catch_warnings(action="error"):
                named = {name: rehearsal.substitute(value) for name, value in kwargs.items()}
                return rehearsal.transcribe(run(*rehearsal.substitute(args), **named))
        except (_Unrepeatable, Exception):
            # The real call follows, and raises whatever is due.
            return None
        finally:
            rehearsal.tape.nodes.clear()
            composing.reset(token)


def find(
    tape: Tape,
    key: tuple[Any, ...],
    run: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    arrays: list[GPUArray],
) -> Transcript | None:
    known = tape.transcripts
    found = known.get(key, 0)
    if type(found) is not int:
        return found
    if len(known) >= MAX_TRANSCRIPTS:
        known.clear()
    # An implementation would work on a small host operand in NumPy, whose last bits may differ from a
    # transcript's. Equal calls must agree, so a call that mixes the two is rehearsed the first time.
    small = sum(map(is_small, arrays))
    if found < (1 if not small else SMALL_CALLS if small == len(arrays) else 0):
        known[key] = found + 1
        return None
    known[key] = transcript = _rehearse(tape, run, args, kwargs, arrays, key[0] not in WITHOUT_RANGES)
    return transcript
