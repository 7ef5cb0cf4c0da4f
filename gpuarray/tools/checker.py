"""`--check`: NumPy repeats each operation that the device does, from the same operands.

Comparing whole runs would instead repeat the program's side effects, and blame rounding on whichever line
it had grown large by.
"""

import contextlib
import linecache
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy
from numpy import ndarray

from ..core import array as arrays
from ..core.array import OPERATORS, GPUArray
from ..core.instances import host_view, make_array
from ..core.transfer import to_host
from ..dispatch.host import name_of
from ..interop import namespace
from ..interop.frames import users_line
from ..trace.storage import Storage, make_storage
from ..trace.tape import Tape
from .patches import wrapped

# How far an elementwise result may be from NumPy's, in units in its last place.
MAX_ULPS = 64
# NumPy leaves their results open: unwritten memory, the order of ties, the signs of vectors.
_UNSPECIFIED = frozenset(
    "empty empty_like ndarray partition argpartition argsort unique_values eig eigh svd qr".split()
)
# The operators and subscripts that have a quick path, around dispatch.
_QUICK = {method.__name__ for method in OPERATORS} | {"__neg__", "__pos__", "__abs__", "__invert__"}
_QUICK |= {"__setitem__"}


class _Operands:
    """A call's arguments as they were before it. Nodes never change, so this copies no device memory."""

    def __init__(self, arguments: Any) -> None:
        self._storages: dict[Storage, Storage] = {}
        self.pairs: list[tuple[Any, Any]] = []
        self._saved = self._map(self._save, arguments)

    def _map(self, function: Callable[[Any], Any], value: Any) -> Any:
        if type(value) in (tuple, list):
            return type(value)(self._map(function, item) for item in value)
        if type(value) is dict:
            return {name: self._map(function, item) for name, item in value.items()}
        return function(value) if type(value) in (GPUArray, ndarray) else value

    def _save(self, array: Any) -> Any:
        if type(array) is ndarray:
            saved = array.copy("K")
        else:
            real = array._storage
            if real not in self._storages:
                host = None if real.node else real.on_host().copy("K")
                self._storages[real] = make_storage(real.tape, real.layout, real.node, host)
            saved = make_array(self._storages[real], array._layout, array._offset, None, array._writeable)
        self.pairs.append((array, saved))
        return saved

    def on_host(self) -> Any:
        return self._map(_on_host, self._saved)


def _on_host(array: Any) -> Any:
    return host_view(array) if type(array) is GPUArray else array


def _largest(values: Any) -> float:
    if values.dtype.kind not in "fciu":
        return 0.0
    sizes = abs(values.astype(numpy.result_type(values, float)))
    return float(numpy.max(sizes, initial=0, where=numpy.isfinite(sizes)))


def _difference(got: Any, want: Any, scale: float | None) -> str | None:
    """With a scale, the operands', terms may have been added in another order, and may have cancelled."""
    if isinstance(want, tuple | list):
        if not isinstance(got, tuple | list) or len(got) != len(want):
            return f"it gave a {type(got).__name__}, where NumPy gives {len(want)} results"
        return next(filter(None, (_difference(g, w, scale) for g, w in zip(got, want, strict=True))), None)
    if not isinstance(want, ndarray | numpy.generic | int | float | complex):
        return None
    got, want = to_host(got) if type(got) is GPUArray else numpy.asarray(got), numpy.asarray(want)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"it gave {got.dtype} {got.shape}, where NumPy gives {want.dtype} {want.shape}"
    agree = (got == want) | ((got != got) & (want != want))
    if want.dtype.kind in "fc":
        info = numpy.finfo(want.dtype)
        if scale is None:
            room = MAX_ULPS * info.eps * abs(want) + info.tiny
        else:
            room = float(info.eps) ** 0.5 * max(scale, _largest(want))
        agree |= numpy.isfinite(want) & (abs(got - want) <= room)
    wrong = numpy.argwhere(~numpy.asarray(agree))
    if not len(wrong):
        return None
    at = tuple(map(int, wrong[0]))
    values = f"it gave {got[at]!s}, where NumPy gives {want[at]!s}"
    return f"{len(wrong):,} of {want.size:,} elements differ; at {at} {values}" if at else values


