"""Constant tables that kernels read, kept on each device within a bound."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from ..core.analysis import analysis_of
from ..core.array import GPUArray
from ..core.base import device_node
from ..core.constructors import from_node
from ..core.context import compose
from ..dispatch import current_tape, forget_graphs
from ..dispatch.arguments import as_array
from ..plan.runner import tape_of
from ..runtime.devices import Device
from ..trace.node import Node
from ..trace.tape import Tape

MAX_TABLES = 256
MAX_MEMORY_SHARE = 1 / 64

_tables: defaultdict[Device, dict[Any, Node]] = defaultdict(dict)


def _make(tape: Tape, make: Callable[..., Any], arguments: tuple[Hashable, ...]) -> Node:
    node = device_node(compose(tape, lambda: as_array(make(*arguments))))
    if node.block is None:
        tape.runner.flush(node)
    return node


def _drop(node: Node) -> None:
    """Captured graphs may hold a table only while it is kept here."""
    del analysis_of(node)["table"]
    forget_graphs(node)


def table(make: Callable[..., Any], *arguments: Hashable) -> GPUArray:
    """The vector `make(*arguments)`, on the call's device. The tables used longest ago are dropped."""
    tape, key = current_tape(), (make, *arguments)
    tables, stream = _tables[tape.device], tape.device.stream
    with stream.lock:
        node = tables.pop(key, None)
        if node is None:
            # The call's own tape may be a capture's, which computes nothing.
            node = _make(tape_of(tape.device), make, arguments)
            room = stream.memory.total * MAX_MEMORY_SHARE - node.op.layout.nbytes
            if room < 0:
                return from_node(tape, node)
            while len(tables) >= MAX_TABLES or sum(kept.op.layout.nbytes for kept in tables.values()) > room:
                _drop(tables.pop(next(iter(tables))))
            analysis_of(node)["table"] = True
        tables[key] = node
        return from_node(tape, node)
