"""Distinct values and set operations, from sorts and searches."""

import functools
from typing import Any

import numpy
from numpy.lib import _arraysetops_impl
from numpy.lib.array_utils import normalize_axis_index

from ...core import recording
from ...core.array import GPUArray
from ...core.constructors import relayout
from ...core.ranges import declare_range, known_range
from ...dispatch import captured, current_tape, implements
from ...dispatch.arguments import as_array
from ...trace.dtypes import DType, NoWork, Unsupported, glsl_type
from ...trace.layout import MAX_ELEMENTS, dense
from ...trace.ops import Opcode
from ..indexing.advanced import AdvancedIndex
from ..indexing.bounds import extremes
from ..indexing.masks import POSITION, true_positions
from ..indexing.scatter import flat, write_rows
from ..statistics.binning import count_keys, last_of_keys
from .sort import INTP, argsort, in_order, orderable, search_rows, searchsorted, sort, sort_rows

# Up to this many test elements are compared one by one, in whatever kernel uses the answer.
MAX_COMPARED = 16
# From this many integers on, `unique` looks at their range, and counts them if they outnumber it this many times.
MIN_COUNTED, MIN_FILL = 1 << 16, 2


def _starts(differs: GPUArray) -> GPUArray:
    """From whether each element differs from the one before, where runs of equal elements start."""
    starts = recording.full(current_tape(), dense(numpy.dtype(bool), (differs.size + 1,)), True)
    if differs.size:
        recording.assign(starts[1:], as_array(differs))
    return starts


def _order_of_rows(table: GPUArray) -> GPUArray:
    """Sorts rows as words. Each round ranks every column and joins them in pairs, so wide rows take few."""
    columns = table.T
    while len(columns) > 1:
        ranks = search_rows(sort_rows(columns), columns)
        columns = ranks[::2] * len(table)
        columns[: len(ranks) // 2] += ranks[1::2]
    return argsort(columns[0])


@captured
def _runs(
    ar: GPUArray, axis: int | None, needs_order: bool, equal_nan: bool
) -> tuple[GPUArray, Any, GPUArray]:
    """The items in order, where they came from, and where each run of equal ones starts."""
    if axis is None or ar.ndim == 1:
        items = ar.reshape(-1)
        order = argsort(items) if needs_order else None
        ordered = sort(items) if order is None else as_array(items[order])
        differs = ordered[1:] != ordered[:-1]
        if equal_nan and ar.dtype.kind in "fc":
            differs &= ~numpy.isnan(ordered[:-1])
    else:
        items = numpy.moveaxis(ar, axis, 0)
        order = _order_of_rows(items.reshape(len(items), -1))
        ordered = as_array(items[order])
        differs = (ordered[1:] != ordered[:-1]).any(tuple(range(1, ar.ndim)))
    return ordered, order, _starts(differs)


def _span(ar: GPUArray) -> tuple[int, int] | None:
    """The least of a large array's integers and the length of their range, if a table of that pays."""
    if ar.dtype.kind not in "iu" or ar.dtype == numpy.uint64 or not MIN_COUNTED <= ar.size <= MAX_ELEMENTS:
        return None
    low, high = known_range(ar)
    if high - low >= ar.size // MIN_FILL:
        ((low, high),) = extremes([ar])
    return (low, high - low + 1) if high - low < ar.size // MIN_FILL else None


@captured
def _tallied(ar: GPUArray, low: int, span: int) -> tuple[GPUArray, GPUArray, GPUArray]:
    keys = recording.record_map(
        dense(POSITION, ar.shape), Opcode("subtract", "i64"), [ar, low], ["i64", "i64"], "i64"
    )
    tally = count_keys(flat(keys), span)
    return keys, tally, tally != 0


@captured
def _counted(
    keys: GPUArray, tally: GPUArray, places: GPUArray, low: int, dtype: DType, wanted: tuple[bool, ...]
) -> list[GPUArray]:
    """`unique`, without sorting."""
    index, inverse, counts = wanted
    declare_range(keys, 0, len(tally) - 1)
    results = [(places.astype(numpy.int64) + low).astype(dtype)]
    if index:
        results.append(keys.size - last_of_keys(flat(keys)[::-1], len(tally))[places].astype(INTP))
    if inverse:
        numbers = numpy.cumsum(tally != 0, dtype=POSITION) - 1
        results.append(AdvancedIndex(numbers, [keys], keys.shape).read(True).astype(INTP))
        declare_range(results[-1], 0, places.size - 1)
    return [*results, tally[places].astype(INTP)] if counts else results


@captured
def _inverse(order: GPUArray, starts: GPUArray) -> GPUArray:
    inverse = recording.empty(current_tape(), dense(INTP, order.shape))
    numbers = numpy.cumsum(starts, dtype=numpy.int32) - 1
    write_rows(AdvancedIndex(inverse, [order], order.shape, distinct=True), as_array(numbers).astype(INTP))
    return inverse


@implements(numpy.unique)
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Any = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    ar = orderable(ar)
    axis = None if axis is None else normalize_axis_index(axis, ar.ndim)
    if axis is None and (span := _span(ar)):
        keys, tally, present = _tallied(ar, *span)
        wanted = bool(return_index), bool(return_inverse), bool(return_counts)
        results = _counted(keys, tally, true_positions(present), span[0], ar.dtype, wanted)
        return tuple(results) if len(results) > 1 else results[0]
    ordered, order, starts = _runs(ar, axis, bool(return_index or return_inverse), equal_nan)
    places = numpy.flatnonzero(starts) if return_counts or ordered.ndim > 1 else starts
    values = ordered[places]
    results = [numpy.moveaxis(in_order(as_array(values)), 0, axis) if values.ndim > 1 else values]
    if order is not None and return_index:
        results.append(order[places])
    if order is not None and return_inverse:
        inverse = _inverse(order, starts)
        declare_range(inverse, 0, len(values) - 1)
        results.append(relayout(inverse, dense(INTP, ar.shape)) if axis is None else inverse)
    if return_counts:
        results.append(numpy.diff(places, append=len(ordered)))
    return tuple(results) if len(results) > 1 else results[0]


def _named_unique(result: Any, x: Any) -> Any:
    wanted = [field in result._fields for field in ("indices", "inverse_indices", "counts")]
    return result(*unique(x, *wanted, equal_nan=False))


implements(numpy.unique_all)(functools.partial(_named_unique, _arraysetops_impl.UniqueAllResult))
implements(numpy.unique_counts)(functools.partial(_named_unique, _arraysetops_impl.UniqueCountsResult))
implements(numpy.unique_inverse)(functools.partial(_named_unique, _arraysetops_impl.UniqueInverseResult))


@implements(numpy.unique_values, always=True)
def unique_values(x: Any) -> Any:
    """Sorted, even on the host. NumPy leaves the order open, but scikit-learn numbers its classes by it."""
    return numpy.unique(as_array(x), equal_nan=False)


def _not_less(ordered: GPUArray, values: GPUArray) -> GPUArray:
    """For each value, the first element that is not less, or else the last."""
    return ordered[searchsorted(ordered[:-1], values)]


@implements(numpy.isin, scalar=False)
def isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, *, kind: Any = None
) -> Any:
    element, tests = orderable(element), as_array(test_elements).reshape(-1)
    integers = element.dtype.kind in "biu" and tests.dtype.kind in "biu"
    glsl_type(tests.dtype)
    if kind not in (None, "sort", "table") or (kind == "table" and not integers):
        raise Unsupported("NumPy judges this kind")
    if tests.size == 0:
        return recording.full(current_tape(), dense(numpy.dtype(bool), element.shape), bool(invert))
    if kind == "table" and tests.dtype.kind == "i":
        low, high = extremes([tests])[0]
        if high - low > numpy.iinfo(tests.dtype).max:
            raise NoWork("NumPy has the error for this")
    if tests.size <= MAX_COMPARED or element.size == 1:
        found = (element[..., None] == tests).any(-1)
    else:
        common = numpy.promote_types(element.dtype, tests.dtype)
        # No dtype holds both int64 and uint64, so they are searched as bits and then compared as they are.
        wraps = integers and common.kind == "f"
        common = numpy.dtype(numpy.uint64) if wraps else common
        ordered = sort(tests.astype(common, copy=False))
        nearest = _not_less(ordered, element.astype(common, copy=False))
        found = (nearest.astype(tests.dtype) if wraps else nearest) == element
    return in_order(as_array(~found if invert else found))