def _is_repeatable(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    name = getattr(function, "__name__", "")
    is_draw = type(getattr(function, "__self__", None)).__module__.startswith("numpy.random")
    is_stable = kwargs.get("stable") or kwargs.get("kind") in ("stable", "mergesort")
    leaves_gaps = isinstance(function, numpy.ufunc) and "where" in kwargs and kwargs.get("out") is None
    calls_back = any(callable(arg) and not isinstance(arg, type) for arg in (*args, *kwargs.values()))
    # A copy of the operand would make a loop over elements quadratic.
    is_element = name in ("__setitem__", "item") and all(map(numpy.isscalar, args[2:]))
    is_element = is_element and (name == "item" or arrays._is_element(args[1], args[0]))
    is_open = name in _UNSPECIFIED and not (name == "argsort" and is_stable)
    return not (is_open or is_draw or leaves_gaps or calls_back or is_element or name == "as_strided")


class Check:
    def __init__(self) -> None:
        self.operations = 0
        self.difference: str | None = None
        # Whether the thread is inside a call, and whether that has given the device anything to do.
        self._thread = threading.local()

    def _record(self, record: Any, *args: Any) -> Any:
        self._thread.used_device = True
        return record(*args)

    def _call(self, run: Callable[[], Any], function: Any, args: tuple[Any, ...], kwargs: Any) -> Any:
        thread = self._thread
        if self.difference or getattr(thread, "is_inside", False):
            return run()
        thread.is_inside, thread.used_device = True, False
        try:
            operands = _Operands((args, kwargs)) if _is_repeatable(function, args, kwargs) else None
            result = run()
            if operands and thread.used_device and result is not NotImplemented:
                with numpy.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                    self._compare(function, operands, result)
            return result
        finally:
            thread.is_inside = False

    def _compare(self, function: Any, operands: _Operands, result: Any) -> None:
        self.operations += 1
        args, kwargs = operands.on_host()
        kwargs.pop("device", None)
        ufunc = OPERATORS[function][0] if function in OPERATORS else function
        is_elementwise = isinstance(ufunc, numpy.ufunc) and ufunc.signature is None
        sizes = (_largest(_on_host(saved)) for _, saved in operands.pairs)
        scale = None if is_elementwise else max(sizes, default=0.0)
        try:
            want = function(*args, **kwargs)
        except Exception as error:
            found: str | None = f"it gave a result, where NumPy raises {error!r}"
        else:
            after = [(array, _on_host(saved)) for array, saved in operands.pairs]
            found = _difference([result, *(a for a, _ in after)], [want, *(b for _, b in after)], scale)
        if found:
            filename, number = users_line()
            self.difference = (
                f'gpuarray --check: the first difference from NumPy\n  File "{filename}", line {number}\n'
                f"    {linecache.getline(filename, number).strip()}\n{name_of(ufunc)}: {found}"
            )
            print(self.difference, file=sys.stderr)

    def _function(self, call: Any, function: Any, args: Any, kwargs: Any) -> Any:
        return self._call(lambda: call(function, args, kwargs), function, args, kwargs)

    def _ufunc(self, call: Any, ufunc: Any, method: str, args: Any, kwargs: Any) -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return self._call(lambda: call(ufunc, method, args, kwargs), function, args, kwargs)

    def _operator(self, name: str) -> Callable[..., Any]:
        return lambda method, *args: self._call(lambda: method(*args), getattr(ndarray, name), args, {})


@contextlib.contextmanager
def checking() -> Iterator[Check]:
    """Reports to standard error: the first difference when it happens, or at the end that there was none."""
    check = Check()
    with contextlib.ExitStack() as patches:
        patches.enter_context(wrapped(Tape, "record", check._record))
        for owner in (arrays.surface, namespace):
            patches.enter_context(wrapped(owner, "call", check._function))
            patches.enter_context(wrapped(owner, "call_ufunc", check._ufunc))
        for name in _QUICK:
            patches.enter_context(wrapped(GPUArray, name, check._operator(name)))
        try:
            yield check
        finally:
            if check.difference is None:
                message = f"no difference from NumPy in {check.operations:,} operations on the device"
                print(f"gpuarray --check: {message}", file=sys.stderr)
