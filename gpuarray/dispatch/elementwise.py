"""Operators, and ufuncs without keywords, on arrays and scalars. NumPy chooses the loop once for each signature."""

import math
import struct
from collections.abc import Callable
from typing import Any, Final

import numpy
from numpy import ndarray

from ..core.array import GPUArray
from ..core.base import covers_storage, host_view
from ..core.constructors import from_host, new_array
from ..core.errors import STRICT, error_mode
from ..core.loops import MAX_WHOLE_EXPONENT, packer, power_loop, resolve
from ..core.nodes import is_pinned_part, map_op
from ..core.recording import assign
from ..core.trees import Args, Keywords
from ..runtime.events import interceptors
from ..trace.dtypes import SCALARS, Unsupported, glsl_type
from ..trace.layout import Layout, broadcast_shapes
from ..trace.node import Node
from ..trace.ops import Map
from ..trace.storage import Storage
from ..trace.tape import Tape
from .calls import call
from .placement import is_host_sized, runs_on_host
from .signatures import SIGNATURES

_POWER: Final = numpy.power


class Elementwise:
    """A ufunc for operands of given kinds: each is an array's layout, or a scalar's type."""

    __slots__ = ("size", "host_layout", "op", "pack", "_is_resolved")

    def __init__(self, ufunc: numpy.ufunc, kinds: tuple[Any, ...]) -> None:
        self.size = 0  # the result's; 0 leaves the call to the general path, which also raises the errors
        self.host_layout: Layout | None = None  # of NumPy's result, once it has given one
        self.op: Map | None = None
        self.pack: Callable[[Any], bytes] | None = None  # for a scalar operand
        self._is_resolved = False
        shapes = [kind.shape for kind in kinds if type(kind) is Layout]
        is_plain = all([type(kind) is Layout or kind in SCALARS for kind in kinds[: ufunc.nin]])
        if is_plain and any(shapes) and ufunc.nout == 1 and ufunc.signature is None:
            try:
                self.size = math.prod(broadcast_shapes(*shapes))
            except ValueError:
                self.size = 0

    def resolve(self, tape: Tape, ufunc: numpy.ufunc, kinds: tuple[Any, ...]) -> Map | None:
        """Small work never asks, and so does not open the device. A third kind is a small exponent."""
        if self._is_resolved:
            return self.op
        try:
            (loop,) = resolve(tape.device, ufunc, kinds[: ufunc.nin])
            loop = (len(kinds) > 2 and power_loop(tape.device, loop, kinds[2])) or loop
            operands = tuple([kind if type(kind) is Layout else None for kind in kinds[: len(loop.types)]])
            self.pack = packer(loop.types[operands.index(None)]) if None in operands else None
            # Integer powers have their exponents checked.
            if loop.opcode.name != "power" or loop.types[0][0] not in "iu":
                result_type = glsl_type(loop.layout.dtype)
                self.op = map_op(
                    tape.device, loop.layout, operands, loop.opcode, loop.types, result_type, loop.cost
                )
        except (Unsupported, TypeError, ValueError):
            pass
        self._is_resolved = True
        return self.op


def _uploaded(array: GPUArray) -> Node:
    if array._layout.size == 1 or is_pinned_part(array):
        raise Unsupported("less than its storage will do")
    return array._storage.on_device()


def elementwise(ufunc: numpy.ufunc, on_host: Callable[..., Any], a: Any, b: Any, in_place: bool) -> Any:
    """`on_host(a, b)`, or None to leave it to `call`. One of the two is an array; a unary ufunc has None for `b`."""
    first: GPUArray = a if type(a) is GPUArray else b
    last: GPUArray = b if type(b) is GPUArray else a
    # Any look at a selection's proxy for its storage would resolve it.
    if type(first._storage) is not Storage or type(last._storage) is not Storage or interceptors:
        return None
    storage: Storage = first._storage
    other: Storage = last._storage
    tape = storage.tape
    key: tuple[Any, ...]
    scalar: Any
    if first is not a:
        scalar, key = a, (tape, ufunc, type(a), last._layout)
    elif last is not b:
        scalar, key = b, (tape, ufunc, first._layout, type(b))
        if ufunc is _POWER and type(b) in SCALARS and abs(b) <= MAX_WHOLE_EXPONENT and 2 * b.real % 1 == 0:
            key += (b,)
    elif other.tape is tape:
        scalar, key = None, (tape, ufunc, first._layout, last._layout)
    else:
        return None
    found: Elementwise = SIGNATURES.get(key) or SIGNATURES.add(key, Elementwise(ufunc, key[2:]))
    if not found.size or (in_place and not first._writeable):
        if (
            type(scalar) is ndarray
            and scalar.ndim
            and scalar.dtype.kind in "biufc"
            and is_host_sized(scalar.size)
        ):
            copy = from_host(tape, scalar.copy("K"))
            return elementwise(ufunc, on_host, a if a is first else copy, copy if a is first else b, in_place)
        return None

    if runs_on_host(tape, found.size, [first] if first is last else [first, last]):
        y = b if b is not last else last._host if last._host_of is other.host else host_view(last)
        if in_place:
            with tape.device.lock:
                host = storage.host if first._host_of is storage.host else storage.on_host()
                try:
                    on_host(first._host if first._host_of is host else host_view(first, host), y)
                finally:
                    storage.node, storage.host = None, host
            return a
        x = a if a is not first else first._host if first._host_of is storage.host else host_view(first)
        result = on_host(x) if y is None else on_host(x, y)
        if found.host_layout:
            return new_array(tape, found.host_layout, None, result)
        result = from_host(tape, result)
        # Some other dtypes, such as StringDType, are a new object in each array.
        found.host_layout = result._layout if result._layout.type else None
        return result

    op = found.op or found.resolve(tape, ufunc, key[2:])
    if op is None or error_mode() == STRICT:
        return None
    layout = op.layout
    if in_place and layout is not first._layout and (layout.shape != a.shape or layout.dtype != a.dtype):
        return None
    offset, last_offset = first._offset, last._offset
    if (offset or last_offset) and (
        offset % first._layout.dtype.itemsize or last_offset % last._layout.dtype.itemsize
    ):
        return None
    try:
        node = storage.node or _uploaded(first)
        if first is a and last is b:
            node = tape.record(op, (node, other.node or _uploaded(last)), (offset, last_offset))
        else:
            node = tape.record(op, (node,), (offset,), found.pack(scalar) if found.pack else b"")
        if not in_place:
            return new_array(tape, layout, node, None)
        if layout is first._layout and covers_storage(first) and not storage.pinned:
            storage.node, storage.host = node, None
        else:
            assign(a, new_array(tape, layout, node, None))
        return a
    except (Unsupported, struct.error, OverflowError, TypeError):
        return None


def call_ufunc(ufunc: numpy.ufunc, method: str, args: Args, kwargs: Keywords) -> Any:
    if method != "__call__":
        return call(getattr(ufunc, method), args, kwargs)
    if not kwargs and len(args) == ufunc.nin <= 2:
        a, b = args[0], args[1] if len(args) == 2 else None
        if type(a) is GPUArray or type(b) is GPUArray:
            if (result := elementwise(ufunc, ufunc, a, b, False)) is not None:
                return result
        elif type(a) in SCALARS and type(args[-1]) in SCALARS:
            return ufunc(*args)
    if ufunc.nin < len(args) <= ufunc.nargs and "out" not in kwargs:
        outs = args[ufunc.nin :] + (None,) * (ufunc.nargs - len(args))
        args, kwargs = args[: ufunc.nin], {**kwargs, "out": outs}
    return call(ufunc, args, kwargs)
