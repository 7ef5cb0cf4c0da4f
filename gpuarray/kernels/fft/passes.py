"""Fourier transforms of a smooth length along one axis, as passes of glsl/kernels/fft.glsl."""

import functools
import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy

from ...backends.interface import Capabilities
from ...codegen.terms import Buffer
from ...trace.dtypes import DType, glsl_type
from ...trace.layout import Shape
from ..launcher import Launcher
from . import tiles
from .butterflies import butterfly, unit_roots
from .tiles import Tile

# From this many elements on, a kernel is compiled for each length. Smaller arrays share one.
MIN_COMPILED = 1 << 16
MAX_GENERAL_LENGTH = 512


class Holds(IntEnum):
    """What an array's elements are. The shader has the same list."""

    COMPLEX = 0
    REAL = 1
    PAIRS = 2
    HALF = 3
    FOLDED = 4


class Pass(NamedTuple):
    length: int
    tile: Tile | None  # None for the kernel that takes any length


class Transform(NamedTuple):
    dtype: DType  # complex
    passes: tuple[Pass, ...]
    source: Holds
    sink: Holds
    inverse: bool
    scale: float
    # Whether a table multiplies the input, and the output. With one, `whole` is the unpadded length.
    before: bool
    after: bool
    whole: int


def compiles_lengths(capabilities: Capabilities, dtype: DType, size: int) -> bool:
    # Unrolled software float64 would take minutes to compile.
    return size >= MIN_COMPILED and (capabilities.float64 or dtype == numpy.complex64)


@functools.lru_cache(1024)
def plan(n: int, itemsize: int, strided: bool, compiled: bool, shared_bytes: int) -> tuple[Pass, ...]:
    if not compiled:
        lengths = tiles.split(n, lambda d: 1 + d / 4096 if d <= MAX_GENERAL_LENGTH else math.inf)
        return tuple(Pass(length, None) for length in lengths)

    def tile(length: int) -> Tile | None:
        return tiles.best_tile(length, itemsize, strided or length < n, shared_bytes)

    lengths = tiles.split(n, lambda d: found.cost if (found := tile(d)) else math.inf)
    return tuple(Pass(length, tile(length)) for length in lengths)


def roots(step: Pass) -> Any:
    """A pass's table. That of a tile has each stage's in turn, in the order that invocations read them."""
    turns, orders, span = numpy.arange(step.length), numpy.full(step.length, step.length), 1
    for radix in step.tile.radices if step.tile else ():
        place = numpy.arange(span, span * radix)
        turns[place], orders[place] = place // span * (place % span), span * radix
        span *= radix
    return unit_roots(turns, orders)


