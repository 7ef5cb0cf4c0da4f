"""The one host path: NumPy runs the call on host views, and its results and writes become the arrays'.

It serves operations without a kernel, arrays too small for one, and the "cpu" device.
"""

import operator
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy
from numpy import ndarray

from ..core.array import GPUArray
from ..core.elementwise import SCALARS
from ..core.instances import from_host, host_view, view_of
from ..core.loans import lend
from ..core.transfer import read
from ..runtime.settings import settings
from ..trace.dtypes import GLSL_TYPES, LeftToHost, NoWork, Unsupported
from ..trace.layout import layout_of
from ..trace.origins import is_ours
from ..trace.storage import Storage
from ..trace.tape import Tape
from .placement import PICKING, picks_few

_CONTAINERS: frozenset[Any] = frozenset((GPUArray, list, tuple))
_INERT = SCALARS | {str, type, type(None), type(...), *(type(dtype) for dtype in GLSL_TYPES)}
# Functions that write to their first array. NumPy's read-only check finds others, at the cost of a retry.
WRITES_FIRST = frozenset(
    "at copyto put putmask place fill_diagonal put_along_axis shuffle "
    "fill setfield __setitem__ __set__".split()
) | {
    f"__i{name}__" for name in "add sub mul truediv floordiv mod pow matmul lshift rshift and or xor".split()
}
_VALUE_PLACES = {"__setitem__": 2, "fill": 1, "put": 2}


class FallbackError(RuntimeError):
    """An operation has no kernel, and `settings.fallback` is "raise"."""


class FallbackWarning(UserWarning):
    """An operation has no kernel, and `settings.fallback` is "warn"."""


def _address(array: Any) -> int:
    return array.__array_interface__["data"][0]


def _stored_argument(name: str, args: tuple[Any, ...]) -> int | None:
    """The place of a value that an array of objects keeps as it is, arrays inside it and all."""
    place = _VALUE_PLACES.get(name, len(args))
    if place >= len(args) or not getattr(getattr(args[0], "dtype", None), "hasobject", False):
        return None
    # NumPy takes the element out of a 0-d array.
    return None if type(args[place]) is GPUArray and not args[place].ndim else place


