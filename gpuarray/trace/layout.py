"""Layouts: dtype, shape and strides as one interned object, so that a signature is one look-up."""

import functools
from collections.abc import Sequence
from typing import Any, Final

import numpy
from mypy_extensions import mypyc_attr
from numpy.typing import NDArray

from ..runtime.cache import Cache
from .dtypes import GLSL_TYPES, DType

Shape = tuple[Any, ...]  # of integers, which are symbolic while a plan is made for any shape

# Kernels index with 32 bits, and need one of them to spare. Fused kernels can also take 64 bits, and are
# then limited by the numbers of their workgroups.
MAX_ELEMENTS = 2**31 - 2**20
MAX_WIDE_ELEMENTS = 2**39
# Past this many, some are forgotten. Equal layouts may then be two objects, which only misses caches.
MAX_INTERNED = 1 << 16

# The most bytes that a kernel loads or stores at once. Offsets that differ by a multiple of it plan alike.
WIDEST_ACCESS: Final = 16

# Where every phantom's first element would be.
PHANTOM_ADDRESS = 1 << 60


class Layout:
    """Strides and spans are in bytes, as in NumPy. Make one with `layout_of` or `dense`."""

    __slots__ = tuple("dtype shape strides size nbytes order is_dense low high type derived".split())

    def __init__(self, dtype: DType, shape: Shape, strides: Shape) -> None:
        self.dtype, self.shape, self.strides = dtype, shape, strides
        self.size: Any = 1
        for extent in shape:
            self.size *= extent
        self.nbytes: Any = self.size * dtype.itemsize
        # The axes in memory order, slowest first.
        self.order: Shape = tuple(range(len(shape)))
        if len(shape) > 1:
            self.order = tuple(sorted(self.order, key=list(map(abs, strides)).__getitem__, reverse=True))
        self.is_dense = self.is_contiguous(self.order)
        # The GLSL type; None where kernels cannot take this layout.
        self.type = GLSL_TYPES.get(dtype) if self.size <= MAX_WIDE_ELEMENTS else None
        # The bytes that it spans, from its first element.
        self.low: Any = 0
        self.high: Any = dtype.itemsize if self.size else 0
        for axis, stride in enumerate(strides):
            if self.type and stride % dtype.itemsize:
                self.type = None
            if self.size and stride < 0:
                self.low += (shape[axis] - 1) * stride
            elif self.size:
                self.high += (shape[axis] - 1) * stride
        # Subscripts and shifts already applied to it.
        self.derived: dict[Any, Any] = {}

    def is_contiguous(self, order: Sequence[int]) -> bool:
        expected: Any = self.dtype.itemsize
        for axis in reversed(order):
            if self.shape[axis] != 1 and self.strides[axis] != expected:
                return self.size == 0
            expected *= self.shape[axis]
        return True

    @property
    def c_contiguous(self) -> bool:
        return self.is_contiguous(range(len(self.shape)))

    @property
    def f_contiguous(self) -> bool:
        return self.is_contiguous(range(len(self.shape) - 1, -1, -1))

    @property
    def repeats_memory(self) -> bool:
        """Whether it has more bytes than it spans, as a broadcast view does."""
        return self.high - self.low < self.nbytes

    @property
    def steps(self) -> Shape:
        """The strides in elements."""
        return tuple(stride // self.dtype.itemsize for stride in self.strides)

    def phantom(self) -> NDArray[Any]:
        """A NumPy array with this shape and these strides, whose elements have no bytes.

        NumPy can slice and transpose it, with its own rules and errors, and there is no memory to misread.
        """
        return _phantom(self.shape, self.strides)

    def __repr__(self) -> str:
        return f"Layout({self.dtype}, {self.shape}, {self.strides})"


@mypyc_attr(native_class=False)
class _Interface:
    def __init__(self, shape: Shape, strides: Shape) -> None:
        data = (PHANTOM_ADDRESS, False)
        self.__array_interface__: dict[str, Any] = {"shape": shape, "strides": strides, "data": data}
        self.__array_interface__ |= {"typestr": "|V0", "descr": [], "version": 3}


def _phantom(shape: Shape, strides: Shape) -> NDArray[Any]:
    return numpy.asarray(_Interface(shape, strides))


LAYOUTS: Final[Cache[tuple[DType, Shape, Shape], Layout]] = Cache(
    MAX_INTERNED, lambda old: old.derived.clear()
)


def layout_of(dtype: DType, shape: Shape, strides: Shape) -> Layout:
    key = dtype, shape, strides
    found = LAYOUTS.get(key)
    # NumPy calls dtypes equal whatever their metadata, and records whatever their alignment.
    if found is None or (found.dtype is not dtype and not (dtype.isbuiltin and found.dtype.isbuiltin)):
        # Unpickling and `newbyteorder` give copies of the built-in dtypes, each of which would plan anew.
        is_copy = not dtype.isbuiltin and dtype.kind in "biufc" and dtype.isnative
        if is_copy and dtype.metadata is None and dtype.fields is None:
            return layout_of(numpy.dtype(dtype.char), shape, strides)
        found = Layout(dtype, shape, strides)
        if dtype.metadata is None:
            LAYOUTS.add(key, found)
    return found


@functools.lru_cache(4096)
def _dense_strides(itemsize: int, shape: Shape, order: Shape | None) -> Shape:
    strides: list[Any] = [0] * len(shape)
    step: Any = itemsize if all(shape) else 0
    for axis in reversed(order or range(len(shape))):
        strides[axis] = step
        step *= shape[axis]
    return tuple(strides)


def dense(dtype: DType, shape: Shape, order: Shape | None = None) -> Layout:
    """The layout of a new array, with its axes in this memory order; C order by default."""
    return layout_of(dtype, shape, _dense_strides(dtype.itemsize, shape, order))


@functools.lru_cache(4096)
def broadcast(layout: Layout, shape: Shape) -> Layout:
    if layout.shape == shape:
        return layout
    strides: list[Any] = [0] * (len(shape) - len(layout.shape))
    for extent, stride, wanted in zip(layout.shape, layout.strides, shape[len(strides) :], strict=False):
        if extent == 1 or extent == wanted:
            strides.append(0 if extent == 1 else stride)
    if len(strides) != len(shape) or len(layout.shape) > len(shape) or 0 in shape:
        # NumPy has the error, or its own strides for an empty array.
        strides = list(numpy.broadcast_to(layout.phantom(), shape).strides)
    return layout_of(layout.dtype, shape, tuple(strides))


def broadcast_shapes(*shapes: Shape) -> Shape:
    # numpy.broadcast_shapes stops at 32 axes.
    if len(set(shapes)) == 1:
        return shapes[0]
    rank = max(map(len, shapes), default=0)
    result = []
    for extents in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True):
        distinct = set(extents) - {1}
        if len(distinct) > 1:
            listed = " ".join(str(shape).replace(" ", "") for shape in shapes)
            raise ValueError(f"operands could not be broadcast together with shapes {listed}")
        result.append(distinct.pop() if distinct else 1)
    return tuple(result)


