"""Functions of sampled data: derivatives, integrals, interpolation, phases and convolution."""

import math
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from ...core import recording
from ...core.array import GPUArray
from ...core.constructors import relayout
from ...dispatch import current_tape, implements
from ...dispatch.arguments import as_array, as_operand, check_cast
from ...kernels import correlate as sliding
from ...trace.dtypes import Unsupported, glsl_type
from ...trace.layout import dense
from ...trace.ops import Opcode
from ...trace.support import require
from ..sorting.sort import in_order, orderable, searchsorted

# A convolution with fewer results than this is better shared out as a reduction.
MIN_TILED_OUTPUTS = 128


def _along(axis: int, start: int | None, stop: int | None) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(start, stop))


def _spacing(given: Any, f: GPUArray, axis: int) -> Any:
    """One step, or the steps between coordinates, shaped to broadcast along the axis."""
    if numpy.ndim(given) == 0:
        return as_operand(given)
    coordinates = as_array(given)
    if coordinates.shape != (f.shape[axis],):
        raise ValueError("distances must be scalars, or 1d and of the length of the corresponding dimension")
    steps = numpy.diff(coordinates.astype(float) if coordinates.dtype.kind in "iu" else coordinates)
    # Even steps have a formula of their own, which a NaN at the point itself does not reach.
    return steps[0] if (steps == steps[:1]).all() else steps.reshape(-1, *[1] * (f.ndim - axis - 1))


def _derivative(f: GPUArray, axis: int, steps: Any, edge_order: int) -> GPUArray:
    def values(start: int | None, stop: int | None) -> Any:
        return f[_along(axis, start, stop)]

    result, is_even = numpy.empty_like(f), numpy.ndim(steps) == 0
    if is_even:
        inside = (values(2, None) - values(None, -2)) / (2.0 * steps)
    else:
        # The slope of the parabola through each three points.
        back, on = steps[:-1], steps[1:]
        inside = -on / (back * (back + on)) * values(None, -2) + (on - back) / (back * on) * values(1, -1)
        inside = inside + back / (on * (back + on)) * values(2, None)
    result[_along(axis, 1, -1)] = inside
    for direction in 1, -1:
        inward = (*[slice(None)] * axis, slice(None, None, direction))
        end, second, third = (f[inward][_along(axis, k, k + 1)] for k in range(3))
        near, far = (steps, steps) if is_even else (steps[::direction][:1], steps[::direction][1:2])
        if edge_order == 1:
            slope = (second - end if direction > 0 else end - second) / near
        else:
            span = near + far
            slope = span / (near * far) * second - (near + span) / (near * span) * end
            slope = direction * (slope - near / (far * span) * third)
        result[inward][_along(axis, 0, 1)] = slope
    return result


