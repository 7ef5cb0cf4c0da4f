"""Choosing between arrays element by element, and applying a Python function piece by piece."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy
from numpy import ndarray
from numpy.lib.array_utils import normalize_axis_index

from ...core import recording
from ...core.array import GPUArray
from ...core.base import tape_for
from ...core.constructors import from_host
from ...core.context import compose
from ...dispatch import call, implements, is_host_sized, refuse_capture
from ...dispatch.arguments import as_array, as_operand, deliver, holds_arrays
from ...trace.dtypes import WEAK, LeftToHost, NoWork
from ...trace.layout import broadcast_shapes, dense, result_layout
from ..ufunc.call import select as where_as
from .advanced import AdvancedIndex, counting
from .bounds import range_against
from .take import as_indices, bounded

# More choices than this are stacked and gathered from, rather than all read for every element.
MAX_SELECTED = 8
# NumPy's limits.
MAX_CHOICES, MAX_CHOICE_AXES = 63, 32


def call_back(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call the user's function as the user would: reductions give scalars, and fallbacks are its own.

    What is done with its result goes through here too, or a fallback would call the function a second time.
    """
    refuse_capture()
    return compose(None, function, *args, **kwargs)


def _common(values: list[Any]) -> tuple[list[Any], Any]:
    """The values as arrays and scalars, and the dtype that they have together."""
    operands = [as_operand(value) for value in values]
    dtype = numpy.result_type(
        *[a if type(a) in WEAK else numpy.dtype(getattr(a, "dtype", bool)) for a in operands]
    )
    return [a if type(a) is GPUArray else numpy.asarray(a).astype(dtype)[()] for a in operands], dtype


@implements(numpy.select, scalar=False)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> GPUArray:
    if len(condlist) != len(choicelist) or not len(condlist):
        raise NoWork("NumPy has the error for this")
    conditions = [as_array(condition) for condition in condlist]
    for k, condition in enumerate(conditions):
        if condition.dtype != bool:
            raise TypeError(f"invalid entry {k} in condlist: should be boolean ndarray")
    given = [as_operand(choice) for choice in (*choicelist, default)]
    # NumPy refuses some Python integers beside unsigned arrays, depending on its version.
    *samples, last = [numpy.zeros(1, a.dtype) if type(a) is GPUArray else a for a in given]
    numpy.select([[True]] * len(samples), samples, last)
    (*choices, result), dtype = _common(given)
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = where_as(condition, choice, result, dtype)
    return recording.copy(result, dense(dtype, result.shape))


@implements(numpy.choose)
def choose(a: Any, choices: Any, out: Any = None, mode: Any = "raise") -> Any:
    index, count = as_indices(a, "safe"), len(choices)
    if count == 0 or index.size == 0:
        raise NoWork("there is nothing to choose")
    if count > MAX_CHOICES or index.ndim > MAX_CHOICE_AXES:
        raise NoWork("NumPy has the error for this")
    if mode == "raise":
        low, high = range_against(index, count)
        if low < 0 or high >= count:
            raise ValueError("invalid entry in choice array")
    index = bounded(index, count, 0, mode)
    if type(choices) in (GPUArray, ndarray):
        table = as_array(choices)
    else:
        options, dtype = _common(list(choices))
        layouts = tuple(option._layout for option in (index, *options) if type(option) is GPUArray)
        if count <= MAX_SELECTED:
            result = options[-1]
            for k in reversed(range(max(1, count - 1))):
                result = where_as(as_array(index == k), options[k], result, dtype)
            return deliver(recording.copy(result, dense(dtype, result_layout(dtype, layouts).shape)), out)
        table = as_array(numpy.stack(numpy.broadcast_arrays(*map(as_array, options)), dtype=dtype))
    shape, rank = broadcast_shapes(index.shape, table.shape[1:]), table.ndim - 1
    others = [counting(extent, axis, rank) for axis, extent in enumerate(table.shape[1:])]
    return deliver(AdvancedIndex(table, [index, *others], shape).read(True), out)


@implements(ndarray.choose)
def choose_method(a: Any, *choices: Any, out: Any = None, mode: Any = "raise") -> Any:
    return choose(a, choices[0] if len(choices) == 1 else choices, out, mode)


@implements(numpy.piecewise, scalar=False)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    x = as_array(x)
    if x.ndim == 0 or x.size == 0 or not numpy.iterable(condlist) or not len(condlist):
        raise NoWork("NumPy judges these arguments")
    if type(condlist) is GPUArray:
        is_single = condlist.ndim == 1
    else:
        is_single = not isinstance(condlist[0], list | ndarray | GPUArray)
    conditions = [as_array(own).astype(bool) for own in ([condlist] if is_single else condlist)]
    if len(funclist) == len(conditions) + 1:
        conditions.append(~functools.reduce(operator.or_, conditions))
    if len(funclist) != len(conditions):
        count = len(conditions)
        raise ValueError(f"with {count} condition(s), either {count} or {count + 1} functions are expected")
    result = numpy.zeros_like(x)
    for condition, function in zip(conditions, funclist, strict=True):
        if not callable(function):
            result[condition] = function
        elif (values := x[condition]).size:
            call_back(result.__setitem__, condition, call_back(function, values, *args, **kw))
            del values  # or it would be computed, for being referenced
    return result


def _given_to_function(a: Any) -> GPUArray:
    if type(a) is ndarray:
        raise LeftToHost("the function may write to this NumPy array")
    return as_array(a)


def _gather_results(function: Callable[[GPUArray], Any], rows: GPUArray) -> Any:
    """The first result decides the type. Each is stored at once, since the next may reuse its memory."""
    outer, results = rows.shape[:-1], None
    for at in numpy.ndindex(outer):
        result = function(rows[(*at, ...)])
        if type(result) in (list, tuple) and holds_arrays(result):
            result = call(numpy.asarray, (result,), {})
        elif type(result) is not GPUArray:
            result = numpy.asanyarray(result)
        if results is None:
            # A matrix cannot have more axes.
            keeps_type = not isinstance(result, numpy.matrix)
            results = numpy.zeros_like(result, subok=keeps_type, shape=outer + result.shape)
        results[at] = result
    return from_host(tape_for(rows), results) if type(results) is ndarray else results


@implements(numpy.apply_along_axis, scalar=False)
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any, **kwargs: Any) -> Any:
    arr = _given_to_function(arr)
    axis = normalize_axis_index(axis, arr.ndim)
    if arr.size == 0 or is_host_sized(arr.shape[axis]):
        raise LeftToHost("a Python function is called on each of many short rows")
    rows, outer = numpy.moveaxis(arr, axis, -1), arr.ndim - 1
    results = call_back(_gather_results, lambda row: func1d(row, *args, **kwargs), rows)
    return results.transpose((*range(axis), *range(outer, results.ndim), *range(axis, outer)))


@implements(numpy.apply_over_axes, scalar=False)
def apply_over_axes(func: Any, a: Any, axes: Any) -> Any:
    a = _given_to_function(a)
    for axis in numpy.atleast_1d(axes).tolist():
        axis += a.ndim * (axis < 0)
        result = call_back(func, a, axis)
        if result.ndim != a.ndim:
            result = call_back(call, numpy.expand_dims, (result, axis), {})
        if result.ndim != a.ndim:
            raise ValueError("function is not returning an array of the correct shape")
        a = result
    return a
