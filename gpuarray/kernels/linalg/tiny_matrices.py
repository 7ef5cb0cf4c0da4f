"""Factorisations of stacks of matrices that are small enough for one invocation each."""

from typing import Literal, NamedTuple

from ...backends.interface import Capabilities
from ...trace.dtypes import DType, glsl_type
from ..launcher import Launcher

# What an invocation holds in registers. The code grows with the cube of a side.
MAX_BYTES, MAX_SIDE = 576, 8
# Each shape has a kernel of its own, which a few matrices are not worth.
MIN_COUNT = 64

Method = Literal["SOLVE", "INVERT", "PIVOTS", "CHOLESKY", "QR", "EIGEN", "SINGULAR"]


class Job(NamedTuple):
    method: Method
    rows: int
    columns: int
    extra: int  # how many right-hand sides there are, or columns of vectors to find
    upper: bool = False

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Of one matrix's results."""
        method, m, n, extra, _ = self
        vectors = [(m, extra)] if extra else []
        if method in ("EIGEN", "SINGULAR"):
            return [(1, n), *[(n, n)] * (method == "SINGULAR" and extra > 0), *vectors]
        if method == "QR":
            return [(max(extra, min(m, n)), n), *vectors]
        return vectors or [(1 if method == "PIVOTS" else n, n)]

    def fits(self, capabilities: Capabilities, dtype: DType, count: int) -> bool:
        held = self.rows * (self.columns + self.extra) * dtype.itemsize
        # Unrolled software float64 would take minutes to compile.
        return (
            capabilities.float64 and count >= MIN_COUNT and held <= MAX_BYTES and max(self[1:4]) <= MAX_SIDE
        )


def factorise(launcher: Launcher, job: Job) -> None:
    """Matrices (count, rows, columns), and perhaps right-hand sides of their dtype, give (count, results)."""
    a, b, output = launcher.operands[0], launcher.operands[-1], launcher.output
    (count, length), dtype = output.layout.shape, output.layout.dtype
    pitch = job.rows * max(job.columns, job.extra) | 1
    group = 64 if 64 * pitch * dtype.itemsize <= launcher.capabilities.max_shared_bytes else 16
    sizes = {"ROWS": job.rows, "COLUMNS": job.columns, "EXTRA": job.extra, "LENGTH": length}
    defines = {name: f"{size}u" for name, size in (sizes | {"PITCH": pitch, "GROUP": group}).items()}
    defines |= {"T": glsl_type(dtype), "U": glsl_type(a.layout.dtype)}
    defines |= {"METHOD": job.method, "VECTORS": str(min(job.extra, 1)), "UPPER": str(job.upper).lower()}
    parameters = [count, a.offset, *a.layout.steps, b.offset, *b.layout.steps]
    groups, instructions = -(-count // group), 50 * count * job.columns * pitch
    reads = [a.buffer, b.buffer]
    launcher.launch("tiny_matrices", defines, groups, reads, [output.buffer], parameters, instructions)
