"""`ufunc.at` and `ufunc.reduceat`: combining groups of elements."""

import math
import operator
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from ...core import recording
from ...core.array import GPUArray
from ...core.errors import check_error_state
from ...core.loops import Loop
from ...core.loops import resolve as resolve_loop
from ...core.ranges import declare_range
from ...dispatch import UFUNC_METHODS, Implementation, captured, current_tape
from ...dispatch.arguments import as_array, check_cast, deliver
from ...kernels.scan import MAX_IN_ORDER, MAX_WALK, product_method
from ...kernels.scatter import fold
from ...trace.dtypes import DTYPES, DType, LeftToHost, NoWork, Unsupported, glsl_type
from ...trace.layout import common_order, dense, layout_of
from ...trace.table import REORDERABLE
from ..indexing.advanced import AdvancedIndex, along, parse, resolve, restrided
from ..indexing.bounds import extremes, range_against
from ..indexing.masks import POSITION, true_positions
from ..indexing.scatter import as_rows, check_writable, covers_most, flat, owners_of, scatter, shaped
from ..indexing.take import as_indices, leave_on_host
from ..statistics.binning import can_total, total_by_key
from .accumulate import block_totals, folding

BLOCK = 16  # as in fold.glsl
_MODULAR = ("add", "subtract", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor")


def _dense(array: GPUArray, dtype: DType) -> GPUArray:
    fits = array.dtype == dtype and array._layout.c_contiguous
    return array if fits else recording.copy(array, dense(dtype, array.shape))


def _stops(starts: GPUArray, end: int) -> GPUArray:
    """Each range stops where the next one starts."""
    stops = recording.full(current_tape(), starts._layout, end)
    if len(starts) > 1:
        recording.assign(stops[:-1], starts[1:])
    return stops


def _fold(
    ufunc: numpy.ufunc | None, step: str, values: GPUArray, totals: GPUArray, starts: Any, stops: Any
) -> GPUArray:
    """Fold `values[:, start:stop]` into each of `totals`. Without a ufunc to regroup by, in order."""
    starts, stops = _dense(as_array(starts), POSITION), _dense(as_array(stops), POSITION)
    if ufunc is numpy.multiply and values.dtype.kind in "fc":
        method = product_method(numpy.promote_types(values.dtype, numpy.float32), totals.dtype)
        operands = [values, totals, starts, stops]
        return recording.call(
            fold, totals._layout, operands, step, method if values.shape[1] >= BLOCK else None
        )
    if ufunc is not None:
        levels = [values]
        while levels[-1].shape[1] >= BLOCK:
            levels.append(block_totals(ufunc, levels[-1], levels[-1].shape[1] // BLOCK, BLOCK, values.dtype))
        blocks = [_dense(numpy.concatenate([*map(flat, levels[1:])]), values.dtype)] if levels[1:] else []
        return recording.call(fold, totals._layout, [values, totals, starts, stops, *blocks], step)
    longest = values.shape[1] if values.shape[1] <= MAX_WALK else int(numpy.max(stops - starts))
    if longest > MAX_IN_ORDER:
        raise Unsupported(f"{longest:,} elements must be combined in order")
    for _ in range(0, longest, MAX_WALK):
        ends = numpy.minimum(starts + MAX_WALK, stops)
        totals, starts = recording.call(fold, totals._layout, [values, totals, starts, ends], step), ends
    return totals


def reduceat(
    ufunc: numpy.ufunc, array: Any, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> Any:
    array, indices = as_array(array), as_indices(indices, "safe")
    out = out[0] if type(out) is tuple else out
    if array.ndim == 0 or indices.ndim != 1 or array.size == 0 or indices.size == 0 or axis is None:
        raise NoWork("NumPy judges these arguments")
    axis = normalize_axis_index(operator.index(axis[0] if type(axis) is tuple else axis), array.ndim)
    n = array.shape[axis]
    low, high = range_against(indices, n)
    if low < 0 or high >= n:
        wrong = low if low < 0 else high
        raise IndexError(f"index {wrong} out-of-bounds in {ufunc.__name__}.reduceat [0, {n})")
    array, dtype, working, function = folding(ufunc, array, dtype, out)
    return deliver(_reduced_at(ufunc.__name__, function, array, indices, axis, dtype, working), out)


@captured
def _reduced_at(
    name: str, function: str, array: GPUArray, indices: GPUArray, axis: int, dtype: DType, working: DType
) -> GPUArray:
    n, order = array.shape[axis], array._layout.order
    planes = math.prod(array.shape[other] for other in order[: order.index(axis)])
    values = shaped(_dense(array.transpose(order), working), (planes, n, array.size // planes // n))
    starts = recording.copy(indices, dense(POSITION, indices.shape))
    declare_range(starts, 0, n - 1)
    stops = _stops(starts, n)
    regrouping = getattr(numpy, name) if name in REORDERABLE else None
    firsts = along(values, 1, starts).read(True)
    totals = _fold(regrouping, f"{function}(total, x)", values, firsts, starts + 1, stops)
    layout = dense(working, (*array.shape[:axis], indices.size, *array.shape[axis + 1 :]), order)
    # NumPy walks the indices in place of the array's own axis, so that axis has no say in the memory order.
    strides = (*array.strides[:axis], 0, *array.strides[axis + 1 :])
    wanted = common_order([layout_of(array.dtype, layout.shape, strides)], layout.shape)
    return recording.copy(restrided(totals, layout.shape, layout.strides), dense(dtype, layout.shape, wanted))


def _regrouping_dtype(ufunc: numpy.ufunc, loop: Loop, target: DType, rows: GPUArray | None) -> DType | None:
    """A dtype in which the updates of one element may be combined first; None if there is none."""
    name, dtype = ufunc.__name__, loop.layout.dtype
    if (
        rows is None
        or (name not in REORDERABLE and name != "subtract")
        or set(loop.types) != {loop.layout.type}
    ):
        return None
    if dtype == target or (dtype.kind == target.kind and dtype.kind in "fc"):
        return dtype
    if dtype.kind in "iu" and target.kind in "iu":
        if name in _MODULAR:
            return target
        if name != "gcd" and rows.dtype != numpy.uint64:
            ((low, high),), limits = extremes([rows]), numpy.iinfo(target)
            return target if limits.min <= low and high <= limits.max else None
    return None


def _at_by_key(ufunc: numpy.ufunc, advanced: AdvancedIndex, rows: GPUArray, dtype: DType) -> None:
    view, values = advanced.view, shaped(rows, (len(rows), rows.size // len(rows)))
    if covers_most(advanced):
        totals = total_by_key(ufunc, flat(advanced.row_numbers()), values, math.prod(advanced.extents), dtype)
        recording.assign(view, ufunc(view, shaped(totals, view.shape)))
        return
    moves = flat(advanced.moves())
    owners = owners_of(moves)
    totals = total_by_key(ufunc, owners, values, len(rows), dtype)
    new = ufunc(shaped(advanced._replace(place=0).read(True), rows.shape), shaped(totals, rows.shape))
    scatter(advanced, moves, _dense(new, view.dtype), owners)


def _at_by_sorting(
    ufunc: numpy.ufunc, loop: Loop, advanced: AdvancedIndex, rows: Any, dtype: DType | None
) -> None:
    view, moves = advanced.view, flat(advanced.moves())
    count, width = moves.size, math.prod(advanced.row_shape)
    order = as_array(numpy.argsort(moves, kind="stable"))
    declare_range(order, 0, count - 1)
    moves = along(moves, 0, order).read()
    starts = true_positions(numpy.concatenate([numpy.ones(1, bool), moves[1:] != moves[:-1]]))
    stops = _stops(starts, count)
    moves = along(moves, 0, starts).read()
    shape = (moves.size, *advanced.row_shape)
    source = restrided(view, shape, (0, *view.strides[len(advanced.indices) :]))
    old = recording.gather(source, restrided(moves, shape, moves.strides + (0,) * len(advanced.row_shape)))
    # A float product underflows and overflows in the destination's dtype.
    if dtype is None or (ufunc is numpy.multiply and dtype.kind in "fc"):
        own, result = glsl_type(view.dtype), glsl_type(loop.layout.dtype)
        operands = ", ".join([f"cast_{own}_{loop.types[0]}(total)", "x"][: ufunc.nin])
        step = f"cast_{result}_{own}({loop.opcode.function}({operands}))"
        regrouping, value_dtype = None if dtype is None else ufunc, DTYPES[loop.types[-1]]
    else:
        step = f"{ufunc.__name__}_{glsl_type(dtype)}(total, x)"
        regrouping, value_dtype, old = ufunc, dtype, _dense(old, dtype)
    values = (
        recording.empty(current_tape(), dense(value_dtype, (count, width)))
        if rows is None
        else _dense(along(rows, 0, order).read(True), value_dtype)
    )
    old = shaped(old, (1, moves.size, width))
    new = _fold(regrouping, step, shaped(values, (1, count, width)), old, starts, stops)
    scatter(advanced, moves, shaped(_dense(new, view.dtype), shape))


def at(ufunc: numpy.ufunc, a: Any, indices: Any, b: Any = None, /) -> None:
    if type(a) is not GPUArray:
        raise LeftToHost("the destination is a NumPy array")
    if ufunc.nout != 1 or ufunc.nin != 1 + (b is not None):
        raise NoWork("NumPy has the error for this")
    check_error_state()
    check_writable(a)
    operands = [] if b is None else [as_array(b)]
    kinds = tuple([dense(array.dtype, ()) for array in (a, *operands)])
    (loop,) = resolve_loop(a.device, ufunc, kinds)
    if ufunc is numpy.power and loop.types[0][0] == "i" and operands[0].size and numpy.any(operands[0] < 0):
        raise ValueError("Integers to negative integer powers are not allowed.")
    check_cast(loop.layout.dtype, a.dtype, "unsafe")
    key = parse(a, indices)
    leave_on_host(a, key, *operands)
    if not key.arrays:
        ufunc(key.view, *operands, out=key.view, casting="unsafe")
        return
    advanced = resolve(key)
    rows = as_rows(advanced, operands[0]) if operands else None
    if 0 in advanced.result_shape:
        return
    if advanced.distinct:
        old = shaped(advanced._replace(place=0).read(True), (math.prod(advanced.shape), *advanced.row_shape))
        new = ufunc(old) if rows is None else ufunc(old, rows)
        scatter(advanced, flat(advanced.moves()), _dense(new, a.dtype))
        return
    dtype = _regrouping_dtype(ufunc, loop, a.dtype, rows)
    if dtype is not None and ufunc is numpy.subtract:
        ufunc, rows = numpy.add, as_rows(advanced, as_array(-operands[0].astype(dtype)))
    if rows is not None and dtype is not None and can_total(ufunc, dtype):
        _at_by_key(ufunc, advanced, rows, dtype)
    else:
        _at_by_sorting(ufunc, loop, advanced, rows, dtype)


UFUNC_METHODS.update(at=Implementation(at), reduceat=Implementation(reduceat))
