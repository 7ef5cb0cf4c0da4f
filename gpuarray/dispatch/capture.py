"""Transcripts: what an implementation records for given layouts, so that later calls need not run it.

A composed function takes tens of microseconds to work out a handful of nodes, and works out the same ones
every time. So on its second call it is also run on stand-ins without values. If it gets through without
asking for any, the nodes it recorded are kept, and copied onto the tape from then on.
"""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy

from ..codegen.terms import postorder
from ..core.array import GPUArray
from ..core.context import compose, is_strict, narrowing
from ..core.instances import covers_storage, is_addressable, is_small, make_array
from ..core.muting import muted_warnings
from ..core.ranges import Range, declare_range, known_range
from ..runtime.devices import Device
from ..runtime.settings import settings
from ..trace.layout import WIDEST_ACCESS, Layout
from ..trace.storage import Storage, make_storage
from ..trace.tape import Node, Tape, leaf
from . import bfloat16
from .replay import APART, Made, Transcript, picker, playable

MAX_TRANSCRIPTS = 4096
MAX_NODES = 200
# A call on small host arrays gains little from a transcript, so it must come this often first.
SMALL_CALLS = 8
MAX_ITEMS = 64
# Constants that a transcript holds stay in device memory. Those of tables.py have a bound of their own.
MAX_CONSTANT_BYTES = 4096

# Narrower integers are bounded well enough by their dtype.
_INDEX_TYPES = frozenset(("i32", "u32", "i64", "u64"))
_PLAIN = frozenset((int, bool, str, type(None), type(...), type, Layout, type(numpy._NoValue)))
# In place of a transcript: the implementation asks what is known of its operands' ranges, so each set of
# those has a transcript of its own. Working them out takes longer than the rest of a call.
_BY_RANGES = object()


class _Unrepeatable(BaseException):
    """Not an Exception, so that no implementation handles it."""


class _NoValues(Tape):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.limit = sys.maxsize

    def download(self, *args: Any) -> None:
        raise _Unrepeatable

    def upload(self, layout: Layout, data: Any) -> Node:
        if len(data) > MAX_CONSTANT_BYTES:
            raise _Unrepeatable
        return self.device.tape.upload(layout, data)


def refuse_capture(tape: Tape) -> None:
    """For work that a transcript cannot hold: a timing, or a look at an operand's notes or at where it starts."""
    if type(tape) is _NoValues:
        raise _Unrepeatable


def _bounds(array: GPUArray) -> Range | None:
    """What is known of an index array's values. It decides whether indexing must look at them."""
    node = array._storage.node
    is_known = (
        array._layout.type in _INDEX_TYPES and node and (node.block is None or hasattr(node, "analysis"))
    )
    return known_range(array) if is_known else None


