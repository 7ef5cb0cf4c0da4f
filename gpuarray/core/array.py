"""GPUArray: `numpy.ndarray`'s operators, methods and protocols.

An operator or a method goes to `dispatch`, under the `ndarray` method's name.
"""

import operator
import sys
from abc import ABCMeta
from collections.abc import Callable, Iterator
from typing import Any

import numpy
from numpy import ndarray

from ..trace.dtypes import GLSL_TYPES, DType
from ..trace.layout import Shape, layout_of
from . import callers, loans
from .base import ArrayBase, dispatcher, view_of
from .callers import (
    COPYING_LIBRARIES,
    caller_takes_only_numpys,
    caller_wants_ndarray,
    calling_library,
)
from .flags import Flags
from .operators import is_from_host_library, method_for, methods_for, overrides_ufuncs
from .subclasses import ArrayType, HostArray
from .transfer import as_host, read, to_host

_SEQUENCE_FLAG = 1 << 5  # in a type's flags


def _method(function: Any) -> Callable[..., Any]:
    def method(*args: Any, **kwargs: Any) -> Any:
        return dispatcher.call(function, args, kwargs)

    method.__name__, method.__doc__ = function.__name__, function.__doc__
    method.__module__, method.__qualname__ = "gpuarray", f"GPUArray.{function.__name__}"
    method.__wrapped__ = function  # type: ignore[attr-defined]  # for its signature
    return method


def _attribute(descriptor: Any) -> Any:
    return property(_method(descriptor.__get__), _method(descriptor.__set__), doc=descriptor.__doc__)


def _conversion(method: Any) -> Callable[..., Any]:
    """A method that gives a Python object, from a copy of the values."""

    def convert(self: "GPUArray", *args: Any, **kwargs: Any) -> Any:
        return method(read(self), *args, **kwargs)

    return convert


def _number(method: Any) -> Callable[..., Any]:
    """The same for one that takes a single element. Any other size is an error that needs no values."""

    def convert(self: "GPUArray") -> Any:
        return method(
            read(self) if self.size == 1 else numpy.broadcast_to(numpy.zeros((), self.dtype), self.shape)
        )

    return convert


def as_html(array: "GPUArray") -> Any:
    """Shape, dtype, device and a preview, for notebooks. `ndarray` has no method to name this by."""


class _Sequence:
    """Compiled, ArrayBase is only a mapping to C code. A second base with these names makes it a sequence too."""

    __slots__ = ()

    def __len__(self) -> Any: ...
    def __getitem__(self, key: Any) -> Any: ...
    def __setitem__(self, key: Any, value: Any) -> None: ...


