"""Whether a float32 product may run on the matrix units, each element split into two float16 numbers.

docs/products.md derives the limits. They are tested on the device, so nothing waits for the answer.
"""

import math
from typing import Any

import numpy

from ..core import recording
from ..core.array import GPUArray
from ..trace.layout import MAX_ELEMENTS, dense

# Below these, looking at the operands costs more than the matrix units save.
MIN_REUSE = 240  # products for each element read
MIN_DEPTH = 256
MIN_TERMS = 1 << 32
# Beyond this, a sum of exponents could wrap.
MAX_DEPTH = 1 << 22
# Every sum must have this many terms that are not zero,
MIN_OVERLAP = 128
# which on average lie no more than this many binades under the largest that its row and column could give.
MAX_SPREAD = 18
# The biased exponents that a line's largest element may have.
LOWEST, HIGHEST = 127 - 40, 127 + 40
# A line's squares must add up to this many times the largest.
MIN_ENERGY = 4

_INT32 = numpy.dtype(numpy.int32)


def _measure(lines: GPUArray, axes: int) -> tuple[GPUArray, Any, Any]:
    """Each line's largest size, as bits; the fewest terms in a line; and the most binades that one loses."""
    last, length = tuple(range(lines.ndim - axes, lines.ndim)), math.prod(lines.shape[-axes:])
    layout = dense(_INT32, lines.shape, lines._layout.order)
    sizes = recording.record_map(layout, "int(size_word_f32({0}))", [lines], ["f32"])
    largest = recording.reduce(numpy.maximum, sizes, last, _INT32)
    terms = recording.reduce(numpy.add, sizes != 0, last, _INT32)
    exponents = recording.reduce(numpy.add, sizes >> 23, last, _INT32)
    energy = recording.reduce(numpy.add, lines * lines, last, lines.dtype)
    usable = (
        f"{{0}} == 0 ? {{3}} : {{0}} >> 23 >= {LOWEST} && {{0}} >> 23 <= {HIGHEST} "
        f"&& {{2}} >= {MIN_ENERGY}.0 * intBitsToFloat({{0}}) * intBitsToFloat({{0}}) ? {{1}} : 0"
    )
    # A line of zeros gives exact zeros, so it counts as full; one that cannot be split counts as empty.
    operands = [largest, terms, energy, length]
    counted = recording.record_map(largest._layout, usable, operands, ["i32", "i32", "f32", "i32"])
    lost = (largest >> 23) * terms - exponents
    return recording.copy(largest, dense(_INT32, largest.shape)), counted.min(), lost.max()


def judge(a: GPUArray, b: GPUArray, axes: int = 1) -> list[GPUArray]:
    """The verdict, and the largest sizes in the rows of `a` and in the columns of `b`.

    A row of `a` may take several axes, as a convolution's window does.
    """
    (rows, terms_a, lost_a), (columns, terms_b, lost_b) = _measure(a, axes), _measure(b.mT, 1)
    verdict = (
        f"int({{0}} + {{1}} - {{2}} >= {MIN_OVERLAP} "
        f"&& uint({{3}}) + uint({{4}}) <= uint({MAX_SPREAD} * ({{0}} + {{1}} - {{2}})))"
    )
    operands = [terms_a, terms_b, b.shape[-2], lost_a, lost_b]
    return [recording.record_map(dense(_INT32, ()), verdict, operands, tape=a._storage.tape), rows, columns]


def split_guards(a: GPUArray, b: GPUArray, axes: int = 1) -> list[GPUArray]:
    """What `judge` gives, or nothing where the split cannot run or does not pay."""
    stream = a.device.stream
    # An operand that repeats its elements may be too large to describe, though nothing of its size is stored.
    most = min(MAX_ELEMENTS, stream.memory.total // _INT32.itemsize)
    if a.dtype != numpy.float32 or not stream.capabilities.matrix_units or max(a.size, b.size) > most:
        return []
    m, (k, n) = math.prod(a.shape[b.ndim - 2 : -axes]), b.shape[-2:]
    pays = m * n >= MIN_REUSE * (m + n) and a.size * n >= MIN_TERMS
    return judge(a, b, axes) if pays and MIN_DEPTH <= k <= MAX_DEPTH else []