def describe(values: Iterable[Any], key: list[Any], arrays: list[GPUArray]) -> bool:
    """Add all that an implementation can know of its arguments to `key`, but for their ranges.

    False if that is not possible.
    """
    for value in values:
        kind = type(value)
        if kind is GPUArray:
            storage, layout = value._storage, value._layout
            node = storage.node
            if not is_addressable(value):
                return False
            whole = node.op.layout if node else storage.layout
            if node is None and (storage.pinned or whole.size == 1 or not storage.tape.holds(whole)):
                return False
            is_plain = layout is whole and value._writeable
            key.append(
                layout if is_plain else (layout, value._offset % WIDEST_ACCESS, value._writeable, whole)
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
            if len(value) > MAX_ITEMS or not describe(value, key, arrays):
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
                node = nodes.setdefault(real.node or real, leaf(layout))
                storages[real] = make_storage(tape, layout, node, None)
                self.inputs.setdefault(node, k)
                self.storages[storages[real]] = k
            offset = 0 if covers_storage(array) else (k + 1) * APART + array._offset % WIDEST_ACCESS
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
                return Made(k, None, *place, False)
        if storage in self.storages:
            return Made(self.storages[storage], None, *place, True)
        if storage.node is None or storage.tape is not self.tape or storage in self.results:
            raise _Unrepeatable
        self.results[storage] = storage.node
        return Made(number(storage.node), storage.layout, *place, False)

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
        facts = [(node, node.analysis) for node in recorded if hasattr(node, "analysis")]
        if (
            len(recorded) > MAX_NODES
            or sum(
                node.op.layout.nbytes for node in constants if "table" not in getattr(node, "analysis", ())
            )
            > MAX_CONSTANT_BYTES
            or not all(describe(found.items(), [], held) for _, found in facts)
            or held
        ):
            raise _Unrepeatable
        numbers: dict[Any, int] = {node: k for k, node in enumerate([*inputs, *constants, *recorded])}
        self.results.clear()
        outline = self.outline(result, numbers.__getitem__)
        whole = numbers.get(result._storage.node) if type(result) is GPUArray else None
        layout = whole is not None and result._storage.node.op.layout
        return Transcript(
            [self.inputs[node] for node in inputs],
            constants,
            [(n.op, picker([numbers[arg] for arg in n.args]), playable(n.offsets), n.data) for n in recorded],
            [(numbers[node], found) for node, found in facts],
            [(k, numbers[node]) for k, node in written.items()],
            outline,
            whole if outline == (whole, layout, layout, 0, True, False) else None,
        )

    def asked_for_ranges(self) -> bool:
        """A node gets its notes when someone first looks at them."""
        is_index = any(array._layout.type in _INDEX_TYPES for array in self.arrays)
        return is_index and any(hasattr(node, "analysis") for node in self.inputs)


def _rehearse(
    tape: Tape,
    run: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    arrays: list[GPUArray],
    ranges: bool,
) -> Any:
    with tape.device.lock:
        # Taken for the while, since a handler may rehearse in the middle of this.
        stage, tape.rehearsals = tape.rehearsals or _NoValues(tape.device), None
        rehearsal = _Rehearsal(stage, arrays, ranges)
        try:
            with muted_warnings() as warned:
                named = {name: rehearsal.substitute(value) for name, value in kwargs.items()}
                result = compose(stage, run, *rehearsal.substitute(args), **named)
            found = None if warned else rehearsal.transcribe(result)
        except (_Unrepeatable, Exception):
            # The real call follows, and raises whatever is due.
            found = None
        finally:
            stage.nodes.clear()
            tape.rehearsals = stage
    return _BY_RANGES if not ranges and rehearsal.asked_for_ranges() else found


def _is_due(calls: int, arrays: list[GPUArray]) -> bool:
    # An implementation would work on a small host operand in NumPy, whose last bits may differ from a
    # transcript's. Equal calls must agree, so a call that mixes the two is rehearsed the first time.
    small = sum(map(is_small, arrays))
    return calls >= (1 if not small else SMALL_CALLS if small == len(arrays) else 0)


def _has_state(function: Any) -> bool:
    return type(getattr(function, "__self__", None)).__module__.startswith("numpy.random")


def transcript_of(
    function: Any, run: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], tape: Tape
) -> tuple[Transcript | None, list[GPUArray]]:
    """That of `run(*args, **kwargs)`, if it has one by now, and the arrays to play it on."""
    words = [function, settings.min_size, narrowing.get()]
    arrays: list[GPUArray] = []
    if tape.is_cpu or is_strict() or not describe(args, words, arrays):
        return None, arrays
    if kwargs:
        words += kwargs
        if not describe(kwargs.values(), words, arrays):
            return None, arrays
    for array in arrays:
        if array._storage.tape is not tape:
            return None, arrays
    known, key = tape.transcripts, tuple(words)
    found = known.get(key, 0)
    if type(found) is Transcript or found is None:
        return found, arrays
    if _has_state(function) or (found == 0 and bfloat16.is_refused(function, run, args, kwargs)):
        return None, arrays
    if len(known) >= MAX_TRANSCRIPTS:
        known.clear()
    calls = 0
    if type(found) is int and _is_due(found, arrays):
        calls, found = found, _rehearse(tape, run, args, kwargs, arrays, False)
        known[key] = found
    if found is _BY_RANGES:
        key = (key, *map(_bounds, arrays))
        found = known.get(key, calls)
        if type(found) is int and _is_due(found, arrays):
            found = known[key] = _rehearse(tape, run, args, kwargs, arrays, True)
    if type(found) is not int:
        return found, arrays
    known[key] = found + 1
    return None, arrays
