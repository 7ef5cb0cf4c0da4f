"""The draws that the device makes, with NumPy's signatures after the source of their bits.

Parameters that NumPy refuses, and the edges of what it accepts, are left to it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy

from ...core.array import GPUArray
from ...core.base import device_node, is_pinned
from ...core.ranges import declare_range
from ...core.transfer import summary
from ...dispatch import captured, current_tape, is_host_sized, is_small, on_host
from ...dispatch.arguments import as_array, as_shape, deliver
from ...trace.dtypes import SCALARS, LeftToHost, NoWork
from ...trace.layout import MAX_ELEMENTS, Layout, dense
from ...trace.support import checked
from ..creation.arrays import new_layout
from .sources import Exact, Keyed

Source = Exact | Keyed
Table = dict[str, Callable[..., Any]]

_INT64 = numpy.dtype(numpy.int64)
# Counts are computed in float64.
_MAX_COUNT = 2.0**52
# Feistel rounds mix fewer elements too slowly, so those are sorted by random keys.
_MIN_SHUFFLED = 1 << 14


def _numbers(value: Any, kinds: str) -> Any:
    value = numpy.asarray(value)[()] if type(value) in SCALARS else as_array(value)
    if getattr(value, "dtype", numpy.dtype(object)).kind not in kinds:
        raise NoWork("NumPy converts this parameter")
    return value


def _layout(size: Any, dtype: Any, *parameters: Any) -> Layout:
    shapes = [x.shape for x in parameters if type(x) is GPUArray]
    shape = numpy.broadcast_shapes(*shapes) if size is None else as_shape(size)
    if not shape or min(shape) < 1 or (shapes and numpy.broadcast_shapes(shape, *shapes) != shape):
        raise NoWork("NumPy makes this draw")
    return new_layout(shape, dtype)


def _reals(size: Any, *parameters: Any, dtype: Any = numpy.float64) -> tuple[Any, ...]:
    """The layout of the result, and the parameters as float64."""
    parameters = tuple(_numbers(x, "biuf") for x in parameters)
    return _layout(size, dtype, *parameters), *(x.astype(numpy.float64, copy=False) for x in parameters)


def _require(condition: Any) -> None:
    if not summary(condition.all()):
        raise LeftToHost("NumPy judges these parameters")


def _positive(x: Any) -> Any:
    return (x > 0) & (x < numpy.inf)


def _scale(x: Any) -> Any:
    return ~numpy.signbit(x) & (x < numpy.inf)


def _standard(draw: Callable[[Layout], GPUArray], size: Any, dtype: Any, out: Any, *parameters: Any) -> Any:
    if numpy.dtype(dtype) not in (numpy.float32, numpy.float64):
        raise NoWork("NumPy refuses this dtype")
    if out is None:
        return draw(_layout(size, dtype, *parameters))
    flags = out.flags if type(out) is GPUArray and not is_pinned(out) else None
    if not (flags and flags.writeable and flags.c_contiguous and out.dtype == dtype):
        raise LeftToHost("NumPy fills this array")
    if size is not None and as_shape(size) != out.shape:
        raise NoWork("NumPy refuses this size")
    return deliver(draw(_layout(out.shape, dtype, *parameters)), out)


def random(source: Source, size: Any = None, dtype: Any = numpy.float64, out: Any = None) -> Any:
    return _standard(source.uniform, size, dtype, out)


def standard_normal(source: Source, size: Any = None, dtype: Any = numpy.float64, out: Any = None) -> Any:
    return _standard(source.normal, size, dtype, out)


def uniform(source: Source, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    layout, low, high = _reals(size, low, high)
    _require(_scale(spread := high - low))
    return source.uniform(layout, low, spread)


def normal(source: Source, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    layout, loc, scale = _reals(size, loc, scale)
    _require(_scale(scale))
    return source.normal(layout, loc, scale)


def integers(
    source: Source, low: Any, high: Any = None, size: Any = None, dtype: Any = _INT64, endpoint: Any = False
) -> Any:
    low, high = (0, low) if high is None else (low, high)
    low, high = (int(x) if isinstance(x, int | numpy.integer) else _numbers(x, "iu") for x in (low, high))
    layout = _layout(size, dtype, low, high)
    if layout.dtype.kind not in "biu":
        raise NoWork("NumPy refuses this dtype")
    least, greatest = (0, 1) if layout.dtype.kind == "b" else (numpy.iinfo(dtype).min, numpy.iinfo(dtype).max)
    excluded = int(not endpoint)
    ordered = low <= high if endpoint else low < high
    _require(as_array((low >= least) & (high <= greatest + excluded) & ordered))
    if type(low) is int and type(high) is int:
        result = source.integers(layout, low, high - excluded - low)
        if layout.dtype.kind != "b":
            declare_range(result, low, high - excluded)
        return result
    first, last = (numpy.uint64(x % 2**64) if type(x) is int else x.astype(numpy.uint64) for x in (low, high))
    return source.integers(layout, first, last - first - excluded)


def _population(a: Any) -> GPUArray | None:
    """The array to pick from; None for a count."""
    if isinstance(a, int | numpy.integer):
        return None
    a = as_array(a)
    if a.ndim == 0:
        raise NoWork("NumPy reads this count")
    checked(current_tape().device, a._layout)
    return a


def _from_host(source: Source, name: str, *args: Any, **kwargs: Any) -> GPUArray:
    """Indices that NumPy draws, so that the array they index stays on the device."""
    reason = LeftToHost("NumPy draws these indices")
    return on_host(getattr(source.host, name), *args, reason=reason, **kwargs)


def _order(source: Source, count: int) -> GPUArray:
    if not isinstance(source, Keyed) or is_host_sized(count):
        return _from_host(source, "permutation", count)
    if _MIN_SHUFFLED <= count <= MAX_ELEMENTS:
        bits = count.bit_length() // 2
        places = source.map(
            dense(numpy.dtype(numpy.uint32), (count,)), "random_place", count, bits, type="u32"
        )
        declare_range(order := places.astype(_INT64), 0, count - 1)
        return order
    # Equal keys would keep their order, but even among 10^9 there are seldom any.
    return numpy.argsort(source.integers(dense(numpy.dtype(numpy.uint64), (count,)), 0, 2**64 - 1))


def _take(a: GPUArray, indices: GPUArray, axis: int) -> GPUArray:
    device_node(indices)
    declare_range(indices, 0, a.shape[axis] - 1)
    return numpy.take(a, indices, axis)


def permutation(source: Source, x: Any, axis: Any = 0) -> Any:
    a = _population(x)
    if a is None:
        return _order(source, operator.index(x))
    if is_small(a) or not -a.ndim <= axis < a.ndim:
        raise NoWork("NumPy permutes this array")
    return _take(a, _order(source, a.shape[axis]), axis)


def shuffle(source: Source, x: Any, axis: Any = 0) -> None:
    if x.ndim == 0 or not x.flags.writeable or is_pinned(x):
        raise LeftToHost("NumPy shuffles this array")
    x[...] = permutation(source, x, axis)


def _weights(p: Any, count: int) -> GPUArray:
    p = as_array(_numbers(p, "biuf"))
    if p.shape != (count,):
        raise NoWork("NumPy refuses these probabilities")
    p, are_valid = _probabilities(p)
    _require(summary(are_valid))
    return p


@captured
def _probabilities(p: GPUArray) -> tuple[GPUArray, Any]:
    tolerance = math.sqrt(numpy.finfo(p.dtype if p.dtype.kind == "f" else float).eps)
    p = p.astype(numpy.float64, copy=False)
    return p, (p.min() >= 0) & (abs(p.sum() - 1) <= tolerance)


@captured
def _weighted_picks(p: GPUArray, uniform: GPUArray) -> GPUArray:
    totals = numpy.cumsum(p)
    return numpy.searchsorted(totals[:-1], uniform * totals[-1], "right")


def choice(
    source: Source,
    a: Any,
    size: Any = None,
    replace: Any = True,
    p: Any = None,
    axis: Any = 0,
    shuffle: Any = True,
) -> Any:
    array, shape = _population(a), () if size is None else as_shape(size)
    if not shape or (array is not None and not -array.ndim <= axis < array.ndim):
        raise LeftToHost("NumPy makes this choice")
    count, wanted = int(a) if array is None else array.shape[axis], math.prod(shape)
    simple = replace and p is None
    able = isinstance(source, Keyed) or (simple and source.jumps)
    if count < 1 or min(shape) < 1 or is_host_sized(wanted) or not able:
        if array is None or is_small(array) or wanted == 0:
            raise LeftToHost("NumPy makes this choice")
        options = {} if shuffle else {"shuffle": False}
        indices = _from_host(source, "choice", count, shape, replace, p, **options)
    elif simple:
        indices = integers(source, count, None, shape)
    elif replace:
        indices = _weighted_picks(_weights(p, count), source.uniform(_layout(shape, float)))
    elif p is None:
        _require(numpy.bool_(wanted <= count))
        if count > 64 * wanted:
            raise LeftToHost("NumPy picks a few of many without listing them")
        indices = _order(source, count)[:wanted].reshape(shape).copy()
    else:
        assert isinstance(source, Keyed)
        _require(numpy.asarray(int(((weights := _weights(p, count)) > 0).sum()) >= wanted))
        # A race: each item arrives after an exponential time, at the rate of its weight.
        times = source.exponential(dense(weights.dtype, (count,))) / abs(weights)
        indices = numpy.argsort(times)[:wanted].reshape(shape).copy()
    return indices if array is None else _take(array, indices, axis)


def standard_exponential(
    source: Keyed, size: Any = None, dtype: Any = numpy.float64, method: str = "zig", out: Any = None
) -> Any:
    return _standard(source.exponential, size, dtype, out)


def standard_gamma(
    source: Keyed, shape: Any, size: Any = None, dtype: Any = numpy.float64, out: Any = None
) -> Any:
    shape = _numbers(shape, "biuf").astype(numpy.float64)
    _require((shape > 0) & (shape < 1e38))
    return _standard(lambda layout: source.gamma(layout, shape), size, dtype, out, shape)


def exponential(source: Keyed, scale: Any = 1.0, size: Any = None) -> Any:
    layout, scale = _reals(size, scale)
    _require(_scale(scale))
    return scale * source.exponential(layout)


def lognormal(source: Keyed, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
    return numpy.exp(normal(source, mean, sigma, size))


def laplace(source: Keyed, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    layout, loc, scale = _reals(size, loc, scale)
    _require(_scale(scale))
    return loc + scale * (source.exponential(layout) - source.exponential(layout))


def logistic(source: Keyed, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    layout, loc, scale = _reals(size, loc, scale)
    _require(_scale(scale))
    return loc + scale * numpy.log(numpy.expm1(source.exponential(layout)))


def gumbel(source: Keyed, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    layout, loc, scale = _reals(size, loc, scale)
    _require(_scale(scale))
    return loc - scale * numpy.log(source.exponential(layout))


def rayleigh(source: Keyed, scale: Any = 1.0, size: Any = None) -> Any:
    layout, scale = _reals(size, scale)
    _require(_scale(scale))
    return scale * numpy.sqrt(2 * source.exponential(layout))


def weibull(source: Keyed, a: Any, size: Any = None) -> Any:
    layout, a = _reals(size, a)
    _require(_positive(a))
    return source.exponential(layout) ** (1 / a)


def pareto(source: Keyed, a: Any, size: Any = None) -> Any:
    layout, a = _reals(size, a)
    _require(_positive(a))
    return numpy.expm1(source.exponential(layout) / a)


def power(source: Keyed, a: Any, size: Any = None) -> Any:
    layout, a = _reals(size, a)
    _require(_positive(a))
    return numpy.exp(source.exponential(layout) / -a)


def standard_cauchy(source: Keyed, size: Any = None) -> Any:
    return numpy.tan(source.uniform(_layout(size, float), -math.pi / 2, math.pi))


def triangular(source: Keyed, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
    layout, left, mode, right = _reals(size, left, mode, right)
    _require((left <= mode) & (mode <= right) & _positive(width := right - left))
    u, rise = source.uniform(layout), (mode - left) / width
    return numpy.where(
        u < rise, left + width * numpy.sqrt(u * rise), right - width * numpy.sqrt((1 - u) * (1 - rise))
    )


def gamma(source: Keyed, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    layout, shape, scale = _reals(size, shape, scale)
    _require(_positive(shape) & _scale(scale))
    return scale * source.gamma(layout, shape)


def chisquare(source: Keyed, df: Any, size: Any = None) -> Any:
    layout, df = _reals(size, df)
    _require(_positive(df))
    return 2 * source.gamma(layout, df / 2)


def standard_t(source: Keyed, df: Any, size: Any = None) -> Any:
    layout, df = _reals(size, df)
    _require(_positive(df))
    return source.normal(layout) * numpy.sqrt(df / 2 / source.gamma(layout, df / 2))


def f(source: Keyed, dfnum: Any, dfden: Any, size: Any = None) -> Any:
    layout, dfnum, dfden = _reals(size, dfnum, dfden)
    _require(_positive(dfnum) & _positive(dfden))
    return source.gamma(layout, dfnum / 2) * dfden / (source.gamma(layout, dfden / 2) * dfnum)


def beta(source: Keyed, a: Any, b: Any, size: Any = None) -> Any:
    layout, a, b = _reals(size, a, b)
    _require(_positive(a) & _positive(b) & (a + b > 1e-100))
    return source.map(layout, "random_beta", a, b)


def poisson(source: Keyed, lam: Any = 1.0, size: Any = None) -> Any:
    layout, lam = _reals(size, lam, dtype=_INT64)
    _require((lam >= 0) & (lam < _MAX_COUNT))
    return source.map(layout, "random_count", math.inf, lam)


def binomial(source: Keyed, n: Any, p: Any, size: Any = None) -> Any:
    layout, n, p = _reals(size, _numbers(n, "bi"), p, dtype=_INT64)
    _require((n >= 0) & (n < _MAX_COUNT) & (p >= 0) & (p <= 1))
    return source.map(layout, "random_count", n, p)


def negative_binomial(source: Keyed, n: Any, p: Any, size: Any = None) -> Any:
    layout, n, p = _reals(size, n, p, dtype=_INT64)
    _require((n > 0) & (p <= 1) & (n + 100 < p * (_MAX_COUNT / 2)))
    rate = source.gamma(dense(numpy.dtype(float), layout.shape), n) * ((1 - p) / p)
    return source.map(layout, "random_count", math.inf, rate)


def geometric(source: Keyed, p: Any, size: Any = None) -> Any:
    layout, p = _reals(size, p)
    _require((p > 1 / _MAX_COUNT) & (p <= 1))
    return (source.exponential(layout) / -numpy.log1p(-p)).astype(_INT64) + 1


def _table(*draws: Callable[..., Any]) -> Table:
    return {draw.__name__: draw for draw in draws}


# These give NumPy's numbers from any seeded generator, and those from PCG64.
ANY = _table(choice, permutation, shuffle)
EXACT = ANY | _table(random, uniform, integers, standard_normal, normal)
UNSEEDED = EXACT | _table(standard_exponential, standard_gamma, exponential, lognormal, laplace)
UNSEEDED |= _table(logistic, gumbel, rayleigh, weibull, pareto, power, standard_cauchy, triangular, gamma)
UNSEEDED |= _table(chisquare, standard_t, f, beta, poisson, binomial, negative_binomial, geometric)


def _legacy_choice(source: Source, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
    if numpy.ndim(a) > 1:
        raise NoWork("NumPy refuses this population")
    return choice(source, a, size, replace, p)


# RandomState has other names for some, and fewer arguments for others.
LEGACY: Table = {
    **UNSEEDED,
    "rand": lambda source, *shape: random(source, shape),
    "randn": lambda source, *shape: standard_normal(source, shape),
    "randint": lambda source, low, high=None, size=None, dtype="l": integers(source, low, high, size, dtype),
    "random": lambda source, size=None: random(source, size),
    "random_sample": lambda source, size=None: random(source, size),
    "standard_normal": lambda source, size=None: standard_normal(source, size),
    "standard_exponential": lambda source, size=None: standard_exponential(source, size),
    "standard_gamma": lambda source, shape, size=None: standard_gamma(source, shape, size),
    "choice": _legacy_choice,
    "permutation": lambda source, x: permutation(source, x),
    "shuffle": lambda source, x: shuffle(source, x),
}
LEGACY_ANY = {name: LEGACY[name] for name in ANY}
