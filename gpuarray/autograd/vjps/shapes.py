"""Derivatives of views, joining and splitting."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..tracing import VJP, as_operand, composite, derivative, getitem, plain, primitive, refuse


def _shape_again(name: str, a: Any, order: Any = "C") -> list[VJP]:
    if order not in ("C", "F", None):
        refuse(name, f" with order={order!r}")
    shape = a.shape
    return [lambda g: g.reshape(shape, order=order or "C")]


@derivative(numpy.reshape)
def _reshape(y: Any, a: Any, shape: Any, order: Any = "C", *, copy: Any = None) -> list[VJP]:
    return _shape_again("reshape", a, order)


@derivative(numpy.ravel)
def _ravel(y: Any, a: Any, order: Any = "C") -> list[VJP]:
    return _shape_again("ravel", a, order)


@derivative(numpy.squeeze, numpy.expand_dims)
def _squeeze(y: Any, a: Any, axis: Any = None) -> list[VJP]:
    return _shape_again("squeeze", a)


@derivative(numpy.atleast_1d, numpy.atleast_2d, numpy.atleast_3d)
def _at_least(y: Any, a: Any) -> list[VJP]:
    return _shape_again("atleast_1d", a)


@derivative(numpy.broadcast_to)
def _broadcast_to(y: Any, array: Any, shape: Any) -> list[VJP]:
    return [lambda g: g]


@composite(numpy.broadcast_arrays)
def _broadcast_arrays(*args: Any) -> Any:
    arrays = [as_operand(arg) for arg in args]
    shape = numpy.broadcast_shapes(*(array.shape for array in arrays))
    return tuple(numpy.broadcast_to(array, shape) for array in arrays)


@derivative(numpy.transpose)
def _transpose(y: Any, a: Any, axes: Any = None) -> list[VJP]:
    back = None if axes is None else numpy.argsort(normalize_axis_tuple(axes, a.ndim)).tolist()
    return [lambda g: numpy.transpose(g, back)]


@derivative(numpy.moveaxis)
def _moveaxis(y: Any, a: Any, source: Any, destination: Any) -> list[VJP]:
    return [lambda g: numpy.moveaxis(g, destination, source)]


@derivative(numpy.roll)
def _roll(y: Any, a: Any, shift: Any, axis: Any = None) -> list[VJP]:
    back = (-numpy.asarray(shift, int)).tolist()
    return [lambda g: numpy.roll(g, back, axis)]


def _own_transpose(function: Any, y: Any, a: Any, *args: Any, **kwargs: Any) -> list[VJP]:
    return [lambda g: function(g, *args, **kwargs)]


for _function in (
    *(numpy.swapaxes, numpy.matrix_transpose, numpy.linalg.matrix_transpose),
    *(numpy.flip, numpy.fliplr, numpy.flipud, numpy.tril, numpy.triu),
):
    derivative(_function)(functools.partial(_own_transpose, _function))


def _along(axis: int, start: Any, stop: Any) -> tuple[slice, ...]:
    return (slice(None),) * axis + (slice(start, stop),)


def _joined_rule(y: Any, axis: int, dtype: Any, *pieces: Any) -> list[VJP | None]:
    axis %= y.ndim
    ends = itertools.pairwise(itertools.accumulate((piece.shape[axis] for piece in pieces), initial=0))
    return [None, None, *(functools.partial(getitem, key=_along(axis, *pair)) for pair in ends)]


@primitive(_joined_rule)
def concatenate(axis: int, dtype: Any, *pieces: Any) -> Any:
    return numpy.concatenate(pieces, axis, dtype=dtype)


@composite(numpy.concatenate)
def _concatenate(arrays: Any, axis: Any = 0, *, dtype: Any = None) -> Any:
    pieces = [as_operand(piece) for piece in arrays]
    return concatenate(axis or 0, dtype, *(piece.ravel() if axis is None else piece for piece in pieces))


@composite(numpy.append)
def _append(arr: Any, values: Any, axis: Any = None) -> Any:
    return _concatenate([arr, values], axis)


@composite(numpy.stack)
def _stack(arrays: Any, axis: Any = 0, *, dtype: Any = None) -> Any:
    return concatenate(axis, dtype, *(numpy.expand_dims(as_operand(piece), axis) for piece in arrays))


def _stacking(widen: Callable[[Any], Any], axis: int) -> Callable[..., Any]:
    def join(tup: Any, *, dtype: Any = None) -> Any:
        pieces = [widen(as_operand(piece)) for piece in tup]
        return concatenate(min(axis, pieces[0].ndim - 1), dtype, *pieces)

    return join


composite(numpy.vstack)(_stacking(numpy.atleast_2d, 0))
composite(numpy.hstack)(_stacking(numpy.atleast_1d, 1))
composite(numpy.dstack)(_stacking(numpy.atleast_3d, 2))
composite(numpy.column_stack)(_stacking(lambda piece: piece if piece.ndim > 1 else piece.reshape(-1, 1), 1))


def _split(function: Any, ary: Any, indices_or_sections: Any, axis: Any = 0) -> list[Any]:
    axis = normalize_axis_index(axis, ary.ndim)
    parts = function(numpy.arange(ary.shape[axis]), numpy.asarray(plain(indices_or_sections)).tolist())
    return [ary[_along(axis, *((part[0], part[-1] + 1) if part.size else (0, 0)))] for part in parts]


composite(numpy.split)(functools.partial(_split, numpy.split))
composite(numpy.array_split)(functools.partial(_split, numpy.array_split))
composite(numpy.vsplit)(lambda ary, cuts: numpy.split(ary, cuts, 0))
composite(numpy.hsplit)(lambda ary, cuts: numpy.split(ary, cuts, min(1, ary.ndim - 1)))
composite(numpy.dsplit)(lambda ary, cuts: numpy.split(ary, cuts, 2))
composite(numpy.unstack)(lambda x, *, axis=0: tuple(numpy.moveaxis(x, axis, 0)))
