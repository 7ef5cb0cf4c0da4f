"""Sliding sums of products of two vectors, computed directly, as NumPy does."""

from ..backends.interface import Capabilities
from ..trace.dtypes import DType, glsl_type
from .launcher import Launcher

# Enough workgroups to fill a large GPU.
GROUPS = 528
# How many runs of taps one workgroup may walk, within lavapipe's limit, and the fewest taps worth a part.
MAX_PART_RUNS = 16384
MIN_PART = 512
# From this many taps on, arithmetic takes longer than memory, and longer runs read shared memory less often.
MIN_LONG_TAPS, LONG_RUN = 48, 11


def _run(capabilities: Capabilities, dtype: DType, taps: int) -> int:
    # The code grows with its square, and in software float64 would take up to a minute to compile.
    if dtype.char in "dD" and not capabilities.float64:
        return 1
    is_long = taps >= MIN_LONG_TAPS and capabilities.max_shared_bytes >= 48 << 10
    return 3 if dtype.itemsize > 8 else LONG_RUN if is_long else 7


def parts(capabilities: Capabilities, dtype: DType, outputs: int, taps: int) -> int:
    """Into how many parts the taps are split. The sizes alone decide, so results repeat."""
    run = _run(capabilities, dtype, taps)
    tiles = -(-outputs // (256 * run))
    return max(-(-taps // (MAX_PART_RUNS * run)), min(GROUPS // tiles, taps // MIN_PART))


def correlate(launcher: Launcher, lead: int) -> None:
    """A signal and taps of one dtype give (parts, outputs). At first, `lead` taps hang before the signal."""
    signal, taps = launcher.operands
    output = launcher.output
    (count, outputs), run = (
        output.layout.shape,
        _run(launcher.capabilities, output.layout.dtype, taps.layout.size),
    )
    defines = {"T": glsl_type(output.layout.dtype), "U": glsl_type(signal.layout.dtype), "RUN": f"{run}u"}
    defines["CHUNK"] = f"{run * (40 if run > 7 else 16)}u"
    parameters = [word for v in (signal, taps) for word in (v.layout.size, v.offset, *v.layout.steps)]
    parameters += [lead, outputs, -(-taps.layout.size // (count * run)) * run, count]
    groups = count * -(-outputs // (256 * run))
    launcher.launch("correlate", defines, groups, [signal.buffer, taps.buffer], [output.buffer], parameters)
