"""LU and QR, in place, for stacks of matrices with dense columns.

A narrow panel is factorised by one team of invocations, and a matrix product brings the rest up to date. A
small matrix is a single panel with a small team, so the same kernels serve large batches.
"""

from typing import Any

from ..trace.dtypes import glsl_type
from .launcher import Launcher
from .matmul import Matrices, multiply

WIDE, NARROW = 16, 4
WORKGROUP, COLUMNS_PER_GROUP = 256, 64
# With this many invocations a GPU is full, and smaller teams do less combining.
INVOCATIONS = 1 << 17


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
        defines |= {"T": glsl_type(self.work.dtype), "WIDTH": f"{self.width}u"}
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
        (start, width), work = span, self.work
        count, rows, columns = work.shape
        others = columns - 1 - first
        if others:
            groups = -(-count * others // COLUMNS_PER_GROUP)
            self._launch("substitute", groups, others, span, columns - 1, first, LOWER=int(lower))
            top, height = (start + width, rows - start - width) if lower else (0, start)
            factors, solved = work.block(top, start, height, width), work.block(start, first, width, others)
            multiply(self.launcher, factors, solved, work.block(top, first, height, others), subtract=True)


def eliminate(launcher: Launcher, pivots: bool) -> None:
    """[A | B | _] becomes [U | the solution of A X = B | the row that each row was swapped with].

    What is left under U's diagonal has no use.
    """
    _, n, columns = launcher.operands[0].layout.shape
    panels = _Panels(launcher, n)
    for span in panels.spans:
        panels.factorise("lu_panel", span, columns - 1, pivots)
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
