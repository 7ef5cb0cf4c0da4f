"""Every call passes here: to its device implementation, or to the host."""

import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy
from numpy import ndarray

from ..core.array import GPUArray
from ..core.context import compose, composing, interceptor, is_interruption
from ..core.recording import common_tape
from ..core.selections import unresolved
from ..core.transfer import to_scalar
from ..plan.runner import tape_of
from ..runtime.devices import default_device
from ..runtime.settings import settings
from ..trace.dtypes import BFLOAT16, DTYPES, NoWork, Unsupported
from ..trace.tape import Tape
from . import bfloat16
from .capture import MAX_TRANSCRIPTS, transcript_of
from .host import WRITES_FIRST, lend_small, run_on_host, run_small
from .placement import PICKING, host_only, is_small_call, picks_few, settle

_Function = TypeVar("_Function", bound=Callable[..., Any])
_NESTING = frozenset((GPUArray, ndarray, list, tuple))
_NO_KERNEL = Unsupported("it is not implemented on the device")
# With a vector, these give less than they take.
_CONTRACTIONS = frozenset((numpy.dot, numpy.matmul, numpy.inner, ndarray.dot, ndarray.__matmul__))
_GET_ITEM = ndarray.__getitem__
# selections.py is written with the functions that are dispatched here, so it hands this down.
over_all_rows: Any = None


@dataclass(frozen=True, slots=True)
class Implementation:
    run: Callable[..., Any]
    always: bool
    scalar: bool
    any_dtype: bool = False


IMPLEMENTATIONS: dict[Any, Implementation] = {}
# Functions that make arrays from their arguments alone, unlike those that draw or read them.
CREATORS: set[Any] = set()


def implements(
    *functions: Any, always: bool = False, scalar: bool = True, any_dtype: bool = False
) -> Callable[[_Function], _Function]:
    """Register a device implementation of NumPy functions or `ndarray` methods.

    It may be written with NumPy's own functions and operators, and raises `Unsupported` to leave the call
    to NumPy, before it has written anything. Calls on small host arrays and on scalars skip it, unless it
    runs `always`: for views, metadata, and results larger than the operands. A 0-d result becomes a NumPy
    scalar unless `scalar` is false. It sees only arrays that kernels can take, unless it is for `any_dtype`.
    """

    def register(run: _Function) -> _Function:
        for function in functions:
            IMPLEMENTATIONS[function] = Implementation(run, always, scalar, any_dtype)
        return run

    return register


def _collect(values: Iterable[Any], arrays: list[Any]) -> None:
    for value in values:
        kind = type(value)
        if kind is GPUArray or kind is ndarray:
            arrays.append(value)
        elif (kind is tuple or kind is list) and not _NESTING.isdisjoint(map(type, value)):
            _collect(value, arrays)


def current_tape() -> Tape:
    """That of the call in progress, or of the default device."""
    return composing.get() or tape_of(default_device())


