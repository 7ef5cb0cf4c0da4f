"""One element of a step as a term, in terms of its operands' elements."""

import functools
import struct

from ..codegen.index import ZERO, Coordinates, Index, combine, divide
from ..codegen.opcodes import glsl
from ..codegen.terms import Kind, Term, apply, cast, words
from ..trace.dtypes import glsl_type
from ..trace.layout import Layout
from ..trace.ops import COPY, WHERE, Empty, Gather, Iota, Map, Reduce, Roll, Update
from .groups import Group, unroll, walk
from .reductions import classify
from .steps import Operand, Scalar, Step
from .views import box, follow, position


def load(group: Group, step: Step, layout: Layout, index: Index, *moved: Term) -> Term:
    group.loads.setdefault(step.buffer, set()).add(None if moved else (layout.dtype.itemsize, index))
    return Term(Kind.LOAD, glsl_type(layout.dtype), moved, step.buffer, index)


def _load_operand(group: Group, operand: Operand, coordinates: Coordinates, *moved: Term) -> Term:
    source, layout, offset = operand
    source.needed = True
    source.readers[group] = None
    group.touched.add(source)
    return load(group, source, layout, position(layout, offset, coordinates), *moved)


def read(group: Group, operand: Operand | Scalar, coordinates: Coordinates) -> Term:
    """An operand's element. Unless it can only be loaded, what it is gets decided when fusion reaches it."""
    if isinstance(operand, Scalar):
        return words(*operand)
    source, layout, offset = operand
    if operand.is_loaded:
        return _load_operand(group, operand, coordinates)
    group.touched.add(source)
    uses = source.uses.setdefault(group, {})
    at = follow(layout, offset, source.layout, coordinates)
    if at not in uses:
        uses[at] = Term(Kind.PENDING, glsl_type(layout.dtype))
    return uses[at]


def _map(op: Map, step: Step, group: Group, at: Coordinates) -> Term:
    args = [
        cast(read(group, operand, at), type) for operand, type in zip(step.operands, op.types, strict=True)
    ]
    if op.opcode == COPY:
        return args[0]
    if op.opcode == WHERE:
        return Term(Kind.SELECT, op.result_type, tuple(args))
    return apply(op.result_type, glsl(op.opcode, len(args)), *args, cost=op.cost)


def _roll(op: Roll, step: Step, group: Group, at: Coordinates) -> Term:
    axes = zip(at, op.shifts, step.layout.shape, strict=True)
    moved = tuple(divide(index.plus(-shift), extent)[1] if shift else index for index, shift, extent in axes)
    return read(group, step.operands[0], moved)


def _gather(op: Gather, step: Step, group: Group, at: Coordinates) -> Term:
    return _load_operand(group, step.arrays[0], at, cast(read(group, step.operands[1], at), "u32"))


def _select(op: Update, step: Step, group: Group, at: Coordinates) -> Term:
    old, region, offset = step.arrays[0]
    found = box(region, offset, step.layout)
    assert found is not None
    inside, tests, outside = [ZERO] * len(region.shape), [], False
    for index, side, extent in zip(at, found[1], step.layout.shape, strict=True):
        index = index.plus(-side.start)
        known = side.extent == extent or index.within(side.extent)
        outside |= known is False
        if known is None:
            tests.append(Term(Kind.WITHIN, "b8", (), side.extent, index))
        if side.axis is not None:
            inside[side.axis] = combine([(index, -1)], side.extent - 1) if side.backwards else index
    if outside:
        return read(group, Operand(old, step.layout, 0), at)
    value = cast(read(group, step.operands[1], tuple(inside)), glsl_type(region.dtype))
    if not tests:
        return value
    before = read(group, Operand(old, step.layout, 0), at)
    return Term(Kind.SELECT, value.type, (functools.reduce(_both, tests), value, before))


def _both(a: Term, b: Term) -> Term:
    return Term(Kind.BOTH, "b8", (a, b))


def operand_coordinates(op: Reduce, step: Step, at: Coordinates) -> Coordinates:
    """Those of the first element that goes into a result."""
    rank = len(step.arrays[0].layout.shape)
    kept = iter(at[len(at) - rank + len(op.axes) :])
    return tuple(ZERO if axis in op.axes else next(kept) for axis in range(rank))


def _reduce(op: Reduce, step: Step, group: Group, at: Coordinates) -> Term:
    operand, first = step.arrays[0], operand_coordinates(op, step, at)
    shape = operand.layout.shape
    total = words(op.type, struct.unpack(f"<{len(op.identity) // 4}I", op.identity))
    if step.geometry is not None:
        each = read(group, operand, walk(group.loop.reduced, shape, classify(op).reduced, first))
        return Term(Kind.REDUCE, op.type, (cast(each, op.type), total), op.ufunc)
    parts = [cast(read(group, operand, each), op.type) for each in unroll(first, shape, op.axes)]

    def join(a: Term, b: Term) -> Term:
        return apply(op.type, f"{op.ufunc}_{op.type}({{0}}, {{1}})", a, b)

    # One after another where NumPy does so too, which gives its very bits; otherwise pairwise.
    if operand.step.is_partial or (len(parts) >= 8 and classify(op).reduces_innermost):
        while len(parts) > 1:
            parts = [*map(join, parts[::2], parts[1::2]), *parts[len(parts) // 2 * 2 :]]
    return functools.reduce(join, parts, total)


def _iota(op: Iota, step: Step, group: Group, at: Coordinates) -> Term:
    return Term(Kind.POSITION, "u64" if op.layout.size >> 32 else "u32", index=at[0])


def _empty(op: Empty, step: Step, group: Group, at: Coordinates) -> Term:
    return Term(Kind.UNDEFINED, glsl_type(step.layout.dtype))


_BY_OP = {
    Map: _map,
    Roll: _roll,
    Gather: _gather,
    Update: _select,
    Reduce: _reduce,
    Iota: _iota,
    Empty: _empty,
}


def element(step: Step, group: Group, at: Coordinates) -> Term:
    """For an update in place, the coordinates and the value are those of its region."""
    if step.is_in_place:
        return cast(read(group, step.operands[1], at), glsl_type(step.arrays[0].layout.dtype))
    return cast(_BY_OP[type(step.op)](step.op, step, group, at), glsl_type(step.layout.dtype))  # type: ignore
