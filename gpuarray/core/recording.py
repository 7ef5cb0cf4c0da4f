"""The primitives: each puts one operation on the tape, whatever the size of its operands."""

import functools
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy

from ..runtime.settings import settings
from ..trace.dtypes import (
    DTYPES,
    DType,
    LeftToHost,
    NoWork,
    Unsupported,
    glsl_type,
    is_real_float,
    scalar_bytes,
)
from ..trace.layout import MAX_ELEMENTS, MAX_WIDE_ELEMENTS, Layout, Shape, broadcast, dense
from ..trace.ops import COPY, WHERE, Call, Empty, Gather, Iota, Map, Op, Reduce, Roll, Update, interned
from ..trace.overlap import overlaps_itself
from ..trace.table import identity
from ..trace.tape import Node, Tape
from .context import check_error_state, is_strict
from .instances import View, covers_storage, from_node, host_view, is_addressable

if TYPE_CHECKING:
    from .array import GPUArray

# Software doubles are inlined, and take this many times the code. Kernels too large compile very slowly.
SOFTWARE_COST = 12
_MISALIGNED = "a view is misaligned"
# The integer loops that report errors.
_DIVISIONS = ("floor_divide", "remainder", "fmod", "divmod", "reciprocal")


def common_tape(operands: Sequence[Any]) -> Tape | None:
    """That of the arrays among the operands. Arrays on "cpu" count as host operands beside a GPU's."""
    found: Tape | None = None
    for place, operand in enumerate(operands):
        if isinstance(operand, View) and (tape := operand._storage.tape) is not found:
            if found is not None and not found.is_cpu and not tape.is_cpu:
                raise ValueError(
                    f"operand {place} is on {tape.device}, but an earlier one is on {found.device}; "
                    "move one with to_device()"
                )
            found = tape if found is None or found.is_cpu else found
    return found


def checked(tape: Tape, layout: Layout) -> Layout:
    """The layout, if kernels on this device can take it."""
    if layout.size == 0:
        raise NoWork("the array is empty")
    if layout.type is None or layout.size > tape.max_elements:
        glsl_type(layout.dtype)
        if layout.size <= tape.max_elements:
            raise LeftToHost(_MISALIGNED)
        raise Unsupported(
            f"kernels cannot index an array of shape {layout.shape} and strides {layout.strides}"
        )
    tape.require(f"from_bits_{layout.type}")
    return layout


def _result(tape: Tape, layout: Layout) -> Layout:
    if not tape.is_cpu and layout.nbytes > (total := tape.device.stream.memory.total):
        raise MemoryError(
            f"cannot allocate {layout.nbytes:,} bytes for shape {layout.shape}: {tape.device} has {total:,}"
        )
    return checked(tape, layout)


def _require_narrow(*counts: int) -> None:
    if max(counts) > MAX_ELEMENTS:
        raise Unsupported(f"its kernel takes at most {MAX_ELEMENTS:,} elements")


