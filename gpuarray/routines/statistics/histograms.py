"""`bincount` and the histograms."""

import math
import operator
from typing import Any

import numpy

from ...core import recording
from ...core.array import GPUArray
from ...core.constructors import from_node
from ...core.ranges import declare_range
from ...core.transfer import summary, to_host
from ...dispatch import captured, current_tape, implements
from ...dispatch.arguments import as_array, check_cast
from ...trace.dtypes import DType, NoWork, Unsupported, glsl_type
from ...trace.layout import MAX_ELEMENTS, dense
from ...trace.ops import Opcode
from ...trace.support import checked
from ..indexing.advanced import AdvancedIndex
from ..indexing.bounds import range_against
from ..indexing.masks import POSITION
from ..indexing.scatter import flat, shaped
from ..indexing.take import as_indices
from .binning import count_keys, total_by_key

_INTP, _FLOAT = numpy.dtype(numpy.intp), numpy.dtype(float)


@captured
def _tally(keys: GPUArray, weights: GPUArray | None, bins: int, dtype: DType) -> GPUArray:
    if bins > MAX_ELEMENTS // 4:
        raise Unsupported("there are too many bins")
    if weights is None:
        return recording.copy(count_keys(flat(keys), bins), dense(dtype, (bins,)))
    totals = total_by_key(numpy.add, flat(keys), shaped(weights, (keys.size, 1)), bins, dtype)
    return (shaped(totals, (bins,)) + dtype.type(0)).astype(dtype, copy=False)


