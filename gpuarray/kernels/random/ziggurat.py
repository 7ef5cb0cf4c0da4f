"""NumPy's ziggurat for normal draws, learned from what its Generator makes of chosen bits.

A unit of the sequence has the layer in its low byte, then the sign, then the magnitude.
"""

import ctypes
import functools
import threading
from typing import Any, NamedTuple

import numpy

from ...trace.dtypes import DType, LeftToHost

LAYERS = 256
SIGN = 1 << 8
STATE_WORDS = 624

_lock = threading.Lock()


class Ziggurat(NamedTuple):
    limits: Any  # a smaller magnitude is accepted at once
    widths: Any  # what a magnitude is multiplied by
    heights: Any  # the density at each layer's edge
    edge: Any  # where the tail starts


@functools.cache
def _twister() -> tuple[Any, Any]:
    """A generator, and its state in place: the words, then the position. Setting `state` is ten times slower."""
    bits = numpy.random.MT19937(0)
    state = numpy.frombuffer(
        (ctypes.c_uint32 * (STATE_WORDS + 1)).from_address(bits.ctypes.state_address), "u4"
    )
    if state.tolist() != [*bits.state["state"]["key"], bits.state["state"]["pos"]]:
        raise LeftToHost("this NumPy keeps a generator's state in another way")
    return numpy.random.Generator(bits), state


def _untempered(y: Any) -> Any:
    """The words of a Mersenne Twister's state that it gives out as these."""
    y = y ^ y >> 18
    y ^= y << 15 & 0xEFC60000
    x = y
    for _ in range(4):
        x = y ^ x << 7 & 0x9D2C5680
    return x ^ x >> 11 ^ x >> 22


def scripted_normals(rows: Any, dtype: DType, each: int) -> list[Any]:
    """NumPy's first `each` normals a row, from a sequence of these rows of units; an array for each batch."""
    words = numpy.stack([rows >> 32, rows], -1) if dtype == numpy.float64 else rows
    words = _untempered(words.astype(numpy.uint32).reshape(len(rows), -1))
    batches, (generator, state), per_batch = [], _twister(), STATE_WORDS // words.shape[1]
    with _lock:
        for start in range(0, len(rows), per_batch):
            batch = words[start : start + per_batch]
            # The state's words are given out as they are, from the position to the end.
            state[STATE_WORDS] = first = STATE_WORDS - batch.size
            state[:first], state[first:STATE_WORDS] = 1, batch.ravel()
            batches.append(generator.standard_normal(len(batch) * each, dtype))
    return batches


def as_uniform(units: Any, dtype: DType) -> Any:
    """The units from which a Mersenne Twister makes the uniform numbers that PCG64 makes from these."""
    return units >> 37 << 37 | (units >> 11 & 2**26 - 1) << 6 if dtype == numpy.float64 else units


def _rows(*columns: Any) -> Any:
    rows = numpy.empty((max(map(numpy.size, columns)), len(columns)), numpy.uint64)
    for k, column in enumerate(columns):
        rows[:, k] = column
    return rows


def units_used(units: Any, dtype: DType) -> Any:
    """Whether each positive unit's attempt takes 1, 2 or 3 units."""
    # As a uniform number the filler is small, and accepts. As a normal it is negative, and the end is -0.
    filler = 1 << 8 * dtype.itemsize - 12 | SIGN | 100
    rows = _rows(units, filler, filler, SIGN | 100)
    used = []
    for values in scripted_normals(rows, dtype, 4):
        negative = numpy.signbit(values)
        ends = numpy.cumsum(negative)[negative & (values == 0)][: len(values) // 4]
        used.append(4 - numpy.diff(ends, prepend=0))
    return numpy.concatenate(used)


@functools.cache
def ziggurat(dtype: DType) -> Ziggurat:
    bits, layers = numpy.finfo(dtype).nmant, numpy.arange(LAYERS, dtype=numpy.uint64)
    # A magnitude of 1 gives the width. The zero after it accepts as a uniform number, or is the value 0.
    batches = scripted_normals(_rows(1 << 9 | layers, 0), dtype, 2)
    widths = numpy.concatenate([values[values != 0][: len(values) // 2] for values in batches])

    limits = numpy.zeros(LAYERS, numpy.uint64)
    for bit in reversed(range(bits)):
        trial = limits | 1 << bit
        limits = numpy.where(units_used(trial - 1 << 9 | layers, dtype) == 1, trial, limits)

    edges = (widths if dtype == numpy.float64 else ziggurat(numpy.dtype(numpy.float64)).widths) * 2.0**52
    heights = numpy.exp(-0.5 * edges.astype(numpy.longdouble) ** 2).astype(dtype)
    heights[0] = 1
    return Ziggurat(limits, widths, heights, widths[-1] * 2**bits)


def tails(units: Any, dtype: DType) -> Any:
    """The sizes of the values in the tail whose accepted uniform numbers came from these units.

    They depend on how the C library rounds log1p. NumPy's generator is asked wherever that could show.
    """
    edge, bits = ziggurat(dtype).edge, numpy.finfo(dtype).nmant + 1
    uniform = (units >> 8 * dtype.itemsize - bits).view(numpy.int64) * -(2.0**-bits)
    logarithm = abs(numpy.log1p(uniform)).astype(dtype).view(f"i{dtype.itemsize}")
    low, high = (edge + 1 / edge * numpy.maximum(logarithm + step, 0).view(dtype) for step in (-1, 1))
    unsure = numpy.flatnonzero(low != high)
    if len(unsure):
        ones = 2 ** (8 * dtype.itemsize) - 1
        rows = _rows(ones - 255, as_uniform(units[unsure], dtype), ones)
        low[unsure] = abs(numpy.concatenate(scripted_normals(rows, dtype, 1)))
    return low