def _reach(array: View) -> int:
    """How many elements the array has, or its storage would have in its dtype."""
    return max(array._layout.size, array._storage.layout.nbytes // array._layout.dtype.itemsize)


@functools.lru_cache(4096)
def _detaching_op(tape: Tape, layout: Layout) -> Map:
    type = glsl_type(layout.dtype)
    return map_op(tape, dense(layout.dtype, layout.shape, layout.order), (layout,), COPY, (type,), type, 1)


def _detached(array: View) -> View:
    tape = array._storage.tape
    op = _detaching_op(tape, array._layout)
    return from_node(tape, tape.record(op, (node_of(tape, array),), (array._offset,)))


def check_addressable(array: View) -> None:
    if not is_addressable(array):
        glsl_type(array._layout.dtype)
        if array._layout.size > MAX_WIDE_ELEMENTS:
            checked(array._storage.tape, array._layout)
        raise LeftToHost(_MISALIGNED)


def node_of(tape: Tape, array: View) -> Node:
    check_addressable(array)
    storage = array._storage
    if storage.tape is tape:
        return storage.node or storage.on_device()
    host = storage.on_host()
    return tape.upload(checked(tape, storage.layout), host.ravel("K").view(numpy.uint8))


def _may_raise(op: Op) -> bool:
    """Whether NumPy could report a floating-point error for it."""
    target = (op.operands[0] if type(op) is Update else op.layout).dtype  # type: ignore[union-attr]
    sources = [layout.dtype for layout in op.operands if layout]
    has_floats = any(dtype.kind not in "biu" for dtype in (target, *sources))
    if isinstance(op, Map) and op.text not in (COPY, WHERE):
        return has_floats or op.text.startswith(_DIVISIONS) or any(name[0] not in "biu" for name in op.types)
    if isinstance(op, Map | Update):
        return has_floats and not all(numpy.can_cast(source, target) for source in sources)
    return has_floats and isinstance(op, Reduce | Call)


def record(tape: Tape, op: Op, arrays: Sequence[View], data: bytes = b"") -> "GPUArray":
    if is_strict() and _may_raise(op):
        check_error_state()
    nodes = tuple([node_of(tape, array) for array in arrays])
    return from_node(tape, tape.record(op, nodes, tuple([array._offset for array in arrays]), data))


@functools.lru_cache(1 << 13)
def map_op(
    tape: Tape,
    layout: Layout,
    operands: tuple[Layout | None, ...],
    text: str,
    types: tuple[str, ...],
    result_type: str,
    cost: int,
) -> Map:
    _result(tape, layout)
    views = tuple(operand and checked(tape, broadcast(operand, layout.shape)) for operand in operands)
    tape.require(*(f"from_bits_{type}" for type in (*types, result_type)))
    capabilities = tape.device.stream.capabilities
    if not capabilities.float64 and not {"f64", "c128"}.isdisjoint((*types, result_type)):
        cost *= SOFTWARE_COST
    return interned(Map, layout, views, text, types, result_type, cost)


def record_map(
    layout: Layout,
    text: str,
    operands: Sequence[Any],
    types: Sequence[str] | None = None,
    result_type: str | None = None,
    cost: int = 1,
    tape: Tape | None = None,
) -> "GPUArray":
    """A new array whose elements are `text`, with arrays broadcast and each operand cast to its type.

    Types default to the layout's. Scalars are converted as NumPy converts them on assignment.
    """
    tape = tape or common_tape(operands)
    assert tape is not None
    own = glsl_type(layout.dtype)
    types = tuple(types or [own] * len(operands))
    layouts: list[Layout | None] = []
    arrays, data = [], b""
    for operand, type in zip(operands, types, strict=True):
        if not isinstance(operand, View):
            data += scalar_bytes(operand, DTYPES[type])
            layouts.append(None)
        elif operand._storage.node is None and operand._layout.size == 1 and operand._layout.type == type:
            # A single value on the host travels as a parameter.
            broadcast(operand._layout, layout.shape)
            data += host_view(operand).tobytes().ljust(4, b"\0")
            layouts.append(None)
        else:
            arrays.append(operand)
            layouts.append(operand._layout)
    return record(
        tape, map_op(tape, layout, tuple(layouts), text, types, result_type or own, cost), arrays, data
    )


def empty(tape: Tape, layout: Layout) -> "GPUArray":
    return record(tape, interned(Empty, _result(tape, layout), ()), ())


def full(tape: Tape, layout: Layout, value: Any) -> "GPUArray":
    return record_map(layout, COPY, [value], tape=tape)


def iota(tape: Tape, length: int, dtype: DType) -> "GPUArray":
    if dtype.kind in "iu" and dtype.itemsize == 4:
        _require_narrow(length)
    return record(tape, interned(Iota, _result(tape, dense(dtype, (length,))), ()), ())


def copy(array: View, layout: Layout) -> "GPUArray":
    """The array, broadcast and cast to a dense layout."""
    tape = array._storage.tape
    if layout is array._layout and covers_storage(array) and not tape.is_cpu:
        # Nodes never change, so a plain copy shares the original's until one of the two is written.
        result = from_node(tape, node_of(tape, array))
        result._layout = result._storage.layout = layout
        return result
    return record_map(layout, COPY, [array])


def roll(array: View, shifts: Shape, order: Shape) -> "GPUArray":
    tape, source = array._storage.tape, array._layout
    layout = _result(tape, dense(source.dtype, source.shape, order))
    return record(tape, interned(Roll, layout, (checked(tape, source),), shifts), [array])


def gather(source: View, moves: View, order: Shape | None = None) -> "GPUArray":
    """Each element of `source`, read `moves` elements further on in its storage; both have one shape.

    The caller has checked the bounds. A move that leaves the storage reads some other element of it.
    """
    _require_narrow(_reach(source))
    tape = common_tape([source, moves])
    assert tape is not None
    layout = _result(tape, dense(source._layout.dtype, source._layout.shape, order))
    operands = checked(tape, source._layout), checked(tape, moves._layout)
    return record(tape, interned(Gather, layout, operands), [source, moves])


@functools.lru_cache(4096)
def _reduce_op(tape: Tape, ufunc: numpy.ufunc, source: Layout, axes: Shape, dtype: DType) -> Reduce:
    checked(tape, source)
    kept = [axis for axis in range(len(source.shape)) if axis not in axes]
    order = tuple(kept.index(axis) for axis in source.order if axis in kept)
    layout = _result(tape, dense(dtype, tuple(source.shape[axis] for axis in kept), order))
    # As in NumPy, float16 sums and products are rounded once, at the end.
    working = numpy.dtype(numpy.float32) if is_real_float(dtype) and dtype.itemsize == 2 else dtype
    tape.require(f"{ufunc.__name__}_{glsl_type(working)}")
    start = scalar_bytes(identity(ufunc, working), working)
    return interned(Reduce, layout, (source,), axes, ufunc.__name__, glsl_type(working), start)


def reduce(ufunc: numpy.ufunc, array: View, axes: Shape, dtype: DType) -> "GPUArray":
    """Combine over sorted axes, in `dtype`, in an order that the layout fixes."""
    tape = array._storage.tape
    return record(tape, _reduce_op(tape, ufunc, array._layout, axes, dtype), [array])


def _call_op(tape: Tape, layout: Layout, arrays: Sequence[View], data: bytes, *fields: Any) -> Call:
    operands = (*(checked(tape, array._layout) for array in arrays), *[None] * (len(data) // 4))
    return interned(Call, layout, operands, *fields)


def call(
    build: Callable[..., None], layout: Layout, arrays: Sequence[View], *arguments: Any, data: bytes = b""
) -> "GPUArray":
    """A new array, filled by the launches that `build(launcher, *arguments)` adds.

    The arguments are hashable, and part of the plan. `data`, in whole words, may change from call to call.
    """
    _require_narrow(layout.size, *(array._layout.size for array in arrays))
    arrays = [_detached(array) if _reach(array) > MAX_ELEMENTS else array for array in arrays]
    tape = common_tape(arrays)
    assert tape is not None
    return record(
        tape, _call_op(tape, _result(tape, layout), arrays, data, build, arguments, False), arrays, data
    )


@functools.lru_cache(4096)
def _is_writable(tape: Tape, layout: Layout) -> bool:
    return not overlaps_itself(layout) and bool(checked(tape, layout))


def _writable_tape(target: View, operands: Sequence[View]) -> Tape:
    tape = target._storage.tape
    if not target._writeable:
        raise ValueError("assignment destination is read-only")
    check_addressable(target)
    is_here = True
    for operand in operands:
        if operand._storage.tape is not tape:
            is_here = common_tape([target, *operands]) is tape
    if not is_here or target._storage.pinned or not _is_writable(tape, target._layout):
        raise Unsupported("the destination can only be written on the host")
    return tape


def _apart(target: View, array: View) -> View:
    """The array, or a copy if it shares the target's memory. The planner drops a copy that is not needed."""
    if array._storage.node is None or array._storage.node is not target._storage.node:
        return array
    return _detached(array)


def call_in_place(
    build: Callable[..., None], target: View, arrays: Sequence[View], *arguments: Any, data: bytes = b""
) -> None:
    """Like `call`, for launches that change the target, which is the launcher's first operand and its output."""
    _require_narrow(*map(_reach, [target, *arrays]))
    tape = _writable_tape(target, arrays)
    with tape.device.lock:
        layout = node_of(tape, target).op.layout
        operands = [target, *(_apart(target, array) for array in arrays)]
        op = _call_op(tape, layout, operands, data, build, arguments, True)
        target._storage.node, target._storage.host = node_of(tape, record(tape, op, operands, data)), None


@functools.lru_cache(1 << 13)
def _update_op(tape: Tape, whole: Layout, region: Layout, value: Layout | None) -> Update:
    return interned(Update, whole, (region, value and checked(tape, broadcast(value, region.shape))))


def assign(target: View, value: Any) -> None:
    """`target[...] = value`, for a scalar, or an array that broadcasts to the target."""
    is_array, storage, layout = isinstance(value, View), target._storage, target._layout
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
        if layout.size >= settings.min_size:
            # The small writes in between, such as a stencil's boundaries, are no reason to leave the device.
            storage.accesses = 0
        if is_array:
            if value._storage.node is old:
                value = _detached(value)
            op = _update_op(tape, old.op.layout, layout, value._layout)
            if value._layout.dtype is not layout.dtype and _may_raise(op):
                check_error_state()
            node = tape.record(op, (old, node_of(tape, value)), (target._offset, value._offset))
        else:
            op = _update_op(tape, old.op.layout, layout, None)
            node = tape.record(op, (old,), (target._offset,), scalar_bytes(value, layout.dtype))
        storage.node, storage.host = node, None


def packer(type: str) -> Callable[[Any], bytes]:
    """A quick `scalar_bytes`. Where it raises, `scalar_bytes` has NumPy's answer."""
    dtype = DTYPES[type]
    if dtype.kind == "V":
        return functools.partial(scalar_bytes, dtype=dtype)
    if dtype.kind == "c":
        pack = struct.Struct(f"=2{dtype.char.lower()}").pack
        return lambda value: pack(value.real, value.imag)
    code = {"i64": "q", "u64": "Q", "i32": "i", "u32": "I"}.get(type, dtype.char)
    return struct.Struct(f"={code}{max(0, 4 - dtype.itemsize)}x").pack