@functools.lru_cache(4096)
def result_layout(dtype: DType, operands: tuple[Layout, ...], order: Any = "K") -> Layout:
    shape = broadcast_shapes(*(layout.shape for layout in operands))
    axes = named_order(order, None, len(shape))
    if order in ("K", "k", None):
        axes = common_order(operands, shape)
    elif order in ("A", "a") and all(layout.f_contiguous for layout in operands):
        axes = axes[::-1]
    return dense(dtype, shape, axes)


def common_order(layouts: Sequence[Layout], shape: Shape) -> Shape:
    """The memory order that NumPy gives the result of an operation on operands of these layouts."""
    if len(shape) < 2 or 0 in shape or all(layout.c_contiguous for layout in layouts):
        return tuple(range(len(shape)))
    corner = tuple(min(extent, 2) for extent in shape)
    operands = [_phantom(corner, broadcast(layout, shape).strides) for layout in layouts]
    dtypes = [None] * len(operands) + [numpy.dtype(bool)]
    result = numpy.nditer([*operands, None], op_dtypes=dtypes).operands[-1]
    return tuple(sorted(range(len(shape)), key=lambda axis: (-result.strides[axis], corner[axis] == 1)))


def named_order(order: Any, like: Layout | None, ndim: int) -> Shape:
    """The axes for one of NumPy's order letters; "A" and "K" follow `like`."""
    letter = order.upper() if isinstance(order, str) else "K" if order is None else None
    if letter not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
    if like is not None and letter in "AK" and not like.c_contiguous:
        if like.f_contiguous:
            letter = "F"
        elif letter == "K" and len(like.shape) == ndim:
            return like.order
    return tuple(range(ndim))[:: -1 if letter == "F" else 1]


@functools.lru_cache(4096)
def reshaped(layout: Layout, shape: Shape) -> Layout | None:
    """The same elements, in C order, under a shape of the same size; None if that takes a copy."""
    if layout.c_contiguous:
        return dense(layout.dtype, shape)
    # Runs of axes that step through memory as one.
    runs: list[list[int]] = []
    for extent, stride in zip(layout.shape, layout.strides, strict=True):
        if extent != 1 and runs and runs[-1][1] == stride * extent:
            runs[-1] = [runs[-1][0] * extent, stride]
        elif extent != 1:
            runs.append([extent, stride])
    strides = []
    left, stride = runs.pop()
    for extent in reversed(shape):
        if left == 1 and extent != 1:
            left, stride = runs.pop()
        if left % extent:
            return None
        strides.append(stride)
        left, stride = left // extent, stride * extent
    return layout_of(layout.dtype, shape, tuple(reversed(strides)))
