"""`--check`: NumPy repeats each operation that the device does, from the same operands.

Comparing whole runs would instead repeat the program's side effects, and blame rounding on whichever line
it had grown large by.
"""

import contextlib
import linecache
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy
from numpy import ndarray

from ..core.array import GPUArray
from ..core.base import host_view, is_writeable, offset_of, shares_storage, view_of
from ..core.constructors import snapshot
from ..core.muting import muted_warnings
from ..core.operators import OPERATORS
from ..core.subscripts import is_element
from ..core.transfer import to_host
from ..core.trees import Args, Keywords, mapped, mapped_keywords
from ..dispatch.fallback import name_of
from ..runtime.events import Listener, added, interceptors, listeners
from ..runtime.frames import users_line

# How far an elementwise result may be from NumPy's, in units in its last place.
MAX_ULPS = 64
# NumPy leaves their results open: unwritten memory, the order of ties, the signs of vectors.
_UNSPECIFIED = frozenset(
    "empty empty_like ndarray partition argpartition argsort unique_values eig eigh svd qr".split()
)


class _Operands:
    """A call's arguments as they were before it. Nodes never change, so this copies no device memory."""

    def __init__(self, args: Args, kwargs: Keywords) -> None:
        self.pairs: list[tuple[Any, Any]] = []
        self._copies: list[tuple[GPUArray, GPUArray]] = []  # one for each storage
        self._args, self._kwargs = mapped(self._save, args), mapped_keywords(self._save, kwargs)

    def _save(self, array: Any) -> Any:
        if type(array) is ndarray:
            self.pairs.append((array, array.copy("K")))
        elif type(array) is GPUArray:
            saved = next((copy for other, copy in self._copies if shares_storage(other, array)), None)
            if saved is None:
                self._copies.append((array, saved := snapshot(array)))
            shift = offset_of(array) - offset_of(saved)
            self.pairs.append((array, view_of(saved, array._layout, shift, is_writeable(array))))
        else:
            return array
        return self.pairs[-1][1]

    def on_host(self) -> tuple[list[Any], dict[str, Any]]:
        return mapped(_on_host, self._args), mapped_keywords(_on_host, self._kwargs)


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


def _is_repeatable(function: Any, args: Args, kwargs: Keywords) -> bool:
    name = getattr(function, "__name__", "")
    is_draw = type(getattr(function, "__self__", None)).__module__.startswith("numpy.random")
    is_stable = kwargs.get("stable") or kwargs.get("kind") in ("stable", "mergesort")
    leaves_gaps = isinstance(function, numpy.ufunc) and "where" in kwargs and kwargs.get("out") is None
    calls_back = any(callable(arg) and not isinstance(arg, type) for arg in (*args, *kwargs.values()))
    # A copy of the operand would make a loop over elements quadratic.
    is_one = name in ("__setitem__", "item") and all(map(numpy.isscalar, args[2:]))
    is_one = is_one and (name == "item" or is_element(args[0]._layout, args[1]))
    is_open = name in _UNSPECIFIED and not (name == "argsort" and is_stable)
    return not (is_open or is_draw or leaves_gaps or calls_back or is_one or name == "as_strided")


class Check(Listener):
    def __init__(self) -> None:
        self.operations = 0
        self.difference: str | None = None
        # Whether the thread's call has given the device anything to do.
        self._thread = threading.local()

    def recorded(self, node: Any) -> None:
        self._thread.used_device = True

    def intercept(self, proceed: Callable[[], Any], function: Any, args: Args, kwargs: Any) -> Any:
        if self.difference or not _is_repeatable(function, args, kwargs):
            return proceed()
        operands, self._thread.used_device = _Operands(args, kwargs), False
        result = proceed()
        if self._thread.used_device and result is not NotImplemented:
            with numpy.errstate(all="ignore"), muted_warnings():
                self._compare(function, operands, result)
        return result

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


@contextlib.contextmanager
def checking() -> Iterator[Check]:
    """Reports to standard error: the first difference when it happens, or at the end that there was none."""
    check = Check()
    with added(listeners, check), added(interceptors, check.intercept):
        try:
            yield check
        finally:
            if check.difference is None:
                message = f"no difference from NumPy in {check.operations:,} operations on the device"
                print(f"gpuarray --check: {message}", file=sys.stderr)
