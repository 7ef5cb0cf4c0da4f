"""The arrays that a differentiated function sees, and the graph that its operations leave.

A `Traced` is no GPUArray, so nothing but the functions registered here can get at its values: an operation
without a derivative fails instead of dropping out of the graph. Derivatives are written in NumPy, so those
of an inner `grad` are traced by an outer one.
"""

import functools
import importlib
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

import numpy

from ..core.array import GPUArray
from ..core.base import shares_storage, tape_for
from ..core.context import narrowing
from ..core.operators import OPERATORS
from ..core.trees import Args, Keywords, leaves, mapped, mapped_keywords
from ..dispatch import accepts, name_of
from ..trace.dtypes import DType, is_real_float
from ..trace.tape import Tape
from .values import frozen_array, own_array, without_waiting

# From the gradient of a result to that of one operand, give or take broadcasting and dtype.
VJP = Callable[[Any], Any]
Function = Callable[..., Any]

# Each takes the result and the arguments, and gives a VJP for each leading argument; None for a constant.
RULES: dict[Any, Callable[..., Sequence[VJP | None]]] = {}
# Functions written in terms of others.
COMPOSITES: dict[Any, Function] = {}
# Functions whose results stay as they are when an operand changes a little.
CONSTANTS: set[Any] = set()

_numbers = itertools.count()


class NoDerivativeError(TypeError):
    """An operation inside `grad` would lose track of a value that is being differentiated."""


class Trace:
    """One call of a differentiated function. Inner calls have higher numbers."""

    def __init__(self) -> None:
        self.number = next(_numbers)
        self.is_open = True


class Step:
    """How a traced value came about. It holds only the values that its VJPs need."""

    __slots__ = ("number", "trace", "tape", "shape", "dtype", "links", "narrowing")

    def __init__(self, trace: Trace, value: Any, links: Sequence[tuple["Step", VJP]] = ()) -> None:
        self.number, self.trace, self.links = next(_numbers), trace, links
        self.tape: Tape = tape_for(plain(value))
        self.shape, self.dtype = value.shape, value.dtype
        self.narrowing = narrowing.get()


def _registering(table: dict[Any, Any]) -> Callable[..., Callable[[Function], Function]]:
    def decorator(*functions: Any) -> Callable[[Function], Function]:
        def register(definition: Function) -> Function:
            table.update(dict.fromkeys(functions, definition))
            return definition

        return register

    return decorator


derivative, composite = _registering(RULES), _registering(COMPOSITES)


def primitive(rule: Function) -> Callable[[Function], Function]:
    """Give a function of plain arrays a derivative."""

    def register(function: Function) -> Function:
        @functools.wraps(function)
        def traceable(*args: Any) -> Any:
            return apply(traceable, args, {}) if _traced_in(args) else function(*args)

        RULES[traceable] = rule
        return traceable

    return register


def refuse(name: str, detail: str = "") -> NoReturn:
    raise NoDerivativeError(f"{name} has no derivative{detail}")


def is_real(dtype: DType) -> bool:
    return dtype.kind in "iub" or is_real_float(dtype)


def plain(value: Any) -> Any:
    while type(value) is Traced:
        value = value._current()._value
    return value


def live(value: Any) -> Any:
    """A value that has outlasted its `grad` is an ordinary array."""
    while type(value) is Traced and not value._current()._step.trace.is_open:
        value = value._value
    return value


def _traced_in(values: Iterable[Any]) -> list["Traced"]:
    return [value for value in leaves(values) if type(value) is Traced]


def frozen(value: Any) -> Any:
    """An argument as it is now, for a VJP that runs after the function has written to it."""
    if type(value) is Traced:
        return Traced(value._current()._value, value._step)
    if type(value) in (list, tuple):
        return type(value)(map(frozen, value))
    if type(value) is numpy.ndarray:
        return value.copy("K")
    return frozen_array(value) if type(value) is GPUArray else value


