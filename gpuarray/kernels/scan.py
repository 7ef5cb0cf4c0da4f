"""Running totals and products along the middle axis of a dense (planes, n, columns) array, and compaction of a mask."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..codegen.terms import Buffer
from ..trace.dtypes import DTYPES, DType, glsl_type
from .launcher import Launcher

# Enough workgroups to fill a large GPU.
GROUPS = 1024
# What one invocation may walk: with the loops of `fmod` inside, more would pass lavapipe's limit.
MAX_WALK = 448
MIN_WALK = 16
# The longest run that is combined in order. One invocation does that, slower than the host would.
MAX_IN_ORDER = 256 * MAX_WALK
MAX_TILES = 16
MASK_TILE = 2048
# The terms that an invocation takes at once from a column, and from a row by their size: the most in 16 KiB of
# shared memory.
COLUMN_ITEMS = 8
ROW_ITEMS = {1: 7, 2: 7, 4: 13, 8: 7, 16: 3}
# A level of carries joins this many totals in order. More would cost a sum its last digit.
RADIX = 16
# As in glsl/lib/running.glsl.
PRODUCT_BYTES, LEVEL_BITS = 32, 18
# The exponents of the least number and of the power of two that overflows, and how many digits there are.
_FORMATS = {"f16": (-24, 16, 11), "h16": (-133, 128, 8), "f32": (-149, 128, 24), "f64": (-1074, 1024, 53)}
# Both parts can be finite where the size is not.
_FORMATS |= {"c64": (-149, 129, 24), "c128": (-1074, 1025, 53)}


class Method(NamedTuple):
    """How terms are combined; see scan_runs.glsl."""

    type: str
    combine: str
    settle: str | None = None
    range_type: str | None = None  # for a float product, the type at whose limits it underflows and overflows

    @property
    def total_bytes(self) -> int:
        return PRODUCT_BYTES if self.range_type else DTYPES[self.type].itemsize

    def defines(self) -> dict[str, object]:
        defines: dict[str, object] = {"T": self.type, "V": self.type, "COMBINE": self.combine, "PRODUCT": 0}
        if self.settle:
            defines["SETTLE"] = self.settle
        if self.range_type:
            least, beyond, digits = _FORMATS[self.range_type]
            # Half a step above the greatest number rounds to infinity.
            margin = int(math.log2(1 - 2 ** -(digits + 1)) * 2**LEVEL_BITS)
            limits = f"ivec2({least << LEVEL_BITS}, {(beyond << LEVEL_BITS) + margin})"
            defines |= {"V": f"product_{self.type}", "PRODUCT": 1, "RANGE": limits}
        return defines


def product_method(working: DType, limited_by: DType) -> Method:
    own, limit = glsl_type(working), glsl_type(limited_by)
    combine = f"multiply_within_{limit}" if limited_by.itemsize == 2 else f"multiply_{own}"
    return Method(own, combine, f"settle_multiply_{own}", limit)


def part_length(planes: int, n: int, columns: int, itemsize: int) -> int:
    """Into what lengths the axis is cut. Cutting costs a second read, so only to keep the device busy."""
    if columns > 1:
        wanted = 1 if planes * columns >= 64 * GROUPS else -(-256 * GROUPS // (planes * columns))
        return min(max(-(-n // (wanted * COLUMN_ITEMS)) * COLUMN_ITEMS, MIN_WALK), MAX_WALK)
    tile = 256 * ROW_ITEMS[itemsize]
    tiles = -(-n // tile)
    return tile * min(tiles if planes >= GROUPS // 2 else -(-tiles // tile), MAX_TILES)


class _Scan:
    """The launches over a call's first operand."""

    def __init__(self, launcher: Launcher, method: Method, length: int, counts: Sequence[int] = ()) -> None:
        """`counts` are the lengths of the levels of totals. By default there are as many as the parts need."""
        self.launcher, self.method, self.length, self.source = launcher, method, length, launcher.operands[0]
        self.planes, self.n, self.columns = self.source.layout.shape
        self.counts = list(counts) or [-(-self.n // length)]
        while not counts and self.counts[-1] > 1:
            self.counts.append(-(-self.counts[-1] // RADIX))
        self.parts = self.counts[0]
        self.carries = Buffer(self.planes * sum(self.counts) * self.columns * method.total_bytes)
        # Their offset, the length of their first level, the number of levels and log2 of the radix.
        self.levels = [0, self.parts, len(self.counts) - 1, RADIX.bit_length() - 1]

    def _launch(
        self, name: str, groups: int, buffers: list[Buffer], words: list[int], **defines: object
    ) -> None:
        """`buffers` are the source, the carries and the result; one that is not used repeats another."""
        initial = self.launcher.data if defines.get("LAST") else []
        if initial:
            bits = "uint" if len(initial) == 1 else f"uvec{len(initial)}"
            values = ", ".join(f"parameter({len(words) + k})" for k in range(len(initial)))
            defines["INITIAL"] = f"from_bits_{self.method.type}({bits}({values}))"
        defines = self.method.defines() | {"U": self.source.layout.type, "RUNNING": 0, "LAST": 0} | defines
        reads = 1 if name == "carries" else 2
        kernel = f"scan_runs scan_{name}"
        self.launcher.launch(kernel, defines, groups, buffers[:reads], buffers[reads:], [*words, *initial])

    def walk(self, result: Buffer, by_columns: bool = False, **defines: object) -> None:
        """One pass over the source."""
        planes, n, columns, parts = self.planes, self.n, self.columns, self.parts
        is_carried = defines.get("RUNNING") and parts > 1
        buffers = [self.source.buffer, self.carries if is_carried else self.source.buffer, result]
        words = [planes, n, columns, parts, self.length, self.source.offset, *self.levels]
        if columns > 1 or by_columns:
            in_order = parts == 1 and bool(defines)
            defines |= {"IN_ORDER": int(in_order), "ITEMS": f"{4 if in_order else COLUMN_ITEMS}u"}
            for done in range(0, n if in_order else 1, self.length):
                self._launch(
                    "columns", -(-planes * parts * columns // 256), buffers, [*words, done], **defines
                )
            return
        most = ROW_ITEMS[DTYPES[self.method.type].itemsize]
        team_shift = min(8, (-(-n // most) - 1).bit_length())
        # A row that is one part has tiles of about one size.
        items = most if parts > 1 else -(-n // (-(-n // (256 * most)) << team_shift)) | 1
        # A row's inverse length, as `divide_index` takes it, and the places that it leaves free.
        spare = max(0, (items << team_shift) - n)
        words += [team_shift, -(-(1 << 32) // n) if spare else 0, spare]
        groups = -(-planes // (256 >> team_shift)) * parts
        self._launch("rows", groups, buffers, words, ITEMS=f"{items}u", **defines)

    def join_parts(self, carrying: bool = False, last: bool = False, by_columns: bool = False) -> None:
        """Fill `carries` with each level of totals. With `last`, the top one is the call's result."""
        self.walk(self.carries, by_columns)
        offset = 0
        for count, parts in zip(self.counts, self.counts[1:], strict=False):
            is_last = last and parts == 1
            words = [self.planes, count, self.columns, parts, RADIX, 0, offset, 0, 0, 0]
            buffers = [self.source.buffer, self.carries, *[self.launcher.output.buffer] * is_last]
            groups = -(-self.planes * parts * self.columns // 256)
            self._launch(
                "carries", groups, buffers, words, ITEMS="8u", CARRYING=int(carrying), LAST=int(is_last)
            )
            offset += self.planes * count * self.columns


def scan_in_order(launcher: Launcher, method: Method) -> None:
    _Scan(launcher, method, MAX_WALK, [1]).walk(launcher.output.buffer, True, RUNNING=1)


def scan(launcher: Launcher, method: Method, length: int) -> None:
    """Where nothing is rounded, a second operand may hold the running totals of all parts but the last."""
    job = _Scan(launcher, method, length)
    if len(launcher.operands) > 1:
        job.carries, _, offset = launcher.operands[1]
        job.levels = [offset, job.parts - 1, 1, 31]
    elif job.parts > 1:
        job.join_parts(carrying=True)
    job.walk(launcher.output.buffer, RUNNING=1)


def product(launcher: Launcher, method: Method) -> None:
    """The call's data is the first factor."""
    planes, n, columns = launcher.operands[0].layout.shape
    job = _Scan(launcher, method, part_length(planes, n, columns, DTYPES[method.type].itemsize))
    if job.parts > 1:
        job.join_parts(last=True)
    else:
        job.walk(launcher.output.buffer, LAST=1)


def block_products(launcher: Launcher, method: Method) -> Buffer:
    """The products of each whole 16 rows of the first operand, then of each 256, and so on."""
    n = launcher.operands[0].layout.shape[1]
    job = _Scan(launcher, method, RADIX, [n >> shift for shift in range(4, n.bit_length(), 4)])
    job.join_parts(by_columns=True)
    return job.carries


def compact(launcher: Launcher) -> None:
    """The mask is a dense vector that starts at a multiple of 8 bytes."""
    (mask,), output = launcher.operands, launcher.output
    n = mask.layout.size
    length = -(-n // (GROUPS * MASK_TILE)) * MASK_TILE
    groups = -(-n // length)
    counts = Buffer(4 * groups)
    parameters = [n, length, output.layout.size, mask.offset // 8]
    launcher.launch("compact", {"COUNTING": 1}, groups, [mask.buffer], [counts], parameters)
    launcher.launch("compact", {"COUNTING": 0}, groups, [mask.buffer, counts], [output.buffer], parameters)
