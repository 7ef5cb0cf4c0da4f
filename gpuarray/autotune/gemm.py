"""Records a launch of the tiled product. Tiles that its model cannot tell apart are timed: none changes a bit."""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy

from ..core import recording
from ..core.array import GPUArray
from ..core.base import device_node, storage_layout
from ..core.constructors import relayout, same_view
from ..dispatch import current_tape, refuse_capture
from ..kernels.matmul.gemm import Tile, choose, estimates
from ..kernels.matmul.launches import apart
from ..kernels.matmul.split import choose_split
from ..trace.dtypes import DType
from ..trace.layout import Shape, dense
from . import decisions
from .benchmark import benchmark, benchmarking

# The matrix units pay from this many rows, columns and terms on.
MIN_HALF_SIDE = 32
# A split product is two kernels, and each epilogue compiles both again. With longer sums it saves too little.
MAX_SPLIT_EPILOGUE_DEPTH = 511
# A smaller product takes thousands of calls to repay compiling the candidates. Larger ones all want the largest tile.
TIMED_TERMS = range(1 << 33, (1 << 36) + 1)
# Benchmarks run on operands of their own, which may take this share of the device's memory.
MAX_BENCHMARK_SHARE = 1 / 16
# How many tiles are timed, and how much slower than the first the model may think them.
MAX_CANDIDATES = 3
MAX_HANDICAP = 1.4
# A candidate must take no more than this share of the first one's time, so that noise decides nothing.
MARGIN = 0.95


def is_halved(dtype: DType, sides: Shape) -> bool:
    """Whether a product with these extents runs on the matrix units as it is."""
    capabilities = current_tape().device.stream.capabilities
    return dtype == numpy.float16 and capabilities.matrix_units and min(sides) >= MIN_HALF_SIDE


def _quickest(
    candidates: list[Tile], operands: list[GPUArray], run: Callable[..., GPUArray]
) -> tuple[list[int], bool]:
    with benchmarking(current_tape().device) as tape:
        layouts = [storage_layout(x) for x in operands]
        nodes = [device_node(recording.full(tape, layout, 0)) for layout in layouts]
        arrays = [same_view(x, tape, node, writeable=False) for x, node in zip(operands, nodes, strict=True)]
        times, is_settled = benchmark(tape, [functools.partial(run, arrays, tile) for tile in candidates])
    times[0] *= MARGIN
    return list(candidates[times.index(min(times))]), is_settled


def tiled_sums(
    build: Callable[..., None],
    operands: list[GPUArray],
    shape: Shape,
    k: int,
    *arguments: Any,
    reads: int = 0,
) -> GPUArray:
    """Sums of `k` terms, by `build(launcher, tile, split, *arguments)`. float16 gives float32.

    `reads` is how many it takes to measure the first operand, if not one for each element.
    """
    tape, given = current_tape(), operands[0].dtype
    stream, dtype = tape.device.stream, numpy.dtype(numpy.float32) if given == numpy.float16 else given
    reads = (reads or operands[0].size) + operands[1].size
    split, fixed_parts = choose_split(stream.capabilities, given, shape, k, reads)
    tile, parts = choose(stream.capabilities, given, shape, k, fixed_parts)
    layout = dense(dtype, (*shape[:-2], parts, *shape[-2:]))

    def run(arrays: list[GPUArray], tile: Tile) -> GPUArray:
        if split and k > MAX_SPLIT_EPILOGUE_DEPTH:
            return recording.call(apart, layout, arrays, build, tile, split, *arguments)
        return recording.call(build, layout, arrays, tile, split, *arguments)

    nbytes = layout.nbytes + sum(storage_layout(x).nbytes for x in operands)
    # Beside a split tile, the other seldom runs.
    if (
        not split
        and math.prod(shape) * k in TIMED_TERMS
        and nbytes < MAX_BENCHMARK_SHARE * stream.memory.total
    ):
        found = estimates(stream.capabilities, given, shape, k, parts)[:MAX_CANDIDATES]
        candidates = [one.tile for one in found if one.time <= MAX_HANDICAP * found[0].time]
        if len(candidates) > 1:
            sizes = [n.bit_length() for n in (math.prod(shape[:-2]), *shape[-2:], k, parts)]
            forms = [
                (x._layout.order[-2:], [stride % 16 == 0 for stride in x.strides[-2:]]) for x in operands
            ]
            key = f"{build.__name__} {given} {sizes} {forms} {[tuple(candidate) for candidate in candidates]}"

            def measure() -> tuple[list[int], bool]:
                refuse_capture()
                return _quickest(candidates, operands, run)

            with contextlib.suppress(MemoryError):
                tile = Tile(*decisions.decide(tape.device, "tiles", key, measure))
    sums = run(operands, tile)
    if parts > 1:
        return recording.reduce(numpy.add, sums, (len(shape) - 2,), dtype)
    return relayout(sums, dense(dtype, shape))
