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
SMALL_TILE, TILE = 1024, 2048
# Not a power of two, which would put the first levels of a search in one bank.
SAMPLE_BYTES = 15_200
SEARCH_TILE = 1024
MAX_SEARCH_ROUNDS = 16
MAX_AIMED_READS = 10
# A coarse sort takes more launches, which pay from this many elements on. The last is as in sort_keys.glsl.
MIN_COARSE_SIZE, MAX_SAMPLES, CELLS = 1 << 21, 1 << 14, 1 << 11
# How many elements its passes may leave in a run, on average.
MEAN_RUN = 3
# How many elements an invocation moves, by their bytes and their index's, where subgroups rank them.
ITEMS = {4: 8, 8: 12, 12: 12, 16: 4, 20: 4}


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


def longest_short_row(shared_bytes: int) -> int:
    return 4096 if shared_bytes >= 32 << 10 else 2048


def sort_short(launcher: Launcher, indices: bool) -> None:
    """Rows of at most `longest_short_row`."""
    (source,) = launcher.operands
    (rows, n), dtype = source.layout.shape, source.layout.dtype
    levels = (n - 1).bit_length()
    # Smaller tiles compile sooner, and spread few rows over more workgroups.
    is_small = n <= SMALL_TILE and rows << levels < MAX_SPANS * SMALL_TILE
    tile = SMALL_TILE if is_small else max(TILE, 1 << levels)
    sizes = {"ITEMS": tile // 256, "ITEM_LEVELS": tile.bit_length() - 9, "DIGITS": key_bytes(dtype) // 8 * 2}
    defines = {
        **key_defines(dtype),
        **{name: f"{size}u" for name, size in sizes.items()},
        "INDICES": int(indices),
    }
    groups, parameters = -(-rows // (tile >> levels)), [*row_parameters(source), levels]
    launcher.launch("sort_short", defines, groups, [source.buffer], [launcher.output.buffer], parameters)


def _radix_passes(launcher: Launcher, indices: bool, digit_bits: int, digits: int, pivots: int) -> None:
    source, guide = launcher.operands[0], launcher.operands[-1]
    (rows, n), dtype, radix = source.layout.shape, source.layout.dtype, 1 << digit_bits
    capabilities = launcher.capabilities
    roomy = capabilities.subgroup_size == 32 and capabilities.max_shared_bytes >= 48 << 10
    items = ITEMS[key_bytes(dtype) + 4 * indices] if roomy else min(4, 32 // key_bytes(dtype))
    tiles = -(-n // (256 * items))
    span_tiles = max(-(-tiles // MAX_SPANS), min(-(-rows * tiles // MAX_SPANS), MAX_SPAN_TILES))
    spans = -(-tiles // span_tiles)
    scanned = spans > MAX_UNSCANNED_SPANS

    spare_elements = min(2, digits - 1) * rows * n
    spare = Buffer(max(16, spare_elements * key_bytes(dtype)))
    spare_indices = Buffer(max(16, 4 * spare_elements * indices))
    tile_counts, span_counts = Buffer(4 * rows * tiles * radix), Buffer(4 * rows * spans * radix)
    flags, known_digits = Buffer(16), Buffer(1024 * rows * tiles * -(-items // 4))
    defines = {
        **key_defines(dtype),
        "ITEMS": f"{items}u",
        "DIGIT_BITS": f"{digit_bits}u",
        "DIGITS": f"{digits}u",
        "PIVOTS": pivots,
        "SKIPS": int(guide is not source and not pivots),
        "COARSE": 0,
    }
    counts, output = [spare, tile_counts, span_counts, flags, known_digits], launcher.output.buffer
    common = [*row_parameters(source), tiles, span_tiles, spans, scanned, guide.offset]
    common.append(guide.layout.shape[-1] if pivots else 0)

    def passes(own: dict[str, object], count: int, guide: Buffer, follows_coarse: bool) -> None:
        reads = [source.buffer, guide]
        for number in range(count):
            parameters = [*common, follows_coarse, number]
            launcher.launch("sort_radix", {**own, "STEP": 0}, rows * spans, reads, counts, parameters)
            if scanned:
                variant, quads = {"ITEMS": f"{MAX_SPANS // 256}u"}, radix // 4
                launcher.launch(
                    "sort_offsets", variant, rows * quads, [flags], [span_counts], [rows, spans, quads]
                )
            moving, writes = {**own, "STEP": 1, "INDICES": int(indices)}, [*counts, spare_indices, output]
            launcher.launch("sort_radix", moving, rows * tiles, reads, writes, parameters)

    samples = min(n, MAX_SAMPLES)
    coarse = -(-(n * (samples + CELLS) // (samples * MEAN_RUN)).bit_length() // digit_bits)
    is_coarse = dtype.itemsize >= 8 and coarse < digits and rows * n >= MIN_COARSE_SIZE
    if is_coarse:
        cells, parameters = Buffer(8 * rows * CELLS), [*row_parameters(source), guide.offset, samples, coarse]
        launcher.launch(
            "sort_cells", defines, rows, [source.buffer, guide.buffer], [flags, cells], parameters
        )
        passes({**defines, "COARSE": 1, "DIGITS": f"{coarse}u"}, coarse, cells, False)
        held = 4 if capabilities.max_shared_bytes >= 32 << 10 else 2
        pieces = -(-n // (256 * held - 128))
        variant = {**key_defines(dtype), "ITEMS": f"{held}u", "INDICES": int(indices)}
        parameters = [rows, n, pieces, (coarse - 1) % 2 * rows * n, 32 - coarse * digit_bits]
        reads = [cells, spare, spare_indices]
        launcher.launch("sort_refine", variant, rows * pieces, reads, [flags, output], parameters)
    passes(defines, digits, guide.buffer, is_coarse)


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
    (rows, n), size, dtype = ordered.layout.shape, values.layout.size, values.layout.dtype
    room = SAMPLE_BYTES // max(8, dtype.itemsize)
    rounds = min(MAX_SEARCH_ROUNDS, -(-size // (MAX_SPANS * SEARCH_TILE)))
    # A sample of the row is worth loading only if the workgroup has more values than that to search for.
    gap = -(-n // min(room, rounds * SEARCH_TILE // 4)) if rows == 1 else n + 1
    defines = {
        **key_defines(dtype),
        "ITEMS": f"{SEARCH_TILE // 256}u",
        "ROOM": room,
        "GAPS": str(gap > 1).lower(),
    }
    defines["AIMED"] = f"{MAX_AIMED_READS * (dtype.kind != 'c')}u"
    parameters = [*row_parameters(ordered), *row_parameters(values), from_right, gap, rounds]
    groups, reads = -(-size // (rounds * SEARCH_TILE)), [ordered.buffer, values.buffer]
    launcher.launch("searchsorted", defines, groups, reads, [launcher.output.buffer], parameters)
