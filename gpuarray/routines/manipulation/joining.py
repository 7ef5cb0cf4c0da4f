"""Joining and rolling. Each becomes index arithmetic inside whatever kernel uses it."""

from collections.abc import Callable
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...core import recording
from ...core.array import GPUArray
from ...core.base import storage_layout
from ...dispatch import current_tape, implements
from ...dispatch.arguments import as_array, as_axis, check_cast, deliver
from ...trace.dtypes import NoWork, Unsupported
from ...trace.layout import MAX_ELEMENTS, Shape, dense, named_order
from ..indexing.advanced import AdvancedIndex, counting, restrided

# A roll's shifts are part of its plan. A loop that tries more than a 3-D stencil has passes the rest as data.
MAX_PLANNED_SHIFTS = 32


def _pieces(arrays: Any) -> list[GPUArray]:
    if type(arrays) not in (list, tuple, GPUArray, numpy.ndarray):
        raise Unsupported(f"the arrays are in a {type(arrays).__name__}")
    return [as_array(piece) for piece in arrays]


def _joined_order(pieces: list[GPUArray], axis: int) -> Shape | None:
    """The memory order of NumPy's result, from joining a corner of each piece with strides in the same order."""
    layouts = {piece._layout: None for piece in pieces}
    if all(layout.c_contiguous for layout in layouts):
        return None
    corners = []
    for layout in layouts:
        sizes = sorted(set(map(abs, layout.strides)))
        ranks = [sizes.index(abs(stride)) for stride in layout.strides]
        shape = [min(extent, 2) for extent in layout.shape]
        corners.append(numpy.ndarray(shape, numpy.uint8, bytes(sum(ranks) + 1), 0, ranks))
    strides = numpy.concatenate(corners * 2, axis).strides
    return tuple(sorted(range(len(strides)), key=lambda k: -strides[k]))


@implements(numpy.concatenate, bfloat16=True)
def concatenate(
    arrays: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    pieces = _pieces(arrays)
    if axis is None:
        pieces, axis = [piece.ravel() for piece in pieces], 0
    if out is not None and dtype is not None:
        raise TypeError("concatenate() only takes `out` or `dtype` as an argument, but both were provided.")
    if any(piece.ndim == 0 for piece in pieces):
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis, first = as_axis(axis, pieces[0].ndim), pieces[0].shape
    for k, piece in enumerate(pieces):
        if piece.ndim != len(first) or any(
            piece.shape[a] != first[a] for a in range(len(first)) if a != axis
        ):
            raise ValueError(
                "all the input array dimensions except for the concatenation axis must match exactly, "
                f"but array 0 has shape {first} and array {k} has shape {piece.shape}"
            )
    dtypes = {piece.dtype for piece in pieces}
    dtype = (
        numpy.dtype(dtype) if dtype is not None else numpy.result_type(*dtypes) if out is None else out.dtype
    )
    for source in dtypes:
        check_cast(source, dtype, casting)
    shape = (*first[:axis], sum(piece.shape[axis] for piece in pieces), *first[axis + 1 :])
    result = recording.empty(current_tape(), dense(dtype, shape, _joined_order(pieces, axis)))
    start = 0
    for piece in pieces:
        if piece.size:
            recording.assign(
                result[(slice(None),) * axis + (slice(start, start + piece.shape[axis]),)], piece
            )
            start += piece.shape[axis]
    return deliver(result, out)


@implements(numpy.stack, bfloat16=True)
def stack(arrays: Any, axis: Any = 0, out: Any = None, **options: Any) -> Any:
    pieces = _pieces(arrays)
    if len({piece.shape for piece in pieces}) != 1:
        raise ValueError("all input arrays must have the same shape")
    axis = normalize_axis_index(axis, pieces[0].ndim + 1)
    return concatenate([piece[(slice(None),) * axis + (None,)] for piece in pieces], axis, out, **options)


def _stacking(widen: Callable[[Any], Any], axis: int) -> Callable[..., Any]:
    def run(tup: Any, **options: Any) -> Any:
        pieces = [widen(piece) for piece in _pieces(tup)]
        return concatenate(pieces, min(axis, pieces[0].ndim - 1), **options)

    return run


if hasattr(numpy, "row_stack"):
    # Its warning is NumPy's to give, and it then calls `vstack`.
    implements(numpy.row_stack, bfloat16=True)(numpy.row_stack)
implements(numpy.vstack, bfloat16=True)(_stacking(numpy.atleast_2d, 0))
implements(numpy.hstack, bfloat16=True)(_stacking(numpy.atleast_1d, 1))
implements(numpy.dstack, bfloat16=True)(_stacking(numpy.atleast_3d, 2))
implements(numpy.column_stack, bfloat16=True)(
    _stacking(lambda piece: piece if piece.ndim > 1 else piece.reshape(-1, 1), 1)
)


@implements(numpy.append, bfloat16=True)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return concatenate([arr, values], axis)


@implements(numpy.roll, scalar=False, bfloat16=True)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = as_array(a)
    if a.size == 0:
        raise NoWork("the array is empty")
    if axis is None:
        return roll(a.ravel(), shift, 0).reshape(a.shape)
    pairs = numpy.broadcast(shift, normalize_axis_tuple(axis, a.ndim, allow_duplicate=True))
    if pairs.ndim > 1:
        raise ValueError("'shift' and 'axis' should be scalars or 1D sequences")
    shifts = [0] * a.ndim
    for amount, along in pairs:
        shifts[along] = (shifts[along] + int(amount)) % a.shape[along]
    order, seen = named_order("K", a._layout, a.ndim), a._layout.derived.setdefault(roll, set())
    if len(seen) < MAX_PLANNED_SHIFTS:
        seen.add(tuple(shifts))
    if tuple(shifts) in seen or max(a.size, storage_layout(a).nbytes) > MAX_ELEMENTS or not any(shifts):
        return recording.roll(a, tuple(shifts), order)
    places = [
        counting(n, k, a.ndim) - shift for k, (n, shift) in enumerate(zip(a.shape, shifts, strict=True))
    ]
    return recording.gather(
        restrided(a, a.shape, (0,) * a.ndim), AdvancedIndex(a, places, a.shape, 0).moves(), order
    )
