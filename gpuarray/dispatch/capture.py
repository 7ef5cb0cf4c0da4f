"""Capture: what an implementation records for a signature, so that later calls need not run it.

A composed function takes tens of microseconds to work out a handful of nodes, and works out the same ones
every time. So on its second call it is also run on placeholders without values. If it gets through without
asking for any, the nodes it recorded are kept, and replayed onto the tape from then on.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numpy

from ..codegen.terms import postorder
from ..core.array import GPUArray
from ..core.base import covers_storage, is_addressable
from ..core.constructors import make_array
from ..core.context import compose
from ..core.errors import STRICT, error_mode
from ..core.muting import muted_warnings
from ..core.ranges import Range, declare_range, known_range
from ..core.trees import Args, Keywords, leaves, map_tree, mapped, mapped_keywords
from ..runtime.devices import Device
from ..trace.layout import WIDEST_ACCESS, Layout
from ..trace.node import Node, leaf
from ..trace.storage import Storage, make_storage
from ..trace.support import holds
from ..trace.tape import Tape
from .placement import current_tape, is_small
from .replay import APART, CapturedGraph, Made, getter, replayable
from .signatures import PLAIN, SIGNATURES, Signature, describe, signature_of

MAX_NODES = 200
# A call on small host arrays gains little from a captured graph, so it must come this often first.
SMALL_CALLS = 8
# Constants that a graph holds stay in device memory. Those of routines/tables.py have a bound of their own.
MAX_CONSTANT_BYTES = 4096

# Narrower integers are bounded well enough by their dtype.
_INDEX_TYPES = frozenset(("i32", "u32", "i64", "u64"))

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Unrepeatable(BaseException):
    """Not an Exception, so that no implementation handles it."""


class _NoValues(Tape):
    """It is its own runner, and runs nothing."""

    def __init__(self, device: Device) -> None:
        super().__init__(device, lambda _: self)
        self.limit = sys.maxsize

    def upload(self, layout: Layout, data: Any) -> Node:
        if len(data) > MAX_CONSTANT_BYTES:
            raise _Unrepeatable
        return self.device.tape.upload(layout, data)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _Unrepeatable

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        pass

    download = cut = flush = finish = _refuse
    take_turn = note_large = _ignore


def refuse_capture() -> None:
    """For work that a graph cannot hold: a timing, or a look at an operand's analysis or at where it starts."""
    if type(current_tape()) is _NoValues:
        raise _Unrepeatable


def _bounds(array: GPUArray) -> Range | None:
    """What is known of an index array's values. It decides whether indexing must look at them."""
    node = array._storage.node
    is_known = (
        array._layout.type in _INDEX_TYPES and node and (node.block is None or hasattr(node, "analysis"))
    )
    return known_range(array) if is_known else None


def _is_made_of_arrays(result: Any) -> bool:
    """Or of what does not change, in plain tuples and lists."""
    if type(result) in (tuple, list):
        return all(map(_is_made_of_arrays, result))
    return type(result) is GPUArray or type(result) in PLAIN or isinstance(result, numpy.dtype)


class _Capture:
    def __init__(self, tape: Tape, arrays: list[GPUArray], ranges: bool) -> None:
        self.tape = tape
        self.placeholders: dict[int, GPUArray] = {}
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
            self.placeholders.setdefault(id(array), made)
        self.arrays = [self.placeholders[id(array)] for array in arrays]
        self.before = {storage: storage.node for storage in self.storages}
        self.results: dict[Storage, Node] = {}

    def substitute(self, value: Any) -> Any:
        return self.placeholders.get(id(value), value)

    def outline(self, number: Callable[[Node], int], result: Any) -> Any:
        if type(result) is not GPUArray:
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

    def graph(self, result: Any) -> CapturedGraph:
        written = {k: s.on_device() for s, k in self.storages.items() if s.node is not self.before[s]}
        if not _is_made_of_arrays(result):
            raise _Unrepeatable
        map_tree(functools.partial(self.outline, lambda node: 0), result)
        ends = [*self.tape.nodes, *self.results.values(), *written.values()]
        order = postorder(ends, lambda node: node.args)
        inputs = [node for node in order if node in self.inputs]
        constants = [node for node in order if node.block is not None]
        # All of them and in their order, so that the plans made for the first call serve the later ones.
        recorded = self.tape.nodes.copy()
        analyses = [(node, node.analysis) for node in recorded if hasattr(node, "analysis")]
        if (
            len(recorded) > MAX_NODES
            or sum(
                node.op.layout.nbytes for node in constants if "table" not in getattr(node, "analysis", ())
            )
            > MAX_CONSTANT_BYTES
            or not all(describe(found.items(), []) for _, found in analyses)
        ):
            raise _Unrepeatable
        numbers: dict[Any, int] = {node: k for k, node in enumerate([*inputs, *constants, *recorded])}
        self.results.clear()
        outline = map_tree(functools.partial(self.outline, numbers.__getitem__), result)
        is_whole = type(outline) is Made and outline.storage is outline.layout and outline.writeable
        return CapturedGraph(
            [self.inputs[node] for node in inputs],
            constants,
            [
                (n.op, getter([numbers[arg] for arg in n.args]), replayable(n.offsets), n.data)
                for n in recorded
            ],
            [(numbers[node], found) for node, found in analyses],
            [(k, numbers[node]) for k, node in written.items()],
            outline,
            outline.source if is_whole and not outline.offset else None,
            bool(inputs or recorded),
        )

    def asked_for_ranges(self) -> bool:
        """A node gets its analysis when someone first looks at them."""
        is_index = any(array._layout.type in _INDEX_TYPES for array in self.arrays)
        return is_index and any(hasattr(node, "analysis") for node in self.inputs)


