"""Jacobi's method on blocks: rotations are found for small matrices, and applied by matrix products.

A round treats neighbouring pairs of blocks of rows, and swaps them. Rounds start at an even block and an odd
one by turns, so that in a sweep every two blocks meet once, and the rows end in reverse order.
"""

import struct

from ...backends.interface import Capabilities
from ...trace.dtypes import DType, glsl_type
from ..launcher import Launcher
from ..matmul.gemm import Matrices, choose, launch_product, multiply

# A matrix that is one pair of blocks is finished in shared memory, which takes fewer sweeps than this.
MAX_INNER_SWEEPS = 30


def largest_pair(capabilities: Capabilities, dtype: DType) -> int:
    """How many rows two blocks may have together."""
    return 32 if 256 * (9 * dtype.itemsize + 8) + 16 <= capabilities.max_shared_bytes else 16


def sweep(launcher: Launcher, size: int, columns: int, two_sided: bool, limits: tuple[float, float]) -> None:
    """Rotate the rows of a dense stack, `size` at a time, with regard to its first `columns` columns.

    Those are Hermitian and become diagonal if `two_sided`; otherwise their rows become orthogonal. An element
    is left alone below `limits`: one relative to the diagonal, and one absolute.
    """
    work = Matrices.of(launcher.operands[0])
    (count, rows, pitch), dtype = work.shape, work.dtype
    threads = largest_pair(launcher.capabilities, dtype) ** 2 // 4
    defines = {"T": glsl_type(dtype), "THREADS": f"{threads}u"}
    tail = [MAX_INNER_SWEEPS if rows == size else 1, *struct.unpack("<2I", struct.pack("<2f", *limits))]
    for turn in range(2 * rows // size):
        first = turn % 2 * size // 2
        pairs = (rows - first) // size
        if not pairs:
            continue
        steps = (rows * pitch, size * pitch, pitch, 1)
        bands = Matrices(work.buffer, dtype, (count, pairs, size, pitch), steps, first * pitch)
        if two_sided:
            source, place = work, [first * (pitch + 1), rows * pitch, size * (pitch + 1), pitch, 1]
        else:
            tile, parts = choose(launcher.capabilities, dtype, (count, pairs, size, size), columns)
            source = Matrices.scratch(dtype, (count, pairs, parts * size, size)).block(0, 0, size)
            lines = bands.block(0, 0, None, columns)
            launch_product(launcher, tile, lines, lines.H, source, parts)
            place = [0, *source.steps[:3], parts]
        rotations = Matrices.scratch(dtype, (count, pairs, size, size))
        groups = -(-count * pairs // (threads // (size // 2) ** 2))
        parameters = [count * pairs, pairs, size, *place, *tail]
        launcher.launch("jacobi", defines, groups, [source.buffer], [rotations.buffer], parameters)
        multiply(launcher, rotations.H, bands, bands, least=size)
        if two_sided:
            bands = Matrices(
                work.buffer, dtype, (count, pairs, rows, size), (rows * pitch, size, pitch, 1), first
            )
            multiply(launcher, bands, rotations, bands, least=size)
