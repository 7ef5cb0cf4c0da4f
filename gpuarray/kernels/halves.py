"""Whether a float32 product may run on the matrix units, each element split into two float16 numbers.

docs/products.md derives the limits. They are tested on the device, so nothing waits for the answer.
"""

import math
from collections.abc import Sequence

import numpy

from ..backends.interface import Capabilities
from ..codegen.terms import Buffer
from ..trace.dtypes import DType
from ..trace.layout import Shape
from .launcher import Launcher
from .matmul import BATCH_AXES, GROUPS, Matrices, Tile

SPLIT_TILE = Tile(4, 2, 2, 4, 32, stages=1, halves=2)

# Below these, looking at the operands costs more than the matrix units save.
MIN_REUSE = 100  # products for each element read
MIN_DEPTH = 256
MIN_TERMS = 1 << 31
# Beyond this, a sum of exponents could wrap.
MAX_DEPTH = 1 << 22
# Every sum must have this many terms that are not zero, for each of its parts.
MIN_OVERLAP = 128
# The biased exponents that a line's largest element may have.
LOWEST, HIGHEST = 127 - 40, 127 + 40
# A line's squares must add up to this many times the largest.
MIN_ENERGY = 4
# One invocation joins the pieces of a line.
MAX_PIECES = 64


def split_tile(capabilities: Capabilities, dtype: DType, shape: Shape, k: int) -> Tile | None:
    """For a result of this shape; None where the split cannot run or does not pay."""
    m, n = shape[-2:]
    pays = m * n >= MIN_REUSE * (m + n) and math.prod(shape) * k >= MIN_TERMS and MIN_DEPTH <= k <= MAX_DEPTH
    return SPLIT_TILE if pays and dtype == numpy.float32 and capabilities.matrix_units else None


def _spread(length: int) -> int:
    """How many binades a sum's terms may on average lie under the largest that its row and column could give."""
    return max(spread for spread in range(32) if spread << spread <= length << 16)


def new_guard(lines: Matrices) -> Buffer:
    return Buffer(16 + 4 * math.prod(lines.shape[:-1]))


def measure(
    launcher: Launcher, lines: Matrices, parts: int, guard: Buffer, jumps: Sequence[int] = ()
) -> None:
    """Fill in the guard of (*batch, lines, k), for sums that are made in this many parts."""
    count, k = math.prod(lines.shape[:-1]), lines.shape[-1]
    team, spread = 32 if lines.along_k else 8, _spread(k // parts)
    blocks = -(-count * team // 256)
    pieces = max(1, min(MAX_PIECES, 4 * GROUPS // blocks, k // (8 * team)))
    axes = [axis for axis in zip(lines.shape[-2::-1], lines.steps[-2::-1], strict=True) if axis[0] > 1]
    axes += [(1, 0)] * (1 + BATCH_AXES - len(axes))
    parameters = [
        count,
        k,
        pieces,
        k - MIN_OVERLAP * parts,
        spread * k,
        lines.offset,
        -(-k // (pieces * team)) * team,
    ]
    parameters += [lines.steps[-1], *(word for axis in axes for word in axis)]
    defines = {"FINAL": 0, "TEAM": f"{team}u", "ALONG_K": str(lines.along_k).lower(), "AXES": f"{len(axes)}u"}
    defines["WINDOWS"] = len(parameters) if jumps else 0
    found = Buffer(16 * pieces * count)
    launcher.launch(
        "measure_lines", defines, blocks * pieces, [lines.buffer], [found, guard], [*parameters, *jumps]
    )
    defines = {"FINAL": 1, "LOWEST": f"{LOWEST}u", "HIGHEST": f"{HIGHEST}u", "MIN_ENERGY": float(MIN_ENERGY)}
    launcher.launch("measure_lines", defines, -(-count // 256), [found], [guard], [count, k, pieces, spread])