@implements(numpy.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    f = orderable(f)
    axes = tuple(range(f.ndim)) if axis is None else normalize_axis_tuple(axis, f.ndim)
    if len(varargs) != len(axes):
        if varargs and (len(varargs) > 1 or numpy.ndim(varargs[0])):
            raise TypeError("invalid number of arguments")
        varargs = (varargs or (1.0,)) * len(axes)
    if edge_order not in (1, 2) or f.dtype == bool or not axes or min(f.shape[k] for k in axes) <= edge_order:
        raise Unsupported("NumPy judges these arguments")
    f = f if f.dtype.kind in "fc" else f.astype(float)
    spacings = [_spacing(given, f, k) for given, k in zip(varargs, axes, strict=True)]
    results = tuple(_derivative(f, k, steps, edge_order) for k, steps in zip(axes, spacings, strict=True))
    return results if len(results) > 1 else results[0]


@implements(numpy.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    y = orderable(y)
    if not -y.ndim <= axis < y.ndim:
        raise IndexError("list assignment index out of range")
    if x is None:
        widths = as_operand(dx)
    elif (x := as_array(x)).ndim == 1:
        widths = numpy.diff(x).reshape(-1, *[1] * (y.ndim - axis % y.ndim - 1))
    else:
        widths = numpy.diff(x, axis=axis)
    heights = y[_along(axis % y.ndim, 1, None)] + y[_along(axis % y.ndim, None, -1)]
    return (widths * heights / 2.0).sum(axis)


def _interpolate(x: GPUArray, xp: GPUArray, fp: GPUArray, below: GPUArray, left: Any, right: Any) -> Any:
    if xp.size == 1:
        inside = fp[0]
    else:
        start = numpy.clip(below, 0, xp.size - 2)
        ends = [table[start] for table in (xp[:-1], xp[1:], fp[:-1], fp[1:])]
        inside = recording.record_map(dense(x.dtype, x.shape), Opcode("interpolate"), [x, *ends], cost=30)
    left, right = fp[0] if left is None else left, fp[-1] if right is None else right
    return numpy.where(x > xp[-1], right, numpy.where(x < xp[0], left, inside))


@implements(numpy.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    x, xp, fp = orderable(x), orderable(xp), orderable(fp)
    if xp.ndim != 1 or xp.shape != fp.shape or period == 0:
        raise Unsupported("NumPy judges these arguments")
    for coordinates in x, xp:
        check_cast(coordinates.dtype, numpy.dtype(float), "safe")
    x, xp = x.astype(float, copy=False), xp.astype(float, copy=False)
    fp = fp.astype(complex if fp.dtype.kind == "c" else float, copy=False)
    if period is not None:
        period, left, right = abs(period), None, None
        x, xp = x % period, xp % period
        order = numpy.argsort(xp)
        xp, fp = xp[order], fp[order]
        xp = numpy.concatenate([xp[-1:] - period, xp, xp[:1] + period])
        fp = numpy.concatenate([fp[-1:], fp, fp[:1]])
    below = searchsorted(xp, x, "right") - 1
    ends = [None if end is None else fp.dtype.type(end) for end in (left, right)]
    parts = []
    for part, missing in ((numpy.real, numpy.nan), (numpy.imag, 0.0))[: 1 + (fp.dtype.kind == "c")]:
        values = _interpolate(x, xp, part(fp), below, *(end if end is None else part(end) for end in ends))
        parts.append(numpy.where(numpy.isnan(x), missing, values) if xp.size > 1 else values)
    result = parts[0] if len(parts) == 1 else numpy.stack(parts, -1).copy().view(complex)[..., 0]
    return in_order(as_array(result))


@implements(numpy.unwrap)
def unwrap(p: Any, discont: Any = None, axis: Any = -1, *, period: Any = 2 * math.pi) -> Any:
    p = orderable(p)
    if numpy.ndim(period) or numpy.ndim(discont) or p.ndim == 0:
        raise Unsupported("NumPy judges these arguments")
    axis = normalize_axis_index(axis, p.ndim)
    dtype = numpy.result_type(p.dtype, period)
    if dtype.kind == "u":
        raise Unsupported("NumPy judges a period that cannot be negated")
    # Later versions of NumPy convert integers first. In the earlier ones, their differences wrap.
    if p.dtype.kind in "iu" and numpy.unwrap(numpy.array([1, 0], numpy.uint8))[1] == 0:
        p = p.astype(dtype, copy=False)
    steps = numpy.diff(p, axis=axis)
    half = period // 2 if dtype.kind in "iu" else period / 2
    low = -half
    wrapped = numpy.remainder(steps - low, period) + low
    if 2 * half == period:
        # A step of half a period keeps its direction.
        wrapped = numpy.where((wrapped == low) & (steps > 0), half, wrapped)
    jumps = numpy.where(abs(steps) < (period / 2 if discont is None else discont), 0, wrapped - steps)
    result = p.astype(dtype)
    result[_along(axis, 1, None)] = p[_along(axis, 1, None)] + numpy.cumsum(jumps, axis)
    return result


def _vectors(a: Any, v: Any, mode: Any) -> tuple[GPUArray, GPUArray]:
    a, v = orderable(a), orderable(v)
    if a.ndim != 1 or v.ndim != 1 or mode not in ("valid", "same", "full"):
        raise Unsupported("NumPy judges these arguments")
    dtype = numpy.promote_types(a.dtype, v.dtype)
    return a.astype(dtype, copy=False), v.astype(dtype, copy=False)


def _slide(signal: GPUArray, taps: GPUArray, mode: str, same_lead: int) -> GPUArray:
    """The sums of products of the taps with each window of a signal that is no shorter."""
    n, m, dtype = signal.size, taps.size, signal.dtype
    lead, outputs = {"valid": (0, n - m + 1), "same": (same_lead, n), "full": (m - 1, n + m - 1)}[mode]
    if mode == "valid" and outputs < MIN_TILED_OUTPUTS:
        return sliding_window_view(signal, m) @ taps
    working = numpy.dtype(numpy.float32) if dtype == numpy.float16 else dtype
    require(current_tape().device, f"multiply_add_{glsl_type(working)}")
    count = sliding.parts(current_tape().device.stream.capabilities, working, outputs, m)
    parts = recording.call(sliding.correlate, dense(working, (count, outputs)), [signal, taps], lead)
    sums = recording.reduce(numpy.add, parts, (0,), working) if count > 1 else parts
    return relayout(sums, dense(working, (outputs,))).astype(dtype, copy=False)


@implements(numpy.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> GPUArray:
    a, v = _vectors(numpy.atleast_1d(as_array(a)), numpy.atleast_1d(as_array(v)), mode)
    signal, taps = (a, v) if a.size >= v.size else (v, a)
    return _slide(signal, taps[::-1], mode, taps.size // 2)


@implements(numpy.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> GPUArray:
    a, v = _vectors(a, v, mode)
    if a.size >= v.size:
        return _slide(a, v.conj(), mode, v.size // 2)
    return _slide(v.conj()[::-1], a[::-1], mode, (a.size - 1) // 2)
