"""LU and QR, in place, for stacks of matrices with dense columns.

A narrow panel is factorised by one team of invocations, and a matrix product brings the rest up to date. A
small matrix is a single panel with a small team, so the same kernels serve large batches.
"""

from typing import Any

from ...trace.dtypes import glsl_type
from ..launcher import Launcher
from ..matmul.gemm import Matrices, multiply

WIDE, NARROW = 16, 4
WORKGROUP, COLUMNS_PER_GROUP = 256, 64
# With this many invocations a GPU is full, and smaller teams do less combining.
INVOCATIONS = 1 << 17
# Larger matrices are eliminated in blocks of this many columns, which makes the products deep enough to be quick.
BLOCK = 128
# The rows and real columns of a block's panel that an invocation may hold, and its columns in a substitution.
HELD = ((1, 32), (4, 16), (8, 8), (12, 8), (16, 4), (32, 2))
SHARE = 8


class _Panels:
    def __init__(self, launcher: Launcher, steps: int) -> None:
        self.launcher, self.work = launcher, Matrices.of(launcher.operands[0])
        # Software float64 makes long code of a wide panel.
        self.width = WIDE if steps > NARROW and launcher.capabilities.float64 else NARROW
        while (
            self.width + 2
        ) * WORKGROUP * self.work.dtype.itemsize > launcher.capabilities.max_shared_bytes:
            self.width //= 2
        self.spans = [(start, min(self.width, steps - start)) for start in range(0, steps, self.width)]

    def _launch(
        self, name: str, groups: int, share: int, span: tuple[int, int], *more: int, **defines: Any
    ) -> None:
        count, rows, columns = self.work.shape
        defines = {"T": glsl_type(self.work.dtype), "WIDTH": f"{self.width}u", **defines}
        parameters = [count, share, rows * columns, rows, *span, *more]
        self.launcher.launch(name, defines, groups, [], [self.work.buffer], parameters)

    def factorise(self, name: str, span: tuple[int, int], *more: int) -> None:
        count, rows, _ = self.work.shape
        left = rows - span[0]
        team = 1 << (-(-left // (4 if count * left > INVOCATIONS else 1)) - 1).bit_length()
        team = min(WORKGROUP, max(2, team))
        self._launch(name, -(-count * team // WORKGROUP), team, span, *more)

    def substitute(self, span: tuple[int, int], first: int, lower: bool) -> None:
        """Solve with this triangle for the columns from `first` on, and eliminate from the rows beyond it."""
        count, _, columns = self.work.shape
        if others := columns - 1 - first:
            groups = -(-count * others // COLUMNS_PER_GROUP)
            self._launch("substitute", groups, others, span, columns - 1, first, LOWER=int(lower))
            self._subtract(span, first, lower)

    def _subtract(self, span: tuple[int, int], first: int, lower: bool) -> None:
        (start, width), work = span, self.work
        others = work.shape[2] - 1 - first
        top, height = (start + width, work.shape[1] - start - width) if lower else (0, start)
        factors, solved = work.block(top, start, height, width), work.block(start, first, width, others)
        multiply(self.launcher, factors, solved, work.block(top, first, height, others), subtract=True)

    def eliminate(self, span: tuple[int, int], pivots: bool) -> None:
        self.factorise("lu_panel", span, self.work.shape[2] - 1, pivots)


class _Blocks(_Panels):
    """For the elimination of large matrices."""

    def __init__(self, launcher: Launcher, steps: int, pivots: bool) -> None:
        super().__init__(launcher, steps)
        self.spans = [(start, min(BLOCK, steps - start)) for start in range(0, steps, BLOCK)]
        self._lower = "LOWER" if pivots else "MIRRORED"

    def _solve(self, kind: str, span: tuple[int, int], first: int, others: int, rows: int = 0) -> None:
        count, _, columns = self.work.shape
        share = 1 if kind == "INSIDE" or others < SHARE else SHARE
        if groups := count * -(-others // share):
            self._launch(
                "lu_block", groups, others, span, columns - 1, first, rows, KIND=kind, SHARE=f"{share}u"
            )

    def eliminate(self, span: tuple[int, int], pivots: bool) -> None:
        (count, n, columns), start, stop = self.work.shape, span[0], sum(span)
        while start < stop:
            # Without swaps, the rows under the block are mirrored from its columns.
            rows = (n if pivots else stop) - start
            held, width = next((shape for shape in HELD if shape[0] * WORKGROUP >= rows), (0, 0))
            width = width * 8 // self.work.dtype.itemsize or self.width
            panel = start, min(width, stop - start)
            if held:
                shape = {"ROWS": f"{held}u", "WIDTH": f"{width}u"}
                self._launch("lu_held", count, rows, panel, columns - 1, pivots, **shape)
            else:
                super().eliminate(panel, pivots)
            self._solve("INSIDE", panel, span[0], span[1] - panel[1], rows)
            start += width

    def substitute(self, span: tuple[int, int], first: int, lower: bool) -> None:
        self._solve(self._lower if lower else "UPPER", span, first, self.work.shape[2] - 1 - first)
        self._subtract(span, first, lower)


def eliminate(launcher: Launcher, pivots: bool) -> None:
    """[A | B | _] becomes [U | the solution of A X = B | the row that each row was swapped with].

    What is left under U's diagonal has no use. Without `pivots`, A is Hermitian and there is no B.
    """
    n = launcher.operands[0].layout.shape[1]
    is_large = n > BLOCK and launcher.capabilities.float64
    panels = _Blocks(launcher, n, pivots) if is_large else _Panels(launcher, n)
    for span in panels.spans:
        panels.eliminate(span, pivots)
        panels.substitute(span, sum(span), lower=True)
    for span in reversed(panels.spans):
        panels.substitute(span, n, lower=False)


def _reflect(launcher: Launcher, left: Matrices, right: Matrices, target: Matrices) -> None:
    """target -= left @ right* @ target"""
    count, width, columns = target.shape[0], left.shape[-1], target.shape[-1]
    products = Matrices.scratch(target.dtype, (count, width, columns))
    multiply(launcher, right.H, target, products)
    multiply(launcher, left, products, target, subtract=True)


def triangulate(launcher: Launcher, n: int) -> None:
    """[A | _ | _ | _] becomes [R over the reflections' vectors | V | Z | tau], as in qr_panel.glsl."""
    _, m, columns = launcher.operands[0].layout.shape
    k = min(m, n)
    panels = _Panels(launcher, k)
    for start, width in panels.spans:
        panels.factorise("qr_panel", (start, width), n, n + k, columns - 1)
        v, z = (panels.work.block(start, first + start, None, width) for first in (n, n + k))
        _reflect(launcher, v, z, panels.work.block(start, start + width, None, n - start - width))


def accumulate(launcher: Launcher, n: int) -> None:
    """The first operand, columns of the identity, becomes those of Q. The second is what `triangulate` left."""
    q, work = map(Matrices.of, launcher.operands)
    k = min(work.shape[1], n)
    for start, width in reversed(_Panels(launcher, k).spans):
        v, z = (work.block(start, first + start, None, width) for first in (n, n + k))
        _reflect(launcher, z, v, q.block(start, start))
