"""Totals by key, without sorting: what `bincount`, the histograms and `ufunc.at` are made of."""

import functools
from typing import Any

import numpy

from ...core import recording
from ...core.array import GPUArray
from ...core.base import view_of
from ...core.constructors import relayout
from ...core.ranges import known_range
from ...dispatch import captured
from ...kernels.scatter import COUNT, LAST, Pass, fill_bins
from ...trace.dtypes import DTYPES, DType, glsl_type
from ...trace.layout import MAX_ELEMENTS, dense, layout_of
from ...trace.ops import Opcode
from ...trace.table import identity

_WORD = numpy.dtype(numpy.uint32)
# Float sums try one pass of wider cells where shared memory cannot hold the cells, and three launches more pay.
MIN_LONG_CELLS, MIN_LONG_TERMS = 1 << 12, 1 << 20
# With this many keys for each bin that they can name, reading a bin spares most of the atomics.
MIN_CROWD = 16
_EXTREMES = ("maximum", "fmax", "minimum", "fmin")
_BITWISE = {"bitwise_or": "atomicOr", "bitwise_and": "atomicOr", "bitwise_xor": "atomicXor"}
_LOGIC = {
    **dict.fromkeys(("add", "maximum", "fmax", "logical_or"), numpy.bitwise_or),
    **dict.fromkeys(("multiply", "minimum", "fmin", "logical_and"), numpy.bitwise_and),
    "logical_xor": numpy.bitwise_xor,
}


@captured
def _one_word(keys: GPUArray, bins: int, counts: bool, are_crowded: bool) -> GPUArray:
    passes = (COUNT if counts else LAST._replace(looks_first=are_crowded),)
    words = recording.call(fill_bins, dense(_WORD, (bins, 1, 1)), [keys], "u32", passes)
    return relayout(words, dense(_WORD, (bins,)))


def count_keys(keys: GPUArray, bins: int) -> GPUArray:
    """How often each of `range(bins)` is among the keys, as uint32. Other keys, below 2**32, are dropped."""
    return _one_word(keys, bins, True, False)


def last_of_keys(keys: GPUArray, bins: int) -> GPUArray:
    """For each bin, one more than the last place that has its key; 0 if none has."""
    low, high = known_range(keys)
    return _one_word(keys, bins, False, keys.size >= MIN_CROWD * min(bins, high - low + 1))


@functools.cache
def _method(ufunc: numpy.ufunc, dtype: DType) -> tuple[str, int, tuple[Pass, ...], Opcode] | None:
    """The type that terms are cast to, a cell's words, the passes, and the total in terms of the words."""
    name = (_LOGIC.get(ufunc.__name__, ufunc) if dtype.kind == "b" else ufunc).__name__
    wide = dtype.itemsize == 8
    type = f"{'u' if dtype.kind == 'b' else dtype.kind}{64 if wide else 32}"
    if dtype.kind == "c":
        return None
    if name in _EXTREMES:
        flip = "~0u" if "min" in name else "0u"
        ordinal = f"ordinal_{type}(x, {flip}, {'0u' if name[0] == 'f' else '~0u'})"
        passes = [Pass("atomicMax", int(wide), 1, f"uvec3({ordinal}.y)")]
        if wide:
            passes.append(Pass("atomicMax", 0, 1, f"uvec3({ordinal}.y == earlier(1u) ? {ordinal}.x : 0u)"))
        return type, 1 + wide, tuple(passes), Opcode("ordinal_total", type, (flip,))
    if name == "add" and dtype.kind == "f":
        passes = [
            Pass("atomicMax", 3, 1, f"uvec3(sum_scale_{type}(x))"),
            Pass("atomicAdd", 0, 2 + wide, f"sum_term_{type}(x, earlier(3u))"),
        ]
        return type, 4, tuple(passes), Opcode("sum_result", type)
    if name == "add" or name in _BITWISE:
        flip = "~" if name == "bitwise_and" else ""
        term = f"uvec3(uvec2({flip}to_bits_{type}(x)), 0u)"
        passes = [Pass(_BITWISE.get(name, "atomicAdd"), 0, 1 + wide, term)]
        return type, 1 + wide, tuple(passes), Opcode("bits_total", type, (flip, dtype.kind == "b"))
    return None


def can_total(ufunc: numpy.ufunc, dtype: DType) -> bool:
    return _method(ufunc, dtype) is not None or (ufunc is numpy.add and dtype.kind == "c")


def _anchor(values: GPUArray, type: str) -> GPUArray:
    """That of a long sum; see glsl/lib/totals.glsl."""
    bounds = []
    for ufunc, name in (numpy.minimum, "least"), (numpy.maximum, "exponent"):
        opcode = Opcode("long_sum_bound", type, (name,))
        exponents = recording.record_map(
            dense(_WORD, values.shape, values._layout.order), opcode, [values], [type]
        )
        bounds.append(recording.reduce(ufunc, exponents, (0, 1), _WORD))
    return recording.record_map(dense(_WORD, ()), Opcode("long_sum_anchor"), bounds)


def total_by_key(ufunc: numpy.ufunc, keys: GPUArray, values: GPUArray, bins: int, dtype: DType) -> GPUArray:
    """Keys (n,) and values (n, width) give (bins, width). An empty bin has the identity, for a sum -0.

    A float16 total is left as float32.
    """
    return _totals(ufunc.__name__, keys, values, bins, dtype)


@captured
def _totals(name: str, keys: GPUArray, values: GPUArray, bins: int, dtype: DType) -> GPUArray:
    ufunc, width = getattr(numpy, name), values.shape[1]
    if dtype.kind == "c":
        part = numpy.finfo(dtype).dtype
        values = recording.copy(values, dense(dtype, values.shape))
        parts = relayout(values, dense(part, (keys.size, 2 * width)))
        return relayout(total_by_key(ufunc, keys, parts, bins, part), dense(dtype, (bins, width)))
    method = _method(ufunc, dtype)
    assert method is not None
    type, stride, passes, opcode = method
    if not numpy.can_cast(values.dtype, dtype):
        values = values.astype(dtype)
    anchors = []
    is_long = MIN_LONG_CELLS < bins * width <= min(4 * values.size, MAX_ELEMENTS // 8)
    if opcode.name == "sum_result" and is_long and values.size >= MIN_LONG_TERMS:
        anchors, stride = [_anchor(values, type)], 8
        opcode = Opcode("long_sum", type)
    layout = dense(_WORD, (bins, width, stride))
    cells = recording.call(fill_bins, layout, [keys, values, *anchors], type, passes)
    word = layout_of(_WORD, (bins, width), cells.strides[:2])
    operands: list[Any] = [view_of(cells, word, 4 * k) for k in range(stride)] + anchors
    types = ["u32"] * len(operands)
    if opcode.name == "ordinal_total":
        operands.append(identity(ufunc, dtype))
        types.append(type)
    result = DTYPES[type] if glsl_type(dtype) == "f16" else dtype
    return recording.record_map(dense(result, (bins, width)), opcode, operands, types, type, 10 * stride)
