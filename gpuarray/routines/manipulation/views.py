"""Views and metadata: no element is read or moved."""

import functools
import inspect
import math
from typing import Any

import numpy
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from ...core.array import GPUArray
from ...core.base import is_pinned, offset_of, shares_storage, storage_layout, view_of
from ...core.constructors import relayout
from ...core.subscripts import locate
from ...core.transfer import as_host, read
from ...dispatch import implements, refuse_capture
from ...dispatch.arguments import as_array, as_shape
from ...dispatch.host import on_host
from ...trace.dtypes import GLSL_TYPES, SCALARS, NoWork
from ...trace.layout import Shape, broadcast, broadcast_shapes, dense, layout_of, named_order, reshaped
from ...trace.overlap import disjoint
from ...trace.support import holds, max_elements
from ..creation.arrays import converted

view = functools.partial(implements, always=True, scalar=False, any_dtype=True, bfloat16=True)


def own(a: Any) -> GPUArray:
    """The array, if views of it are made here. NumPy makes those of its own arrays, and of host-only ones."""
    if type(a) is not GPUArray or a._layout.dtype not in GLSL_TYPES or a._layout.size == 0:
        raise NoWork("NumPy makes this view")
    return a


def _through_phantom(function: Any, a: Any, *args: Any, **kwargs: Any) -> Any:
    phantom = own(a)._layout.phantom()

    def rebuild(made: Any) -> GPUArray:
        return view_of(a, *locate(made, a._layout), made.flags.writeable)

    # With a GPUArray among its arguments, such as the places to split at, NumPy would dispatch again.
    made = function(phantom, *map(as_host, args), **{name: as_host(value) for name, value in kwargs.items()})
    if type(made) in (list, tuple):
        return type(made)(
            rebuild(part) if type(part) is ndarray else read(a[k, ...])[()] for k, part in enumerate(made)
        )
    return a if made is phantom else rebuild(made) if type(made) is ndarray else read(a)[()]


# These only rearrange strides, so NumPy's own code can do it.
for _function in (
    *(numpy.transpose, numpy.swapaxes, numpy.moveaxis, numpy.rollaxis, numpy.squeeze, numpy.expand_dims),
    *(ndarray.transpose, ndarray.swapaxes, ndarray.squeeze, ndarray.diagonal, ndarray.mT.__get__),
    *(numpy.matrix_transpose, numpy.linalg.matrix_transpose, numpy.diagonal, numpy.linalg.diagonal),
    *(numpy.flip, numpy.fliplr, numpy.flipud, numpy.rot90, numpy.unstack),
    *(numpy.split, numpy.array_split, numpy.hsplit, numpy.vsplit, numpy.dsplit),
):
    view(_function)(functools.partial(_through_phantom, _function))


def viewable(a: Any) -> Any:
    """Lists and scalars as arrays. A view that NumPy made of one would stay NumPy's."""
    return as_array(a) if type(a) in (list, tuple, range) or type(a) in SCALARS else a


@view(numpy.broadcast_to)
def broadcast_to(array: Any, *args: Any, **kwargs: Any) -> Any:
    return _through_phantom(numpy.broadcast_to, viewable(array), *args, **kwargs)


@view(sliding_window_view)
def windows(x: Any, *args: Any, **kwargs: Any) -> Any:
    return _through_phantom(sliding_window_view, viewable(x), *args, **kwargs)


def _at_least(function: Any, *arrays: Any) -> Any:
    results = tuple(_through_phantom(function, a if type(a) is GPUArray else as_array(a)) for a in arrays)
    return results[0] if len(results) == 1 else results


for _function in (numpy.atleast_1d, numpy.atleast_2d, numpy.atleast_3d):
    view(_function)(functools.partial(_at_least, _function))


@view(numpy.broadcast_arrays)
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Any, ...]:
    arrays = [own(as_array(a)) for a in args]
    shape = broadcast_shapes(*(a.shape for a in arrays))
    return tuple(a if a.shape == shape else view_of(a, broadcast(a._layout, shape)) for a in arrays)