class GPUArray(ArrayBase, _Sequence, metaclass=ArrayType):
    """A NumPy array whose operations are recorded, fused and run on a GPU."""

    __slots__ = ("__weakref__",)
    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 0.0
    __class_getitem__: Any = classmethod(type(list[int]))

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is not GPUArray:
            return HostArray.__new__(cls, *args, **kwargs)  # type: ignore[arg-type]
        return dispatcher.call(ndarray, loans.lend_all(args), loans.lend_all(kwargs))

    # Metadata

    @property
    def shape(self) -> Shape:
        return self._layout.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        numpy.empty(0).shape = 0  # for the warning of the versions that deprecate this
        view = self.reshape(shape)
        if view._storage is not self._storage and view.size:
            raise AttributeError(
                "Incompatible shape for in-place modification. Use `.reshape()` to make a copy."
            )
        self._become(view)

    @property
    def dtype(self) -> DType:
        return self._layout.dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self._become(self.view(dtype))

    @property
    def flags(self) -> Flags:
        return Flags(self)

    @property
    def T(self) -> "GPUArray":
        layout = self._layout
        return view_of(self, layout_of(layout.dtype, layout.shape[::-1], layout.strides[::-1]))

    mT = _attribute(ndarray.mT)
    real = _attribute(ndarray.real)
    imag = _attribute(ndarray.imag)
    flat = _attribute(ndarray.flat)
    data = _attribute(ndarray.data)
    ctypes = _attribute(ndarray.ctypes)

    def setflags(self, write: bool | None = None, align: bool | None = None, uic: bool | None = None) -> None:
        if uic:
            raise ValueError("cannot set WRITEBACKIFCOPY flag to True")
        if write is not None:
            self.flags.writeable = write

    def __iter__(self) -> Iterator[Any]:
        if not self._layout.shape:
            raise TypeError("iteration over a 0-d array")
        return self._elements() if self.ndim == 1 else self._rows()

    def _elements(self) -> Iterator[Any]:
        for k in range(len(self)):
            yield self._host[k] if self._host_of is self._storage.host else self[k]

    def _rows(self) -> Iterator["GPUArray"]:
        whole = self._layout
        layout = layout_of(whole.dtype, whole.shape[1:], whole.strides[1:])
        for k in range(len(self)):
            if self._host_of is not (host := self._storage.host) or self._layout is not whole:
                yield self[k]
            else:
                rows, row = self._host, view_of(self, layout, k * whole.strides[0])
                row._host, row._host_of = rows[k], host
                yield row

    __contains__ = _method(ndarray.__contains__)

    # Operators

    __neg__, __pos__ = method_for(numpy.negative, "neg"), method_for(numpy.positive, "pos")
    __abs__, __invert__ = method_for(numpy.absolute, "abs"), method_for(numpy.invert, "invert")
    __add__, __radd__, __iadd__ = methods_for(numpy.add, "add")
    __sub__, __rsub__, __isub__ = methods_for(numpy.subtract, "sub")
    __mul__, __rmul__, __imul__ = methods_for(numpy.multiply, "mul")
    __truediv__, __rtruediv__, __itruediv__ = methods_for(numpy.divide, "truediv")
    __floordiv__, __rfloordiv__, __ifloordiv__ = methods_for(numpy.floor_divide, "floordiv")
    __mod__, __rmod__, __imod__ = methods_for(numpy.remainder, "mod")
    __divmod__, __rdivmod__ = methods_for(numpy.divmod, "divmod", ("", "r"))
    _power, __rpow__, __ipow__ = methods_for(numpy.power, "pow")
    __matmul__, __rmatmul__, __imatmul__ = methods_for(numpy.matmul, "matmul")
    __lshift__, __rlshift__, __ilshift__ = methods_for(numpy.left_shift, "lshift")
    __rshift__, __rrshift__, __irshift__ = methods_for(numpy.right_shift, "rshift")
    __and__, __rand__, __iand__ = methods_for(numpy.bitwise_and, "and")
    __or__, __ror__, __ior__ = methods_for(numpy.bitwise_or, "or")
    __xor__, __rxor__, __ixor__ = methods_for(numpy.bitwise_xor, "xor")
    __lt__, __le__ = method_for(numpy.less, "lt"), method_for(numpy.less_equal, "le")
    __gt__, __ge__ = method_for(numpy.greater, "gt"), method_for(numpy.greater_equal, "ge")
    __eq__, __ne__ = method_for(numpy.equal, "eq"), method_for(numpy.not_equal, "ne")

    def __pow__(self, other: Any) -> Any:
        if type(other) is int and other == 2 and self._layout.dtype in GLSL_TYPES:
            result = dispatcher.elementwise(numpy.square, numpy.square, self, None, False)
            return dispatcher.call(numpy.square, (self,), {}) if result is None else result
        return self._power(other)

    # Python's and NumPy's protocols

    __bool__, __index__ = _number(ndarray.__bool__), _number(ndarray.__index__)
    __int__, __float__ = _number(ndarray.__int__), _number(ndarray.__float__)
    __complex__ = _number(ndarray.__complex__)
    __repr__, __str__ = _method(ndarray.__repr__), _method(ndarray.__str__)
    __array_namespace__ = _method(ndarray.__array_namespace__)

    def _repr_html_(self) -> str:
        return dispatcher.call(as_html, (self,), {})

    def __format__(self, spec: str) -> str:
        return object.__format__(self, spec) if self._layout.shape else format(read(self), spec)

    def __sizeof__(self) -> int:
        # NumPy counts an extent and a stride for each axis.
        return object.__sizeof__(self) + 16 * self.ndim + (self.nbytes if self._base is None else 0)

    def __bytes__(self) -> bytes:
        return bytes(read(self))

    def __copy__(self) -> "GPUArray":
        return self.copy("K")

    __deepcopy__ = _method(ndarray.__deepcopy__)

    def __reduce__(self) -> tuple[Any, ...]:
        if callers.drop_in:
            # What an unchanged program saves must load without gpuarray.
            return to_host(self).__reduce__()
        # Stored pickles name this method, so it stays.
        return GPUArray._unpickle, (to_host(self),)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not callers.drop_in:
            return self.__reduce__()
        # NumPy gives its memory out of band only if that is contiguous, as a copy would be.
        return (to_host(self) if self.flags.forc else loans.lend(self)).__reduce_ex__(protocol)

    @staticmethod
    def _unpickle(host: Any) -> "GPUArray":
        return dispatcher.call(numpy.array, (host,), {})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False or (copy is None and calling_library() not in COPYING_LIBRARIES):
            return numpy.asarray(loans.lend(self), dtype, copy=copy)
        loans.report(self)
        return numpy.asarray(to_host(self), dtype)

    def __buffer__(self, flags: int) -> memoryview:
        """From Python 3.12. NumPy then tries it before `__array__`."""
        if calling_library() in COPYING_LIBRARIES or self._layout.type is None:
            raise BufferError("this GPUArray has no buffer here; numpy.asarray gives an array that has")
        return memoryview(loans.lend(self))

    def __array_ufunc__(self, ufunc: numpy.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        for operand in inputs:
            if type(operand) is not GPUArray and overrides_ufuncs(operand) and "out" not in kwargs:
                if is_from_host_library(operand):
                    return getattr(ufunc, method)(*map(as_host, inputs), **kwargs)
                return NotImplemented
        if callers.drop_in and caller_takes_only_numpys():
            callers.has_strayed |= calling_library() not in callers.HOST_LIBRARIES
            return getattr(ufunc, method)(*loans.lend_all(inputs), **loans.lend_all(kwargs))
        return dispatcher.call_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if not all(kind is GPUArray or issubclass(kind, ndarray) for kind in types):
            return NotImplemented
        result = dispatcher.call(function, args, kwargs)
        return loans.lend_all(result) if caller_takes_only_numpys() else result

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if callers.caller_is_shuffle() and self.ndim > 1:
            raise TypeError("NumPy's own generator would lose rows of a GPUArray; shuffle numpy.asarray(g)")
        return ndarray if caller_wants_ndarray(bool(self._layout.dtype.names)) else GPUArray

    @property
    def __array_interface__(self) -> dict[str, Any]:
        """For Pillow, which knows no other protocol. NumPy would prefer it to `__array__`."""
        if calling_library() != "PIL":
            raise AttributeError("a GPUArray has no address on the host; numpy.asarray gives one that has")
        host = numpy.ascontiguousarray(to_host(self))
        return host.__array_interface__ | {"data": host, "strides": host.strides}

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        host = to_host(self) if copy else loans.lend(self)
        return host.__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return numpy.empty(0).__dlpack_device__()

    # Methods

    def resize(self, /, *new_shape: Any, refcheck: bool = True) -> None:
        # Counted before dispatch adds references: only views and loans make it more than 2.
        is_shared = bool(operator.index(refcheck)) and sys.getrefcount(self._storage) > 2
        dispatcher.call(ndarray.resize, (self, *new_shape), {"refcheck": is_shared})

    resize.__doc__ = ndarray.resize.__doc__

    tolist, tobytes = _conversion(ndarray.tolist), _conversion(ndarray.tobytes)
    tofile, dump, dumps = _conversion(ndarray.tofile), _conversion(ndarray.dump), _conversion(ndarray.dumps)

    if hasattr(ndarray, "tostring"):  # before NumPy 2.3
        tostring = _conversion(ndarray.tostring)

    all = _method(ndarray.all)
    any = _method(ndarray.any)
    argmax = _method(ndarray.argmax)
    argmin = _method(ndarray.argmin)
    argpartition = _method(ndarray.argpartition)
    argsort = _method(ndarray.argsort)
    astype = _method(ndarray.astype)
    byteswap = _method(ndarray.byteswap)
    choose = _method(ndarray.choose)
    clip = _method(ndarray.clip)
    compress = _method(ndarray.compress)
    conj = _method(ndarray.conj)
    conjugate = _method(ndarray.conjugate)
    copy = _method(ndarray.copy)
    cumprod = _method(ndarray.cumprod)
    cumsum = _method(ndarray.cumsum)
    diagonal = _method(ndarray.diagonal)
    dot = _method(ndarray.dot)
    fill = _method(ndarray.fill)
    flatten = _method(ndarray.flatten)
    getfield = _method(ndarray.getfield)
    item = _method(ndarray.item)
    max = _method(ndarray.max)
    mean = _method(ndarray.mean)
    min = _method(ndarray.min)
    nonzero = _method(ndarray.nonzero)
    partition = _method(ndarray.partition)
    prod = _method(ndarray.prod)
    put = _method(ndarray.put)
    ravel = _method(ndarray.ravel)
    repeat = _method(ndarray.repeat)
    reshape = _method(ndarray.reshape)
    round = _method(ndarray.round)
    searchsorted = _method(ndarray.searchsorted)
    setfield = _method(ndarray.setfield)
    sort = _method(ndarray.sort)
    squeeze = _method(ndarray.squeeze)
    std = _method(ndarray.std)
    sum = _method(ndarray.sum)
    swapaxes = _method(ndarray.swapaxes)
    take = _method(ndarray.take)
    to_device = _method(ndarray.to_device)
    trace = _method(ndarray.trace)
    transpose = _method(ndarray.transpose)
    var = _method(ndarray.var)
    view = _method(ndarray.view)


GPUArray.__module__ = GPUArray._unpickle.__module__ = "gpuarray"


class _Matched(metaclass=ABCMeta):  # noqa: B024
    """From NumPy 2.5, `match` takes an array for a sequence. Registering here says so, without making it one."""

    __abc_tpflags__ = ndarray.__flags__ & _SEQUENCE_FLAG


_Matched.register(GPUArray)
