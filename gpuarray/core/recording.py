"""The primitives: each puts one operation on the tape, whatever the size of its operands."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from ..runtime.devices import Device
from ..trace.dtypes import DTYPES, DType, LeftToHost, Unsupported, glsl_type, is_real_float, scalar_bytes
from ..trace.layout import MAX_ELEMENTS, Layout, Shape, broadcast, dense
from ..trace.ops import COPY, Call, Empty, Gather, Iota, Op, Opcode, Reduce, Roll, Update, interned
from ..trace.overlap import overlaps_itself
from ..trace.support import checked, checked_result, require
from ..trace.table import identity
from ..trace.tape import Tape
from .array import GPUArray
from .base import covers_storage, host_view
from .constructors import from_node, new_array
from .nodes import check_addressable, map_op, node_of, packed, record


def common_tape(operands: Sequence[Any]) -> Tape | None:
    """That of the arrays among the operands. Arrays on "cpu" count as host operands beside a GPU's."""
    found: Tape | None = None
    for place, operand in enumerate(operands):
        if type(operand) is GPUArray and (tape := operand._storage.tape) is not found:
            if found is not None and not found.is_cpu and not tape.is_cpu:
                raise ValueError(
                    f"operand {place} is on {tape.device}, but an earlier one is on {found.device}; "
                    "move one with to_device()"
                )
            found = tape if found is None or found.is_cpu else found
    return found


def _recorded(tape: Tape, op: Op, arrays: Sequence[GPUArray], data: bytes = b"") -> GPUArray:
    return new_array(tape, op.layout, record(tape, op, arrays, data), None)


def _require_narrow(*counts: int) -> None:
    if max(counts) > MAX_ELEMENTS:
        raise Unsupported(f"its kernel takes at most {MAX_ELEMENTS:,} elements")