class _Call:
    """Arrays whose current values are on the device too are lent read-only, unless they are to be written.

    A callback may write or keep what it is given, and use the same arrays by other names, so it gets loans.
    """

    def __init__(self, tape: Tape, write_all: bool, calls_back: bool = False) -> None:
        self.tape, self.write_all, self.calls_back = tape, write_all, calls_back
        self.lent: list[tuple[GPUArray, Any]] = []
        self.foreign: list[Any] = []
        self.written: list[tuple[Storage, Any]] = []
        self.guarded = False
        self.largest = 0

    def lend(self, value: Any, write: bool = False) -> Any:
        kind = type(value)
        if kind is GPUArray:
            return self._lend_array(value, write or self.write_all)
        if kind is tuple or kind is list:
            if _CONTAINERS.isdisjoint(kinds := set(map(type, value))) and ndarray not in kinds:
                return value
            items = [self.lend(item, write) for item in value]
            return value if all(map(operator.is_, items, value)) else kind(items)
        if isinstance(value, ndarray):
            self.foreign.append(value)
        return value

    def _lend_array(self, array: GPUArray, write: bool) -> Any:
        storage = array._storage
        self.largest = max(self.largest, array._layout.size)
        if not array._layout.size:
            return self._note(array, host_view(array), not array._writeable)
        write = write and array._writeable
        is_part = storage.host is None and 2 * array._layout.nbytes < storage.layout.nbytes
        if self.calls_back:
            return self._note(array, lend(array), False)
        if is_part and not (write or self.write_all):
            self.guarded = True
            return self._note(array, read(array), True)
        host = storage.on_host()
        if write:
            self.written.append((storage, host))
        is_guarded = not write and storage.node is not None
        self.guarded |= is_guarded and array._writeable
        return self._note(array, host_view(array, host), is_guarded or not array._writeable)

    def _note(self, array: GPUArray, view: Any, is_read_only: bool) -> Any:
        if is_read_only:
            view = view.view()
            view.flags.writeable = False
        self.lent.append((array, view))
        return view

    def run(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        name = getattr(function, "__name__", "")
        stored = _stored_argument(name, args)
        lent = [
            arg if k == stored else self.lend(arg, name in WRITES_FIRST and k == 0)
            for k, arg in enumerate(args)
        ]
        try:
            return function(*lent, **{name: self.lend(arg, name == "out") for name, arg in kwargs.items()})
        finally:
            for storage, host in self.written:
                storage.keep_host(host)

    def lender(self, result: Any) -> tuple[GPUArray, Any] | None:
        """The array whose memory this is a view of, and how that was lent."""
        if result.base is not None:
            for array, view in self.lent:
                if numpy.may_share_memory(result, view):
                    return array, view
        return None

    def is_view(self, result: Any) -> bool:
        if isinstance(result, tuple | list):
            return any(map(self.is_view, result))
        return isinstance(result, ndarray) and self.lender(result) is not None

    def is_element(self, result: Any) -> bool:
        """Whether a result that something else holds may be an element of an array of objects."""
        operands = [*self.foreign, *(view for _, view in self.lent)]
        return any(x.dtype.hasobject for x in operands) and not any(result is x for x in operands)

    def adopt(self, result: Any) -> Any:
        kind = type(result)
        if kind is ndarray:
            return self._adopt_array(result)
        if isinstance(result, ndarray):
            # A matrix or a masked array holds this memory from now on, so it must stay the only copy.
            if (lender := self.lender(result)) is not None:
                lender[0]._storage.pin(0, lender[0]._storage.layout.nbytes)
        elif (kind is tuple or kind is list) and not {ndarray, tuple, list}.isdisjoint(map(type, result)):
            return kind(map(self.adopt, result))
        elif isinstance(result, tuple) and hasattr(result, "_fields"):
            return kind(*map(self.adopt, result))
        return result

    def _adopt_array(self, result: Any) -> Any:
        for array, view in self.lent:
            if result is view:
                return array
        for other in self.foreign:
            if result is other or (result.base is not None and numpy.may_share_memory(result, other)):
                return result
        self.largest = max(self.largest, result.size)
        lender = self.lender(result)
        if lender is None:
            layout = layout_of(result.dtype, result.shape, result.strides)
            if layout.repeats_memory:
                return result  # a copy could be far larger
            return from_host(
                self.tape, result if layout.is_dense and result.flags.writeable else result.copy("K")
            )
        (owner, view), storage = lender, lender[0]._storage
        offset = owner._offset + _address(result) - _address(view)
        array = view_of(owner, layout_of(result.dtype, result.shape, result.strides), offset)
        array._writeable = result.flags.writeable
        # Another thread may have moved the contents since.
        if (host := storage.host) is not None and numpy.may_share_memory(result, host):
            array._host, array._host_of = result.view(), host
            array._host.flags.writeable = array._writeable
        return array


def _is_callback(value: Any) -> bool:
    return callable(value) and not isinstance(value, type | numpy.ufunc)


def name_of(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__name__", repr(function))
    return name if getattr(owner, "__name__", None) is None else f"{owner.__name__}.{name}"  # type: ignore


def _report(tape: Tape, function: Any, reason: Unsupported) -> None:
    message = f"{name_of(function)} ran on the host: {reason}"
    policy = "allow" if isinstance(reason, LeftToHost) else settings.fallback
    if policy == "raise":
        raise FallbackError(f"{name_of(function)} has no kernel: {reason}")
    tape.stats.host_calls += 1
    if policy == "warn":
        frame, level = sys._getframe(), 1
        while frame.f_back and is_ours(frame.f_code.co_filename):
            frame, level = frame.f_back, level + 1
        warnings.warn(message, FallbackWarning, stacklevel=level)


def lend_small(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Tape | None, list[Any]] | None:
    """The arguments for NumPy, if the arrays among them are small, not nested and on the host alone.

    Nothing then needs guarding or writing back, which makes `run_small` five times quicker than the rest.
    """
    tape, min_size, name = None, settings.min_size, getattr(function, "__name__", "")
    if name in _VALUE_PLACES and _stored_argument(name, args) and type(args[_VALUE_PLACES[name]]) is GPUArray:
        return None
    lent: list[Any] = []
    for arg in args:
        if type(arg) is GPUArray:
            storage = arg._storage
            if storage.tape is not tape:
                if tape:
                    return None
                tape = storage.tape
            if storage.node or not arg._writeable:
                return None
            is_large = arg._layout.size >= min_size and not tape.is_cpu
            if is_large and (lent or function not in PICKING or not picks_few(function, args, kwargs)):
                return None
            lent.append(arg._host if arg._host_of is storage.host else host_view(arg))
        elif type(arg) in _INERT or (type(arg) is tuple and _INERT.issuperset(map(type, arg))):
            lent.append(arg)
        else:
            return None
    for arg in kwargs.values() if kwargs else ():
        if type(arg) not in _INERT and not (type(arg) is tuple and _INERT.issuperset(map(type, arg))):
            return None
    return tape, lent


def run_small(
    tape: Tape, function: Any, args: tuple[Any, ...], lent: list[Any], kwargs: dict[str, Any]
) -> Any:
    result, fresh = function(*lent, **kwargs), []  # type: ignore[var-annotated]
    if type(result) in _INERT:
        return result
    is_held = sys.getrefcount(result) > sys.getrefcount(fresh)
    if type(result) is ndarray and result.base is None and result.flags.forc and not is_held:
        return from_host(tape, result)
    call = _Call(tape, False)
    call.lent = [pair for pair in zip(args, lent, strict=True) if type(pair[0]) is GPUArray]
    return result if is_held and call.is_element(result) else call.adopt(result)


def run_on_host(
    tape: Tape,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    reason: Unsupported | None = None,
) -> Any:
    """Call NumPy. With a reason it is a fallback, unless everything in it is small.

    NumPy runs before a fallback is refused, so that a bad call still raises NumPy's own error.
    """
    calls_back = any(map(_is_callback, (*args, *kwargs.values())))
    call = _Call(tape, False, calls_back)
    try:
        result = call.run(function, args, kwargs)
        # A view inherits the guard, so it is made again without one. Making a view writes nothing.
        again = call.guarded and not call.written and call.is_view(result)
    except ValueError as error:
        again = call.guarded and ("read-only" in str(error) or "writ" in str(error))
        if not again:
            raise
    if again:
        call = _Call(tape, True, calls_back)
        with tape.device.lock:
            result = call.run(function, args, kwargs)
    fresh: list[Any] = []
    if not (sys.getrefcount(result) > sys.getrefcount(fresh) and call.is_element(result)):
        result = call.adopt(result)
    if reason is not None and not tape.is_cpu and not isinstance(reason, NoWork):
        largest = max([call.largest, *(other.size for other in call.foreign)])
        if largest >= max(1, settings.min_size):
            _report(tape, function, reason)
    return result
