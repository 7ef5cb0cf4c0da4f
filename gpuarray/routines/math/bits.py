"""Packing bits and swapping bytes."""

import operator
from typing import Any

import numpy
from numpy import ndarray

from ...core import recording
from ...core.array import GPUArray
from ...core.constructors import relayout
from ...dispatch import implements
from ...trace.dtypes import NoWork
from ...trace.layout import dense, named_order
from ...trace.ops import Opcode
from ..indexing.advanced import counting
from ..indexing.take import flattened

_BYTE = numpy.dtype(numpy.uint8)


def _bits_last(a: Any, axis: Any, bitorder: Any, kinds: str) -> tuple[GPUArray, int, GPUArray]:
    """The array, its axis, and each bit's place in a byte, along a new axis after that one."""
    a, axis = flattened(a, axis)
    if a.size == 0 or a.dtype.char not in kinds or bitorder not in ("big", "little"):
        raise NoWork("NumPy judges these arguments")
    places = counting(8, 0, a.ndim - axis, _BYTE)
    return a, axis, places if bitorder == "little" else places[::-1]


def _ordered(result: GPUArray, like: GPUArray) -> GPUArray:
    return result.astype(_BYTE, "F" if like.flags.fnc else "C", copy=False)


@implements(numpy.packbits)
def packbits(a: Any, /, axis: Any = None, bitorder: Any = "big") -> GPUArray:
    a, axis, places = _bits_last(a, axis, bitorder, "?" + numpy.typecodes["AllInteger"])
    flags, spare = a.astype(bool, copy=False), -a.shape[axis] % 8
    if spare:
        flags = numpy.pad(flags, [(0, spare * (k == axis)) for k in range(a.ndim)])
    bits = flags.reshape(*a.shape[:axis], -1, 8, *a.shape[axis + 1 :]) << places
    return _ordered(numpy.bitwise_or.reduce(bits, axis + 1), a)


@implements(numpy.unpackbits)
def unpackbits(a: Any, /, axis: Any = None, count: Any = None, bitorder: Any = "big") -> GPUArray:
    a, axis, places = _bits_last(a, axis, bitorder, "B")
    bits = (numpy.expand_dims(a, axis + 1) >> places & 1).reshape(*a.shape[:axis], -1, *a.shape[axis + 1 :])
    if count is not None:
        count = operator.index(count)
        spare = count - bits.shape[axis]
        if -count > bits.shape[axis]:
            raise ValueError("-count larger than number of elements")
        if spare > 0:
            bits = numpy.pad(bits, [(0, spare * (k == axis)) for k in range(a.ndim)])
        bits = bits[(slice(None),) * axis + (slice(count),)].copy()
    return _ordered(bits, a)


@implements(ndarray.byteswap, scalar=False)
def byteswap(a: GPUArray, inplace: bool = False) -> GPUArray:
    layout = dense(a.dtype, a.shape, named_order("A", a._layout, a.ndim))
    size = a.itemsize // (2 if a.dtype.kind == "c" else 1)
    words = relayout(recording.copy(a, layout), dense(numpy.dtype(f"u{size}"), (a.nbytes // size,)))
    result = relayout(
        recording.record_map(words._layout, Opcode("byteswap", f"u{8 * size}"), [words], cost=6), layout
    )
    if inplace:
        recording.assign(a, result)
    return a if inplace else result