def stop_gradient(x: Any) -> Any:
    """The values of `x`, as an ordinary array that `grad` takes for a constant."""
    return frozen(plain(x))


def as_operand(value: Any) -> Any:
    """An array, traced or not."""
    if type(value) in (list, tuple) and _traced_in(value):
        return numpy.stack([as_operand(item) for item in value])
    return value if type(value) in (Traced, GPUArray) else own_array(numpy.asarray(value))


def _call_rule(name: str, rule: Function, args: Sequence[Any], kwargs: Keywords) -> Any:
    try:
        return rule(*args, **kwargs)
    except TypeError:
        if accepts(rule, tuple(args), kwargs):
            raise
    refuse(name, f" with {', '.join(f'{key}=' for key in kwargs) or 'these arguments'}")


def _record(function: Any, rule: Function, args: Sequence[Any], kwargs: Keywords) -> Any:
    name = name_of(function)
    if _traced_in(kwargs.values()):
        refuse(name, " for an array that is passed by keyword")
    args = [as_operand(arg) if type(arg) in (list, tuple) and _traced_in(arg) else arg for arg in args]
    newest = max((arg._step for arg in args if type(arg) is Traced), key=lambda step: step.trace.number)
    trace, tape = newest.trace, newest.tape
    steps = [arg._step if type(arg) is Traced and arg._step.trace is trace else None for arg in args]
    values = [
        arg._value if step else own_array(arg, tape) if type(arg) is numpy.ndarray else arg
        for arg, step in zip(args, steps, strict=True)
    ]
    value = own_array(without_waiting(tape, function, *values, **kwargs), tape)
    if type(value) not in (GPUArray, Traced) or not is_real(value.dtype):
        refuse(name, " where its result is not an array of real numbers")
    saved = [arg if step else frozen(arg) for arg, step in zip(values, steps, strict=True)]
    vjps = _call_rule(name, rule, [frozen(value) if type(value) is Traced else value, *saved], kwargs)
    if not is_real_float(value.dtype):
        return plain(value)
    links = []
    for place, (step, vjp) in enumerate(itertools.zip_longest(steps, vjps)):
        if step is not None:
            links.append((step, vjp or refuse(name, f" with respect to its argument {place}")))
    result = Traced(value, Step(trace, value, links))
    if steps[0] and shares_storage(plain(value), plain(values[0])):
        result._source = _Source(args[0], function, saved[1:], kwargs)
    return result


def apply(function: Any, args: Sequence[Any], kwargs: Keywords) -> Any:
    """Call a function that has a traced argument."""
    found = _traced_in([*args, *kwargs.values()])
    if not all([value._current()._step.trace.is_open for value in found]):
        return function(*mapped(live, args), **mapped_keywords(live, kwargs))
    if "out" in kwargs:
        kwargs = dict(kwargs)
        out = kwargs.pop("out")
        out = out[0] if type(out) is tuple else out
        if type(out) is Traced:
            out[...] = function(*args, **kwargs)
            return out
        if out is not None and function not in CONSTANTS:
            refuse(name_of(function), _PLAIN_TARGET)
        kwargs |= {} if out is None else {"out": out}
    if function in CONSTANTS:
        options = mapped_keywords(plain, kwargs)
        result = without_waiting(found[0]._step.tape, function, *mapped(plain, args), **options)
        return own_array(result, found[0]._step.tape)
    if function in COMPOSITES:
        return _call_rule(name_of(function), COMPOSITES[function], args, kwargs)
    # Ufuncs go by name, so that SciPy's are known without importing it.
    rule = RULES.get(function.__name__ if type(function) is numpy.ufunc else function)
    return _record(function, rule or refuse(name_of(function)), args, kwargs)


_PLAIN_TARGET = (
    " where it writes to an array that is not differentiated: "
    "make a new array instead, or start from zeros_like of one that is"
)