def _reach(array: GPUArray) -> int:
    """How many elements the array has, or its storage would have in its dtype."""
    return max(array._layout.size, array._storage.layout.nbytes // array._layout.dtype.itemsize)


def _detached(array: GPUArray) -> GPUArray:
    return from_node(array._storage.tape, packed(array))


def record_map(
    layout: Layout,
    opcode: Opcode,
    operands: Sequence[Any],
    types: Sequence[str] | None = None,
    result_type: str | None = None,
    cost: int = 1,
    tape: Tape | None = None,
) -> GPUArray:
    """A new array whose elements are `opcode` of the operands, broadcast and each cast to its type.

    Types default to the layout's. Scalars are converted as NumPy converts them on assignment.
    """
    tape = tape or common_tape(operands)
    assert tape is not None
    own = glsl_type(layout.dtype)
    types = tuple(types or [own] * len(operands))
    layouts: list[Layout | None] = []
    arrays, data = [], b""
    for operand, name in zip(operands, types, strict=True):
        if type(operand) is not GPUArray:
            data += scalar_bytes(operand, DTYPES[name])
            layouts.append(None)
        elif operand._storage.node is None and operand._layout.size == 1 and operand._layout.type == name:
            # A single value on the host travels as a parameter.
            broadcast(operand._layout, layout.shape)
            data += host_view(operand).tobytes().ljust(4, b"\0")
            layouts.append(None)
        else:
            arrays.append(operand)
            layouts.append(operand._layout)
    return _recorded(
        tape,
        map_op(tape.device, layout, tuple(layouts), opcode, types, result_type or own, cost),
        arrays,
        data,
    )


def empty(tape: Tape, layout: Layout) -> GPUArray:
    return _recorded(tape, interned(Empty, checked_result(tape.device, layout), ()), ())


def full(tape: Tape, layout: Layout, value: Any) -> GPUArray:
    return record_map(layout, COPY, [value], tape=tape)


def iota(tape: Tape, length: int, dtype: DType) -> GPUArray:
    if dtype.kind in "iu" and dtype.itemsize == 4:
        _require_narrow(length)
    return _recorded(tape, interned(Iota, checked_result(tape.device, dense(dtype, (length,))), ()), ())


def copy(array: GPUArray, layout: Layout) -> GPUArray:
    """The array, broadcast and cast to a dense layout."""
    tape = array._storage.tape
    if layout is array._layout and covers_storage(array) and not tape.is_cpu:
        # Nodes never change, so a plain copy shares the original's until one of the two is written.
        return new_array(tape, layout, node_of(tape, array), None)
    return record_map(layout, COPY, [array])


def roll(array: GPUArray, shifts: Shape, order: Shape) -> GPUArray:
    tape, source = array._storage.tape, array._layout
    layout = checked_result(tape.device, dense(source.dtype, source.shape, order))
    return _recorded(tape, interned(Roll, layout, (checked(tape.device, source),), shifts), [array])


def gather(source: GPUArray, moves: GPUArray, order: Shape | None = None) -> GPUArray:
    """Each element of `source`, read `moves` elements further on in its storage; both have one shape.

    The caller has checked the bounds. A move that leaves the storage reads some other element of it.
    """
    _require_narrow(_reach(source))
    tape = common_tape([source, moves])
    assert tape is not None
    layout = checked_result(tape.device, dense(source._layout.dtype, source._layout.shape, order))
    operands = checked(tape.device, source._layout), checked(tape.device, moves._layout)
    return _recorded(tape, interned(Gather, layout, operands), [source, moves])


def reduce(ufunc: numpy.ufunc, array: GPUArray, axes: Shape, dtype: DType) -> GPUArray:
    """Combine over sorted axes, in `dtype`, in an order that the layout fixes."""
    tape = array._storage.tape
    source = checked(tape.device, array._layout)
    kept = [axis for axis in range(len(source.shape)) if axis not in axes]
    order = tuple(kept.index(axis) for axis in source.order if axis in kept)
    layout = checked_result(tape.device, dense(dtype, tuple(source.shape[axis] for axis in kept), order))
    # As in NumPy, float16 sums and products are rounded once, at the end.
    working = numpy.dtype(numpy.float32) if is_real_float(dtype) and dtype.itemsize == 2 else dtype
    require(tape.device, f"{ufunc.__name__}_{glsl_type(working)}")
    start = scalar_bytes(identity(ufunc, working), working)
    op = interned(Reduce, layout, (source,), axes, ufunc.__name__, glsl_type(working), start)
    return _recorded(tape, op, [array])


def _call_op(tape: Tape, layout: Layout, arrays: Sequence[GPUArray], data: bytes, *fields: Any) -> Call:
    operands = (*(checked(tape.device, array._layout) for array in arrays), *[None] * (len(data) // 4))
    return interned(Call, layout, operands, *fields)


def call(
    build: Callable[..., None], layout: Layout, arrays: Sequence[GPUArray], *arguments: Any, data: bytes = b""
) -> GPUArray:
    """A new array, filled by the launches that `build(launcher, *arguments)` adds.

    The arguments are hashable, and part of the plan. `data`, in whole words, may change from call to call.
    """
    _require_narrow(layout.size, *(array._layout.size for array in arrays))
    arrays = [_detached(array) if _reach(array) > MAX_ELEMENTS else array for array in arrays]
    tape = common_tape(arrays)
    assert tape is not None
    return _recorded(
        tape,
        _call_op(tape, checked_result(tape.device, layout), arrays, data, build, arguments, False),
        arrays,
        data,
    )


def _writable_tape(target: GPUArray, operands: Sequence[GPUArray]) -> Tape:
    tape = target._storage.tape
    if not target._writeable:
        raise ValueError("assignment destination is read-only")
    check_addressable(target)
    is_here = True
    for operand in operands:
        if operand._storage.tape is not tape:
            is_here = common_tape([target, *operands]) is tape
    if target._storage.pinned and target._storage.is_pinned():
        raise LeftToHost("other code holds the destination's memory")
    if not is_here or overlaps_itself(target._layout):
        raise Unsupported("the destination can only be written on the host")
    return tape


def _apart(target: GPUArray, array: GPUArray) -> GPUArray:
    """The array, or a copy if it shares the target's memory. The planner drops a copy that is not needed."""
    if array._storage.node is None or array._storage.node is not target._storage.node:
        return array
    return _detached(array)


def call_in_place(
    build: Callable[..., None],
    target: GPUArray,
    arrays: Sequence[GPUArray],
    *arguments: Any,
    data: bytes = b"",
) -> None:
    """Like `call`, for launches that change the target, which is the launcher's first operand and its output."""
    _require_narrow(*map(_reach, [target, *arrays]))
    tape = _writable_tape(target, arrays)
    with tape.device.lock:
        layout = node_of(tape, target).op.layout
        operands = [target, *(_apart(target, array) for array in arrays)]
        op = _call_op(tape, layout, operands, data, build, arguments, True)
        target._storage.node, target._storage.host = record(tape, op, operands, data), None


@functools.lru_cache(1 << 13)
def _update_op(device: Device, whole: Layout, region: Layout, value: Layout | None) -> Update:
    operands = checked(device, region), value and checked(device, broadcast(value, region.shape))
    return interned(Update, whole, operands)


def assign(target: GPUArray, value: Any) -> None:
    """`target[...] = value`, for a scalar, or an array that broadcasts to the target."""
    is_array, storage, layout = type(value) is GPUArray, target._storage, target._layout
    tape = _writable_tape(target, (value,) if is_array else ())
    if covers_storage(target):
        if not is_array or value._storage.tape is not tape:
            value = record_map(layout, COPY, [value], tape=tape)
        elif value._layout is not layout or not covers_storage(value):
            value = copy(value, layout)
        storage.node, storage.host = node_of(tape, value), None
        return
    with tape.device.lock:
        old = storage.node or storage.on_device()
        if is_array and value._storage.node is old:
            value = _detached(value)
        op = _update_op(tape.device, old.op.layout, layout, value._layout if is_array else None)
        operands, data = (
            ((target, value), b"") if is_array else ((target,), scalar_bytes(value, layout.dtype))
        )
        storage.node, storage.host = record(tape, op, operands, data), None
