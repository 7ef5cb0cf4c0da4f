"""How a reduction is shared out. This follows from its shape and strides alone, never from a timing."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..codegen.body import WORKGROUP
from ..codegen.terms import Geometry
from ..trace.dtypes import DTYPES
from ..trace.layout import Layout, dense
from ..trace.ops import Reduce, interned
from ..trace.symbols import common_divisor, gcd
from .steps import Operand, Step

# A reduction of at most this many elements is written out, and fuses like an elementwise operation.
MAX_UNROLLED = 16
# An innermost kept axis this short, such as x, y, z, gets an accumulator for each element.
MAX_COMPONENTS = 4
# Enough invocations to fill the largest GPUs.
INVOCATIONS = 1 << 18
# An invocation's steps along a row. More lose accuracy, and near lavapipe's cap on loop iterations.
MAX_STEPS = 256
# Fewer elements than this are not worth a second launch.
MIN_SPLIT_SIZE = 1 << 12


class Axes(NamedTuple):
    """The operand's axes, in memory order, without those of extent 1."""

    kept: list[int]
    reduced: list[int]
    components: list[int]
    reduces_innermost: bool


@functools.lru_cache(64)
def classify(op: Reduce) -> Axes:
    source = op.operands[0]
    assert source is not None
    order = [axis for axis in source.order if source.shape[axis] > 1]
    short = bool(order) and order[-1] not in op.axes and source.shape[order[-1]] <= MAX_COMPONENTS
    components = [order.pop()] if short else []
    kept, reduced = ([axis for axis in order if (axis in op.axes) == side] for side in (False, True))
    return Axes(kept, reduced, components, bool(order) and order[-1] in op.axes)


def result_axes(step: Step) -> tuple[list[int], list[int]]:
    """A long reduction's kept axes and components, as axes of its result."""
    op = step.op
    assert isinstance(op, Reduce)
    axes, split = classify(op), step.is_partial
    renamed = {a: split + a - sum(r < a for r in op.axes) for a in axes.kept + axes.components}
    return [renamed[a] for a in axes.kept], [renamed[a] for a in axes.components]


def _power_of_two(limit: float) -> int:
    return 1 << max(0, math.floor(limit).bit_length() - 1)


def _geometry(op: Reduce, source: Layout) -> Geometry | None:
    axes = classify(op)
    rows, length = (math.prod(source.shape[axis] for axis in part) for part in axes[:2])
    if length <= MAX_UNROLLED:
        return None
    lanes = 1
    if axes.reduces_innermost:
        # The order of a sum of integers changes no bit.
        divisor = common_divisor if op.type[0] in "biu" else gcd
        lanes = 1 if axes.components else divisor(length, 4 if source.dtype.itemsize <= 4 else 2)
        length //= lanes
        # Short rows want small teams: combining a team costs more than a step.
        steps = min(max(1, rows * length // INVOCATIONS), 4 if length < 256 else 8)
        team = min(WORKGROUP, _power_of_two(length / steps))
    elif rows >= INVOCATIONS // 2 and length <= MAX_STEPS:
        team = 1
    else:
        # Neighbouring rows are neighbours in memory, so a workgroup takes up to 32 of them.
        across = min(32 if source.size > INVOCATIONS else 8, _power_of_two(2 * rows - 1))
        team = min(WORKGROUP // across, _power_of_two(length / 2))
    steps = -(-length // team)
    splits = -(-steps // MAX_STEPS)
    if source.size >= MIN_SPLIT_SIZE and steps >= 16 and (splits > 1 or rows * team < INVOCATIONS // 2):
        # Neighbouring rows of a large operand share an invocation, which leaves room for more splits.
        shares = (
            not (axes.reduces_innermost or axes.components or rows % 2) and source.size >= 64 * INVOCATIONS
        )
        wanted = min((1 + shares) * INVOCATIONS // (rows * team), steps // 2)
        # A short second pass is unrolled, so each of its lengths would compile.
        splits = max(splits, wanted if wanted > MAX_UNROLLED else _power_of_two(wanted))
    return Geometry(team, lanes, splits, axes.reduces_innermost)


def _first_pass(step: Step, op: Reduce, geometry: Geometry) -> Step:
    """Take over the step's work, with a partial result for each split, and leave it their sum."""
    order = (0, *(axis + 1 for axis in step.layout.order))
    layout = dense(DTYPES[op.type], (geometry.splits, *step.layout.shape), order)
    first = Step(op, layout, step.operands)
    first.geometry, first.origin = geometry, step
    # There are few partial sums, so adding them in float64 is free, and the result is rounded only once.
    wide = ("f64", bytes(8)) if (op.ufunc, op.type) == ("add", "f32") else (op.type, op.identity)
    step.op = interned(Reduce, step.layout, (layout,), (0,), op.ufunc, *wide)
    step.operands = [Operand(first, layout, 0)]
    return first


def split_reductions(steps: Sequence[Step]) -> list[Step]:
    result = []
    for step in steps:
        while isinstance(step.op, Reduce):
            geometry = _geometry(step.op, step.arrays[0].layout)
            if geometry is None or geometry.splits == 1:
                step.geometry = geometry
                break
            result.append(_first_pass(step, step.op, geometry))
        result.append(step)
    return result