def intercept(function: Any, args: Args, kwargs: Keywords) -> Any:
    """Take gpuarray's calls that have a traced argument, before their other arguments go to the host."""
    if not (_traced_in(args) or _traced_in(kwargs.values())):
        return NotImplemented
    ufunc, form = OPERATORS.get(function, (function, ""))
    if (form == "i" or function is numpy.ndarray.__setitem__) and _traced_in(mapped(live, args)):
        refuse(name_of(function), _PLAIN_TARGET)
    if form == "i":
        return apply(ufunc, args, {"out": args[0]})
    if getattr(function, "__objclass__", None) is numpy.ndarray and function.__name__ in ("dot", "clip"):
        ufunc = getattr(numpy, function.__name__)
    return apply(ufunc, args[::-1] if form == "r" else args, kwargs)


class _Source:
    """How a view was made of another traced array. Values never change, so writes are passed on by hand."""

    def __init__(self, base: "Traced", function: Any, args: list[Any], kwargs: Keywords) -> None:
        self.base, self.seen = base, base._step
        self.function, self.args, self.kwargs = function, args, kwargs

    def view(self, array: Any) -> Any:
        return self.function(array, *self.args, **self.kwargs)

    def write(self, value: "Traced") -> None:
        base = self.base
        if self.function is getitem:
            base[self.args[0]] = value
        else:
            places = self.view(numpy.arange(base.size, like=plain(base)).reshape(base.shape))
            base._replace(assigned(frozen(base).ravel(), value, places).reshape(base.shape))
        self.seen = base._step


def getitem(a: Any, key: Any) -> Any:
    return a[key]


def assigned(a: Any, value: Any, key: Any) -> Any:
    """A copy of `a` in which `a[key]` is `value`."""
    if _traced_in([a, value, key]):
        return apply(assigned, (a, value, key), {})
    result = a.copy("K")
    result[key] = value
    return result


getitem.__name__, assigned.__name__ = "__getitem__", "__setitem__"


def _method(function: Any) -> Function:
    return lambda *args, **kwargs: apply(function, args, kwargs)


def _arithmetic(ufunc: numpy.ufunc) -> tuple[Function, Function, Function]:
    def in_place(self: "Traced", other: Any) -> Any:
        # A full reduction stands for a NumPy scalar, which nothing changes.
        return apply(ufunc, (self, other), {"out": self} if self.ndim else {})

    return _method(ufunc), lambda self, other: apply(ufunc, (other, self), {}), in_place


def _conversion(name: str, convert: Function) -> Function:
    def method(self: "Traced", *args: Any, **kwargs: Any) -> Any:
        if type(value := live(self)) is Traced:
            refuse(name, "; use gpuarray's functions, or nn.stop_gradient for a constant")
        return convert(value, *args, **kwargs)

    return method


def _metadata(name: str) -> Any:
    return property(operator.attrgetter(f"_value.{name}"))


