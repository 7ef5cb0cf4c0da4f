"""The least and greatest values of integer arrays, where what core/ranges.py can derive is not enough."""

from collections.abc import Sequence

import numpy

from ...core import recording
from ...core.analysis import analysis_of, recall, remember
from ...core.array import GPUArray
from ...core.base import covers_storage, current_node, host_view, offset_of, storage_layout, tape_for, view_of
from ...core.ranges import Range, declare_range, known_range
from ...core.transfer import summary
from ...dispatch import captured, is_small
from ...trace.layout import dense

# Finding the extremes of this many elements takes about as long as a wait.
ELEMENTS_PER_WAIT = 1 << 23


@captured
def _measure(*arrays: GPUArray) -> GPUArray:
    results = recording.empty(tape_for(arrays[0]), dense(numpy.dtype(numpy.int64), (len(arrays), 2)))
    for row, array in enumerate(arrays):
        for column, ufunc in enumerate((numpy.minimum, numpy.maximum)):
            found = recording.reduce(ufunc, array, tuple(range(array.ndim)), array.dtype)
            recording.assign(results[row, column, ...], found)
    return results


def _is_due_whole(view: GPUArray) -> bool:
    """Whether so many of its storage's views have cost a wait that bounds on all of it will pay, as for batches."""
    node, whole = current_node(view), storage_layout(view)
    if node is None or whole.dtype != view.dtype or covers_storage(view):
        return False
    analysis = analysis_of(node)
    analysis["waits"] = waits = analysis.get("waits", 0) + 1
    return waits == 2 + whole.size // ELEMENTS_PER_WAIT


def extremes(arrays: Sequence[GPUArray]) -> list[Range]:
    """The least and greatest value of each array, whose dtype int64 must hold. It waits once at most."""
    found: list[Range] = []
    unknown: list[int] = []
    for array in arrays:
        known = recall(array, "extremes")
        if not known and is_small(array):
            host = host_view(array)
            known = _remember(array, int(host.min()), int(host.max()))
        if not known:
            unknown.append(len(found))
        found.append(known or (0, 0))
    if unknown:
        views = [arrays[place] for place in unknown]
        views += [
            view_of(view, storage_layout(view), -offset_of(view)) for view in views if _is_due_whole(view)
        ]
        measured = zip(views, summary(_measure(*views)).tolist(), strict=True)
        ranges = [_remember(view, low, high) for view, (low, high) in measured]
        for place, bounds in zip(unknown, ranges, strict=False):
            found[place] = bounds
    return found


def range_against(array: GPUArray, stop: int) -> Range:
    """Bounds that are exact unless they show that every element is in `range(stop)`."""
    low, high = known_range(array)
    return (low, high) if low >= 0 and high < stop else extremes([array])[0]


def _remember(array: GPUArray, low: int, high: int) -> Range:
    declare_range(array, low, high)
    return remember(array, "extremes", (low, high))
