"""The launches of glsl/kernels/pcg64.glsl, and the generator's jumps."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy

from ...codegen.terms import Buffer
from ..launcher import Launcher

GROUP_UNITS = 8192
# Marking invocations take more units each, up to a limit, once there are this many workgroups.
GROUPS = 512
MAX_MASKS_EACH = 8
HEADER_WORDS = 4
NOT_FOUND = 2**32 - 1


class Draw(IntEnum):
    UNIFORM = 0
    INTEGER = 1
    NORMAL = 2


class Job(NamedTuple):
    draw: Draw
    type: str
    bits: int  # in a unit of the sequence
    size: int  # how many values
    groups: int  # of GROUP_UNITS units to look at
    rejects: bool

    @property
    def masks_each(self) -> int:
        return min(MAX_MASKS_EACH, 1 << max(0, (self.groups // GROUPS).bit_length() - 1))

    @property
    def marking_groups(self) -> int:
        return -(-self.groups // self.masks_each)

    @property
    def max_tails(self) -> int:
        """About 2.1 units of a group start a tail."""
        return self.marking_groups * self.masks_each * 5 // 2 + 64 if self.draw is Draw.NORMAL else 0

    @property
    def masks_at(self) -> int:
        return (HEADER_WORDS + 4 * self.max_tails + self.marking_groups + 1) // 2

    @property
    def plan_words(self) -> int:
        return 2 * (self.masks_at + self.marking_groups * self.masks_each * GROUP_UNITS // 32)


def jumps(multiplier: int) -> Any:
    """For each digit of a distance in base 256: what multiplies the state, and what the increment."""
    numbers: list[int] = []
    unit = multiplier, 1
    for _ in range(4):
        jump = 1, 0
        for _ in range(256):
            numbers += jump
            jump = jump[0] * unit[0] % 2**128, (jump[1] * unit[0] + unit[1]) % 2**128
        unit = jump
    return numpy.frombuffer(b"".join(number.to_bytes(16, "little") for number in numbers), "<u8")


def _launch(launcher: Launcher, job: Job, kind: str, groups: int, buffers: list[Buffer]) -> None:
    # Only some kinds depend on the draw, and the others are compiled once.
    draw, bits = (Draw.INTEGER, 64) if kind in ("RANK", "PATCH") else (job.draw, job.bits)
    type = job.type if kind in ("WRITE", "PATCH") or draw is Draw.NORMAL else "u32"
    defines = {"KIND": kind, "DRAW": draw.name, "T": type, "BITS": f"{bits}u"}
    defines["REJECTS"] = str(job.rejects or kind != "WRITE").lower()
    parameters: list[Any] = [job.size, job.masks_each, groups, job.max_tails, job.masks_at, *launcher.data]
    launcher.launch("pcg64", defines, 1 if kind == "RANK" else groups, buffers[:-1], buffers[-1:], parameters)


def mark(launcher: Launcher, job: Job) -> None:
    """From the tables, the plan."""
    buffers = [launcher.operands[0].buffer, launcher.output.buffer]
    _launch(launcher, job, "RANK", 0, buffers)
    _launch(launcher, job, "MARK", job.marking_groups, buffers)
    _launch(launcher, job, "RANK", job.marking_groups, buffers)


def write(launcher: Launcher, job: Job) -> None:
    """From the tables and the plan, the values."""
    buffers = [operand.buffer for operand in (*launcher.operands, launcher.output)]
    _launch(launcher, job, "WRITE", job.groups, buffers)


def write_tails(launcher: Launcher, job: Job) -> None:
    """Into the values, the tails, by the plan."""
    buffers = [operand.buffer for operand in (*launcher.operands[1:], launcher.output)]
    _launch(launcher, job, "PATCH", -(-job.max_tails // 256), buffers)
