"""The least and greatest values of integer arrays, where what core/ranges.py can derive is not enough."""

from collections.abc import Sequence

import numpy

from ..core import recording
from ..core.array import GPUArray
from ..core.instances import host_view, is_small
from ..core.ranges import Range, declare_range, known_range
from ..trace.layout import dense
from .stages import stage, summary


@stage
def _measure(*arrays: GPUArray) -> GPUArray:
    results = recording.empty(arrays[0]._storage.tape, dense(numpy.dtype(numpy.int64), (len(arrays), 2)))
    for row, array in enumerate(arrays):
        for column, ufunc in enumerate((numpy.minimum, numpy.maximum)):
            found = recording.reduce(ufunc, array, tuple(range(array.ndim)), array.dtype)
            recording.assign(results[row, column, ...], found)
    return results


def extremes(arrays: Sequence[GPUArray]) -> list[Range]:
    """The least and greatest value of each array, whose dtype int64 must hold. It waits once at most."""
    found: list[Range] = []
    unknown: list[int] = []
    for array in arrays:
        node = array._storage.node
        known = node and recording.facts(node).get(("extremes", array._layout, array._offset))
        if not known and is_small(array):
            host = host_view(array)
            known = _remember(array, int(host.min()), int(host.max()))
        if not known:
            unknown.append(len(found))
        found.append(known or (0, 0))
    if unknown:
        measured = summary(_measure(*[arrays[place] for place in unknown]))
        for place, (low, high) in zip(unknown, measured.tolist(), strict=True):
            found[place] = _remember(arrays[place], low, high)
    return found


def range_against(array: GPUArray, stop: int) -> Range:
    """Bounds that are exact unless they show that every element is in `range(stop)`."""
    low, high = known_range(array)
    return (low, high) if low >= 0 and high < stop else extremes([array])[0]


def _remember(array: GPUArray, low: int, high: int) -> Range:
    if (node := array._storage.node) is not None:
        declare_range(array, low, high)
        recording.facts(node)["extremes", array._layout, array._offset] = low, high
    return low, high
