"""Two-dimensional convolution and its two gradients, which are each other's gradients too.

Each is a matrix product along its operands' first two axes, and takes the last two extents of its result,
the stride, the padding before the first element, and the dilation. Images are laid out with their channels
last. The same code serves NumPy's arrays, for small operands and the "cpu" device.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
from numpy.lib import stride_tricks

from ..autotune.gemm import is_halved, tiled_sums
from ..autotune.precision import Product, tuned
from ..core import recording
from ..core.array import GPUArray
from ..core.base import tape_for
from ..dispatch import call, captured, implements, leave_small
from ..kernels.matmul.convolution import Windows, measuring_reads, window_product
from ..kernels.matmul.launches import matmul
from ..routines.linalg.products import as_dtype, factors
from ..routines.manipulation.strides import as_strided
from ..trace.dtypes import DType
from ..trace.layout import MAX_ELEMENTS, Shape, dense

# The tiled kernel moves this many bytes at a time.
QUAD = 16
# A transposed convolution to this few channels would leave most of a tile idle. It makes each tap's shares
# and then adds them, if they take no more than this many times the memory of its images.
MAX_FEW_CHANNELS = 8
MAX_SHARES = 4


def _strided(x: Any, shape: Shape, strides: Shape) -> Any:
    return (as_strided if type(x) is GPUArray else stride_tricks.as_strided)(x, shape, strides)


def _sum_dtype(x: Any) -> DType:
    return numpy.promote_types(x.dtype, numpy.float32)


def _zeros(shape: Shape, dtype: DType, like: Any) -> Any:
    """On the device however few they are: filling them on the host would keep the call from being captured."""
    if type(like) is GPUArray:
        return recording.full(tape_for(like), dense(dtype, shape), 0)
    return numpy.zeros(shape, dtype)


def _framed(x: Any, starts: Shape, shape: Shape, dtype: DType) -> Any:
    """The part of `x` that starts here, dense and aligned, with zeros where it lies outside."""
    inside = [
        (max(0, start), min(n, start + extent))
        for start, extent, n in zip(starts, shape, x.shape, strict=True)
    ]
    if any(stop <= start for start, stop in inside):
        return _zeros(shape, dtype, x)
    part = x[tuple(slice(*ends) for ends in inside)]
    if (
        part.shape == shape
        and x.dtype == dtype
        and part.flags.c_contiguous
        and not getattr(part, "_offset", 0) % QUAD
    ):
        return part
    frame = _zeros(shape, dtype, x)
    frame[
        tuple(slice(low - start, high - start) for (low, high), start in zip(inside, starts, strict=True))
    ] = part
    return frame


def _images(x: Any, starts: Shape, extents: Shape, sides: Shape) -> Any:
    """(batch, channels, height, width) as `_product` wants it. The copy fuses with whatever makes `x`."""
    dtype = x.dtype if type(x) is GPUArray and is_halved(x.dtype, sides) else _sum_dtype(x)
    run = QUAD // dtype.itemsize if type(x) is GPUArray else 1
    shape = (x.shape[0], *extents, -(-x.shape[1] // run) * run)
    return _framed(x.transpose(0, 2, 3, 1), (0, *starts, 0), shape, dtype)


def _product(images: Any, windows: Windows, matrix: Any, transposed: bool = False) -> Any:
    """The matrix that has a row for each window, or its transpose, by another."""
    m, k = windows.matrix(images.shape)[:: -1 if transposed else 1]
    matrix = matrix.astype(images.dtype, copy=False)
    if matrix.ndim == 4 and matrix.strides[3] > max(matrix.strides[:3]):
        # If it must be copied, a column's elements stay together.
        matrix = matrix.transpose(3, 0, 1, 2).reshape(-1, k).T
    matrix = matrix.reshape(k, -1)
    if type(images) is not GPUArray:
        rows = _strided(images, *windows.view(images.shape, images.strides))
        return (rows.reshape(k, m).T if transposed else rows.reshape(m, k)) @ matrix
    reads = measuring_reads(images.shape, windows, transposed)
    return tiled_sums(
        window_product, [images, matrix], (m, matrix.shape[1]), k, windows, transposed, reads=reads
    )


def _with_channels(w: Any, channels: int) -> Any:
    """Weights (channels, ...) with as many as the images have been given."""
    if w.shape[0] == channels:
        return w
    return _framed(w, (0,) * w.ndim, (channels, *w.shape[1:]), w.dtype)


def _correlate(x: Any, w: Any, size: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Any:
    windows = Windows(size, w.shape[2:], stride, dilation)
    sides = len(x) * math.prod(size), w.shape[1], w.size // w.shape[1]
    images = _images(x, tuple(-p for p in padding), windows.reach, sides)
    sums = _product(images, windows, _with_channels(w, images.shape[3]).transpose(2, 3, 0, 1))
    return sums.reshape(len(x), *size, -1).transpose(0, 3, 1, 2)


def _match(y: Any, x: Any, size: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Any:
    windows = Windows(y.shape[2:], size, stride, dilation)
    sides = x.shape[1] * math.prod(size), len(y), y.size // len(y)
    images = _images(x, tuple(-p for p in padding), windows.reach, sides)
    sums = _product(images, windows, y.transpose(1, 2, 3, 0), True)
    return sums.reshape(*size, -1, len(y))[:, :, : x.shape[1]].transpose(3, 2, 0, 1)


class _Phases(NamedTuple):
    """Neighbouring places within a stride that draw on the same elements, each through taps of its own."""

    first: int
    width: int
    last_tap: int  # that of the first place; each further place's is one later
    taps: int
    lag: int  # how far back the last tap reaches


def _phases(taps: int, stride: int, dilation: int) -> list[_Phases]:
    by_place: dict[int, list[int]] = {}
    for tap in range(taps):
        by_place.setdefault(tap * dilation % stride, []).append(tap)
    found: list[_Phases] = []
    for place, own in sorted(by_place.items()):
        new = _Phases(place, 1, own[-1], len(own), own[-1] * dilation // stride)
        old = found[-1] if found else new
        if (old.first + old.width, old.last_tap + old.width, *old[3:]) == (place, *new[2:]):
            found[-1] = old._replace(width=old.width + 1)
        else:
            found.append(new)
    return found


def _shares(images: Any, w: Any) -> Any:
    """What each pixel gives through each tap: (taps down, taps across, channels, batch, height, width)."""
    a = w.transpose(2, 3, 1, 0).astype(images.dtype, copy=False).reshape(-1, len(w))
    b = images.reshape(-1, len(w)).T
    sums = tiled_sums(matmul, [a, b], (len(a), b.shape[1]), len(w)) if type(b) is GPUArray else a @ b
    return sums.reshape(*w.shape[2:], -1, *images.shape[:3])


def _spread(y: Any, w: Any, size: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Any:
    """Each place within a stride is a correlation with the taps that reach it, so no zeros are put between."""
    (batch, _, _, _), channels = y.shape, w.shape[1]
    phases = [_phases(*axis) for axis in zip(w.shape[2:], stride, dilation, strict=True)]
    firsts = [p // s for p, s in zip(padding, stride, strict=True)]
    counts = tuple(-(-(p + n) // s) - p // s for p, n, s in zip(padding, size, stride, strict=True))
    lags = [max(phase.lag for phase in axis) for axis in phases]
    common = [math.gcd(s, d) for s, d in zip(stride, dilation, strict=True)]
    sides = batch * math.prod(counts), channels, w.size // channels // math.prod(map(len, phases))
    starts = tuple(first - lag for first, lag in zip(firsts, lags, strict=True))
    images = _images(y, starts, (counts[0] + lags[0], counts[1] + lags[1]), sides)
    w = _with_channels(w, images.shape[3])
    apart = tuple(d // c for d, c in zip(dilation, common, strict=True))
    turns = [s // c for s, c in zip(stride, common, strict=True)]
    share_count = images.size // len(w) * w[0].size
    is_narrow = channels <= MAX_FEW_CHANNELS and share_count <= min(MAX_SHARES * images.size, MAX_ELEMENTS)
    shares = _shares(images, w) if is_narrow else None

    def gathered(x: Any, taps: Shape, widths: Shape) -> Any:
        tap, channel, image, pixel = x.strides[:2], x.strides[2], x.strides[3], x.strides[4:]
        along = [n * far - turn * near for n, far, turn, near in zip(apart, pixel, turns, tap, strict=True)]
        shape = (*taps, batch, *counts, *widths, channels)
        return _strided(x, shape, (*along, image, *pixel, *tap, channel)).sum((0, 1))

    def correlated(part: Any, x: Any, taps: Shape, widths: Shape) -> Any:
        backwards = [-turn * step for turn, step in zip(turns, x.strides[2:], strict=True)]
        strides = (*backwards, x.strides[0], *x.strides[2:], x.strides[1])
        weights = _strided(x, (*taps, len(x), *widths, channels), strides)
        return _product(part, Windows(counts, taps, (1, 1), apart), weights)

    whole = _zeros((batch, counts[0], stride[0], counts[1], stride[1], channels), _sum_dtype(y), y)
    for down, across in itertools.product(*phases):
        taps, widths = (down.taps, across.taps), (down.width, across.width)
        top, left = lags[0] - down.lag, lags[1] - across.lag
        if shares is None:
            sums = correlated(
                images[:, top:, left:], w[:, :, down.last_tap :, across.last_tap :], taps, widths
            )
        else:
            sums = gathered(shares[down.last_tap :, across.last_tap :, ..., top:, left:], taps, widths)
        rows, columns = (slice(phase.first, phase.first + phase.width) for phase in (down, across))
        whole[:, :, rows, :, columns] = sums.reshape(batch, *counts, *widths, channels).swapaxes(2, 3)
    whole = whole.reshape(batch, counts[0] * stride[0], -1, channels)
    return whole[:, padding[0] % stride[0] :, padding[1] % stride[1] :][:, : size[0], : size[1]].transpose(
        0, 3, 1, 2
    )


def _operation(name: str, run: Callable[..., Any], order: Shape) -> Callable[..., GPUArray]:
    """The result's axes lie in memory in this order."""
    product = Product(name, captured(run), ((1, 2, 3), (0, 2, 3)))

    def laid_out(sums: Any, dtype: DType) -> Any:
        return sums.transpose(order).astype(dtype, "C", copy=False).transpose(numpy.argsort(order).tolist())

    def on_host(a: Any, b: Any, size: Shape, *options: Shape) -> Any:
        dtype = numpy.result_type(a, b)
        if not (a.size and b.size):
            return numpy.zeros((len(a), b.shape[1], *size), dtype)
        return laid_out(run(a.astype(dtype, copy=False), b.astype(dtype, copy=False), size, *options), dtype)

    @implements(on_host, always=True, bfloat16=True)
    def on_device(a: Any, b: Any, size: Shape, *options: Shape) -> GPUArray:
        a, b = arrays = factors(a, b)
        leave_small(len(a) * b.shape[1] * math.prod(size), *arrays)
        dtype = numpy.promote_types(a.dtype, b.dtype)
        sums = tuned(product, as_dtype(a, dtype), as_dtype(b, dtype), size, *options)
        return recording.copy(sums, dense(dtype, sums.shape, order))

    def dispatched(*args: Any) -> GPUArray:
        return call(on_host, args, {})

    on_host.__name__ = dispatched.__name__ = name
    return dispatched


# (batch, in, height, width) by weights (in, out, taps, taps).
correlate = _operation("conv2d", _correlate, (0, 2, 3, 1))
# The same shapes, but each element is spread over a window of the result.
spread = _operation("conv_transpose2d", _spread, (0, 2, 3, 1))
# Results (out, batch, height, width) by images (batch, in, height, width) give (out, in, taps, taps).
match = _operation("conv2d weight gradient", _match, (0, 1, 2, 3))
