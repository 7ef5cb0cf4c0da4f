"""GPUArray: `numpy.ndarray`'s attributes, operators and methods.

The common cases are handled here. The rest goes to the API layer, under the `ndarray` method's name.
"""

import sys
from abc import ABCMeta
from collections.abc import Callable, Iterator
from operator import index
from typing import Any, Protocol

import numpy
from numpy import ndarray

from ..runtime.devices import Device
from ..runtime.settings import settings
from ..trace.dtypes import GLSL_TYPES, DType, Unsupported
from ..trace.layout import Shape, layout_of
from ..trace.storage import QUEUED_SHARE
from . import instances, loans
from .callers import COPYING_LIBRARIES, HOST_LIBRARIES, caller_wants_ndarray, calling_library
from .context import composing, is_interruption
from .elementwise import SCALARS, binary, unary
from .flags import Flags
from .instances import View, host_view, view_of
from .recording import assign
from .selections import selection_of
from .subclasses import ArrayType, HostArray
from .subscripts import INTEGERS, subscript
from .transfer import read, to_host

_SEQUENCE_FLAG = 1 << 5  # in a type's flags


class Surface(Protocol):
    """What the API layer provides. It sits above this one, so it hands itself down."""

    def call(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any: ...

    def call_ufunc(
        self, ufunc: numpy.ufunc, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any: ...


surface: Surface = None  # type: ignore[assignment]


def _method(function: Any) -> Callable[..., Any]:
    def method(*args: Any, **kwargs: Any) -> Any:
        return surface.call(function, args, kwargs)

    method.__name__, method.__doc__ = function.__name__, function.__doc__
    method.__wrapped__ = function  # type: ignore[attr-defined]  # for its signature
    return method


def _attribute(descriptor: Any) -> Any:
    return property(_method(descriptor.__get__), _method(descriptor.__set__), doc=descriptor.__doc__)


def _unary(ufunc: numpy.ufunc) -> Callable[..., Any]:
    def operator(self: "GPUArray") -> Any:
        result = unary(ufunc, self)
        return surface.call_ufunc(ufunc, "__call__", (self,), {}) if result is None else result

    return operator


# Each binary operator of ndarray that is just a ufunc, and whether it is reflected or in place.
OPERATORS: dict[Any, tuple[numpy.ufunc, str]] = {}


_COMPARISONS = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


def _operate(method: Any, array: "GPUArray", other: Any) -> Any:
    # Python would let a subclass of ndarray go first: for a matrix, `*` is the matrix product.
    if type(other) is not ndarray and issubclass(type(other), ndarray):
        name = method.__name__.strip("_")
        reflection = f"__{_COMPARISONS.get(name, 'r' + name)}__"
        if getattr(type(other), reflection) is not getattr(ndarray, reflection):
            result = getattr(other, reflection)(array)
            if result is not NotImplemented:
                return result
    return surface.call(method, (array, other), {})


def _binary(ufunc: numpy.ufunc, method: Any, form: str = "") -> Callable[..., Any]:
    OPERATORS[method] = ufunc, form
    quick = ufunc.nout == 1 and ufunc.signature is None

    def operator(self: "GPUArray", other: Any) -> Any:
        result = binary(ufunc, self, other)
        return _operate(method, self, other) if result is None else result

    def reflected(self: "GPUArray", other: Any) -> Any:
        result = binary(ufunc, other, self)
        return surface.call(method, (self, other), {}) if result is None else result

    def in_place(self: "GPUArray", other: Any) -> Any:
        result = binary(ufunc, self, other, True) if self._writeable else None
        return surface.call(method, (self, other), {}) if result is None else result

    if not quick:
        return _method(method) if form else lambda self, other: _operate(method, self, other)
    return {"": operator, "r": reflected, "i": in_place}[form]


def _equality(ufunc: numpy.ufunc, method: Any) -> Any:
    numeric = _binary(ufunc, method)

    def operator(self: "GPUArray", other: Any) -> Any:
        return numeric(self, other) if _both_numeric(self, other) else _operate(method, self, other)

    return operator


def _arithmetic(ufunc: numpy.ufunc, name: str, forms: tuple[str, ...] = ("", "r", "i")) -> list[Any]:
    return [_binary(ufunc, getattr(ndarray, f"__{form}{name}__"), form) for form in forms]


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


class GPUArray(View, metaclass=ArrayType):
    """A NumPy array whose operations are recorded, fused and run on a GPU."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 0.0
    __class_getitem__: Any = classmethod(type(list[int]))

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is not GPUArray:
            return HostArray.__new__(cls, *args, **kwargs)  # type: ignore[arg-type]
        return surface.call(ndarray, loans.lend_all(args), loans.lend_all(kwargs))

    # Metadata

    @property
    def shape(self) -> Shape:
        return self._layout.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        numpy.empty(0).shape = 0  # for the warning of the versions that deprecate this
        try:
            view = self.reshape(shape, copy=False)
        except ValueError as error:
            raise (AttributeError(str(error)) if "copy" in str(error) else error) from None
        self._become(view)

    @property
    def dtype(self) -> DType:
        return self._layout.dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self._become(self.view(dtype))

    def _become(self, other: "GPUArray") -> None:
        self._storage, self._layout, self._offset = other._storage, other._layout, other._offset
        self._host_of = other._host_of
        if other._host_of is not False:
            self._host = other._host

    @property
    def strides(self) -> Shape:
        return self._layout.strides

    @property
    def ndim(self) -> int:
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        return self._layout.size

    @property
    def itemsize(self) -> int:
        return self._layout.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    @property
    def base(self) -> "GPUArray | None":
        return self._base

    @property
    def flags(self) -> Flags:
        return Flags(self)

    @property
    def device(self) -> Device:
        return self._storage.tape.device

    @property
    def T(self) -> "GPUArray":
        layout = self._layout
        return view_of(self, layout_of(layout.dtype, layout.shape[::-1], layout.strides[::-1]), self._offset)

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

    def __len__(self) -> int:
        if not self._layout.shape:
            raise TypeError("len() of unsized object")
        return self._layout.shape[0]

    # Subscripts

    def __getitem__(self, key: Any) -> Any:
        # Another thread may move the contents at any call, so each use of the host's follows its test.
        storage = self._storage
        if storage.host is not None:
            is_element = len(self._layout.shape) == 1 if type(key) is int else _is_element(key, self)
            if is_element and self._host_of is storage.host:
                return self._host[key]
        found = subscript(self._layout, key)
        if found is None:
            return surface.call(ndarray.__getitem__, (self, key), {})
        view, host = view_of(self, found[0], self._offset + found[1]), storage.host
        if found[2]:
            if host is not None:
                return self._keep_host_view(host)[key]
            return view.copy() if composing.get() and not is_interruption() else read(view)[()]
        if self._host_of is host:
            view._host, view._host_of = self._host[key], host
        elif host is not None and found[0].size < settings.min_size:
            view._host, view._host_of = self._keep_host_view(host)[key], host
        return view

    def _keep_host_view(self, host: Any) -> Any:
        self._host, self._host_of = (view := host_view(self, host)), host
        return view

    def __setitem__(self, key: Any, value: Any) -> None:
        storage, is_scalar = self._storage, type(value) in SCALARS
        is_element = is_scalar and self._writeable and storage.node is None and _is_element(key, self)
        if is_element and self._host_of is storage.host and storage.node is None and not storage.is_moving:
            self._host[key] = value
            if storage.node is None:
                return
        found = subscript(self._layout, key)
        if found is not None and found[0].size == 0 < self._layout.size:
            # NumPy judges the value against the empty view, and the rest of the array stays where it is.
            return surface.call(ndarray.__setitem__, (view_of(self, found[0], 0), ..., value), {})
        if found is not None and self._writeable and (is_scalar or type(value) is GPUArray):
            layout, offset = found[0], self._offset + found[1]
            if (
                not is_scalar
                and value._storage is storage
                and value._layout is layout
                and value._offset == offset
            ):
                return  # the last step of `a[key] += x`
            if layout.size < settings.min_size and (is_scalar or value._layout.size < settings.min_size):
                is_near = is_scalar or value._storage.host is not None
                if is_near and storage.host is None:
                    storage.note_access(QUEUED_SHARE)
                if storage.host is not None and layout.type and (is_near or storage.is_worth_a_wait()):
                    with storage.tape.device.lock:
                        if not is_scalar:
                            value = value._host if value._host_of is value._storage.host else read(value)
                        host = storage.on_host()
                        (self._host if self._host_of is host else self._keep_host_view(host))[key] = value
                        storage.node, storage.host = None, host
                    return
            # Other shapes and casts have rules of their own.
            if is_scalar or (value._layout.shape == layout.shape and value._layout.dtype is layout.dtype):
                try:
                    if storage.node is not None and (
                        storage.host is None or storage.layout.size >= settings.min_size
                    ):
                        return assign(view_of(self, layout, offset), value)
                except Unsupported:
                    pass
        surface.call(ndarray.__setitem__, (self, key, value), {})

    def __delitem__(self, key: Any) -> None:
        raise ValueError("cannot delete array elements")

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
                rows, row = self._host, view_of(self, layout, self._offset + k * whole.strides[0])
                row._host, row._host_of = rows[k], host
                yield row

    __contains__ = _method(ndarray.__contains__)

    # Operators

    __neg__, __pos__ = _unary(numpy.negative), _unary(numpy.positive)
    __abs__, __invert__ = _unary(numpy.absolute), _unary(numpy.invert)
    __add__, __radd__, __iadd__ = _arithmetic(numpy.add, "add")
    __sub__, __rsub__, __isub__ = _arithmetic(numpy.subtract, "sub")
    __mul__, __rmul__, __imul__ = _arithmetic(numpy.multiply, "mul")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(numpy.divide, "truediv")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(numpy.floor_divide, "floordiv")
    __mod__, __rmod__, __imod__ = _arithmetic(numpy.remainder, "mod")
    __divmod__, __rdivmod__ = _arithmetic(numpy.divmod, "divmod", ("", "r"))
    _power, __rpow__, _power_in_place = _arithmetic(numpy.power, "pow")
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic(numpy.matmul, "matmul")
    __lshift__, __rlshift__, __ilshift__ = _arithmetic(numpy.left_shift, "lshift")
    __rshift__, __rrshift__, __irshift__ = _arithmetic(numpy.right_shift, "rshift")
    __and__, __rand__, __iand__ = _arithmetic(numpy.bitwise_and, "and")
    __or__, __ror__, __ior__ = _arithmetic(numpy.bitwise_or, "or")
    __xor__, __rxor__, __ixor__ = _arithmetic(numpy.bitwise_xor, "xor")
    __lt__, __le__ = _binary(numpy.less, ndarray.__lt__), _binary(numpy.less_equal, ndarray.__le__)
    __gt__, __ge__ = _binary(numpy.greater, ndarray.__gt__), _binary(numpy.greater_equal, ndarray.__ge__)

    # NumPy's operators do more than call the ufunc: `==` compares anything, and `**` has shortcuts.

    __eq__, __ne__ = _equality(numpy.equal, ndarray.__eq__), _equality(numpy.not_equal, ndarray.__ne__)

    def __pow__(self, other: Any) -> Any:
        if type(other) is int and other == 2 and self._layout.dtype in GLSL_TYPES:
            return self._square()
        if selection_of(self) or self._storage.host is None:
            return self._power(other)
        return _operate(ndarray.__pow__, self, other)

    def __ipow__(self, other: Any) -> Any:
        if selection_of(self) or self._storage.host is None:
            return self._power_in_place(other)
        return surface.call(ndarray.__ipow__, (self, other), {})

    _square = _unary(numpy.square)

    # Python's and NumPy's protocols

    __bool__, __index__ = _number(ndarray.__bool__), _number(ndarray.__index__)
    __int__, __float__ = _number(ndarray.__int__), _number(ndarray.__float__)
    __complex__ = _number(ndarray.__complex__)
    __repr__, __str__ = _method(ndarray.__repr__), _method(ndarray.__str__)
    __array_namespace__ = _method(ndarray.__array_namespace__)

    def _repr_html_(self) -> str:
        return surface.call(as_html, (self,), {})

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
        if loans.drop_in:
            # What an unchanged program saves must load without gpuarray.
            return to_host(self).__reduce__()
        # Stored pickles name this method, so it stays.
        return GPUArray._unpickle, (to_host(self),)

    @staticmethod
    def _unpickle(host: Any) -> "GPUArray":
        return surface.call(numpy.array, (host,), {})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        library = calling_library()
        if library in COPYING_LIBRARIES and copy is None:
            copy = True
        if not copy and (loans.drop_in or library in HOST_LIBRARIES):
            return numpy.asarray(loans.lend(self), dtype, copy=copy)
        if copy is False:
            raise ValueError("a GPUArray cannot become a NumPy array without a copy")
        host = to_host(self, not copy)
        if dtype is not None and host.dtype != dtype:
            return host.astype(dtype)
        # Whoever asked for no copy in particular may expect writes to reach this array.
        host.flags.writeable = bool(copy)
        return host

    def __array_ufunc__(self, ufunc: numpy.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        for operand in inputs:
            if type(operand) is not GPUArray and overrides_ufuncs(operand) and "out" not in kwargs:
                if type(operand).__module__.partition(".")[0] in HOST_LIBRARIES:
                    return getattr(ufunc, method)(*map(as_host, inputs), **kwargs)
                return NotImplemented
        return surface.call_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if not all(kind is GPUArray or issubclass(kind, ndarray) for kind in types):
            return NotImplemented
        result = surface.call(function, args, kwargs)
        if calling_library() in HOST_LIBRARIES:
            return loans.lend_all(result)
        return result

    @property  # type: ignore[misc]
    def __class__(self) -> type:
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
        host = loans.lend(self) if loans.drop_in or copy is False else to_host(self)
        return host.__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return numpy.empty(0).__dlpack_device__()

    # Methods

    def resize(self, /, *new_shape: Any, refcheck: bool = True) -> None:
        # Counted before dispatch adds references: only views and loans make it more than 2.
        is_shared = bool(index(refcheck)) and sys.getrefcount(self._storage) > 2
        surface.call(ndarray.resize, (self, *new_shape), {"refcheck": is_shared})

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
instances.array_type = GPUArray


class _Matched(metaclass=ABCMeta):  # noqa: B024
    """From NumPy 2.5, `match` takes an array for a sequence. Registering here says so, without making it one."""

    __abc_tpflags__ = ndarray.__flags__ & _SEQUENCE_FLAG


_Matched.register(GPUArray)


def _is_element(key: Any, array: GPUArray) -> bool:
    if type(key) is not tuple:
        return type(key) in INTEGERS and len(array._layout.shape) == 1
    for item in key:
        if type(item) not in INTEGERS:
            return False
    return len(key) == len(array._layout.shape)


def as_host(value: Any) -> Any:
    return to_host(value) if type(value) is GPUArray else value


def _both_numeric(array: GPUArray, other: Any) -> bool:
    return array.dtype in GLSL_TYPES and (type(other) is not GPUArray or other.dtype in GLSL_TYPES)


def overrides_ufuncs(value: Any) -> bool:
    """Whether it is another library's array, which handles ufuncs itself."""
    return getattr(type(value), "__array_ufunc__", ndarray.__array_ufunc__) is not ndarray.__array_ufunc__
