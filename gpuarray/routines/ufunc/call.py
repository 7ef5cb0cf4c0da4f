"""Ufuncs with all their keywords, their methods, and the operators that stand for them."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy

from ...core import recording
from ...core.array import OPERATORS, GPUArray, overrides_ufuncs
from ...core.context import check_error_state
from ...core.elementwise import (
    SCALARS,
    Loop,
    binary,
    broadcast_shapes,
    power_loop,
    resolve,
    result_layout,
    unary,
)
from ...core.instances import is_small
from ...dispatch.arguments import MAX_AXES, as_array, as_operand, check_out, deliver
from ...dispatch.calls import IMPLEMENTATIONS, Implementation, call, current_tape, is_host_sized
from ...trace.dtypes import DTYPES, NoWork, Unsupported, glsl_type
from ...trace.ops import WHERE

_COMPARISONS = (
    numpy.equal,
    numpy.not_equal,
    numpy.less,
    numpy.less_equal,
    numpy.greater,
    numpy.greater_equal,
)

# The ufuncs that the hot path takes, with their numbers of operands.
_PLAIN = {
    ufunc: ufunc.nin
    for ufunc in vars(numpy).values()
    if isinstance(ufunc, numpy.ufunc) and ufunc.nout == 1 and ufunc.nin <= 2 and ufunc.signature is None
}

# Device implementations of ufunc methods, by name. Each takes the ufunc first.
METHODS: dict[str, Callable[..., Any]] = {}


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


def leave_small(operands: list[Any]) -> None:
    """Give the call to NumPy if its operands are small and, broadcast together, stay so."""
    arrays = [a for a in operands if type(a) is GPUArray]
    if all(map(is_small, arrays)) and is_host_sized(math.prod(broadcast_shapes(*(a.shape for a in arrays)))):
        raise NoWork("the operands are small")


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
        if type(operands[1]) is not GPUArray and (cheaper := power_loop(tape, loop, operands[1])):
            loop, operands = cheaper, operands[:1]
    # A NumPy scalar is cast, where a Python one must fit.
    operands = [
        a.astype(DTYPES[name]) if isinstance(a, numpy.generic) else a
        for a, name in zip(operands, loop.types, strict=True)
    ]
    return recording.record_map(loop.layout, loop.text, operands, loop.types, cost=loop.cost, tape=tape)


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
    leave_small([*operands, mask, *given])
    check_error_state()
    if dtype is not None:
        signature = (None,) * ufunc.nin + (numpy.dtype(dtype),) * ufunc.nout
    kinds: Any = tuple([a._layout if type(a) is GPUArray else type(a) for a in operands])
    dtypes = tuple([None if target is None else target.dtype for target in outs])
    loops = resolve(current_tape(), ufunc, kinds, dtypes, signature, casting, order)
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


METHODS["__call__"], METHODS["outer"] = apply, _outer


@functools.lru_cache(1024)
def _implementation(ufunc: numpy.ufunc, method: str) -> Implementation | None:
    if ufunc.signature is not None:
        return IMPLEMENTATIONS.get(ufunc) if method == "__call__" else None
    if method not in METHODS:
        return None
    return Implementation(functools.partial(METHODS[method], ufunc), method in ("__call__", "outer"), True)


def call_ufunc(ufunc: numpy.ufunc, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if method != "__call__":
        return call(getattr(ufunc, method), args, kwargs, _implementation(ufunc, method))
    if not kwargs and len(args) == _PLAIN.get(ufunc):
        first, last = args[0], args[-1]
        if type(first) is GPUArray or type(last) is GPUArray:
            result = unary(ufunc, first) if len(args) == 1 else binary(ufunc, first, last)
            if result is not None:
                return result
        elif type(first) in SCALARS and type(last) in SCALARS:
            return ufunc(*args)
    if ufunc.nin < len(args) <= ufunc.nargs and "out" not in kwargs:
        outs = args[ufunc.nin :] + (None,) * (ufunc.nargs - len(args))
        args, kwargs = args[: ufunc.nin], {**kwargs, "out": outs}
    return call(ufunc, args, kwargs, _implementation(ufunc, method))


def _operate(ufunc: numpy.ufunc, form: str, array: GPUArray, other: Any) -> Any:
    operands = (other, array) if form == "r" else (array, other)
    if type(other) is not GPUArray and overrides_ufuncs(other) and form != "i":
        return NotImplemented if type(other).__array_ufunc__ is None else ufunc(*operands)
    if ufunc is numpy.matmul and form == "i" and numpy.ndim(other) < 2:
        raise ValueError("in-place matrix multiplication needs a second operand with two axes or more")
    implementation = _implementation(ufunc, "__call__")
    assert implementation is not None
    return implementation.run(*operands, **({"out": (array,)} if form == "i" else {}))


for _method, (_ufunc, _form) in OPERATORS.items():
    IMPLEMENTATIONS[_method] = Implementation(functools.partial(_operate, _ufunc, _form), True, True)
