"""Ufunc calls: NumPy chooses the loop, once for each signature, and later calls only look it up."""

import functools
import math
import struct
import sys
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy
from numpy._core import umath

from ..runtime.settings import settings
from ..trace.dtypes import DType, Unsupported, glsl_type
from ..trace.layout import Layout, Shape, common_order, dense, named_order
from ..trace.ops import Map
from ..trace.storage import QUEUED_SHARE, Storage
from ..trace.table import COMPLEX_COSTS, UFUNCS
from ..trace.tape import Node, Tape
from .context import composing, error_state, quiet
from .instances import covers_storage, from_host, host_view, new_array
from .recording import assign, map_op, packer

if TYPE_CHECKING:
    from .array import GPUArray

MAX_SIGNATURES = 1 << 14
# The largest whole exponent, and twice the largest half one, that become multiplications.
MAX_WHOLE_EXPONENT = 8
MAX_HALF_EXPONENT = 7

WEAK = (int, float, complex)
SCALARS = frozenset([bool, *WEAK, *(numpy.dtype(code).type for code in "?bBhHiIlLqQefdFD")])

_POWER = numpy.power

Kind = Layout | type  # of an operand: an array's layout, or a scalar's type


class Loop(NamedTuple):
    """One output of a ufunc, for given operands."""

    layout: Layout
    text: str
    types: tuple[str, ...]
    cost: int


def _dtype(kind: Kind) -> Any:
    return kind.dtype if isinstance(kind, Layout) else kind if kind in WEAK else numpy.dtype(kind)


@functools.lru_cache(4096)
def broadcast_shapes(*shapes: Shape) -> Shape:
    # numpy.broadcast_shapes stops at 32 axes.
    rank = max(map(len, shapes), default=0)
    result = []
    for extents in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True):
        distinct = set(extents) - {1}
        if len(distinct) > 1:
            listed = " ".join(str(shape).replace(" ", "") for shape in shapes)
            raise ValueError(f"operands could not be broadcast together with shapes {listed}")
        result.append(distinct.pop() if distinct else 1)
    return tuple(result)


@functools.lru_cache(4096)
def result_layout(dtype: DType, operands: tuple[Layout, ...], order: str | None = "K") -> Layout:
    shape = broadcast_shapes(*(layout.shape for layout in operands))
    axes = named_order(order, None, len(shape))
    if order in ("K", "k", None):
        axes = common_order(operands, shape)
    elif order in ("A", "a") and all(layout.f_contiguous for layout in operands):
        axes = axes[::-1]
    return dense(dtype, shape, axes)


def _name(ufunc: numpy.ufunc) -> str:
    name = ufunc.__name__
    homes = (numpy, umath, sys.modules.get("scipy.special") if name in ("erf", "erfc", "expit") else None)
    if name not in UFUNCS or not any(getattr(home, name, None) is ufunc for home in homes):
        raise Unsupported(f"the ufunc {name} has no kernel")
    return name


@functools.lru_cache(MAX_SIGNATURES)
def resolve(
    tape: Tape,
    ufunc: numpy.ufunc,
    kinds: tuple[Kind, ...],
    outputs: tuple[DType | None, ...] | None = None,
    signature: Any = None,
    casting: Any = "same_kind",
    order: Any = "K",
) -> tuple[Loop, ...]:
    name = _name(ufunc)
    given = (*map(_dtype, kinds), *(outputs or [None] * ufunc.nout))
    options = {} if signature is None else {"signature": signature}
    for dtype in given:
        if isinstance(dtype, numpy.dtype):
            glsl_type(dtype)
    dtypes = ufunc.resolve_dtypes(given, casting=casting, **options)
    types = tuple(map(glsl_type, dtypes[: ufunc.nin]))
    arrays = tuple(kind for kind in kinds if isinstance(kind, Layout))
    suffix = "_".join(dict.fromkeys(types))
    cost = COMPLEX_COSTS.get(name, 4 * UFUNCS[name]) if types[0][0] == "c" else UFUNCS[name]
    placeholders = ", ".join(f"{{{k}}}" for k in range(ufunc.nin))
    loops = []
    for k, dtype in enumerate(dtypes[ufunc.nin :]):
        function = f"{name}{k if ufunc.nout > 1 else ''}_{suffix}"
        layout = result_layout(dtype, arrays, order)
        tape.require(function)
        loops.append(Loop(layout, f"{function}({placeholders})", types, cost))
    return tuple(loops)


