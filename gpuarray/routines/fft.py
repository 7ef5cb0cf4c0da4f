"""`numpy.fft`."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
import numpy.fft
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..core import recording
from ..core.array import GPUArray
from ..core.base import view_of
from ..dispatch import current_tape, implements
from ..dispatch.arguments import as_array, deliver
from ..kernels.fft import passes as kernel
from ..kernels.fft.butterflies import unit_roots
from ..kernels.fft.passes import Holds, Transform
from ..kernels.fft.tiles import is_smooth, padded_length
from ..runtime.frames import warn
from ..trace.dtypes import DType, NoWork, Unsupported
from ..trace.layout import MAX_ELEMENTS, Layout, Shape, dense, layout_of, named_order, reshaped
from ..trace.support import checked
from ..trace.tape import Tape
from .creation.arrays import creates, new_layout
from .tables import table

# The power of 1/n that scales a forward transform. The inverse takes the rest.
_NORMS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}
_INT64 = numpy.dtype(numpy.int64)


class _Kind(NamedTuple):
    source: Holds
    sink: Holds
    inverse: bool


_FORWARD = _Kind(Holds.COMPLEX, Holds.COMPLEX, False)
_INVERSE = _Kind(Holds.COMPLEX, Holds.COMPLEX, True)
_FROM_REAL = _Kind(Holds.REAL, Holds.HALF, False)
_TO_REAL = _Kind(Holds.HALF, Holds.REAL, True)


def _roots(step: kernel.Pass, dtype: DType) -> Any:
    return kernel.roots(step).astype(dtype)


def _along(layout: Layout, axis: int, order: Shape, most: int) -> Layout | None:
    """The layout as (outer, position, inner), with at most this many positions; None if that takes a copy."""
    place, shape, strides = order.index(axis), [], []
    for axes in order[:place], order[place + 1 :]:
        part = layout_of(layout.dtype, *(tuple(x[k] for k in axes) for x in (layout.shape, layout.strides)))
        if (merged := reshaped(part, (part.size,))) is None:
            return None
        shape.append(part.size)
        strides.append(merged.strides[0] if part.size > 1 else 0)
    shape.insert(1, min(most, layout.shape[axis]))
    strides.insert(1, layout.strides[axis])
    return layout_of(layout.dtype, tuple(shape), tuple(strides))


@functools.lru_cache(1024)
def _plan(
    tape: Tape, view: Layout, dtype: DType, n: int, kind: _Kind, scale: float, whole: int, *factors: bool
) -> Transform:
    capabilities, (outer, _, inner) = tape.device.stream.capabilities, view.shape
    if outer * n * inner > MAX_ELEMENTS:
        raise Unsupported("kernels cannot index a transform this large")
    compiled = kernel.compiles_lengths(capabilities, dtype, outer * n * inner)
    source, sink, inverse = kind
    # An even number of reals are transformed as half as many complex numbers.
    if compiled and n % 2 == 0 and n > 2 and not any(factors) and kind in (_FROM_REAL, _TO_REAL):
        source, sink = (Holds.FOLDED, Holds.PAIRS) if inverse else (Holds.PAIRS, Holds.FOLDED)
        n, whole, scale = n // 2, n // 2, scale if inverse else scale / 2
    passes = kernel.plan(n, dtype.itemsize, inner > 1, compiled, capabilities.max_shared_bytes)
    return Transform(dtype, passes, source, sink, inverse, scale, factors[0], factors[1], whole)


def _smooth(
    view: GPUArray,
    layout: Layout,
    n: int,
    kind: _Kind,
    scale: float = 1.0,
    before: GPUArray | None = None,
    after: GPUArray | None = None,
) -> GPUArray:
    """Transform the middle axis, padded to `n`, into memory of this layout."""
    dtype = numpy.result_type(layout.dtype, 1j)
    factors = [x for x in (before, after) if x is not None]
    whole = factors[0].size if factors else n
    flags = before is not None, after is not None
    transform = _plan(current_tape(), view._layout, dtype, n, kind, scale, whole, *flags)
    roots = [table(_roots, step, dtype) for step in transform.passes]
    return recording.call(kernel.fft, layout, [view, *roots, *factors], transform)


def _chirp(n: int, dtype: DType, inverse: bool) -> GPUArray:
    k = recording.iota(current_tape(), n, _INT64)
    chirp = unit_roots(k * k % (2 * n), 2 * n, numpy.float64).astype(dtype)
    return chirp.conj() if inverse else chirp


def _chirp_spectrum(n: int, dtype: DType, inverse: bool) -> GPUArray:
    chirp, length = table(_chirp, n, dtype, inverse).conj(), padded_length(2 * n - 1)
    wrapped = recording.full(current_tape(), dense(dtype, (length,)), 0)
    wrapped[:n], wrapped[length - n + 1 :] = chirp, chirp[:0:-1]
    return _smooth(wrapped[None, :, None], wrapped._layout, length, _FORWARD, 1 / length)


def _bluestein(view: GPUArray, layout: Layout, n: int, kind: _Kind, scale: float) -> GPUArray:
    """Any length, as a convolution with a chirp: 2jk is j^2 + k^2 - (k - j)^2."""
    dtype, (outer, _, inner) = numpy.result_type(layout.dtype, 1j), view.shape
    chirp, spectrum = (table(make, n, dtype, kind.inverse) for make in (_chirp, _chirp_spectrum))
    length = spectrum.size
    padded = dense(dtype, (outer, length, inner))
    product = _smooth(view, padded, length, _FORWARD._replace(source=kind.source), 1.0, chirp, spectrum)
    return _smooth(product, layout, length, _INVERSE._replace(sink=kind.sink), scale, None, chirp)


def _transform(a: Any, n: Any, axis: Any, kind: _Kind, power: float) -> GPUArray:
    a = as_array(a)
    given, axis = a._layout, normalize_axis_index(operator.index(axis), a.ndim)
    n = operator.index(n) if n is not None else 2 * (a.shape[axis] - 1) if kind is _TO_REAL else a.shape[axis]
    if n < 1 or a.size == 0 or (kind is _FROM_REAL and a.dtype.kind == "c"):
        raise NoWork("NumPy refuses this transform, or has nothing to do")
    checked(a.device, given)
    dtype = numpy.result_type(a.dtype, 1j)
    real = numpy.finfo(dtype).dtype
    # float16 is transformed as float32, but NumPy gives it a float16 scale and a float16 real result.
    narrow = a.dtype if a.dtype.kind == "f" else real
    scale = float(1 / (numpy.sqrt(narrow.type(n)) if power == 0.5 else narrow.type(n))) if power else 1.0
    if kind.source is Holds.COMPLEX and a.dtype.kind != "c":
        kind = kind._replace(source=Holds.REAL)

    order = named_order("K", given, a.ndim)
    read, most = real if kind.source is Holds.REAL else dtype, n // 2 + 1 if kind is _TO_REAL else n
    view = _along(given, axis, order, most) if a.dtype == read else None
    if view is None:
        a = recording.copy(a, dense(read, a.shape, order))
        view = _along(a._layout, axis, order, most)
        assert view is not None
    shape = (*a.shape[:axis], n // 2 + 1 if kind is _FROM_REAL else n, *a.shape[axis + 1 :])
    layout = dense(real if kind is _TO_REAL else dtype, shape, order)
    result = (_smooth if is_smooth(n) else _bluestein)(view_of(a, view), layout, n, kind, scale)
    return result.astype(narrow, copy=False) if kind is _TO_REAL else result


def _power(norm: Any, inverse: bool) -> float:
    if not isinstance(norm, str | None) or norm not in _NORMS:
        raise NoWork("NumPy refuses this norm")
    return 1 - _NORMS[norm] if inverse else _NORMS[norm]


def _deliver(result: GPUArray, out: Any) -> Any:
    if out is not None and getattr(out, "shape", None) != result.shape:
        raise Unsupported("out has another shape than the result")
    return deliver(result, out, "same_kind")


def _one_axis(kind: _Kind, a: Any, n: Any = None, axis: Any = -1, norm: Any = None, out: Any = None) -> Any:
    return _deliver(_transform(a, n, axis, kind, _power(norm, kind.inverse)), out)


@implements(numpy.fft.hfft)
def hfft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None, out: Any = None) -> Any:
    return _deliver(_transform(numpy.conjugate(as_array(a)), n, axis, _TO_REAL, _power(norm, False)), out)


@implements(numpy.fft.ihfft)
def ihfft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None, out: Any = None) -> Any:
    return _deliver(_transform(a, n, axis, _FROM_REAL, _power(norm, True)).conj(), out)


def _lengths_and_axes(shape: Shape, s: Any, axes: Any) -> list[tuple[Any, Any]]:
    if s is None:
        return [(None, axis) for axis in (range(len(shape)) if axes is None else axes)]
    s = list(s)
    if axes is not None and len(s) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    if axes is None or None in s:
        message = "`axes` should not be `None` if `s` is not `None`, and `s` should not contain `None`"
        warn(f"{message} (deprecated in NumPy 2.0)", DeprecationWarning)
    pairs = zip(s, range(-len(s), 0) if axes is None else axes, strict=True)
    return [(shape[axis] if n == -1 else n, axis) for n, axis in pairs]


def _many_axes(
    kind: _Kind, a: Any, s: Any = None, axes: Any = None, norm: Any = None, out: Any = None
) -> Any:
    a, power = as_array(a), _power(norm, kind.inverse)
    pairs = _lengths_and_axes(a.shape, s, axes)
    if not pairs:
        raise NoWork("there is no axis to transform")
    if s is None:
        # The lengths are the input's, even for an axis that comes twice.
        pairs[:-1] = [(a.shape[axis], axis) for _, axis in pairs[:-1]]
    steps: Sequence[Any] = [(*pair, _INVERSE if kind.inverse else _FORWARD) for pair in pairs[:-1]]
    steps = [*steps, (*pairs[-1], kind)]
    for n, axis, own in steps if kind is _TO_REAL else reversed(steps):
        a = _transform(a, n, axis, own, power)
    return _deliver(a, out)


def _two_axes(
    kind: _Kind, a: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, out: Any = None
) -> Any:
    return _many_axes(kind, a, s, axes, norm, out)


for _kind, _one, _two, _many in (
    (_FORWARD, numpy.fft.fft, numpy.fft.fft2, numpy.fft.fftn),
    (_INVERSE, numpy.fft.ifft, numpy.fft.ifft2, numpy.fft.ifftn),
    (_FROM_REAL, numpy.fft.rfft, numpy.fft.rfft2, numpy.fft.rfftn),
    (_TO_REAL, numpy.fft.irfft, numpy.fft.irfft2, numpy.fft.irfftn),
):
    implements(_one)(functools.partial(_one_axis, _kind))
    implements(_two)(functools.partial(_two_axes, _kind))
    implements(_many)(functools.partial(_many_axes, _kind))


def _shift(sign: int, x: Any, axes: Any = None) -> Any:
    x = as_array(x)
    axes = normalize_axis_tuple(range(x.ndim) if axes is None else axes, x.ndim, allow_duplicate=True)
    if not axes:
        raise NoWork("there is no axis to shift")
    return numpy.roll(x, [sign * (x.shape[axis] // 2) for axis in axes], axes)


implements(numpy.fft.fftshift, scalar=False)(functools.partial(_shift, 1))
implements(numpy.fft.ifftshift, scalar=False)(functools.partial(_shift, -1))


def _indices(n: Any, count: Any) -> GPUArray:
    if not isinstance(n, int | numpy.integer) or n < 1:
        raise NoWork("NumPy refuses this length")
    return recording.iota(current_tape(), new_layout(count(n), _INT64).size, _INT64)


@creates(numpy.fft.fftfreq)
def fftfreq(n: Any, d: Any = 1.0) -> GPUArray:
    k = _indices(n, int)
    return numpy.where(k <= (k.size - 1) // 2, k, k - k.size) * (1.0 / (n * d))


@creates(numpy.fft.rfftfreq)
def rfftfreq(n: Any, d: Any = 1.0) -> GPUArray:
    return _indices(n, lambda n: n // 2 + 1) * (1.0 / (n * d))
