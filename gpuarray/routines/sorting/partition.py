"""Order statistics without a full sort, and the partitions that they give."""

import functools
from typing import Any

import numpy
from numpy import ndarray
from numpy.lib.array_utils import normalize_axis_index

from ...core import recording
from ...core.array import GPUArray
from ...core.ranges import declare_range
from ...dispatch import implements
from ...dispatch.arguments import as_array, if_present
from ...kernels import radix_select
from ...kernels import sort as kernels
from ...trace.dtypes import NoWork, Unsupported
from ...trace.layout import dense
from .sort import INTP, are_short, check_in_place, orderable, packed, reorder, sort_rows


def _selects(rows: GPUArray, targets: int) -> bool:
    return targets <= radix_select.MAX_TARGETS and rows.dtype.kind != "c" and not are_short(rows)


def order_statistics(rows: GPUArray, ranks: Any) -> GPUArray:
    """`sort(rows)` at these places, which are in range: a vector for all rows, or one for each."""
    shape = len(rows), ranks.shape[-1]
    if _selects(rows, shape[1]):
        ranks = numpy.broadcast_to(as_array(ranks.astype(numpy.uint32)), shape)
        return recording.call(radix_select.select, dense(rows.dtype, shape), [packed(rows), ranks])
    if type(ranks) is GPUArray:
        declare_range(ranks, 0, rows.shape[1] - 1)
    return numpy.take_along_axis(sort_rows(rows), numpy.atleast_2d(ranks), 1)


def _partition_rows(kth: Any, rows: GPUArray, indices: bool) -> GPUArray:
    n = rows.shape[1]
    outside = [k for k in kth if not -n <= k < n]
    if outside:
        raise ValueError(f"kth(={outside[0] + n * (outside[0] < 0)}) out of bounds ({n})")
    ranks = sorted({k % n for k in kth})
    if not (0 < len(ranks) <= kernels.MAX_PIVOTS and _selects(rows, len(ranks))):
        return sort_rows(rows, indices)
    rows = packed(rows)
    pivots = order_statistics(rows, numpy.array(ranks))
    layout = dense(INTP if indices else rows.dtype, rows.shape)
    return recording.call(kernels.partition, layout, [rows, pivots], indices)


def _partition(
    indices: bool,
    a: Any,
    kth: Any,
    axis: Any = -1,
    kind: Any = "introselect",
    order: Any = None,
    **options: Any,
) -> Any:
    a, kth = orderable(a), numpy.asarray(kth)
    if kth.dtype.kind not in "iu" or kth.ndim > 1 or kind != "introselect" or order is not None:
        raise Unsupported("NumPy judges these arguments")
    if options:
        # NumPy judges them, and only its later versions know `descending`.
        numpy.partition([0], 0, **options)
    arrange = functools.partial(_partition_rows, kth.ravel().tolist())
    return reorder(a, axis, indices, options.get("descending"), arrange)


implements(numpy.partition)(functools.partial(_partition, False))
implements(numpy.argpartition, ndarray.argpartition)(functools.partial(_partition, True))


@implements(ndarray.partition)
def partition_in_place(a: GPUArray, kth: Any, axis: Any = -1, *args: Any, **options: Any) -> None:
    check_in_place(a, axis)
    recording.assign(a, _partition(False, a, kth, axis, *args, **options))


@implements(*if_present(numpy, "top_k"))
def top_k(a: Any, k: Any, /, *, axis: Any = -1, mode: Any = "largest", sorted: Any = True) -> Any:
    if k <= 0 or mode not in ("largest", "smallest"):
        raise NoWork("NumPy refuses these arguments, or has nothing to do")
    a, axis = (orderable(a).ravel(), 0) if axis is None else (orderable(a), axis)
    axis, descending = normalize_axis_index(axis, a.ndim), mode == "largest"
    places = _partition(True, a, k - 1, axis, descending=descending)[(slice(None),) * axis + (slice(k),)]
    if sorted:
        order = reorder(numpy.take_along_axis(a, places, axis), axis, True, descending)
        places = numpy.take_along_axis(places, order, axis)
    return numpy.take_along_axis(a, places, axis), places
