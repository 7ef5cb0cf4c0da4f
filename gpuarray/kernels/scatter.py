"""Writes and totals by index. Only integer atomics decide between updates, so results repeat."""

import math
from typing import NamedTuple

from ..codegen.terms import Buffer
from ..trace.dtypes import glsl_type
from .launcher import Argument, Launcher
from .scan import Method, block_products

# Workgroups that keep totals in shared memory: enough to fill a large GPU, and each has to hand them in.
SHARING_GROUPS = 528
SHARED_WORDS = (4096, 12288)
MAX_COPIES = 32
BATCH = 1024


def _groups(invocations: int) -> int:
    return -(-invocations // 256)


def _clear(launcher: Launcher, buffer: Buffer) -> None:
    quads = -(-buffer.nbytes // 16)
    launcher.launch("clear", {}, _groups(quads), [], [buffer], [quads])


def _vector(argument: Argument) -> list[int]:
    return [argument.offset, argument.layout.steps[0]]


class Pass(NamedTuple):
    """See bins.glsl. `term` is a uvec3, in terms of `x`, `number` and `earlier(word)`."""

    atomic: str
    first: int
    words: int
    term: str
    looks_first: bool = False  # for LAST, where many keys meet


COUNT, LAST = Pass("atomicAdd", 0, 1, "uvec3(1u)"), Pass("atomicMax", 0, 1, "uvec3(number + 1u)")


def fill_bins(launcher: Launcher, type: str, passes: tuple[Pass, ...]) -> None:
    """Keys (n,), perhaps values (n, width), and perhaps a long sum's anchor give words (bins, width, stride)."""
    (keys, values, anchor), output = [*launcher.operands, *launcher.operands[:1] * 2][:3], launcher.output
    bins, width, stride = output.layout.shape
    count, valued, anchored = keys.layout.size * width, len(launcher.operands) > 1, len(launcher.operands) > 2
    common = {"T": type, "U": values.layout.type, "V": keys.layout.type, "WIDE": str(width > 1).lower()}
    reads = [keys.buffer, values.buffer, anchor.buffer]
    places = [*_vector(keys), values.offset, *(*values.layout.steps, 0)[:2]]
    _clear(launcher, output.buffer)
    if anchored:
        parameters = [count, bins, width, anchor.offset, *places]
        launcher.launch("long_sums", common, _groups(count), reads, [output.buffer], parameters)
    for atomic, first, words, term, looks_first in passes:
        needed, room = bins * width * words, launcher.capabilities.max_shared_bytes // 4
        capacity = next((size for size in SHARED_WORDS if needed <= size <= room), 0)
        copies = min(MAX_COPIES, 1 << (capacity // needed).bit_length() >> 1)
        groups = SHARING_GROUPS * (2 if needed <= BATCH else 1)
        # Where the pass is likely to return at once, fewer workgroups do so sooner.
        length = (
            2 * BATCH * max(-(-count // (2 * BATCH * groups)), 2) if capacity else BATCH * (1 + 7 * anchored)
        )
        defines = {**common, "VALUED": int(valued), "ANCHORED": str(anchored).lower()}
        defines |= {"ATOMIC": atomic, "TERM": term, "CAPACITY": capacity}
        defines |= {"FIRST": f"{first}u", "WORDS": f"{words}u", "STRIDE": f"{stride}u"}
        defines["LOOKS_FIRST"] = str(looks_first and not capacity).lower()
        defines["CARRIES"] = str(atomic == "atomicAdd").lower()
        parameters = [count, bins, width, length, copies, *places, anchor.offset]
        launcher.launch("bins", defines, -(-count // length), reads, [output.buffer], parameters)


def find_owners(launcher: Launcher) -> None:
    (keys,), output = launcher.operands, launcher.output
    count = keys.layout.size
    slots = min(2 << (count - 1).bit_length(), 1 << 31)
    table, parameters = Buffer(4 * slots), [count, slots - 1, *_vector(keys)]
    _clear(launcher, table)
    for filling, buffers in ((1, [keys.buffer, table]), (0, [keys.buffer, table, output.buffer])):
        defines = {"V": keys.layout.type, "FILLING": filling}
        launcher.launch("owners", defines, _groups(count), buffers[:-1], buffers[-1:], parameters)


def scatter(launcher: Launcher, picked: int) -> None:
    """The target, whose first `picked` axes count rows; moves (n,), values (n, *row) and perhaps owners (n,)."""
    target, moves, values, *owners = launcher.operands
    value_steps, itemsize = values.layout.steps, target.layout.dtype.itemsize
    axes = [(moves.layout.size, 0, value_steps[0], 1)]
    for extent, step, value_step in zip(
        target.layout.shape[picked:], target.layout.steps[picked:], value_steps[1:], strict=True
    ):
        if extent > 1:
            axes.append((extent, step, value_step, 0))
    row_step = min(map(abs, target.layout.steps[:picked]))
    axes.sort(key=lambda axis: row_step if axis[3] else abs(axis[1]))
    count, bits = math.prod(axis[0] for axis in axes), 8 * itemsize
    defines = {"V": moves.layout.type, "AXES": len(axes), "OWNED": len(owners), "BITS": bits}
    defines |= {"LOAD": f"load{bits}", "STORE": f"store{bits}"}
    parameters = [count, target.offset, values.offset, *_vector(moves), target.buffer.nbytes // itemsize - 1]
    parameters += [word for axis in axes for word in axis]
    reads = [moves.buffer, values.buffer, launcher.operands[-1].buffer]
    launcher.launch("scatter", defines, _groups(count), reads, [launcher.output.buffer], parameters)


def fold(launcher: Launcher, step: str, product: Method | None = None) -> None:
    """Dense values, initial totals, starts, stops and perhaps block totals; see fold.glsl.

    The blocks of a float product are made here.
    """
    values, initial, starts, stops, *more = launcher.operands
    blocks, output = more[0] if more else values, launcher.output
    planes, n, columns = values.layout.shape
    defines = {"T": glsl_type(output.layout.dtype), "U": values.layout.type, "STEP": step}
    defines["LEVELS"] = str(bool(more or product)).lower()
    if product:
        blocks = blocks._replace(buffer=block_products(launcher, product), offset=0)
        defines |= {"V": product.type, "RANGE": str(product.defines()["RANGE"])}
    reads = [values, initial, starts, stops, blocks]
    parameters = [output.layout.size, n, columns, starts.layout.size, planes]
    parameters += [argument.offset for argument in reads]
    buffers = [argument.buffer for argument in reads]
    launcher.launch("fold", defines, _groups(output.layout.size), buffers, [output.buffer], parameters)
