"""The launches of one recorded product: the tiled kernel, and the split one that may run in its place."""

from collections.abc import Callable, Sequence
from typing import Any

from ..launcher import TAKE_EPILOGUES, Launcher
from . import split as halves
from .gemm import Matrices, Tile, launch_product


def launch_sums(
    launcher: Launcher,
    tile: Tile,
    split: Tile | None,
    a: Matrices,
    jumps: Sequence[int] = (),
    pieces: halves.Pieces | None = None,
) -> None:
    """(*batch, m, k) by the launcher's second operand, (*batch, k, n), gives (*batch, parts, m, n)."""
    b, c = Matrices.of(launcher.operands[1]), Matrices.of(launcher.output)
    parts = c.shape[-3]
    c = c._replace(shape=c.shape[:-3] + c.shape[-2:], steps=c.steps[:-3] + c.steps[-2:])
    guards = [halves.new_guard(lines) for lines in (a, b.T) if split]
    if split:
        halves.measure(
            launcher, [pieces or halves.pieces_of(a), halves.pieces_of(b.T)], guards, a.shape[-1], parts
        )
        launch_product(launcher, split, a, b, c, parts, guards=guards, jumps=jumps)
    launch_product(launcher, tile, a, b, c, parts, guards=guards, jumps=jumps)
    launcher.gemms += 1


def matmul(launcher: Launcher, tile: Tile, split: Tile | None) -> None:
    launch_sums(launcher, tile, split, Matrices.of(launcher.operands[0]))


def apart(launcher: Launcher, build: Callable[..., None], *arguments: Any) -> None:
    """The same product, which takes no epilogue."""
    build(launcher, *arguments)


TAKE_EPILOGUES.add(matmul)