def _members(values: Any, assume_unique: bool) -> Any:
    return as_array(values).reshape(-1) if assume_unique else numpy.unique(as_array(values))


@implements(numpy.union1d)
def union1d(ar1: Any, ar2: Any) -> Any:
    return numpy.unique(numpy.concatenate([as_array(ar1), as_array(ar2)], axis=None))


@captured
def _common(*pair: GPUArray) -> tuple[GPUArray, GPUArray]:
    """The first array in order, and where it first has each value that the second has too."""
    first, second = (sort(ar.astype(numpy.result_type(*pair), copy=False), None) for ar in pair)
    return first, _starts(first[1:] != first[:-1]) & (_not_less(second, first) == first)


@captured
def _lone(*pair: GPUArray) -> tuple[GPUArray, GPUArray]:
    """Both arrays in one order, and where that has values that come once."""
    both = sort(numpy.concatenate(pair))
    starts = _starts(both[1:] != both[:-1])
    return both, starts & numpy.roll(starts, -1)


@implements(numpy.intersect1d)
def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    if not return_indices:
        ordered, kept = _common(orderable(ar1), orderable(ar2))
        return ordered[kept]
    (first, first_places), (second, second_places) = (numpy.unique(as_array(ar), True) for ar in (ar1, ar2))
    both = numpy.concatenate([first, second])
    order = numpy.argsort(both, stable=True)
    both, origins = both[order], numpy.concatenate([first_places, second_places])[order]
    pairs = numpy.flatnonzero(both[:-1] == both[1:])
    return both[pairs], origins[pairs], origins[1:][pairs]


@implements(numpy.setxor1d)
def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    both, kept = _lone(_members(ar1, assume_unique), _members(ar2, assume_unique))
    return both[kept]


@implements(numpy.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    members = _members(ar1, assume_unique)
    return members[numpy.isin(members, as_array(ar2), invert=True)]


@implements(numpy.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    ary = orderable(ary).reshape(-1)
    steps = ary[1:] - ary[:-1]
    if to_begin is None and to_end is None:
        return steps
    pieces = [as_array(piece) for piece in (to_begin, steps, to_end) if piece is not None]
    return numpy.concatenate(pieces, axis=None, dtype=ary.dtype)