def _complete(shape: Shape, size: int) -> Shape:
    unknown = [axis for axis, extent in enumerate(shape) if extent < 0]
    known = math.prod(extent for extent in shape if extent >= 0)
    if len(unknown) > 1:
        raise ValueError("can only specify one unknown dimension")
    if known == 0 or size % known or (known != size and not unknown):
        raise ValueError(f"cannot reshape array of size {size} into shape {shape}")
    return tuple(size // known if extent < 0 else extent for extent in shape)


@view(numpy.reshape)
def reshape(a: Any, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> GPUArray:
    shape = _complete(as_shape(shape), own(a).size) if shape is not None else a.shape
    if order in ("K", "k"):
        raise ValueError("order 'K' is not permitted for reshaping")
    if order in ("F", "f") or (order in ("A", "a") and a.flags.fnc):
        return reshape(a.T, shape[::-1], copy=copy).T
    named_order(order, None, 0)
    layout = None if copy else reshaped(a._layout, shape)
    if layout is not None:
        return view_of(a, layout)
    if copy is False:
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    return relayout(converted(a, None, "C", True), dense(a.dtype, shape))


@view(ndarray.reshape)
def reshape_method(
    a: GPUArray, first: Any, /, *more: Any, order: Any = "C", copy: bool | None = None
) -> GPUArray:
    return reshape(a, (first, *more) if more else first, order, copy=copy)


def _flat(a: Any, order: Any, copy: bool) -> GPUArray:
    if order in ("A", "a"):
        order = "F" if own(a).flags.fnc else "C"
    axes = named_order(order or "C", own(a)._layout, a.ndim)
    if not copy and a._layout.is_contiguous(axes):
        return view_of(a, dense(a.dtype, (a.size,)))
    return relayout(converted(a.transpose(axes), None, "C", True), dense(a.dtype, (a.size,)))


@view(numpy.ravel, ndarray.ravel)
def ravel(a: Any, order: Any = "C") -> GPUArray:
    return _flat(a, order, False)


@view(ndarray.flatten)
def flatten(a: GPUArray, order: Any = "C") -> GPUArray:
    return _flat(a, order, True)


@view(ndarray.view)
def view_as(a: GPUArray, dtype: Any = None, type: Any = None) -> GPUArray:
    if dtype is GPUArray or type is GPUArray:
        dtype, type = None if dtype is GPUArray else dtype, None
        if a._layout.dtype not in GLSL_TYPES or a.size == 0:
            return on_host(ndarray.view, a, *[dtype] * (dtype is not None))
    if type is not None or (inspect.isclass(dtype) and issubclass(dtype, ndarray)):
        raise NoWork("NumPy makes views of other types")
    old = own(a)._layout
    new = old.dtype if dtype is None else numpy.dtype(dtype)
    most, whole = max_elements(a.device), storage_layout(a)
    if new in GLSL_TYPES and holds(a.device, whole) and whole.nbytes > most * new.itemsize:
        raise ValueError(f"a view as {new} would need indices past the limit of {most:,} elements")
    if new.itemsize == old.dtype.itemsize and new in GLSL_TYPES:
        return view_of(a, layout_of(new, old.shape, old.strides))
    fits = old.shape and old.strides[-1] == a.itemsize and new in GLSL_TYPES
    if not fits or old.shape[-1] * a.itemsize % new.itemsize or offset_of(a) % new.itemsize:
        raise NoWork("NumPy judges this view")
    shape = (*old.shape[:-1], old.shape[-1] * a.itemsize // new.itemsize)
    return view_of(a, layout_of(new, shape, (*old.strides[:-1], new.itemsize)))


def _component(a: GPUArray, which: int) -> GPUArray:
    part = numpy.finfo(a.dtype).dtype
    return view_of(a, layout_of(part, a.shape, a.strides), which * part.itemsize)


@view(numpy.real, ndarray.real.__get__)
def real(val: Any) -> GPUArray:
    return _component(val, 0) if own(val).dtype.kind == "c" else val


@view(numpy.imag, ndarray.imag.__get__)
def imag(val: Any) -> GPUArray:
    if own(val).dtype.kind == "c":
        return _component(val, 1)
    zeros = numpy.zeros_like(val, order="A")
    zeros.flags.writeable = False
    return zeros


@view(ndarray.real.__set__)
def set_real(a: GPUArray, value: Any) -> None:
    real(a)[...] = value


@view(ndarray.imag.__set__)
def set_imag(a: GPUArray, value: Any) -> None:
    if own(a).dtype.kind != "c":
        raise TypeError("array does not have imaginary part to set")
    imag(a)[...] = value


def metadata_of(value: Any) -> Any:
    """For a GPUArray, a NumPy array with its shape and dtype and no memory to speak of."""
    return numpy.broadcast_to(numpy.zeros((), value.dtype), value.shape) if type(value) is GPUArray else value


def _on_metadata(function: Any, *args: Any, **kwargs: Any) -> Any:
    return function(*map(metadata_of, args), **{name: metadata_of(value) for name, value in kwargs.items()})


for _function in (
    numpy.result_type,
    numpy.can_cast,
    numpy.common_type,
    numpy.iscomplexobj,
    numpy.isrealobj,
    numpy.shape,
    numpy.ndim,
):
    view(_function)(functools.partial(_on_metadata, _function))


@view(numpy.size)
def size(a: Any, axis: Any = None) -> int:
    return numpy.size(metadata_of(a), as_host(axis))


@view(numpy.min_scalar_type)
def min_scalar_type(a: Any, /) -> Any:
    if own(a).ndim == 0:
        raise NoWork("the value decides")
    return a.dtype


@view(numpy.may_share_memory)
def may_share_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    if all(type(x) is not GPUArray or is_pinned(x) for x in (a, b)):
        raise NoWork("either may be lent or borrowed")
    if type(a) is not type(b):
        return False
    if not shares_storage(a, b) or not (a.size and b.size):
        return False
    refuse_capture()
    return (
        offset_of(a) + a._layout.low < offset_of(b) + b._layout.high
        and offset_of(b) + b._layout.low < offset_of(a) + a._layout.high
    )


@view(numpy.shares_memory)
def shares_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    if not may_share_memory(a, b) or disjoint(a._layout, offset_of(a), b._layout, offset_of(b)):
        return False
    # The exact test needs only addresses, and memory that is never touched costs nothing.
    memory = numpy.empty(storage_layout(a).nbytes, numpy.uint8)
    views = [ndarray(x.shape, f"V{x.itemsize}", memory, offset_of(x), x.strides) for x in (a, b)]
    return bool(numpy.shares_memory(*views))
