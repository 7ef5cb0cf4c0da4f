"""Running totals along the middle axis of a dense (planes, n, columns) array, and compaction of a mask."""

from ..codegen.terms import Buffer
from ..trace.dtypes import glsl_type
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


def _items(itemsize: int) -> int:
    # The most that fits in 16 KiB of shared memory.
    return 3 if itemsize == 16 else 7


def part_length(planes: int, n: int, columns: int, itemsize: int) -> int:
    """Into what lengths the axis is cut. Cutting costs a second read, so only to keep the device busy."""
    if columns > 1:
        wanted = 1 if planes * columns >= 64 * GROUPS else -(-256 * GROUPS // (planes * columns))
        return min(max(-(-n // wanted), MIN_WALK), MAX_WALK)
    tile = 256 * _items(itemsize)
    tiles = -(-n // tile)
    return tile * min(tiles if planes >= GROUPS // 2 else -(-tiles // tile), MAX_TILES)


def scan(launcher: Launcher, function: str, length: int, in_order: bool) -> None:
    """If the axis has several parts, a second operand holds the running totals of all but the last."""
    source, carries = launcher.operands[0], launcher.operands[-1]
    output = launcher.output
    planes, n, columns = source.layout.shape
    parts = 1 if in_order else -(-n // length)
    defines = {"T": glsl_type(output.layout.dtype), "U": glsl_type(source.layout.dtype), "COMBINE": function}
    parameters = [planes, n, parts, length, source.offset, carries.offset]
    buffers = [source.buffer, carries.buffer], [output.buffer]
    if columns > 1 or in_order:
        groups = -(-planes * parts * columns // 256)
        for done in range(0, n, parts * length):
            launcher.launch("scan_columns", defines, groups, *buffers, [*parameters, columns, done])
    else:
        items = _items(output.layout.dtype.itemsize)
        rows_in_tile = max(1, 256 * items // n)
        defines["ITEMS"] = f"{items}u"
        groups = -(-planes // rows_in_tile) * parts
        launcher.launch("scan_rows", defines, groups, *buffers, [*parameters, rows_in_tile])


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
