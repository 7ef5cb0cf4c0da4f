"""Runs one function on NumPy and on gpuarray, and compares all that it gives."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy

import gpuarray

from ..core.base import view_of
from ..trace.layout import layout_of


def mirrored(host: Any) -> Any:
    """A GPUArray with the values and strides of a NumPy array, gaps and all. Other values pass through."""
    if type(host) in (list, tuple):
        return type(host)(map(mirrored, host))
    if type(host) is not numpy.ndarray:
        return host
    layout = layout_of(host.dtype, host.shape, host.strides)
    if layout.is_dense or layout.type is None:
        return gpuarray.array(host)
    first = host[tuple(slice(-1, None) if stride < 0 else slice(1) for stride in host.strides)]
    span = numpy.lib.stride_tricks.as_strided(
        first, ((layout.high - layout.low) // host.itemsize,), (host.itemsize,)
    )
    array = view_of(gpuarray.array(span), layout, -layout.low)
    array.flags.writeable = host.flags.writeable
    return array


def _agree(got: Any, want: Any, ulps: float, scale: Any) -> Any:
    if want.dtype.kind not in "fc":
        return (got == want) | ((got != got) & (want != want))
    info = numpy.finfo(want.dtype)
    size = numpy.maximum(abs(want.astype(numpy.result_type(want, float))), scale)
    room = numpy.where(
        numpy.isfinite(size), ulps * (size * float(info.eps) + float(info.smallest_subnormal)), 0
    )
    agree = numpy.ones(want.shape, bool)
    for g, w in ((got.real, want.real), (got.imag, want.imag)):
        agree &= (g == w) | (abs(g.astype(float) - w) <= room) | (numpy.isnan(g) & numpy.isnan(w))
        agree &= (ulps > 0) | (w != 0) | (numpy.signbit(g) == numpy.signbit(w))
    return agree


def assert_matches(got: Any, want: Any, ulps: float = 0, scale: Any = 0, order: bool = True) -> None:
    """Check a result of gpuarray against NumPy's: type, dtype, shape, memory order and values.

    Floats may differ by `ulps` units in the last place of the larger of the value and `scale`, which is
    for sums that cancel. With no `ulps`, zeros must have the same sign.
    """
    if isinstance(want, tuple | list):
        assert type(got) is type(want) and len(got) == len(want), f"{got!r} is not like {want!r}"
        for got_item, want_item in zip(got, want, strict=True):
            assert_matches(got_item, want_item, ulps, scale, order)
        return
    expected = (gpuarray.GPUArray, numpy.ndarray) if type(want) is numpy.ndarray else type(want)
    if isinstance(want, numpy.generic):
        expected = numpy.generic
    assert isinstance(got, expected), f"got a {type(got).__name__}, where NumPy gives a {type(want).__name__}"
    if not isinstance(want, numpy.ndarray | numpy.generic | float | complex):
        assert got == want, f"{got!r} is not {want!r}"
        return
    if order and isinstance(want, numpy.ndarray):
        flags = [(a.flags.c_contiguous, a.flags.f_contiguous) for a in (got, want)]
        assert flags[0] == flags[1], f"strides are {got.strides}, where NumPy's are {want.strides}"
    got, want = gpuarray.asnumpy(got), numpy.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), (
        f"{got.dtype}{got.shape} is not {want.dtype}{want.shape}"
    )
    with numpy.errstate(all="ignore"):
        wrong = numpy.argwhere(~numpy.asarray(_agree(got, want, ulps, scale)))
    if len(wrong):
        at = tuple(map(int, wrong[0]))
        raise AssertionError(f"{len(wrong)} of {want.size} differ; at {at}, {got[at]!r} is not {want[at]!r}")


def _host_copy(value: Any) -> Any:
    """The same strides over memory of its own."""
    if type(value) in (list, tuple):
        return type(value)(map(_host_copy, value))
    if type(value) is not numpy.ndarray:
        return value
    layout = layout_of(value.dtype, value.shape, value.strides)
    if layout.is_dense or layout.type is None:
        return value.copy("K")
    memory = numpy.zeros(layout.high - layout.low, numpy.uint8)
    copy = numpy.ndarray(value.shape, value.dtype, memory, -layout.low, value.strides)
    copy[...] = value
    copy.flags.writeable = value.flags.writeable
    return copy


def assert_same_as_numpy(
    function: Callable[..., Any], *args: Any, ulps: float = 0, scale: Any = 0, order: bool = True
) -> None:
    """Call `function(np, *args)` with NumPy, and with gpuarray and mirrored arrays.

    Results, what is left in the arguments, and the type of any exception must be the same.
    """
    hosts, arrays = _host_copy(args), mirrored(args)
    with warnings.catch_warnings(action="ignore"):
        try:
            want = function(numpy, *hosts)
        except Exception as error:
            expected: Any = next(kind for kind in type(error).__mro__ if "._" not in kind.__module__)
            try:
                function(gpuarray, *arrays)
            except expected:
                return
            raise AssertionError(f"did not raise {error!r}") from None
        got = function(gpuarray, *arrays)
    assert_matches(got, want, ulps, scale, order)
    for array, host in zip(arrays, hosts, strict=True):
        if type(host) is numpy.ndarray:
            assert_matches(array, host, ulps, scale, False)
