"""The way down for a function or a method: to the host, to a captured graph, or to its implementation."""

import functools
import inspect
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Final

import numpy
from numpy import ndarray

from ..core import callers
from ..core.array import GPUArray
from ..core.constructors import from_host
from ..core.context import compose, composing, holding, is_interruption, tracer
from ..core.nodes import check_addressable
from ..core.recording import common_tape
from ..core.selections import unresolved
from ..core.transfer import to_scalar
from ..core.trees import Args, Keywords, leaves, map_tree
from ..runtime.events import interceptors
from ..trace.dtypes import BFLOAT16, DTYPES, NoWork, Unsupported, glsl_type
from ..trace.layout import Layout
from ..trace.tape import Tape
from . import bfloat16, host, registry
from .capture import captured_graph
from .placement import QUEUED, current_tape, indexed_size, runs_on_host
from .registry import IMPLEMENTATIONS, INDEXES_FIRST, SELECTION_RULES, WRITES_FIRST, Implementation
from .signatures import signature_of

_NO_KERNEL = Unsupported("it is not implemented on the device")
_GET_ITEM: Final = ndarray.__getitem__
_is_intercepted = ContextVar("is_intercepted", default=False)


def call(function: Any, args: Args, kwargs: Keywords, implementation: Implementation | None = None) -> Any:
    """Shows the call to whatever watches or traces it, and takes the lock for one that writes."""
    if composing.get():
        if is_interruption():
            return compose(None, call, function, args, kwargs, implementation)
    elif interceptors and not _is_intercepted.get():
        with holding(_is_intercepted, True):
            proceed = functools.partial(call, function, args, kwargs, implementation)
            return interceptors[-1](proceed, function, args, kwargs)
    if trace := tracer.get():
        if (result := trace(function, args, kwargs)) is not NotImplemented:
            return result
    elif unresolved or (function is _GET_ITEM and args[0]._storage.node is not None):
        rule = SELECTION_RULES.get(numpy.ufunc if type(function) is numpy.ufunc else function)
        if rule and (result := rule(function, args, kwargs)) is not NotImplemented:
            return result
    name = getattr(function, "__name__", "")
    if (name in WRITES_FIRST or "out" in kwargs) and (targets := host.targets(name, args, kwargs)):
        with targets[0]._storage.tape.device.lock:
            return route(function, name, args, kwargs, implementation)
    result = route(function, name, args, kwargs, implementation)
    if callers.array_api:
        return for_array_api(common_tape(leaves(args)) or current_tape(), result)
    return result


def route(
    function: Any, name: str, args: Args, kwargs: Keywords, implementation: Implementation | None = None
) -> Any:
    """Places the call, and runs it there."""
    if "ml_dtypes" in sys.modules and BFLOAT16 not in DTYPES:
        bfloat16.register()
    implementation = implementation or IMPLEMENTATIONS.get(function) or registry.for_ufunc(function)
    nested = composing.get()
    operands = leaves((*args, *kwargs.values()) if kwargs else args)
    tape, size = None, -1  # without arrays, a call is small whatever the threshold
    arrays: list[GPUArray] = []
    for operand in operands:
        if type(operand) is GPUArray:
            arrays.append(operand)
            if operand._storage.tape is not tape:
                tape = common_tape(arrays) if tape else operand._storage.tape
            layout: Layout = operand._layout
            if layout.size > size:
                size = layout.size
        elif type(operand) is ndarray and operand.size > size:
            size = operand.size
    tape, share = tape or current_tape(), QUEUED
    if name in INDEXES_FIRST and not (nested or kwargs or runs_on_host(tape, size)):
        size, share = min(size, indexed_size(name, args, operands)), 1.0
    is_small = runs_on_host(tape, size, arrays, share)

    if implementation and is_small and not implementation.always:
        return host.run(tape, function, name, args, kwargs, operands)
    if implementation is None or (
        BFLOAT16 in DTYPES and not implementation.bfloat16 and bfloat16.is_among(operands, args, kwargs)
    ):
        if nested and not is_small:
            raise Unsupported(f"it needs {name}, which is not implemented on the device")
        # Lists alone are shapes or a few numbers, and NumPy's business.
        is_literal = size < 0 and any(type(arg) in (list, tuple) and len(arg) for arg in args[:1])
        return host.run(tape, function, name, args, kwargs, operands, None if is_literal else _NO_KERNEL)

    signature = graph = None
    # While a caller is being captured, its graph takes these nodes too.
    if implementation.repeats and tape is tape.device.tape:
        # Small arrays stay on the host, so only a graph that just makes views is of use for them.
        is_held = is_small and bool(arrays)
        may_replay = implementation.any_dtype or not is_held
        signature = signature_of(tape, function, args, kwargs, arrays if may_replay else [])
        if signature and is_small and signature.stays_small:
            return host.run(tape, function, name, args, kwargs, operands)
        if signature and may_replay:
            graph = signature.graph or captured_graph(
                signature, tape, implementation.run, args, kwargs, arrays
            )
    if graph and not (is_held and graph.computes):
        result = graph.replay(tape, arrays)
    else:
        reason = None
        try:
            if not implementation.any_dtype:
                _check_operands(operands)
            result = compose(tape, implementation.run, *args, **kwargs)
        except Unsupported as error:
            reason = error.with_traceback(None)  # which would hold the implementation's arrays
        except TypeError:
            if accepts(implementation.run, args, kwargs):
                raise
            reason = Unsupported("the device implementation does not take these arguments")
        if reason is not None:
            if nested and not (is_small or isinstance(reason, NoWork)):
                raise reason
            if signature and is_small and isinstance(reason, NoWork):
                signature.stays_small = True
            return host.run(tape, function, name, args, kwargs, operands, reason)
    if nested:
        return result
    if tape.is_busy:
        tape.limit = 0
    if not implementation.scalar or (type(result) is GPUArray and result._layout.shape):
        return result
    return map_tree(functools.partial(_as_scalar, tape, size, arrays), result)


def _check_operands(operands: list[Any]) -> None:
    for operand in operands:
        if type(operand) is GPUArray:
            check_addressable(operand)
        elif type(operand) is ndarray:
            glsl_type(operand.dtype)


def accepts(run: Callable[..., Any], args: Args, kwargs: Keywords) -> bool:
    try:
        inspect.signature(run).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _as_scalar(tape: Tape, size: int, arrays: list[GPUArray], result: Any) -> Any:
    """The one place where 0-d device arrays become NumPy scalars."""
    if type(result) is not GPUArray or result._layout.shape or any([array is result for array in arrays]):
        return result
    # The wait is a whole access to any large array that the call took a small part of.
    runs_on_host(tape, size, arrays, 1)
    return to_scalar(result)


def for_array_api(tape: Tape, result: Any) -> Any:
    if isinstance(result, numpy.number | numpy.bool_) and not composing.get() and callers.refuses_scalars():
        return from_host(tape, numpy.array(result))
    return result
