"""Writing the rows that index arrays pick. Of several writes to one row, the last wins."""

import math

from ...core import recording
from ...core.array import GPUArray
from ...core.base import is_pinned, view_of
from ...kernels import scatter as kernels
from ...trace.dtypes import Unsupported
from ...trace.layout import Shape, broadcast, dense, reshaped
from ...trace.ops import Opcode
from ...trace.overlap import overlaps_itself
from ..statistics.binning import last_of_keys
from ..ufunc.call import select
from .advanced import AdvancedIndex, permuted, restrided
from .masks import POSITION

# With at most this many rows for each update, a pass over all the rows costs less than a hash table.
MAX_ROWS_PER_UPDATE = 4


def shaped(array: GPUArray, shape: Shape) -> GPUArray:
    """`reshape`, without the dispatch."""
    if array.shape == shape:
        return array
    layout = reshaped(array._layout, shape)
    if layout is None:
        array, layout = recording.copy(array, dense(array.dtype, array.shape)), dense(array.dtype, shape)
    return view_of(array, layout)


def as_rows(advanced: AdvancedIndex, value: GPUArray) -> GPUArray:
    """A value that broadcasts to what is picked, as one row for each pick."""
    shape, rank, place = advanced.result_shape, len(advanced.shape), advanced.place
    if value.ndim > len(shape) or any(
        n not in (1, m) for n, m in zip(value.shape[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(
            f"shape mismatch: value array of shape {value.shape} "
            f"could not be broadcast to indexing result of shape {shape}"
        )
    if 0 in shape:
        return value
    value = view_of(value, broadcast(value._layout, shape))
    if place:
        value = permuted(
            value, [*range(place, place + rank), *range(place), *range(place + rank, len(shape))]
        )
    return shaped(value, (math.prod(advanced.shape), *advanced.row_shape))


def covers_most(advanced: AdvancedIndex) -> bool:
    return math.prod(advanced.extents) <= MAX_ROWS_PER_UPDATE * math.prod(advanced.shape)


def flat(numbers: GPUArray) -> GPUArray:
    return shaped(numbers, (numbers.size,))


def owners_of(keys: GPUArray) -> GPUArray:
    """For each key, the last place that has the same."""
    return recording.call(kernels.find_owners, dense(POSITION, keys.shape), [keys])


def check_writable(array: GPUArray) -> None:
    if not array.flags.writeable:
        raise ValueError("assignment destination is read-only")
    if is_pinned(array) or overlaps_itself(array._layout):
        raise Unsupported("the destination can only be written on the host")


def scatter(advanced: AdvancedIndex, moves: GPUArray, rows: GPUArray, owners: GPUArray | None = None) -> None:
    """Write rows of the target's dtype. Those that meet must be equal, unless `owners` decides."""
    operands = [moves, rows] if owners is None else [moves, rows, owners]
    recording.call_in_place(kernels.scatter, advanced.view, operands, len(advanced.indices))


def write_rows(advanced: AdvancedIndex, value: GPUArray) -> None:
    """`value` has the target's dtype, and broadcasts to what is picked."""
    view, rows = advanced.view, as_rows(advanced, value)
    if 0 in advanced.result_shape:
        return
    if advanced.distinct or rows.strides[0] == 0:
        scatter(advanced, flat(advanced.moves()), rows)
    elif covers_most(advanced):
        last = last_of_keys(flat(advanced.row_numbers()), math.prod(advanced.extents))
        last = shaped(last, advanced.extents + (1,) * len(advanced.row_shape))
        layout = dense(POSITION, last.shape)
        moves = recording.record_map(layout, Opcode("row_before"), [last, rows._layout.steps[0]])
        source = restrided(rows, view.shape, (0,) * len(advanced.extents) + rows.strides[1:])
        written = recording.gather(
            source, view_of(moves, broadcast(moves._layout, view.shape)), view._layout.order
        )
        recording.assign(view, select(last, written, view, view.dtype))
    else:
        moves = flat(advanced.moves())
        scatter(advanced, moves, rows, owners_of(moves))