def power_loop(tape: Tape, loop: Loop, exponent: Any) -> Loop | None:
    """A loop of the base alone, for a scalar exponent that has a cheaper form than exp and log."""
    type = loop.types[0]
    if isinstance(exponent, complex | numpy.complexfloating) or not abs(exponent) <= MAX_WHOLE_EXPONENT:
        return None
    shortcuts = (
        {2: "square"} if type[0] in "iu" else {2: "square", 0.5: "sqrt", -1: "reciprocal", 1: "positive"}
    )
    if exponent in shortcuts:
        function, argument, cost = shortcuts[exponent], "", UFUNCS[shortcuts[exponent]]
    elif exponent == int(exponent):
        function, argument, cost = "whole_power", f", {int(exponent)}", 12
    elif (2 * exponent) % 1 == 0 and abs(2 * exponent) <= MAX_HALF_EXPONENT:
        function, argument, cost = "half_power", f", {int(2 * exponent)}", 32
    else:
        return None
    if f"{function}_{type}" not in tape.device.stream.shaders.library:
        return None
    return Loop(loop.layout, f"{function}_{type}({{0}}{argument})", (type,), cost)


# A plain tuple, since a named one takes four times as long to unpack.
Signature = tuple[Map, Callable[[Any], bytes]]


def _signature(tape: Tape, key: tuple[Any, ...]) -> Signature | None:
    """Resolve a plain call; None where it needs the full path, which also raises the errors."""
    if key in tape.signatures:
        return None
    ufunc, kinds = key[0], key[1 : 1 + key[0].nin]
    signature = None
    try:
        (loop,) = resolve(tape, ufunc, kinds)
        if ufunc is numpy.power and len(key) > 3 and (cheaper := power_loop(tape, loop, key[3])):
            loop, kinds = cheaper, kinds[:1]
        # Integer powers have their exponents checked.
        if loop.layout.shape and not loop.text.startswith(("power_i", "power_u")):
            operands = tuple(kind if isinstance(kind, Layout) else None for kind in kinds)
            op = map_op(
                tape, loop.layout, operands, loop.text, loop.types, glsl_type(loop.layout.dtype), loop.cost
            )
            pack = packer(loop.types[operands.index(None)]) if None in operands else lambda value: b""
            signature = op, pack
    except (Unsupported, TypeError, ValueError):
        pass
    if len(tape.signatures) >= MAX_SIGNATURES:
        tape.signatures.clear()
    tape.signatures[key] = signature
    return signature


@functools.lru_cache(4096)
def _joint_size(a: Layout, b: Layout) -> int:
    return math.prod(broadcast_shapes(a.shape, b.shape))


# By ufunc and operands, the layout of NumPy's last result on the host. The strides follow from theirs.
_host_results: dict[tuple[Any, ...], Layout] = {}


def _adopt(tape: Tape, key: tuple[Any, ...], result: Any) -> "GPUArray":
    array = from_host(tape, result)
    if len(_host_results) >= MAX_SIGNATURES:
        _host_results.clear()
    # Some other dtypes, such as StringDType, are a new object in each array.
    if array._layout.type:
        _host_results[key] = array._layout
    return array


def _uploaded(array: "GPUArray") -> Node | None:
    """For a small operand of a large operation. A single value travels as a parameter instead."""
    storage = array._storage
    is_plain = array._layout.size > 1 and storage.layout.size < settings.min_size and storage.layout.type
    return storage.on_device() if is_plain else None


def _beside(array: "GPUArray", host: Any) -> "GPUArray | None":
    """A copy of a small NumPy array that meets a large array on the device."""
    storage, min_size = array._storage, settings.min_size
    is_large = type(storage) is Storage and storage.host is None and array._layout.size >= min_size
    if is_large and 1 < host.size < min_size and host.dtype.kind in "biufc":
        return from_host(storage.tape, host.copy("K"))
    return None


# The two functions below are the hot path, so they repeat what `recording.record` does, for the usual
# operands only: 1.5 µs a call, where the full path takes 10. They give None for anything else.


