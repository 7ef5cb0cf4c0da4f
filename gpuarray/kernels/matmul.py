"""Matrix products, tiled."""

import math

from ..trace.dtypes import glsl_type
from .launcher import Launcher

# Enough workgroups to fill a large GPU.
GROUPS = 264
# How much of K one workgroup may walk, and the least that is worth a part of its own.
MAX_PART = 8192
MIN_PART = 256
DEPTH = 16


def _per_invocation(extent: int, most: int) -> int:
    return min(most, 1 << max(0, (extent - 1).bit_length() - 4))


def _tile(batch: int, m: int, n: int, itemsize: int) -> tuple[int, int]:
    most = {8: 4, 16: 2}.get(itemsize, 8)
    if most == 8 and batch * m * n < GROUPS * 128 * 128:
        most = 4
    return _per_invocation(m, most), _per_invocation(n, most)


def _tiles(m: int, n: int, tile: tuple[int, int]) -> int:
    return -(-m // (16 * tile[0])) * -(-n // (16 * tile[1]))


def parts(batch: int, m: int, n: int, k: int, itemsize: int) -> int:
    """Into how many parts K is split. The shape alone decides, so results repeat."""
    groups = batch * _tiles(m, n, _tile(batch, m, n, itemsize))
    return max(-(-k // MAX_PART), min(2 * GROUPS // groups, k // MIN_PART))


def matmul(launcher: Launcher) -> None:
    """Operands (*batch, m, k) and (*batch, k, n) of one dtype give (*batch, parts, m, n)."""
    a, b = launcher.operands
    output = launcher.output
    *batch, count, m, n = output.layout.shape
    k, itemsize = a.layout.shape[-1], max(4, output.layout.dtype.itemsize)
    a_steps, b_steps = a.layout.steps, b.layout.steps
    tile = _tile(math.prod(batch), m, n, itemsize)
    groups = math.prod(batch) * count * _tiles(m, n, tile)
    axes = [(batch[x], a_steps[x], b_steps[x]) for x in reversed(range(len(batch))) if batch[x] > 1]
    defines = {
        "T": glsl_type(output.layout.dtype),
        "U": glsl_type(a.layout.dtype),
        "ROWS": f"{tile[0]}u",
        "COLUMNS": f"{tile[1]}u",
        "DEPTH": f"{DEPTH}u",
        "RUN": f"{16 // itemsize}u",
        "A_ALONG_K": str(abs(a_steps[-1]) <= abs(a_steps[-2])).lower(),
        "B_ALONG_K": str(abs(b_steps[-2]) < abs(b_steps[-1])).lower(),
        "BATCH_AXES": len(axes),
    }
    part_length = -(-k // (count * DEPTH)) * DEPTH
    parameters = [m, n, k, part_length, count, a.offset, *a_steps[-2:], b.offset, *b_steps[:-3:-1], groups]
    parameters += [word for axis in axes for word in axis]
    launcher.launch("matmul", defines, groups, [a.buffer, b.buffer], [output.buffer], parameters)
    launcher.gemms += 1