def _accepts(run: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(run).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _edge(result: Any, given: list[Any]) -> Any:
    """The one place where 0-d device arrays become NumPy scalars."""
    if type(result) is GPUArray:
        if result._layout.shape:
            return result
        is_part = False
        for array in given:
            if array is result:
                return result
            is_part |= (
                type(array) is GPUArray
                and array._storage.layout.size >= settings.min_size > array._layout.size
            )
        if is_part and max([x.size for x in given]) < settings.min_size:
            settle(given, 1)
        return to_scalar(result)
    if isinstance(result, tuple):
        items = [_edge(item, given) for item in result]
        return type(result)(*items) if hasattr(result, "_fields") else tuple(items)
    return result


# Calls on small arrays that an implementation handed back to NumPy, and need not be asked about again.
_stayed_small: set[Any] = set()


def _has_vector(operands: list[Any]) -> bool:
    return len(operands) == 2 and 1 in (getattr(operands[0], "ndim", 0), getattr(operands[1], "ndim", 0))


def call(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    implementation: Implementation | None = None,
    direct: bool = False,
) -> Any:
    """A `direct` call skips selections, and has the lock if it writes."""
    if not direct:
        if composing.get() and is_interruption():
            return compose(None, call, function, args, kwargs, implementation)
        may_select = unresolved or (function is _GET_ITEM and args[0]._storage.node is not None)
        if may_select and (result := over_all_rows(function, args, kwargs)) is not NotImplemented:
            return result
        if "out" in kwargs or getattr(function, "__name__", None) in WRITES_FIRST:
            target = kwargs.get("out", args)
            target = target[0] if type(target) is tuple and target else target
            if type(target) is GPUArray:
                with target._storage.tape.device.lock:
                    return call(function, args, kwargs, implementation, True)
    if "ml_dtypes" in sys.modules and BFLOAT16 not in DTYPES:
        bfloat16.register()
    implementation = implementation or IMPLEMENTATIONS.get(function)
    if implementation is None:
        return _run(function, args, kwargs, None, None, False)

    first = args[0] if args else None
    if type(first) is GPUArray and (storage := first._storage).host is None:
        # The usual call, whose device is plain to see. Small parts of large arrays may yet move them.
        min_size = settings.min_size
        is_large = first._layout.size >= min_size and not (
            function in PICKING and picks_few(function, args, kwargs)
        )
        if (is_large or storage.layout.size < min_size) and not (composing.get() or interceptor.get()):
            tape = storage.tape
            transcript, operands = transcript_of(function, implementation.run, args, kwargs, tape)
            if transcript is None:
                return _run(function, args, kwargs, implementation, None, False)
            for array in operands:
                if array._layout.size >= min_size:
                    array._storage.accesses = 0
                elif not is_large and array._storage.layout.size >= min_size:
                    break
            else:
                result = transcript.play(tape, operands)
                if tape.is_busy:
                    tape.limit = 0
                return _edge(result, operands) if implementation.scalar else result
    elif (lent := lend_small(function, args, kwargs)) is not None:
        brief = None
        if implementation.always and not (function in _CONTRACTIONS and _has_vector(lent[1])):
            # All that can decide the size of the result.
            brief = (
                (function, settings.min_size, *kwargs.items()) if kwargs else (function, settings.min_size)
            )
            for arg in args:
                brief += (arg._layout if type(arg) is GPUArray else arg,)
        if brief is None or brief in _stayed_small:
            return run_small(lent[0] or current_tape(), function, args, lent[1], kwargs)
        return _run(function, args, kwargs, implementation, brief, True)
    return _run(function, args, kwargs, implementation, None, True)


def _run(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    implementation: Implementation | None,
    brief: tuple[Any, ...] | None,
    may_have_transcript: bool,
) -> Any:
    """The rest of `call`, for what its quick ways do not settle."""
    intercept = interceptor.get()
    if intercept and (result := intercept(function, args, kwargs)) is not NotImplemented:
        return result
    nested = composing.get() is not None
    arrays: list[Any] = []
    _collect(args, arrays)
    if kwargs:
        _collect(kwargs.values(), arrays)
    tape = common_tape(arrays) or current_tape()
    picked = args[0] if not nested and function in PICKING and picks_few(function, args, kwargs) else None
    small = tape.is_cpu or is_small_call(arrays, nested, picked)
    if implementation is None or bfloat16.is_refused(function, implementation.run, args, kwargs):
        if nested and not small:
            raise Unsupported(f"it needs {function.__name__}, which is not implemented on the device")
        # Lists alone are shapes or a few numbers, and NumPy's business.
        literal = not arrays and any(type(arg) in (list, tuple) and len(arg) for arg in args[:1])
        return run_on_host(tape, function, args, kwargs, None if literal else _NO_KERNEL)
    if small and not implementation.always:
        return run_on_host(tape, function, args, kwargs)
    if not implementation.any_dtype and (reason := host_only(arrays)):
        if nested and not small:
            raise reason
        return run_on_host(tape, function, args, kwargs, reason)

    # An implementation that waits has no transcript, but its calls can. In a rehearsal the caller's takes them.
    if may_have_transcript and tape is tape.device.tape and (arrays or function in CREATORS):
        transcript, operands = transcript_of(function, implementation.run, args, kwargs, tape)
        # Small arrays stay on the host, so only a transcript that just makes views is of use for them.
        if transcript is not None and not (arrays and small and (transcript.inputs or transcript.nodes)):
            result = transcript.play(tape, operands)
            if nested:
                return result
            if tape.is_busy:
                tape.limit = 0
            return _edge(result, arrays) if implementation.scalar else result

    try:
        result = compose(tape, implementation.run, *args, **kwargs)
    except Unsupported as error:
        reason = error.with_traceback(None)
    except TypeError:
        if _accepts(implementation.run, args, kwargs):
            raise
        reason = Unsupported("the device implementation does not take these arguments")
    else:
        if tape.is_busy and not nested:
            tape.limit = 0
        return _edge(result, arrays) if implementation.scalar and not nested else result
    if nested and not (small or isinstance(reason, NoWork)):
        raise reason
    if brief is not None and isinstance(reason, NoWork):
        if len(_stayed_small) >= MAX_TRANSCRIPTS:
            _stayed_small.clear()
        _stayed_small.add(brief)
    return run_on_host(tape, function, args, kwargs, reason)


def on_host(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """From an implementation: NumPy's own result, as arrays of the current device. It is not counted."""
    return run_on_host(current_tape(), function, args, kwargs)


def is_host_sized(size: int) -> bool:
    """Whether a new array of this size is made on the host."""
    return size < max(1, settings.min_size) or current_tape().is_cpu


NO_VALUE: Any = numpy._NoValue