@implements(numpy.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> GPUArray:
    if numpy.ndim(x) != 1 or len(x) == 0:
        raise NoWork("NumPy judges this input")
    x, bins = as_indices(x), operator.index(minlength)
    if bins < 0:
        raise ValueError("'minlength' must not be negative")
    if weights is not None:
        weights = as_array(weights)
        check_cast(weights.dtype, _FLOAT, "safe")
        if weights.shape != x.shape:
            raise ValueError("The weights and list don't have the same length.")
    low, high = range_against(x, bins)
    if low < 0:
        raise ValueError("'list' argument must have no negative elements")
    return _tally(x, weights, max(bins, high + 1), _INTP if weights is None else _FLOAT)


def _samples(a: Any, weights: Any) -> tuple[GPUArray, GPUArray | None]:
    a = as_array(a)
    if a.size == 0 or a.dtype.kind == "c":
        raise NoWork("there is nothing to count") if a.size == 0 else Unsupported("the samples are complex")
    if a.dtype == bool:
        numpy.histogram_bin_edges(numpy.zeros(1, bool), 1)  # for its warning
        a = a.astype(numpy.uint8)
    if weights is not None:
        weights = as_array(weights)
        if weights.shape != a.shape:
            raise ValueError("weights should have the same shape as a.")
    return a, weights


@captured
def _least_and_greatest(a: GPUArray, axis: int | None) -> Any:
    return numpy.stack([a.min(axis), a.max(axis)])


def _ends(a: GPUArray, axis: int | None = None) -> Any:
    """The least and the greatest, on the host. They stand in for all the samples when NumPy makes edges."""
    return summary(_least_and_greatest(a, axis))


def _estimated_bins(a: GPUArray, name: str, range: Any) -> int:
    """How many bins one of NumPy's named rules asks for."""
    if name not in ("auto", "fd", "doane", "scott", "rice", "sturges", "sqrt"):
        raise Unsupported(f"the rule {name!r} is not implemented on the device")
    ends = _ends(a) if range is None else numpy.empty(0, a.dtype)
    first, last = map(float, numpy.histogram_bin_edges(ends, 1, range))
    if range is not None:
        a = as_array(a[(a >= range[0]) & (a <= range[1])])
        if a.size == 0:
            return 1
        ends = _ends(a)
    n, spread = a.size, float(ends[1]) - float(ends[0])
    if a.dtype.kind == "f":
        spread = ends[1] - ends[0]
    sturges, root = spread / (numpy.log2(n) + 1), spread / numpy.sqrt(n)
    if name in ("auto", "fd"):
        upper, lower = to_host(as_array(numpy.percentile(a, [75, 25])))
        width = 2 * (upper - lower) * n ** (-1 / 3)
        if name == "auto" and numpy.lib.NumpyVersion(numpy.__version__) >= "2.3.0":
            width = min(max(width, root / 2), sturges)
        elif name == "auto":
            width = min(width, sturges) if width else sturges
    elif name == "scott":
        width = (24 * math.sqrt(math.pi) / n) ** (1 / 3) * to_host(as_array(a.std()))[()]
    elif name == "doane":
        width = 0
        if n > 2 and (deviation := float(a.std())) > 0:
            skew = float((((a - a.mean()) / deviation) ** 3).mean())
            error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
            width = spread / (1 + numpy.log2(n) + numpy.log2(1 + abs(skew) / error))
    else:
        width = {"sturges": sturges, "sqrt": root, "rice": spread / (2 * n ** (1 / 3))}[name]
    if not width:
        return 1
    whole = last - first if range is not None or not spread else spread
    return math.ceil(whole / (max(width, 1) if a.dtype.kind in "iu" else width))


def _edges(a: GPUArray, bins: Any, range: Any, weights: Any) -> tuple[Any, bool]:
    """The edges on the host, and whether they are evenly spaced."""
    if isinstance(bins, str):
        if weights is not None:
            raise TypeError("Automated estimation of the number of bins is not supported for weighted data")
        bins = _estimated_bins(a, bins, range)
    bins = to_host(bins) if type(bins) is GPUArray else bins
    even = numpy.ndim(bins) == 0
    ends = _ends(a) if even and range is None else numpy.empty(0, a.dtype)
    return numpy.histogram_bin_edges(ends, bins, range), even


def _plain(range: Any) -> Any:
    """A range without device arrays in it."""
    if type(range) in (list, tuple):
        return [_plain(item) for item in range]
    return to_host(range)[()] if type(range) is GPUArray else range


def _given(edges: Any) -> GPUArray:
    """The edges on the device, like the counts. A call whose results are all there can be captured."""
    tape, host = current_tape(), numpy.array(edges)
    layout = checked(tape.device, dense(host.dtype, host.shape))
    return from_node(tape, tape.upload(layout, host.view(numpy.uint8)))


@implements(numpy.histogram_bin_edges)
def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> GPUArray:
    a, weights = _samples(a, weights)
    return _given(_edges(a, bins, _plain(range), weights)[0])


def _can_guess(edges: Any) -> bool:
    """Whether evenly spaced edges put a guess from their spacing at most one off."""
    first, last, limits = float(edges[0]), float(edges[-1]), numpy.finfo(edges.dtype)
    working = numpy.finfo(numpy.result_type(edges, numpy.float32))
    error = max(float(limits.eps) * max(abs(first), abs(last)), float(working.tiny))
    return 16 * error * len(edges) < last - first < float(working.max)


def _bin_numbers(a: GPUArray, table: GPUArray, guesses: bool) -> GPUArray:
    """The bin of each sample that lies between the outer edges; the last bin has both of its own."""
    bins, working = len(table) - 1, numpy.result_type(table.dtype, numpy.float32)
    if not guesses:
        return as_array((numpy.searchsorted(table, a, "right").astype(POSITION) - 1).clip(0, bins - 1))
    layout, own, wide = dense(POSITION, a.shape, a._layout.order), glsl_type(table.dtype), glsl_type(working)
    scale = bins / numpy.subtract(table[-1], table[0], dtype=working)
    guess = recording.record_map(
        layout, Opcode("guess_bin", wide), [a, table[0], scale, bins - 1], (own, own, wide, "i32"), cost=4
    )
    # The two edges beside the guess put it right.
    declare_range(guess, 0, bins - 1)
    lower, upper = (AdvancedIndex(side, [guess], guess.shape).read() for side in (table, table[1:]))
    types = "i32", own, own, own, "i32"
    return recording.record_map(
        layout, Opcode("correct_bin", own), [guess, a, lower, upper, bins - 1], types, cost=4
    )


def _keys(numbers: GPUArray, inside: GPUArray, bins: int) -> GPUArray:
    """In as few bytes as will do, with `bins` for a sample that is dropped."""
    layout = dense(numpy.min_scalar_type(bins), numbers.shape)
    return recording.record_map(
        layout, Opcode("either"), [inside, numbers, bins], ("b8", "u32", "u32"), "u32"
    )


@captured
def _counts(a: GPUArray, weights: GPUArray | None, table: GPUArray, guesses: bool, range: Any) -> GPUArray:
    first, last = (table[0], table[-1]) if range is None else range
    keys = _keys(_bin_numbers(a, table, guesses), (a >= first) & (a <= last), len(table) - 1)
    return _tally(keys, weights, len(table) - 1, _INTP if weights is None else weights.dtype)


@implements(numpy.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Any, GPUArray]:
    (a, weights), range = _samples(a, weights), _plain(range)
    edges, even = _edges(a, bins, range, weights)
    if len(edges) < 2:
        raise NoWork("there are no bins")
    range, table = range if even and range is not None and range[0] != range[1] else None, _given(edges)
    counts = _counts(a, weights, table, even and _can_guess(edges), range)
    if density:
        counts = counts / numpy.diff(edges).astype(float) / counts.sum()
    return counts, table


def _axis_edges(ends: Any, bins: Any, range: Any) -> Any:
    if type(bins) is int and bins > 0 and range is None and -numpy.inf < ends[0] < ends[1] < numpy.inf:
        return numpy.linspace(*ends, bins + 1)
    return numpy.histogramdd(ends[:, None], [bins], [range])[1][0]


@captured
def _joint_counts(columns: GPUArray, weights: Any, tables: list[GPUArray], guesses: list[bool]) -> GPUArray:
    numbers: Any = 0
    inside: Any = True
    for column, table, flag in zip(columns, tables, guesses, strict=True):
        common = table.astype(numpy.result_type(column.dtype, table.dtype), copy=False)
        numbers = numbers * (len(table) - 1) + _bin_numbers(column, common, flag)
        inside = inside & (column >= table[0]) & (column <= table[-1])
    shape = tuple(len(table) - 1 for table in tables)
    return shaped(_tally(_keys(numbers, inside, math.prod(shape)), weights, math.prod(shape), _FLOAT), shape)


@implements(numpy.histogramdd)
def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Any, list[GPUArray]]:
    if getattr(sample, "ndim", 0) == 2:
        columns = as_array(sample).T
    else:
        columns = numpy.atleast_2d(as_array(sample))
    if columns.size == 0 or columns.ndim != 2 or columns.dtype.kind in "bc":
        raise NoWork("NumPy judges these samples")
    bins, range = _plain(bins), _plain(range)
    if weights is not None:
        weights = as_array(weights)
        check_cast(weights.dtype, _FLOAT, "safe")
        if weights.shape != columns.shape[1:]:
            raise ValueError("The weights and list don't have the same length.")
    each = list(bins) if numpy.iterable(bins) else [bins] * len(columns)
    if len(each) != len(columns):
        raise ValueError("The dimension of bins must be equal to the dimension of the sample x.")
    limits = [None] * len(each) if range is None else range
    if len(limits) != len(each):
        raise ValueError("range argument must have one entry per dimension")
    even = [numpy.ndim(own) == 0 for own in each]
    needs_ends = any(flag and limit is None for flag, limit in zip(even, limits, strict=True))
    ends = _ends(columns, 1).T if needs_ends else numpy.empty((len(each), 0), columns.dtype)
    edges = list(map(_axis_edges, ends, each, limits))
    shape = tuple(len(own) - 1 for own in edges)
    if not 0 < math.prod(shape) <= MAX_ELEMENTS:
        raise NoWork("NumPy judges these bins")
    tables = [_given(own) for own in edges]
    guesses = [flag and _can_guess(own) for flag, own in zip(even, edges, strict=True)]
    counts = _joint_counts(columns, weights, tables, guesses)
    if density:
        total = counts.sum()
        for axis, own in enumerate(edges):
            counts = counts / numpy.diff(own).reshape(-1, *[1] * (len(shape) - axis - 1))
        counts = counts / total
    return counts, tables


@implements(numpy.histogram2d)
def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Any, ...]:
    if len(x) != len(y):
        raise ValueError("x and y must have the same length.")
    if numpy.iterable(bins) and len(bins) not in (1, 2):
        bins = [bins, bins]
    counts, edges = histogramdd([as_array(x), as_array(y)], bins, range, density, weights)
    return counts, *edges
