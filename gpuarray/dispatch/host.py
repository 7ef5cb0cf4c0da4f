"""The host path: NumPy runs the call on host views, and its results and writes become the arrays'.

It serves operations without a kernel, arrays too small for one, and the "cpu" device.
"""

import functools
import sys
from types import FunctionType
from typing import Any, Final

import numpy
from numpy import ndarray

from ..core import loans
from ..core.array import GPUArray
from ..core.base import host_view, view_of
from ..core.constructors import from_host
from ..core.transfer import read
from ..core.trees import INERT, Args, Keywords, leaves, map_tree, mapped, mapped_keywords
from ..runtime.frames import is_users
from ..trace.dtypes import NoWork, Unsupported
from ..trace.layout import layout_of
from ..trace.tape import Tape
from .fallback import report
from .placement import current_tape, runs_on_host
from .registry import WRITES_FIRST

# Where these take a value that an array of objects keeps as it is, arrays inside it and all.
_VALUE_PLACES: Final = {"__setitem__": 2, "fill": 1, "put": 2}


def targets(name: str, args: Args, kwargs: Keywords) -> list[GPUArray]:
    """The arrays that a call is known to write. NumPy's read-only check finds others, at the cost of a retry."""
    written = kwargs["out"] if "out" in kwargs else args[0] if args and name in WRITES_FIRST else None
    return [x for x in (written if type(written) is tuple else (written,)) if type(x) is GPUArray]


def _is_far_part(array: GPUArray) -> bool:
    return array._storage.host is None and 0 < 2 * array._layout.nbytes < array._storage.layout.nbytes


def _loan(value: Any) -> Any:
    if type(value) is GPUArray:
        return loans.lend(value)
    # NumPy would refuse a GPUArray from the `__array__` of a user's class.
    if type(getattr(type(value), "__array__", None)) is FunctionType and is_users(
        value.__array__.__globals__
    ):
        return loans.lend(array) if type(array := value.__array__()) is GPUArray else value
    return value


def _view(value: Any) -> Any:
    """An array whose values are on the device too is read-only, so that the two stay alike."""
    if type(value) is not GPUArray:
        return value
    is_on_host = value._storage.node is None
    if value._writeable and (is_on_host or not value._layout.size):
        return value._host if value._host_of is value._storage.host else host_view(value)
    view = (read(value) if _is_far_part(value) else host_view(value)).view()
    view.flags.writeable = False
    return view


def run(
    tape: Tape,
    function: Any,
    name: str,
    args: Args,
    kwargs: Keywords,
    operands: list[Any],
    reason: Unsupported | None = None,
    is_retry: bool = False,
) -> Any:
    """Call NumPy. With a reason it is a fallback, unless everything in it is small.

    `operands` are the leaves of the arguments. A fallback is refused only after NumPy has run, so that a bad
    call still raises NumPy's own error.
    """
    lend, written = _loan if is_retry else _view, []
    for operand in operands:
        if (
            type(operand) is not GPUArray
            and callable(operand)
            and not isinstance(operand, type | numpy.ufunc)
        ):
            # A callback may write or keep what it is given, and use the same arrays by other names.
            lend = _loan
    if name in WRITES_FIRST or "out" in kwargs:
        for array in targets(name, args, kwargs):
            if is_retry or _is_far_part(array):
                lend = _loan
            elif array._layout.size and array._writeable:
                written.append((array._storage, memory := array._storage.on_host()))
                array._storage.keep_host(memory)
    named = mapped_keywords(lend, kwargs) if kwargs else kwargs
    if (
        name in _VALUE_PLACES
        and (place := _VALUE_PLACES[name]) < len(args)
        and _keeps(name, args[0], args[place])
    ):
        lent = [*mapped(lend, args[:place]), *args[place:]]
    else:
        lent = mapped(lend, args)
    fresh: list[Any] = []
    try:
        result = function(*lent, **named)
    except ValueError:
        views = leaves((*lent, *named.values()))
        may_help = any(map(_is_guard, operands, views)) or any(
            type(x) not in (GPUArray, ndarray) and hasattr(x, "__array__") for x in operands
        )
        if written or lend is _loan or not may_help:
            raise
        result = fresh
    finally:
        # A handler may have uploaded them meanwhile.
        for storage, memory in written:
            storage.keep_host(memory)

    if type(result) not in INERT:
        is_held = sys.getrefcount(result) > sys.getrefcount(fresh)
        if type(result) is ndarray and result.base is None and not is_held and result.flags.forc:
            result = from_host(tape, result)
        else:
            pairs = list(zip(operands, leaves((*lent, *named.values())), strict=True))
            # Making a view writes nothing, so it can be made again.
            if result is fresh or (lend is _view and not written and _needs_loans(result, pairs)):
                with tape.device.lock:
                    return run(tape, function, name, args, kwargs, operands, reason, True)
            if not (is_held and _may_be_element(result, pairs)):
                result = map_tree(functools.partial(_adopt, tape, pairs), result)
    if reason is not None and not isinstance(reason, NoWork):
        sizes = [
            x.size for x in (*operands, *leaves([result])) if type(x) is GPUArray or isinstance(x, ndarray)
        ]
        if any(sizes) and not runs_on_host(tape, max(sizes)):
            report(tape, function, reason)
    return result