def unary(ufunc: numpy.ufunc, a: "GPUArray") -> Any:
    storage, layout = a._storage, a._layout
    if type(storage) is not Storage:
        return None
    tape, node, key = storage.tape, storage.node, (ufunc, layout)
    if storage.host is not None and (layout.size < settings.min_size or tape.is_cpu):
        if not layout.shape:
            return None
        result, known = ufunc(a._host if a._host_of is storage.host else host_view(a)), _host_results.get(key)
        return new_array(tape, known, None, result) if known else _adopt(tape, key, result)
    if node is None or error_state() is not quiet[0] or warnings.filters != quiet[1]:
        return None
    if a._offset and a._offset % layout.dtype.itemsize:
        return None
    signature = tape.signatures.get(key) or _signature(tape, key)
    if signature is None:
        return None
    op = signature[0]
    return new_array(tape, op.layout, tape.record(op, (node,), (a._offset,)), None)


def binary(ufunc: numpy.ufunc, a: Any, b: Any, in_place: bool = False) -> Any:
    key: tuple[Any, ...]
    scalar: Any = None
    # A selection has a stand-in for its storage, and any look at that would resolve it.
    if type(a) is type(b):
        array, key = a, (ufunc, a._layout, b._layout)
        storage, other = a._storage, b._storage
        if type(storage) is not Storage or type(other) is not Storage or other.tape is not storage.tape:
            return None
    else:
        if type(b) in SCALARS:
            array, scalar, key = a, b, (ufunc, a._layout, type(b))
        elif type(a) in SCALARS:
            array, scalar, key = b, a, (ufunc, type(a), b._layout)
        elif type(b) is numpy.ndarray and (copy := _beside(a, b)) is not None:
            return binary(ufunc, a, copy, in_place)
        elif type(a) is numpy.ndarray and (copy := _beside(b, a)) is not None:
            return binary(ufunc, copy, b)
        else:
            return None
        storage = other = array._storage
        if type(storage) is not Storage:
            return None
    tape, min_size = storage.tape, settings.min_size

    if (host := storage.host) is not None and other.host is not None:
        layout, known = array._layout, _host_results.get(key)
        size = known.size if known else layout.size if scalar is not None else _joint_size(layout, b._layout)
        if size < min_size or tape.is_cpu:
            if not layout.shape:
                return None
            x = array._host if array._host_of is host else host_view(array, host)
            y = scalar if scalar is not None else b._host if b._host_of is other.host else host_view(b)
            if array is not a:
                x, y = y, x
            if not in_place:
                return new_array(tape, known, None, ufunc(x, y)) if known else _adopt(tape, key, ufunc(x, y))
            with tape.device.lock:
                # Unless another thread has just moved it.
                if storage.host is host:
                    try:
                        ufunc(x, y, x)
                    finally:
                        storage.node, storage.host = None, host
                    return a

    if ufunc is _POWER and b is scalar:
        key += (b if abs(b) <= MAX_WHOLE_EXPONENT and 2 * b.real % 1 == 0 else math.inf,)
    signature = tape.signatures.get(key) or _signature(tape, key)
    if not signature or error_state() is not quiet[0] or warnings.filters != quiet[1]:
        return None
    if array._offset and array._offset % array._layout.dtype.itemsize:
        return None
    if scalar is None and b._offset and b._offset % b._layout.dtype.itemsize:
        return None
    op, pack = signature
    if in_place and (op.layout.shape != a._layout.shape or op.layout.dtype != a._layout.dtype):
        return None
    first, second = storage.node, other.node
    # Composed functions must not change where arrays live, since their transcripts would not.
    if op.layout.size >= min_size:
        if (storage.accesses or other.accesses) and not composing.get():
            storage.accesses = other.accesses = 0
        if (first is None or second is None) and scalar is None:
            first, second = first or _uploaded(a), second or _uploaded(b)
    elif (storage.layout.size >= min_size or other.layout.size >= min_size) and not composing.get():
        if storage.host is not None or other.host is not None:
            return None
        (storage if storage.layout.size >= min_size else other).note_access(QUEUED_SHARE, op.layout)
    if first is None or second is None:
        return None
    if scalar is None:
        node = tape.record(op, (first, second), (a._offset, b._offset))
    else:
        try:
            data = pack(scalar)
        except (struct.error, OverflowError, TypeError):
            return None
        node = tape.record(op, (first,), (array._offset,), data)
    if not in_place:
        return new_array(tape, op.layout, node, None)
    if op.layout is a._layout and covers_storage(a):
        storage.node, storage.host = node, None
        return a
    try:
        assign(a, new_array(tape, op.layout, node, None))
    except Unsupported:
        return None
    return a