def _has_node(array: GPUArray) -> bool:
    """Whether it is on the device, or may be put there."""
    storage = array._storage
    may_move = not storage.is_pinned() and storage.layout.size > 1 and holds(array.device, storage.layout)
    return is_addressable(array) and (storage.node is not None or may_move)


def _capture(
    signature: Signature,
    run: Callable[..., Any],
    args: Args,
    kwargs: Keywords,
    arrays: list[GPUArray],
    tape: Tape,
    ranges: bool,
) -> None:
    if not tape.is_cpu and error_mode() != STRICT and all(map(_has_node, arrays)):
        apart = _NoValues(tape.device)
        capture = _Capture(apart, arrays, ranges)
        try:
            with tape.device.lock, muted_warnings() as warned:
                substitute = capture.substitute
                result = compose(apart, run, *mapped(substitute, args), **mapped_keywords(substitute, kwargs))
            graph = None if warned else capture.graph(result)
        except (_Unrepeatable, Exception):
            # The real call follows, and raises whatever is due.
            graph = None
        finally:
            apart.nodes.clear()
        signature.by_ranges = not ranges and capture.asked_for_ranges()
        signature.graph = None if signature.by_ranges else graph
    signature.is_open = False


def _is_due(calls: int, arrays: list[GPUArray]) -> bool:
    # An implementation would work on a small host operand in NumPy, whose last bits may differ from a
    # graph's. Equal calls must agree, so a call that mixes the two is captured the first time.
    small = sum(map(is_small, arrays))
    return calls >= (1 if not small else SMALL_CALLS if small == len(arrays) else 0)


def captured_graph(
    signature: Signature,
    tape: Tape,
    run: Callable[..., Any],
    args: Args,
    kwargs: Keywords,
    arrays: list[GPUArray],
) -> CapturedGraph | None:
    """That of `run(*args, **kwargs)`, if it has one by now."""
    if signature.is_open and _is_due(signature.calls, arrays):
        _capture(signature, run, args, kwargs, arrays, tape, False)
    if signature.by_ranges:
        key = (signature, *map(_bounds, arrays))
        signature = SIGNATURES.get(key) or SIGNATURES.add(key, Signature(signature.calls))
        if signature.is_open and _is_due(signature.calls, arrays):
            _capture(signature, run, args, kwargs, arrays, tape, True)
    signature.calls += signature.is_open
    return signature.graph


def graph_of(
    function: Any, run: Callable[..., Any], args: Args, kwargs: Keywords
) -> tuple[CapturedGraph | None, list[GPUArray]]:
    """The same from inside an implementation, with the arrays to replay it on."""
    tape, arrays = current_tape(), [x for x in leaves((*args, *kwargs.values())) if type(x) is GPUArray]
    # While a caller is being captured, its graph takes these nodes too.
    signature = signature_of(tape, function, args, kwargs, arrays) if tape is tape.device.tape else None
    if signature is None:
        return None, arrays
    return signature.graph or captured_graph(signature, tape, run, args, kwargs, arrays), arrays


def captured(run: _Function) -> _Function:
    """For the parts, between its waits, of an implementation that reads values. Their arguments seldom change."""

    @functools.wraps(run)
    def replayed(*args: Any) -> Any:
        graph, arrays = graph_of(run, run, args, {})
        if graph is None or (arrays and all(map(is_small, arrays))):
            return run(*args)
        return graph.replay(current_tape(), arrays)

    return cast(_Function, replayed)


def forget_graphs(constant: Node) -> None:
    """Drop those that hold it."""
    for key, found in list(SIGNATURES.items()):
        if type(found) is Signature and found.graph and constant in found.graph.constants:
            SIGNATURES.pop(key, None)