def _tile_defines(tile: Tile, dtype: DType, across: tuple[bool, bool], shared_bytes: int) -> dict[str, Any]:
    radices = tile.radices
    if len(radices) == 1:
        across = across[0], across[0]
    pitch, pads = tiles.paddings(tile, dtype.itemsize, across, shared_bytes)
    length, defines, stages = math.prod(radices), {}, []
    for k, radix in enumerate(radices):
        rounds = range(-(-length // (radix * tile.team)))
        defines[f"EACH{radix}(DO)"] = " ".join(
            f"{{ const uint radix = {radix}u, i = {i}u, j = {j}u; DO(z{i * radix + j}) }}"
            for i in rounds
            for j in range(radix)
        )
        defines[f"DFT{radix}"] = " ".join(
            butterfly(radix, f"f{4 * dtype.itemsize}", i * radix) for i in rounds
        )
        trade = k and f"EACH{radices[k - 1]}, {math.prod(radices[: k - 1])}u, {pads[k - 1]}u"
        stages.append(
            f"STAGE({trade}, EACH{radix}, {math.prod(radices[:k])}u, DFT{radix})" if k else f"DFT{radix}"
        )
    numbers = {"LENGTH": length, "LAST": radices[-1], "PITCH": pitch, "TEAM": tile.team, "LINES": tile.lines}
    return {
        **defines,
        **{name: f"{number}u" for name, number in numbers.items()},
        "ELEMENTS": ", ".join(f"z{k}, mirror_z{k}" for k in range(tile.elements)),
        "EACH_FIRST(DO)": f"EACH{radices[0]}(DO)",
        "EACH_LAST(DO)": f"EACH{radices[-1]}(DO)",
        "STAGES": " ".join(stages),
        "ACROSS_INPUT": str(across[0]).lower(),
        "ACROSS_OUTPUT": str(across[1]).lower(),
    }


class _Side(NamedTuple):
    """A pass's input or output, as (outer, position, inner)."""

    buffer: Buffer
    holds: Holds
    extent: int
    offset: int
    steps: Shape
    conjugates: bool = False
    factors: Buffer | None = None

    def paired(self) -> "_Side":
        """Reals that lie like complex numbers are moved as those, in half the accesses."""
        outer, step, inner = self.steps
        if self.holds is not Holds.PAIRS or step != 1 or (self.extent | self.offset | outer | inner) & 1:
            return self
        halved = outer // 2, 1, inner // 2
        return self._replace(
            holds=Holds.COMPLEX, extent=self.extent // 2, offset=self.offset // 2, steps=halved
        )


def fft(launcher: Launcher, transform: Transform) -> None:
    """Operands: the (outer, position, inner) array, each pass's roots, then the tables of factors."""
    given, *tables = launcher.operands
    dtype, passes = transform.dtype, transform.passes
    outer, available, inner = given.layout.shape
    n = math.prod(step.length for step in passes)
    after = tables.pop().buffer if transform.after else None
    before = tables.pop().buffer if transform.before else None

    def dense(buffer: Buffer, holds: Holds, extent: int) -> _Side:
        return _Side(buffer, holds, extent, 0, (extent * inner, inner, int(inner > 1)))

    first = _Side(given.buffer, transform.source, available, given.offset, given.layout.steps)
    last = dense(launcher.output.buffer, transform.sink, launcher.output.layout.size // (outer * inner))
    unfolds = transform.sink is Holds.FOLDED and len(passes) > 1
    sides = [
        first._replace(conjugates=transform.inverse, factors=before).paired(),
        *(
            dense(Buffer(outer * n * inner * dtype.itemsize), Holds.COMPLEX, n)
            for _ in range(len(passes) + unfolds - 1)
        ),
        last._replace(conjugates=transform.inverse, factors=after).paired(),
    ]

    span = 1
    for k, (length, tile) in enumerate([*passes, *[Pass(1, None)] * unfolds]):
        source, sink = sides[k : k + 2]
        columns = n // length
        modes = [int(source.holds), int(sink.holds), source.factors is not None, sink.factors is not None]
        defines: dict[str, Any] = {"T": glsl_type(dtype), "U": f"f{4 * dtype.itemsize}"}
        if k == len(passes):
            columns, span, per_group = n // 2 + 1, 1, 256
            defines["KIND"] = 2
        elif tile:
            across = inner > 1 or columns > 1, inner > 1 or span > 1
            defines |= {
                "KIND": 1,
                **_tile_defines(tile, dtype, across, launcher.capabilities.max_shared_bytes),
            }
            per_group = tile.lines
        else:
            defines |= {"KIND": 0, "CAPACITY": f"{MAX_GENERAL_LENGTH}u"}
            per_group = max(1, 256 // length)
        if defines["KIND"]:
            defines |= {"SOURCE": modes[0], "SINK": modes[1]}
            flags = {"MULTIPLIES_BEFORE": modes[2], "MULTIPLIES_AFTER": modes[3], "TWIDDLES": span > 1}
            needed = {Holds.PAIRS: 2 * n, Holds.FOLDED: n + 1}.get(source.holds, n)
            flags |= {"PADS": source.extent < needed, "TRUNCATES": sink.extent < n}
            defines |= {name: str(flag).lower() for name, flag in flags.items()}

        lines = outer * columns * inner
        reals = [
            transform.scale if sink is sides[-1] else 1,
            math.pi / (2 * span * length),
            math.pi / (4 * n),
        ]
        real = numpy.finfo(dtype).dtype
        words = numpy.frombuffer(b"".join(real.type(x).tobytes().ljust(8, b"\0") for x in reals), "u4")
        parameters = [lines, inner, columns, span, transform.whole, source.extent, sink.extent]
        parameters += [
            source.conjugates << 31,
            sink.conjugates << 31,
            source.offset,
            *source.steps,
            *words.tolist(),
        ]
        parameters += [*modes, length, per_group]
        table = tables[min(k, len(passes) - 1)].buffer
        reads = [source.buffer, table, source.factors or table, sink.factors or table]
        launcher.launch("fft", defines, -(-lines // per_group), reads, [sink.buffer], parameters)
        span *= length
