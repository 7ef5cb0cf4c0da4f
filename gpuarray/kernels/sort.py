"""Stable sorts, partitions and searches. What is sorted is the rows of a matrix with any strides."""

from ..codegen.terms import Buffer
from ..trace.dtypes import DType, glsl_type
from .launcher import Argument, Launcher

# The most spans in a row, which is also about how many workgroups fill a large GPU.
MAX_SPANS = 1024
# Up to this many, each tile adds up its row's spans itself, which saves a launch.
MAX_UNSCANNED_SPANS = 16
# Keeps a workgroup's loop within lavapipe's limit.
MAX_SPAN_TILES = 4096
MAX_PIVOTS = 7
BALLOTS = True
ITEMS = {4: 16, 8: 12, 16: 6}


def key_bytes(dtype: DType) -> int:
    return max(4, dtype.itemsize)


def key_defines(dtype: DType) -> dict[str, object]:
    """Elements are moved as their bits, of type U. Between passes, narrow ones take a whole word."""
    bits, words = 8 * dtype.itemsize, 8 * key_bytes(dtype)
    return {
        "T": glsl_type(dtype),
        "U": {32: "uint", 64: "uvec2", 128: "uvec4"}[words],
        "LOAD": f"load{bits}",
        "STORE": f"store{bits}",
        "LOAD_WORDS": f"load{words}",
        "STORE_WORDS": f"store{words}",
    }


def row_parameters(matrix: Argument) -> list[int]:
    return [*matrix.layout.shape, matrix.offset, *matrix.layout.steps]


def longest_short_row(dtype: DType, shared_bytes: int) -> int:
    return min(4096, 1 << (shared_bytes // key_bytes(dtype)).bit_length() - 1)


def sort_short(launcher: Launcher, indices: bool) -> None:
    """Rows of at most `longest_short_row`."""
    (source,) = launcher.operands
    (rows, n), dtype = source.layout.shape, source.layout.dtype
    tile = 1024 if n <= 1024 else longest_short_row(dtype, launcher.capabilities.max_shared_bytes)
    defines = {**key_defines(dtype), "ITEMS": f"{tile // 256}u", "INDICES": int(indices)}
    groups = -(-rows // (tile // n))
    launcher.launch(
        "sort_short", defines, groups, [source.buffer], [launcher.output.buffer], row_parameters(source)
    )


def _radix_passes(launcher: Launcher, indices: bool, digit_bits: int, passes: int, pivots: int) -> None:
    source, guide = launcher.operands[0], launcher.operands[-1]
    (rows, n), dtype, radix = source.layout.shape, source.layout.dtype, 1 << digit_bits
    capabilities = launcher.capabilities
    roomy = capabilities.subgroup_size == 32 and capabilities.max_shared_bytes >= 48 << 10
    items = ITEMS[key_bytes(dtype)] if roomy else min(4, 32 // key_bytes(dtype))
    tiles = -(-n // (256 * items))
    span_tiles = max(-(-tiles // MAX_SPANS), min(-(-rows * tiles // MAX_SPANS), MAX_SPAN_TILES))
    spans = -(-tiles // span_tiles)
    scanned = spans > MAX_UNSCANNED_SPANS

    spare_elements = min(2, passes - 1) * rows * n
    spare = Buffer(max(16, spare_elements * key_bytes(dtype)))
    spare_indices = Buffer(max(16, 4 * spare_elements * indices))
    tile_counts, span_counts = Buffer(4 * rows * tiles * radix), Buffer(4 * rows * spans * radix)
    defines = {
        **key_defines(dtype),
        "ITEMS": f"{items}u",
        "DIGIT_BITS": f"{digit_bits}u",
        "PASSES": f"{passes}u",
        "PIVOTS": pivots,
        "SKIPS": int(guide is not source and not pivots),
    }
    counting = {**defines, "MOVES": 0}
    ballots = capabilities.subgroup_size == 32 and BALLOTS
    moving = {**defines, "MOVES": 1, "INDICES": int(indices), "BALLOTS": int(ballots)}
    reads, counts = [source.buffer, guide.buffer], [spare, tile_counts, span_counts]
    for number in range(passes):
        parameters = [*row_parameters(source), tiles, span_tiles, spans, scanned, number, guide.offset]
        parameters.append(guide.layout.shape[-1] if pivots else 0)
        launcher.launch("sort_radix", counting, rows * spans, reads, counts, parameters)
        if scanned:
            per_invocation = {"ITEMS": f"{MAX_SPANS // 256}u"}
            quads = radix // 4
            launcher.launch(
                "sort_offsets", per_invocation, rows * quads, [], [span_counts], [rows, spans, quads]
            )
        writes = [*counts, spare_indices, launcher.output.buffer]
        launcher.launch("sort_radix", moving, rows * tiles, reads, writes, parameters)


def sort_long(launcher: Launcher, indices: bool) -> None:
    """Rows of any length. A second operand, a uint64, may tell in which bits the keys differ."""
    dtype = launcher.operands[0].layout.dtype
    digit_bits = 8 if launcher.capabilities.max_shared_bytes >= 32 << 10 else 4
    _radix_passes(launcher, indices, digit_bits, 8 * dtype.itemsize // digit_bits, 0)


def partition(launcher: Launcher, indices: bool) -> None:
    """Split each row around its pivots, which are that row of a dense second operand."""
    pivots = 1 if launcher.operands[1].layout.shape[1] == 1 else MAX_PIVOTS
    _radix_passes(launcher, indices, (2 * pivots).bit_length(), 1, pivots)


def search(launcher: Launcher, from_right: bool) -> None:
    """Where each value in a row of the second matrix goes in that row of the first."""
    ordered, values = launcher.operands
    launcher.launch(
        "searchsorted",
        key_defines(values.layout.dtype),
        -(-values.layout.size // 256),
        [ordered.buffer, values.buffer],
        [launcher.output.buffer],
        [*row_parameters(ordered), *row_parameters(values), from_right],
    )
