"""Matrix products, tiled. The parts of K follow from shapes and capabilities, and no tile changes a bit."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ...backends.interface import Capabilities
from ...codegen.terms import Buffer
from ...runtime.stream import Data
from ...trace.dtypes import DType, glsl_type
from ...trace.layout import Shape, dense
from ..launcher import Argument, Launcher

# The cores of a large GPU. No workgroup is shared between two.
CORES = 132
# Parts of K are tried that give each core this many workgroups.
LOADS = (1, 2, 3, 6)
# How much of K one workgroup may walk, and the least that is worth a part of its own.
MAX_PART = 8192
MIN_PART = 128
# A split product needs enough terms that are not zero in each part.
MIN_SPLIT_PART = 384
# A part's length is a multiple of this, whatever the tile.
PART_STEP = 16
# Batches with up to this many axes share a kernel.
BATCH_AXES = 2
# How many quads of its result an invocation stores at a time.
MAX_PUTS = 4


class Matrices(NamedTuple):
    """A stack of matrices in a buffer. The offset and the steps count elements."""

    buffer: Buffer
    dtype: DType
    shape: Shape
    steps: Shape
    offset: int = 0
    conjugated: bool = False

    @classmethod
    def of(cls, argument: Argument) -> "Matrices":
        buffer, layout, offset = argument
        return cls(buffer, layout.dtype, layout.shape, layout.steps, offset)

    @classmethod
    def scratch(cls, dtype: DType, shape: Shape) -> "Matrices":
        layout = dense(dtype, shape)
        return cls.of(Argument(Buffer(layout.nbytes), layout, 0))

    @property
    def T(self) -> "Matrices":
        shape, steps = ((*values[:-2], values[-1], values[-2]) for values in (self.shape, self.steps))
        return self._replace(shape=shape, steps=steps)

    @property
    def H(self) -> "Matrices":
        return self.T._replace(conjugated=self.dtype.kind == "c" and not self.conjugated)

    @property
    def along_k(self) -> bool:
        """Whether its rows, rather than its columns, run along memory."""
        return abs(self.steps[-1]) <= abs(self.steps[-2])

    def block(self, row: int, column: int, rows: int | None = None, columns: int | None = None) -> "Matrices":
        """From this element on; to the edge by default."""
        rows = self.shape[-2] - row if rows is None else rows
        columns = self.shape[-1] - column if columns is None else columns
        offset = self.offset + row * self.steps[-2] + column * self.steps[-1]
        return self._replace(shape=(*self.shape[:-2], rows, columns), offset=offset)


class Tile(NamedTuple):
    """The constants of matmul.glsl that shape its work."""

    down: int
    across: int
    rows: int
    columns: int
    depth: int
    stages: int = 2
    halves: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        side = 16 if self.halves else 1
        return side * self.down * self.rows, side * self.across * self.columns

    @property
    def invocations(self) -> int:
        return self.down * self.across * (32 if self.halves else 1)

    def counts(self, m: int, n: int) -> tuple[int, int]:
        return -(-m // self.shape[0]), -(-n // self.shape[1])

    def shared_bytes(self, itemsize: int) -> int:
        return self.stages * self.depth * (sum(self.shape) * itemsize + 32)


# By item size, each tile's speed on a large product beside the first one's, and what starting and storing it
# costs, in steps along K.
TILES = {
    4: {
        Tile(16, 8, 8, 8, 16, stages=1): (1.0, 48),
        Tile(16, 8, 8, 8, 8): (0.92, 16),
        Tile(8, 8, 8, 8, 8): (0.9, 14),
        Tile(4, 16, 8, 8, 8): (0.8, 16),
        Tile(16, 4, 8, 8, 8): (0.7, 16),
        Tile(16, 16, 4, 4, 16): (0.76, 16),
        Tile(4, 8, 8, 4, 8): (0.7, 16),
        Tile(8, 8, 4, 4, 16): (0.64, 16),
        Tile(32, 4, 4, 4, 16): (0.4, 16),
        Tile(4, 32, 4, 4, 16): (0.5, 16),
        Tile(4, 4, 4, 4, 16): (0.26, 16),
    },
    8: {
        Tile(16, 16, 8, 8, 16, stages=1): (0.505, 40),
        Tile(16, 8, 8, 8, 8, stages=1): (0.485, 16),
        Tile(8, 16, 4, 8, 8): (0.455, 16),
        Tile(16, 8, 8, 4, 8): (0.42, 16),
        Tile(16, 16, 4, 4, 16): (0.45, 16),
        Tile(8, 8, 4, 4, 8): (0.4, 16),
        Tile(16, 16, 2, 2, 16): (0.25, 16),
        Tile(8, 8, 2, 2, 16): (0.2, 16),
    },
    16: {
        Tile(16, 16, 4, 4, 8): (0.12, 16),
        Tile(16, 16, 2, 2, 16): (0.07, 16),
        Tile(16, 16, 1, 1, 16): (0.04, 16),
    },
}
# Where float64 is software, a product is a long function, and a large tile would only take long to compile.
SOFTWARE_TILES = {Tile(16, 16, 2, 2, 4): (0.01, 0)}
HALF_TILES = {
    Tile(2, 2, 4, 4, 64, stages=1, halves=1): (7.4, 128),
    Tile(4, 2, 2, 4, 64, stages=1, halves=1): (6.1, 64),
    Tile(2, 2, 2, 2, 64, stages=1, halves=1): (4.5, 64),
}

SPLIT_TILES = {
    Tile(2, 4, 4, 2, 32, stages=1, halves=2): (2.3, 96),
    Tile(2, 2, 4, 2, 32, stages=1, halves=2): (1.85, 64),
    Tile(2, 2, 2, 4, 32, stages=1, halves=2): (1.9, 64),
}


class Estimate(NamedTuple):
    time: float  # in multiplications at the full speed of the plain kernel
    tile: Tile
    parts: int


def estimates(
    capabilities: Capabilities,
    dtype: DType,
    shape: Shape,
    k: int,
    fixed_parts: int | None = None,
    split: bool = False,
) -> list[Estimate]:
    """For a result of this shape, quickest first. float16 operands are for the matrix units, as are split ones."""
    *batch, m, n = shape

    def estimate(tile: Tile, speed: float, overhead: int) -> Estimate:
        groups = math.prod(batch) * math.prod(tile.counts(m, n))

        def time(parts: int) -> float:
            load = -(-groups * parts // CORES)
            # A core with few invocations waits for memory. It has the registers for 256 that use matrix units.
            busy = min(1, load * tile.invocations / (256 if tile.halves else 384)) ** 0.4
            if tile.halves and load > (together := 256 // tile.invocations):
                load += -load % together
            own = load * CORES * math.prod(tile.shape) * (k / parts + overhead) / speed / busy
            # Parts are written and read again, by one more launch.
            return own + (parts > 1) * (12 * max(4, dtype.itemsize) * parts * math.prod(shape) + 6e7)

        fewest, most = max(1, -(-k // MAX_PART)), k // (MIN_SPLIT_PART if split else MIN_PART)
        tried = [max(fewest, min(most, load * CORES // groups)) for load in (0, *LOADS)]
        parts = fixed_parts or min(tried, key=time)
        while tile.shared_bytes(dtype.itemsize) > capabilities.max_shared_bytes:
            tile = tile._replace(depth=tile.depth // 2)
        return Estimate(time(parts), tile, parts)

    is_software = dtype.char in "dD" and not capabilities.float64
    tiles = HALF_TILES if dtype.char == "e" else SOFTWARE_TILES if is_software else TILES[dtype.itemsize]
    return sorted(estimate(tile, *costs) for tile, costs in (SPLIT_TILES if split else tiles).items())


@functools.lru_cache(1024)
def choose(
    capabilities: Capabilities, dtype: DType, shape: Shape, k: int, parts: int | None = None, least: int = 1
) -> tuple[Tile, int]:
    """The tile for a result of this shape, at least `least` square, and into how many parts K is split."""
    found = estimates(capabilities, dtype, shape, k, parts)
    return next((tile, parts) for _, tile, parts in found if min(tile.shape) >= least)


def is_aligned(x: Matrices, axis: int, whole: bool) -> bool:
    """Whether it can move in quads along this axis; `whole` ones only, if so asked."""
    run = 16 // x.dtype.itemsize
    others = [step for k, step in enumerate(x.steps) if k != axis % len(x.steps) and x.shape[k] > 1]
    return x.steps[axis] == 1 and not any(n % run for n in (x.offset, whole * x.shape[axis], *others))


def launch_product(
    launcher: Launcher,
    tile: Tile,
    a: Matrices,
    b: Matrices,
    c: Matrices,
    parts: int = 1,
    subtract: bool = False,
    guards: Sequence[Buffer] = (),
    jumps: Sequence[int] = (),
) -> None:
    """c = a @ b, or c -= a @ b, for dense rows of c. Parts of K go to matrices that follow each of c's."""
    *batch, m, n = c.shape
    k, counts = a.shape[-1], tile.counts(m, n)
    defines: dict[str, object] = {name.upper(): f"{value}u" for name, value in tile._asdict().items()}
    for name, x in (("A", a), ("B", b.T)):
        defines[f"ALONG_K_{name}"] = str(x.along_k).lower()
        defines[f"ALIGNED_{name}"] = str(is_aligned(x, -1 if x.along_k else -2, x.along_k)).lower()
        defines[f"AS_{name}"] = f"conjugate_{glsl_type(x.dtype)}" if x.conjugated else ""
    axes = [(batch[x], a.steps[x], b.steps[x], c.steps[x]) for x in range(len(batch)) if batch[x] > 1][::-1]
    axes += [(1, 0, 0, 0)] * (BATCH_AXES - len(axes))
    run = 16 // c.dtype.itemsize
    puts = MAX_PUTS if tile.halves else min(MAX_PUTS, tile.rows * tile.columns // run)
    defines |= {
        "T": glsl_type(a.dtype),
        "U": glsl_type(c.dtype),
        "HALVES": tile.halves,
        "RUN": 16 // a.dtype.itemsize,
        "SUM_RUN": f"{run}u",
        "ALIGNED_C": int(is_aligned(c, -1, True)),
        "PUTS": f"{puts}u",
        "DOUBLES": int(a.dtype.char in "dD" and launcher.capabilities.float64),
        "SUBTRACT": int(subtract),
        "GUARDED": int(bool(guards)),
        "OUTPUT": 2 + len(guards),
        "BATCH_AXES": f"{len(axes)}u",
    }
    groups = math.prod(batch) * parts * math.prod(counts)
    parameters: list[int | Data] = [m, n, k, -(-k // (parts * PART_STEP)) * PART_STEP]
    parameters += [parts, groups, *counts, m * n]
    parameters += [
        a.offset,
        b.offset,
        c.offset,
        a.steps[-2],
        b.steps[-1],
        c.steps[-2],
        a.steps[-1],
        b.steps[-2],
        0,  # hidden_zero
    ]
    parameters += [word for axis in axes for word in axis]
    defines["WINDOWS"] = len(parameters) if jumps else 0
    parameters += jumps
    reads, writes = [a.buffer, b.buffer, *guards], [c.buffer]
    if launcher.epilogue is not None:
        defines["LANES"] = lanes = run if defines["ALIGNED_C"] else 1
        places = {"plane": math.prod(batch) * parts, "row_of({})": m, "item_of({})": n // lanes}
        defines["EPILOGUE"], reads, writes, parameters = launcher.epilogue.write(
            places, puts * run // lanes, lanes, reads, parameters
        )
    # Most GPUs multiply 32-bit numbers much faster than wider ones.
    instructions = math.prod(c.shape) * k * (1 / 16 if a.dtype.itemsize <= 4 else a.dtype.itemsize / 8)
    launcher.launch("matmul", defines, groups, reads, writes, parameters, instructions)


def multiply(
    launcher: Launcher, a: Matrices, b: Matrices, c: Matrices, subtract: bool = False, least: int = 1
) -> None:
    """c = a @ b, or c -= a @ b. If c is no more than `least` high it may be b, and if no wider, a."""
    if 0 in c.shape:
        return
    if c.steps[-1] != 1:
        a, b, c = b.T, a.T, c.T
    tile, _ = choose(launcher.capabilities, c.dtype, c.shape, a.shape[-1], 1, least)
    launch_product(launcher, tile, a, b, c, subtract=subtract)
