"""Whether a float32 product may run on the matrix units, each element split into two float16 numbers.

docs/products.md derives the limits. They are tested on the device, so nothing waits for the answer.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy

from ...backends.interface import Capabilities
from ...codegen.terms import Buffer
from ...trace.dtypes import DType
from ...trace.layout import Shape
from ..launcher import Launcher
from .gemm import CORES, Matrices, Tile, estimates, is_aligned

# What it costs to measure the operands, in the units of an `Estimate`: for each read, and for the launches.
READ_TIME, LAUNCH_TIME = 25, 4e8
# Below these, the operands seldom pass, or the gain does not repay compiling a second product.
MIN_DEPTH = 256
MIN_TERMS = 1 << 29
# The split must take no more than this share of the plain kernel's time.
GAIN = 0.9
# Beyond this, a sum of exponents could wrap.
MAX_DEPTH = 1 << 22
# Every sum must have this many terms that are not zero, for each of its parts.
MIN_OVERLAP = 128
# The biased exponents that a line's largest element may have.
LOWEST, HIGHEST = 127 - 40, 127 + 40
# A line's squares must add up to this many times the largest.
MIN_ENERGY = 4
MAX_PIECES = 512
# What is known of a piece of a line takes a quad.
MEASURE = numpy.dtype(numpy.complex128)


def choose_split(
    capabilities: Capabilities, dtype: DType, shape: Shape, k: int, reads: int
) -> tuple[Tile | None, int | None]:
    """The tile and the parts for a result of this shape, whose operands take this many reads to measure.

    Both are None where the split cannot run or does not pay.
    """
    is_large = math.prod(shape) * k >= MIN_TERMS and MIN_DEPTH <= k <= MAX_DEPTH
    if not (is_large and dtype == numpy.float32 and capabilities.matrix_units):
        return None, None
    plain, split = (estimates(capabilities, dtype, shape, k, split=way)[0] for way in (False, True))
    pays = split.time + READ_TIME * reads + LAUNCH_TIME < GAIN * plain.time
    return (split.tile, split.parts) if pays else (None, None)


def _spread(length: int) -> int:
    """How many binades a sum's terms may on average lie under the largest that its row and column could give."""
    return max(spread for spread in range(32) if spread << spread <= length << 16)


def new_guard(lines: Matrices) -> Buffer:
    return Buffer(16 + 4 * math.prod(lines.shape[:-1]))


class Pieces(NamedTuple):
    """How an operand's lines are measured: `lines` are cut into pieces, whose measures fill a buffer.

    `joined` is that buffer with a row for each line of the operand, so lines that overlap can share pieces.
    """

    lines: Matrices
    per_line: int
    joined: Matrices
    jumps: Sequence[int] = ()


def _sharing(lines: Matrices) -> tuple[int, int, int]:
    """How many neighbours an invocation reads at once, how many invocations share a line, and the workgroups."""
    count, length = math.prod(lines.shape[:-1]), lines.shape[-1]
    is_final = lines.dtype == MEASURE
    run = 4 if not is_final and is_aligned(lines, -1 if lines.along_k else -2, True) else 1
    most = 128 if is_final else 32 if lines.along_k or run > 1 else 8
    team = min(most, 1 << max(0, length.bit_length() - 5))
    return run, team, -(-count * team // (256 * (1 if lines.along_k else run)))


def pieces_of(lines: Matrices) -> Pieces:
    """Enough of them to fill the device."""
    run, team, groups = _sharing(lines)
    least = 4 * team * (run if lines.along_k else 1)
    count = max(1, min(MAX_PIECES, 8 * CORES // groups, lines.shape[-1] // least))
    return Pieces(lines, count, Matrices.scratch(MEASURE, (count, math.prod(lines.shape[:-1]))).T)


def _launch(
    launcher: Launcher,
    lines: Matrices,
    pieces: int,
    writes: list[Buffer],
    limits: tuple[int, int],
    jumps: Sequence[int] = (),
) -> None:
    count, length = math.prod(lines.shape[:-1]), lines.shape[-1]
    run, team, groups = _sharing(lines)
    axes = [axis for axis in zip(lines.shape[-2::-1], lines.steps[-2::-1], strict=True) if axis[0] > 1]
    axes = axes or [(1, 0)]
    parameters = [count, length, pieces, -(-length // (pieces * team * run)) * team * run]
    parameters += [lines.offset, lines.steps[-1], *limits, *(word for axis in axes for word in axis)]
    defines = {
        "FINAL": int(lines.dtype == MEASURE),
        "RUN": f"{run}u",
        "TEAM": f"{team}u",
        "ALONG_K": str(lines.along_k).lower(),
        "AXES": f"{len(axes)}u",
        "WINDOWS": len(parameters) if jumps else 0,
        "LOWEST": f"{LOWEST}u",
        "HIGHEST": f"{HIGHEST}u",
        "MIN_ENERGY": float(MIN_ENERGY),
    }
    launcher.launch("measure_lines", defines, groups * pieces, [lines.buffer], writes, [*parameters, *jumps])


def measure(
    launcher: Launcher, operands: Sequence[Pieces], guards: Sequence[Buffer], k: int, parts: int
) -> None:
    """Fill in the operands' guards, for sums of `k` terms that are made in this many parts."""
    spread = _spread(k // parts)
    # The first launches go first, so that they share a barrier.
    for pieces, guard in zip(operands, guards, strict=True):
        limits = k - MIN_OVERLAP * parts, spread * k
        _launch(launcher, pieces.lines, pieces.per_line, [guard, pieces.joined.buffer], limits)
    for pieces, guard in zip(operands, guards, strict=True):
        _launch(launcher, pieces.joined, 1, [guard], (k, spread), pieces.jumps)
