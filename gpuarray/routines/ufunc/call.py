"""Ufuncs with all their keywords, their methods, and the operators that stand for them."""

import functools
import math
from typing import Any

import numpy

from ...core import recording
from ...core.array import GPUArray
from ...core.loops import Loop, power_loop, resolve
from ...core.operators import OPERATORS, overrides_ufuncs
from ...dispatch import (
    IMPLEMENTATIONS,
    UFUNC_METHODS,
    Implementation,
    current_tape,
    for_ufunc,
    implements,
    leave_small,
)
from ...dispatch.arguments import MAX_AXES, as_array, as_operand, check_out, deliver
from ...trace.dtypes import DTYPES, NoWork, Unsupported, glsl_type
from ...trace.layout import broadcast_shapes, result_layout
from ...trace.ops import WHERE

_COMPARISONS = (
    numpy.equal,
    numpy.not_equal,
    numpy.less,
    numpy.less_equal,
    numpy.greater,
    numpy.greater_equal,
)


def select(condition: Any, x: Any, y: Any, dtype: Any) -> GPUArray:
    """`numpy.where`, for operands that are arrays or scalars, in a given dtype."""
    operands = [condition, x, y]
    layout = result_layout(dtype, tuple(a._layout for a in operands if type(a) is GPUArray))
    type_name = glsl_type(dtype)
    return recording.record_map(layout, WHERE, operands, ("b8", type_name, type_name), tape=current_tape())


def as_mask(where: Any) -> GPUArray:
    mask = as_array(where)
    if mask.dtype != bool and type(where) in (GPUArray, numpy.ndarray):
        raise TypeError(
            f"Cannot cast array data from {mask.dtype!r} to dtype('bool') according to the rule 'safe'"
        )
    return mask


def leave_small_broadcast(*operands: Any) -> None:
    arrays = [a for a in operands if type(a) is GPUArray]
    leave_small(math.prod(broadcast_shapes(*(a.shape for a in arrays))), *arrays)


def _out_of_range(operands: list[Any], loop: Loop) -> bool:
    for operand, name in zip(operands, loop.types, strict=True):
        if type(operand) is int and name[0] in "iu":
            limits = numpy.iinfo(DTYPES[name])
            return not limits.min <= operand <= limits.max
    return False


def _check_exponent(exponent: Any) -> None:
    negative = (
        exponent.dtype.kind == "i" and (exponent < 0).any() if type(exponent) is GPUArray else exponent < 0
    )
    if negative:
        raise ValueError("Integers to negative integer powers are not allowed.")


def _evaluate(ufunc: numpy.ufunc, loop: Loop, operands: list[Any], mask: Any) -> GPUArray:
    tape = current_tape()
    has_bools = any(type(a) is GPUArray and a.dtype == bool for a in operands)
    if ufunc in _COMPARISONS and not has_bools and _out_of_range(operands, loop):
        # Every element compares as zero does.
        samples = [a if type(a) is int else DTYPES[loop.types[0]].type(0) for a in operands]
        return recording.full(tape, loop.layout, ufunc(*samples))
    if ufunc is numpy.power:
        if loop.types[1][0] == "i" and loop.layout.size:
            _check_exponent(operands[1] if mask is None else numpy.where(mask, operands[1], 0))
        if type(operands[1]) is not GPUArray and (cheaper := power_loop(tape.device, loop, operands[1])):
            loop, operands = cheaper, operands[:1]
    # A NumPy scalar is cast, where a Python one must fit.
    operands = [
        a.astype(DTYPES[name]) if isinstance(a, numpy.generic) else a
        for a, name in zip(operands, loop.types, strict=True)
    ]
    return recording.record_map(loop.layout, loop.opcode, operands, loop.types, cost=loop.cost, tape=tape)


def apply(
    ufunc: numpy.ufunc,
    *args: Any,
    out: Any = None,
    where: Any = True,
    dtype: Any = None,
    signature: Any = None,
    casting: Any = "same_kind",
    order: Any = "K",
    subok: bool = True,
) -> Any:
    outs = out if type(out) is tuple else (out,) if out is not None else (None,) * ufunc.nout
    if (len(args), len(outs)) != (ufunc.nin, ufunc.nout) or (dtype is not None and signature is not None):
        raise Unsupported("the arguments are not NumPy's")
    given = [target for target in outs if target is not None]
    for target in given:
        check_out(target)
    operands = [as_operand(arg) for arg in args]
    mask = None if where is True else as_mask(where)
    if not given and all(type(operand) is not GPUArray for operand in operands):
        raise NoWork("the operands are scalars")
    leave_small_broadcast(*operands, mask, *given)
    if dtype is not None:
        signature = (None,) * ufunc.nin + (numpy.dtype(dtype),) * ufunc.nout
    kinds: Any = tuple([a._layout if type(a) is GPUArray else type(a) for a in operands])
    dtypes = tuple([None if target is None else target.dtype for target in outs])
    loops = resolve(current_tape().device, ufunc, kinds, dtypes, signature, casting, order)
    shape = broadcast_shapes(loops[0].layout.shape, *(a.shape for a in (*given, mask) if a is not None))
    for target in given:
        if target.shape != shape:
            raise ValueError(
                f"non-broadcastable output operand with shape {target.shape} "
                f"doesn't match the broadcast shape {shape}"
            )
    values = [_evaluate(ufunc, loop, operands, mask) for loop in loops]
    results = []
    for value, target in zip(values, outs, strict=True):
        if mask is not None:
            kept = value if target is None else as_array(target)
            value = select(mask, value, kept, kept.dtype)
        results.append(deliver(value if value.shape == shape else numpy.broadcast_to(value, shape), target))
    return results[0] if ufunc.nout == 1 else tuple(results)


def _outer(ufunc: numpy.ufunc, a: Any, b: Any, **kwargs: Any) -> Any:
    a, b = as_array(a), as_array(b)
    if a.ndim + b.ndim > MAX_AXES:
        raise NoWork("NumPy has the error for this")
    return apply(ufunc, a[(..., *[None] * b.ndim)], b, **kwargs)


UFUNC_METHODS["__call__"] = Implementation(apply, always=True, bfloat16=True)
UFUNC_METHODS["outer"] = Implementation(_outer, always=True, bfloat16=True)


def _operate(ufunc: numpy.ufunc, form: str, array: GPUArray, other: Any) -> Any:
    operands = (other, array) if form == "r" else (array, other)
    if type(other) is not GPUArray and overrides_ufuncs(other) and form != "i":
        return NotImplemented if type(other).__array_ufunc__ is None else ufunc(*operands)
    if ufunc is numpy.matmul and form == "i" and numpy.ndim(other) < 2:
        raise ValueError("in-place matrix multiplication needs a second operand with two axes or more")
    implementation = IMPLEMENTATIONS.get(ufunc) or for_ufunc(ufunc)
    assert implementation is not None
    return implementation.run(*operands, **({"out": (array,)} if form == "i" else {}))


for _method, (_ufunc, _form) in OPERATORS.items():
    implements(_method, always=True, bfloat16=True)(functools.partial(_operate, _ufunc, _form))
