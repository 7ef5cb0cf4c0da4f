"""Derivatives of products and of solving."""

import functools
import math
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from ...routines.linalg.einsum import _parse
from ...trace.layout import Shape
from ..tracing import VJP, as_operand, composite, derivative, plain, primitive


def _rows(x: Any) -> Any:
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


@derivative("matmul", numpy.linalg.matmul)
def _matmul(y: Any, a: Any, b: Any, *, dtype: Any = None) -> list[VJP]:
    a, b = as_operand(a), as_operand(b)
    a_rank, b_rank = a.ndim, b.ndim

    def matrices(g: Any) -> Any:
        g = g[..., None] if b_rank == 1 else g
        return g[..., None, :] if a_rank == 1 else g

    def vjp_first(g: Any) -> Any:
        g, right = matrices(g), b[None] if b_rank == 1 else b.mT
        if a_rank <= 2 < b_rank:
            # One product over the whole batch, instead of a stack of them to add up.
            return _rows(g.mT).T @ _rows(right)
        return g @ right

    def vjp_second(g: Any) -> Any:
        g, left = matrices(g), a[None] if a_rank == 1 else a
        share = _rows(left).T @ _rows(g) if b_rank <= 2 < a_rank else left.mT @ g
        return share[..., 0] if b_rank == 1 else share

    return [vjp_first, vjp_second]


@composite(numpy.tensordot, numpy.linalg.tensordot)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = as_operand(a), as_operand(b)
    pairs = axes if numpy.iterable(axes) else (range(-axes, 0), range(axes))
    ours, theirs = (normalize_axis_tuple(side, x.ndim) for side, x in zip(pairs, (a, b), strict=True))
    summed = [a.shape[axis] for axis in ours]
    if summed != [b.shape[axis] for axis in theirs]:
        raise ValueError(f"shape-mismatch for sum: axes {ours} of {a.shape} and {theirs} of {b.shape}")
    a, b = numpy.moveaxis(a, ours, range(-len(ours), 0)), numpy.moveaxis(b, theirs, range(len(ours)))
    left, right, depth = a.shape[: a.ndim - len(ours)], b.shape[len(ours) :], math.prod(summed)
    return (a.reshape(math.prod(left), depth) @ b.reshape(depth, math.prod(right))).reshape(left + right)


@composite(numpy.dot)
def _dot(a: Any, b: Any) -> Any:
    a, b = as_operand(a), as_operand(b)
    if not (a.ndim and b.ndim):
        return a * b
    return a @ b if b.ndim <= 2 else _tensordot(a, b, (-1, -2))


@composite(numpy.inner)
def _inner(a: Any, b: Any) -> Any:
    a, b = as_operand(a), as_operand(b)
    return _tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@composite(numpy.vecdot, numpy.linalg.vecdot)
def _vecdot(x1: Any, x2: Any, *, axis: Any = -1) -> Any:
    a, b = (numpy.moveaxis(as_operand(x), axis, -1) for x in (x1, x2))
    return (a[..., None, :] @ b[..., None])[..., 0, 0]


composite(numpy.vdot)(lambda a, b: as_operand(a).ravel() @ as_operand(b).ravel())
composite(numpy.outer)(lambda a, b: as_operand(a).reshape(-1, 1) * as_operand(b).reshape(1, -1))


def _einsum_share(
    sublists: list[Shape], output: Shape, others: list[Any], place: int, shape: Shape, g: Any
) -> Any:
    own, rest = sublists[place], [*sublists[:place], *sublists[place + 1 :]]
    extents = dict(zip(own, shape, strict=True))
    # An axis that was broadcast is summed here, and one that only this operand has is broadcast.
    known = [x for x, n in extents.items() if n != 1 and any(x in labels for labels in (output, *rest))]
    share = einsum([output, *rest], tuple(known), g, *others)
    found = dict(zip(known, share.shape, strict=True))
    share = share.reshape([found.get(x, 1) if own.index(x) == k else 1 for k, x in enumerate(own)])
    for k, x in enumerate(own):
        if (first := own.index(x)) != k:
            diagonal = numpy.eye(shape[k], dtype=bool, like=plain(g))
            share = numpy.where(
                diagonal.reshape([n if j in (first, k) else 1 for j, n in enumerate(shape)]), share, 0
            )
    return share


def _einsum_rule(y: Any, sublists: list[Shape], output: Shape, *arrays: Any) -> list[VJP | None]:
    shares = [
        functools.partial(_einsum_share, sublists, output, [*arrays[:k], *arrays[k + 1 :]], k, x.shape)
        for k, x in enumerate(arrays)
    ]
    return [None, None, *shares]


@primitive(_einsum_rule)
def einsum(sublists: list[Shape], output: Shape, *arrays: Any) -> Any:
    arguments = [item for x, labels in zip(arrays, sublists, strict=True) for item in (x, list(labels))]
    result = numpy.einsum(*arguments, list(output), optimize=len(arrays) > 1)
    return result.copy() if len(arrays) == 1 else result


@composite(numpy.einsum)
def _einsum(*arguments: Any, optimize: Any = False) -> Any:
    is_text = isinstance(arguments[0], str | bytes)
    places = range(1, len(arguments)) if is_text else range(0, len(arguments) - 1, 2)
    arrays = {k: as_operand(arguments[k]) for k in places}
    # NumPy checks the syntax.
    numpy.einsum(*(numpy.zeros((1,) * arrays[k].ndim) if k in arrays else x for k, x in enumerate(arguments)))
    terms, output = _parse(arguments, list(arrays.values()))
    numbers = {x: k for k, x in enumerate(sorted({x for term in terms for x in term.labels}))}
    sublists = [tuple(numbers[x] for x in term.labels) for term in terms]
    return einsum(sublists, tuple(numbers[x] for x in output), *arrays.values())


@derivative(numpy.linalg.inv)
def _inv(y: Any, a: Any) -> list[VJP]:
    return [lambda g: -(y.mT @ g @ y.mT)]


@derivative(numpy.linalg.solve)
def _solve(y: Any, a: Any, b: Any) -> list[VJP]:
    a, is_vector = as_operand(a), numpy.ndim(b) == 1

    def columns(x: Any) -> Any:
        return x[..., None] if is_vector else x

    def solved(g: Any) -> Any:
        return numpy.linalg.solve(a.mT, columns(g))

    return [lambda g: -solved(g) @ columns(y).mT, lambda g: solved(g)[..., 0] if is_vector else solved(g)]
