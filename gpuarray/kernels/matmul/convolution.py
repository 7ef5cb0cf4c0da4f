"""Convolution as a matrix product whose left operand, with a row for each window, is never stored."""

import itertools
import math
from typing import NamedTuple

from ...trace.layout import Shape
from ..launcher import TAKE_EPILOGUES, Launcher
from .gemm import Matrices, Tile
from .launches import launch_sums
from .split import MEASURE, Pieces


class Windows(NamedTuple):
    """Over images of shape (batch, height, width, channels). Each field is for the height and the width."""

    counts: Shape
    taps: Shape
    stride: Shape
    dilation: Shape

    @property
    def reach(self) -> Shape:
        return tuple((n - 1) * s + (t - 1) * d + 1 for n, t, s, d in zip(*self, strict=True))

    def view(self, shape: Shape, steps: Shape) -> tuple[Shape, Shape]:
        """The shape and steps of the windows: three axes that say which, then three within one."""
        apart = [step * s for step, s in zip(steps[1:3] * 2, self.stride + self.dilation, strict=True)]
        return (shape[0], *self.counts, *self.taps, shape[3]), (steps[0], *apart, steps[3])

    def matrix(self, shape: Shape) -> tuple[int, int]:
        return shape[0] * math.prod(self.counts), math.prod(self.taps) * shape[3]


def _flattened(shape: Shape, steps: Shape) -> tuple[int, list[int]]:
    """Three axes as one: its step, and two jumps that the address makes where an inner axis starts again.

    A jump is `divide_index`'s multiplier and shift for its period, and its length.
    """
    axes = [(extent, step) for extent, step in zip(shape[::-1], steps[::-1], strict=True) if extent > 1]
    words, period = [], 1
    for (extent, step), (_, outer_step) in itertools.pairwise(axes):
        period *= extent
        shift = (period - 1).bit_length() - 1
        words += [-(-(1 << 32 + shift) // period), shift, outer_step - extent * step]
    return axes[0][1] if axes else steps[-1], words + [0] * (6 - len(words))


def window_matrix(images: Matrices, windows: Windows, transposed: bool) -> tuple[Matrices, list[int]]:
    """The matrix that has a row for each window, or its transpose, and the jumps of its addresses, if any.

    The images' channels are dense and fill whole quads, so that no quad straddles a jump.
    """
    shape, steps = windows.view(images.shape, images.steps)
    row_step, rows = _flattened(shape[:3], steps[:3])
    column_step, columns = _flattened(shape[3:], steps[3:])
    matrix = images._replace(shape=windows.matrix(images.shape), steps=(row_step, column_step))
    jumps = columns + rows if transposed else rows + columns
    return matrix.T if transposed else matrix, jumps if any(jumps[2::3]) else []


def window_pieces(images: Matrices, windows: Windows, transposed: bool) -> Pieces:
    """Windows overlap, so each pixel is measured once; for the transpose, each element over the whole batch."""
    shape, steps = images.shape, images.steps
    if transposed:
        images = images._replace(shape=(*shape[1:], shape[0]), steps=(*steps[1:], steps[0]))
    found = Matrices.scratch(MEASURE, (1, *shape[1:]) if transposed else (*shape[:3], 1))
    return Pieces(images, 1, *window_matrix(found, windows, transposed))


def measuring_reads(shape: Shape, windows: Windows, transposed: bool) -> int:
    """How many words the pieces of images of this shape take to measure and join."""
    return math.prod(shape) + math.prod(windows.matrix(shape)) * 4 // shape[0 if transposed else 3]


def window_product(
    launcher: Launcher, tile: Tile, split: Tile | None, windows: Windows, transposed: bool
) -> None:
    """The first operand's windows, or their transpose, by a matrix give (parts, m, n)."""
    images = Matrices.of(launcher.operands[0])
    matrix, jumps = window_matrix(images, windows, transposed)
    launch_sums(
        launcher, tile, split, matrix, jumps, window_pieces(images, windows, transposed) if jumps else None
    )


TAKE_EPILOGUES.add(window_product)
