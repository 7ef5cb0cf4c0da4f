"""`pad`. The modes that copy elements are one gather; the others join new edges on, an axis at a time."""

import math
from typing import Any

import numpy

from ...core import recording
from ...core.array import GPUArray
from ...core.ranges import declare_range
from ...core.transfer import to_host
from ...dispatch import current_tape, implements, leave_small
from ...dispatch.arguments import as_array
from ...trace.dtypes import LeftToHost, NoWork
from ...trace.layout import dense
from ...trace.ops import Opcode
from ..indexing.advanced import AdvancedIndex, counting
from ..indexing.masks import POSITION
from .repeat import in_own_order

_STATISTICS = {"maximum": numpy.max, "minimum": numpy.min, "mean": numpy.mean, "median": numpy.median}
_OPTIONS = {
    **dict.fromkeys(("edge", "wrap", "empty")),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(_STATISTICS, "stat_length"),
    "constant": "constant_values",
    "linear_ramp": "end_values",
}

Pair = tuple[Any, Any]


def _pairs(value: Any, ndim: int) -> list[Pair]:
    """One value for before and one for after each axis."""
    value = to_host(value) if type(value) is GPUArray else numpy.asarray(value)
    if value.ndim < 3 and value.size <= 2 and value.shape != (2, 1):
        return [(value.flat[0], value.flat[-1])] * ndim
    return [tuple(pair) for pair in numpy.broadcast_to(value, (ndim, 2)).tolist()]


def _sources(mode: str, n: int, width: Pair, axis: int, ndim: int) -> GPUArray:
    """Which element each one along a padded axis is a copy of."""
    places = counting(n + sum(width), axis, ndim)
    if not any(width):
        return places
    if mode == "edge" or n == 1:
        opcode, operands = Opcode("nearest_inside"), [width[0], n - 1]
    else:
        period = {"wrap": n, "reflect": 2 * n - 2, "symmetric": 2 * n}[mode]
        opcode, operands = Opcode("periodic", "", (max(width) < n,)), [-width[0] % period, period]
        operands += [period - (mode == "symmetric")] * (mode != "wrap")
    types = ["u32"] * (1 + len(operands))
    sources = recording.record_map(
        dense(POSITION, places.shape), opcode, [places, *operands], types, "u32", 4
    )
    declare_range(sources, 0, n - 1)
    return sources


def _copied(a: GPUArray, widths: list[Pair], mode: str) -> GPUArray:
    count = max([axis + 1 for axis, width in enumerate(widths) if any(width)], default=1)
    indices = [_sources(mode, a.shape[axis], widths[axis], axis, count) for axis in range(count)]
    return AdvancedIndex(a, indices, tuple(index.size for index in indices)).read(True)


def _reflected_odd(a: Any, width: Pair, skip: int) -> Any:
    """Along the first axis. `skip` is 1 where the edge itself is not repeated."""
    (before, after), n = width, len(a)
    if n == 1:
        return _copied(as_array(a), [width], "edge")
    while before or after:
        reach = (len(a) - skip) // (n - skip) * (n - skip)
        first, last = min(before, reach), min(after, reach)
        pieces = [2 * a[:1] - a[skip : skip + first][::-1], a, 2 * a[-1:] - a[::-1][skip : skip + last]]
        a = numpy.concatenate([piece.astype(a.dtype, copy=False) for piece in pieces])
        before, after = before - first, after - last
    return a


def _constant(value: Any, dtype: Any) -> Any:
    converted = numpy.empty(1, dtype)
    converted[...] = value
    return converted[0]


def _new_edge(a: Any, mode: str, width: int, option: Any, is_last: bool) -> Any:
    """What goes before or after the first axis."""
    shape = (width, *a.shape[1:])
    if mode == "constant":
        return numpy.full(shape, _constant(option, a.dtype), like=a)
    if mode == "linear_ramp":
        edge = a[-1 if is_last else 0, ...]
        return numpy.linspace(option, edge, width, False, dtype=a.dtype)[:: -1 if is_last else 1]
    length = len(a) if option is None else min(len(a), int(numpy.round(option)))
    value = _STATISTICS[mode](a[-length:] if is_last else a[:length], axis=0, keepdims=True)
    return numpy.broadcast_to((value.round() if a.dtype.kind in "iu" else value).astype(a.dtype), shape)


@implements(numpy.pad, always=True, scalar=False)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    shape = numpy.shape(array)
    if type(pad_width) is dict:
        by_axis = {range(len(shape))[axis]: width for axis, width in pad_width.items()}
        pad_width = [numpy.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(len(shape))]
    if numpy.asarray(pad_width).dtype.kind != "i" or not shape or 0 in shape:
        raise NoWork("NumPy judges these arguments")
    widths = [(int(before), int(after)) for before, after in _pairs(pad_width, len(shape))]
    padded = tuple(n + sum(width) for n, width in zip(shape, widths, strict=True))
    leave_small(math.prod(padded) if min(map(min, widths)) >= 0 else 0, array)
    if callable(mode):
        raise LeftToHost("the mode is a Python function of each row")
    if mode not in _OPTIONS or options.keys() - {_OPTIONS[mode]}:
        raise NoWork("NumPy has the error for this")
    a, option = as_array(array), options.get(_OPTIONS[mode] or "", None if mode in _STATISTICS else 0)
    if mode in _STATISTICS and any(
        n is not None and numpy.round(n) <= 0 for pair in _pairs(option, a.ndim) for n in pair
    ):
        raise NoWork("NumPy judges this length")
    is_odd = mode in ("reflect", "symmetric") and option == "odd"
    if mode in ("edge", "wrap", "reflect", "symmetric") and not is_odd:
        return in_own_order(
            _copied(a.T, widths[::-1], mode).T if a.flags.fnc else _copied(a, widths, mode), a
        )
    if mode in ("constant", "empty") and numpy.size(option) == 1:
        layout = dense(a.dtype, padded, tuple(range(a.ndim))[:: -1 if a.flags.fnc else 1])
        result = recording.full(current_tape(), layout, _constant(_pairs(option, 1)[0][0], a.dtype))
        recording.assign(result[tuple(slice(w[0], w[0] + n) for w, n in zip(widths, shape, strict=True))], a)
        return result
    result = a
    for axis, (width, pair) in enumerate(zip(widths, _pairs(option, a.ndim), strict=True)):
        result = result.swapaxes(0, axis)
        if is_odd:
            result = _reflected_odd(result, width, int(mode == "reflect"))
        else:
            before, after = (
                [_new_edge(result, mode, width[k], pair[k], k == 1)] if width[k] else [] for k in (0, 1)
            )
            result = numpy.concatenate([*before, result, *after])
        result = result.swapaxes(0, axis)
    return in_own_order(result, a)