def on_host(function: Any, *args: Any, reason: Unsupported | None = None, **kwargs: Any) -> Any:
    """From an implementation: NumPy's own result, as arrays of the current device."""
    operands = leaves((*args, *kwargs.values()))
    return run(current_tape(), function, function.__name__, args, kwargs, operands, reason)


def _keeps(name: str, target: Any, value: Any) -> bool:
    # NumPy takes the elements out of a 0-d array, and `put` out of any.
    is_unpacked = type(value) is GPUArray and (name == "put" or not value.ndim)
    return getattr(getattr(target, "dtype", None), "hasobject", False) and not is_unpacked


def _is_guard(array: Any, view: Any) -> bool:
    """Whether it was lent read-only for the device's sake, or as a copy."""
    is_ours = type(array) is GPUArray and array is not view and view.size
    return bool(is_ours and not view.flags.writeable and (array._writeable or array._storage.host is None))


def _lender(result: Any, pairs: list[tuple[Any, Any]]) -> tuple[Any, Any]:
    """The operand that this is, or is a view of, and how that was lent."""
    found = [pair for pair in pairs if result is pair[1]]
    if not found and result.base is not None:
        found = [x for x in pairs if issubclass(type(x[1]), ndarray) and numpy.may_share_memory(result, x[1])]
    return found[0] if found else (None, None)


def _needs_loans(result: Any, pairs: list[tuple[Any, Any]]) -> bool:
    """A view inherits a guard, and a matrix or a masked array goes on using its operand's memory."""
    for value in leaves([result]):
        owner, view = _lender(value, pairs) if issubclass(type(value), ndarray) else (None, None)
        if type(owner) is GPUArray and (type(value) is not ndarray or _is_guard(owner, view)):
            return True
    return False


def _may_be_element(result: Any, pairs: list[tuple[Any, Any]]) -> bool:
    """For a result that something else holds: whether that may be an array of objects."""
    views = [view for _, view in pairs if issubclass(type(view), ndarray)]
    return any(view.dtype.hasobject for view in views) and not any(result is view for view in views)


def _adopt(tape: Tape, pairs: list[tuple[Any, Any]], result: Any) -> Any:
    if not issubclass(type(result), ndarray):
        return result
    owner, view = _lender(result, pairs)
    if result is view and issubclass(type(owner), GPUArray | ndarray):
        return owner
    if type(result) is not ndarray or (view is not None and type(owner) is not GPUArray):
        return result
    layout = layout_of(result.dtype, result.shape, result.strides)
    if view is None:
        if layout.repeats_memory:
            return result  # a copy could be far larger
        return from_host(tape, result if layout.is_dense and result.flags.writeable else result.copy("K"))
    array = view_of(
        owner, layout, result.__array_interface__["data"][0] - view.__array_interface__["data"][0]
    )
    array._writeable = result.flags.writeable
    return array
