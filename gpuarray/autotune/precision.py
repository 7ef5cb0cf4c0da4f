"""The precision tuner: float32 products on 16-bit operands, where the user allows it and it is quicker."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy

from ..core import recording
from ..core.analysis import recall, remember
from ..core.array import GPUArray
from ..core.base import device_node, tape_for
from ..core.constructors import relayout, same_view
from ..core.context import holding, narrowing
from ..dispatch import captured, refuse_capture
from ..dispatch.arguments import restore_axes
from ..trace.dtypes import DType
from ..trace.layout import Shape, broadcast, dense
from ..trace.node import Node
from ..trace.ops import Opcode
from . import decisions
from .benchmark import benchmark, benchmarking

PRECISIONS = ("exact", "float16", "bfloat16")
PICKS = ("timed", "always")

_BOOL, _FLOAT16, _INT32 = map(numpy.dtype, (bool, numpy.float16, numpy.int32))


def precision(precision: str, pick: str = "timed") -> Any:
    """Let the float32 products and convolutions written in a `with` block run on 16-bit operands.

    `precision` is "float16", "bfloat16" or "exact", the default. Sums and results stay float32. Each
    operation and shape is timed both ways once, and the quicker is kept; `pick="always"` skips the timing.
    """
    if not isinstance(precision, str) or precision not in PRECISIONS:
        raise ValueError(f"precision must be one of {PRECISIONS}, not {precision!r}")
    if pick not in PICKS:
        raise ValueError(f"pick must be one of {PICKS}, not {pick!r}")
    return holding(narrowing, None if precision == "exact" else (precision, pick))


class Product(NamedTuple):
    """An operation that sums products of two operands, giving float32 for float16 and float32 alike."""

    name: str
    run: Callable[..., GPUArray]
    # For each operand, the axes that are summed over. The others are the result's, in the same places.
    summed: tuple[Shape, Shape]


class _Copy(NamedTuple):
    """An operand in float16, each sum's terms scaled so that the largest lies just under the limit."""

    halves: GPUArray
    largest: GPUArray  # the exponent that the largest term had
    is_faithful: bool


@captured
def _convert(x: GPUArray, axes: Shape, precision: str) -> tuple[GPUArray, GPUArray, Any]:
    """The fields of a `_Copy`. Elements that `x` repeats are converted once."""
    shape, axes = x.shape, tuple(axis % x.ndim for axis in axes)
    x = x[(..., *(slice(None if step else 1) for step in x.strides))]

    def mapped(dtype: DType, opcode: Opcode, *largest: GPUArray, result_type: str | None = None) -> GPUArray:
        layout, types = dense(dtype, x.shape, x._layout.order), ["f32", "i32"][: 1 + len(largest)]
        return recording.record_map(layout, opcode, [x, *largest], types, result_type, cost=8)

    exponents = mapped(_INT32, Opcode("finite_exponent"))
    largest = restore_axes(recording.reduce(numpy.maximum, exponents, axes, _INT32), axes)
    scaling = Opcode("scale_for_half")
    is_faithful: Any = True
    if precision == "bfloat16":
        # The shader compiler has no bfloat16, so float16 carries those numbers where it can hold them all.
        fits = mapped(_BOOL, Opcode("bfloat16_fits_half"), largest)
        scaling = Opcode("scale_bfloat16_for_half")
        is_faithful = recording.reduce(numpy.logical_and, fits, tuple(range(x.ndim)), _BOOL)
    halves = mapped(_FLOAT16, scaling, largest, result_type="f32")
    return relayout(halves, broadcast(halves._layout, shape)), largest, is_faithful


def _copy_of(x: GPUArray, axes: Shape, precision: str, keep: bool) -> _Copy:
    """Made once for each value: a write makes a new node, and the copy goes with the old one."""
    device_node(x)
    if keep and (found := recall(x, (precision, axes))):
        return found
    halves, largest, is_faithful = _convert(x, axes, precision)
    copy = _Copy(halves, largest, bool(is_faithful))
    return remember(x, (precision, axes), copy, holds_memory=True) if keep else copy


def _run_narrow(
    product: Product, a: GPUArray, b: GPUArray, options: Any, precision: str, keep: bool
) -> GPUArray:
    first = _copy_of(a, product.summed[0], precision, keep)
    second = _copy_of(b, product.summed[1], precision, keep)
    if not (first.is_faithful and second.is_faithful):
        return product.run(a, b, *options)
    sums = product.run(first.halves, second.halves, *options)
    operands, types = [sums, first.largest, second.largest], ["f32", "i32", "i32"]
    layout = dense(sums.dtype, sums.shape, sums._layout.order)
    return recording.record_map(layout, Opcode("unscale_sum"), operands, types, cost=8)


def _computed(x: GPUArray) -> Node:
    node = device_node(x)
    if node.block is None:
        tape_for(x).runner.flush(node)
    return node


def _is_quicker(product: Product, a: GPUArray, b: GPUArray, options: Any, precision: str) -> bool:
    tape = tape_for(a)
    operands = ", ".join([*(f"{x.shape} by {x._layout.steps}" for x in (a, b)), *map(str, options)])

    def measure() -> tuple[list[Any], bool]:
        refuse_capture()
        # The values matter: they decide whether the exact product may use the matrix units.
        nodes = _computed(a), _computed(b)
        with benchmarking(tape.device) as apart:
            x, y = (
                same_view(a, apart, nodes[0], writeable=False),
                same_view(b, apart, nodes[1], writeable=False),
            )
            exact = functools.partial(product.run, x, y, *options)
            narrow = functools.partial(_run_narrow, product, x, y, options, precision, False)
            times, is_settled = benchmark(apart, [exact, narrow])
        return [product.name, operands, precision, *times], is_settled

    key = f"{product.name} {operands} {precision}"
    try:
        return (
            decisions.Decision(*decisions.decide(tape.device, "precision", key, measure)).choice == precision
        )
    except MemoryError:
        # The operation alone may still fit. It is timed when there is room.
        return False


def tuned(product: Product, a: GPUArray, b: GPUArray, *options: Any) -> GPUArray:
    """`product.run(a, b, *options)`, at the precision that holds now. The operands have one dtype."""
    current = narrowing.get()
    if current is None or a.dtype != numpy.float32:
        return product.run(a, b, *options)
    precision, pick = current
    if pick == "timed" and not _is_quicker(product, a, b, options, precision):
        return product.run(a, b, *options)
    refuse_capture()
    return _run_narrow(product, a, b, options, precision, True)