class Traced:
    """An array inside `grad`."""

    __slots__ = ("_value", "_step", "_source")
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, value: Any, step: Step) -> None:
        self._value, self._step = value, step
        self._source: _Source | None = None

    def _current(self) -> "Traced":
        """Itself, after catching up with writes to the array that it views."""
        chain, array = [], self
        while (source := array._source) is not None:
            chain.append((array, source))
            array = source.base
        for array, source in reversed(chain):
            if source.seen is not source.base._step:
                source.seen = source.base._step
                view = source.view(Traced(source.base._value, source.seen))
                if type(view) is Traced:
                    array._value, array._step = view._value, view._step
                else:
                    array._value = view
        return self

    def _replace(self, new: "Traced") -> None:
        if self._source is not None:
            self._source.write(new)
        self._value, self._step = new._value, new._step

    def __array_ufunc__(self, ufunc: numpy.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return apply(ufunc if method == "__call__" else getattr(ufunc, method), args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if not _traced_in([*args, *kwargs.values()]):
            # It was only `like=`.
            return function(*args, **kwargs, like=plain(self))
        return apply(function, args, kwargs)

    def __array_namespace__(self, **options: Any) -> Any:
        return importlib.import_module("gpuarray")

    def __getitem__(self, key: Any) -> Any:
        return apply(getitem, (self, key), {})

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(live(self)) is not Traced:
            raise ValueError("an array that was traced by grad is read-only afterwards")
        self._replace(assigned(self, value, key))

    def __len__(self) -> int:
        return len(self._value)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        return bool(plain(self))

    def __repr__(self) -> str:
        return f"Traced({plain(self)!r})"

    def __format__(self, spec: str) -> str:
        return format(plain(self), spec)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(GPUArray, name):
            raise AttributeError(f"'ndarray' object has no attribute {name!r}")
        return getattr(value, name) if type(value := live(self)) is not Traced else refuse(f"ndarray.{name}")

    shape, dtype, ndim, size = map(_metadata, ("shape", "dtype", "ndim", "size"))
    itemsize, nbytes, strides, device = map(_metadata, ("itemsize", "nbytes", "strides", "device"))
    T, mT = property(_method(numpy.transpose)), property(_method(numpy.matrix_transpose))
    real, imag = property(_method(numpy.real)), property(_method(numpy.imag))

    __array__ = _conversion("conversion to a NumPy array", GPUArray.__array__)
    __float__, __int__ = _conversion("float()", float), _conversion("int()", int)
    __complex__ = _conversion("complex()", complex)
    __reduce__ = _conversion("pickling", GPUArray.__reduce__)

    __neg__, __pos__, __abs__ = map(_method, (numpy.negative, numpy.positive, numpy.absolute))
    __add__, __radd__, __iadd__ = _arithmetic(numpy.add)
    __sub__, __rsub__, __isub__ = _arithmetic(numpy.subtract)
    __mul__, __rmul__, __imul__ = _arithmetic(numpy.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(numpy.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(numpy.floor_divide)
    __mod__, __rmod__, __imod__ = _arithmetic(numpy.remainder)
    __pow__, __rpow__, __ipow__ = _arithmetic(numpy.power)
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic(numpy.matmul)
    __lt__, __le__, __eq__ = map(_method, (numpy.less, numpy.less_equal, numpy.equal))
    __gt__, __ge__, __ne__ = map(_method, (numpy.greater, numpy.greater_equal, numpy.not_equal))

    sum, prod, mean, var, std = map(_method, (numpy.sum, numpy.prod, numpy.mean, numpy.var, numpy.std))
    max, min, argmax, argmin = map(_method, (numpy.max, numpy.min, numpy.argmax, numpy.argmin))
    any, all, nonzero, argsort = map(_method, (numpy.any, numpy.all, numpy.nonzero, numpy.argsort))
    ravel, squeeze, swapaxes = map(_method, (numpy.ravel, numpy.squeeze, numpy.swapaxes))
    take, repeat, diagonal, trace = map(_method, (numpy.take, numpy.repeat, numpy.diagonal, numpy.trace))
    dot, clip, round, cumsum = map(_method, (numpy.dot, numpy.clip, numpy.round, numpy.cumsum))
    conj = conjugate = _method(numpy.conjugate)

    def copy(self, order: str = "C") -> Any:
        return numpy.copy(self, order)

    def __copy__(self, memo: Any = None) -> Any:
        return self.copy("K")

    __deepcopy__ = __copy__

    def astype(self, dtype: Any, *, copy: bool = True) -> Any:
        return self if not copy and self.dtype == dtype else numpy.astype(self, dtype)

    def flatten(self, order: str = "C") -> Any:
        return self.ravel(order).copy()

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return numpy.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Any:
        return numpy.transpose(self, axes[0] if len(axes) == 1 else axes or None)
