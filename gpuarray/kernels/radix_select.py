"""Order statistics of long rows by radix select, which reads a row a few times and moves nothing."""

from ..codegen.terms import Buffer
from .launcher import Launcher
from .sort import key_bytes, key_defines, row_parameters

MAX_TARGETS = 16
# A target's candidates are gathered when there are at most this many.
MAX_CANDIDATES = 2048
GROUPS = 2048
# What a workgroup reads at once, and how many times it may do so within lavapipe's limit.
TILE = 2048
MAX_SPAN_TILES = 4096


def select(launcher: Launcher) -> None:
    """Real (rows, n) and uint32 (rows, targets) give, for each target, the row's element of that rank."""
    source, ranks = launcher.operands
    (rows, n), dtype, targets = source.layout.shape, source.layout.dtype, ranks.layout.shape[1]
    capacity = min(MAX_CANDIDATES, n // targets // 2)
    span_length = TILE * min(-(-rows * n // (GROUPS * TILE)), MAX_SPAN_TILES)
    spans = -(-n // span_length)
    state, counts = Buffer(16 * rows * (targets + 1)), Buffer(1024 * rows * targets)
    candidates = Buffer(rows * targets * capacity * key_bytes(dtype))
    defines, sizes = key_defines(dtype), [rows, n, targets, capacity]

    def pick(key_bits: int) -> None:
        parameters = [*sizes, key_bits, ranks.offset, *ranks.layout.steps]
        limit = {"MAX_TARGETS": f"{MAX_TARGETS}u"}
        launcher.launch("select_pick", limit, rows, [ranks.buffer], [state, counts], parameters)

    def read(gathers: bool) -> None:
        parameters = [*row_parameters(source), targets, capacity, spans, span_length, gathers]
        variant = {**defines, "TARGETS": f"{1 << (targets - 1).bit_length()}u"}
        writes = [state, counts, candidates]
        launcher.launch("select_count", variant, rows * spans, [source.buffer], writes, parameters)

    pick(8 * dtype.itemsize)
    # Launches for a row that has no more need of them return at once.
    for _ in range(dtype.itemsize):
        read(False)
        pick(0)
    read(True)
    launcher.launch(
        "select_finish", defines, rows * targets, [state, candidates], [launcher.output.buffer], sizes
    )
