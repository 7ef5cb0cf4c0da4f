"""Reverse-mode differentiation. The backward pass is ordinary array code, so it fuses like any other."""

import functools
import heapq
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from ..core import recording
from ..core.array import GPUArray
from ..core.base import tape_for
from ..core.context import holding, narrowing, tracer
from ..dispatch import is_small
from ..trace.dtypes import is_real_float
from .tracing import VJP, Step, Trace, Traced, as_operand, frozen, intercept, is_real, live, plain
from .trees import tree_map
from .values import own_array, without_waiting
from .vjps.indexing import IndexedShare, with_indexed


def _pulled(vjp: VJP, gradient: Any, step: Step) -> Any:
    """An operand's share, with broadcasting undone and in its dtype."""
    share = own_array(vjp(gradient), step.tape)
    if type(share) is IndexedShare:
        return share
    if share.shape != step.shape:
        shape = (1,) * (share.ndim - len(step.shape)) + step.shape
        axes = tuple(k for k in range(-share.ndim, 0) if shape[k] == 1 != share.shape[k])
        if axes:
            share = share.sum(axes, numpy.promote_types(share.dtype, step.dtype), keepdims=True)
        if share.shape != shape and share.size != math.prod(shape):
            share = numpy.broadcast_to(share, shape)
        share = share.reshape(step.shape)
    return share if share.dtype == step.dtype else own_array(share.astype(step.dtype), step.tape)


def _total(step: Step, shares: list[Any]) -> Any:
    whole = [share for share in shares if type(share) is not IndexedShare]
    indexed = [share for share in shares if type(share) is IndexedShare]
    total = whole[0] if whole else numpy.zeros(step.shape, step.dtype, like=plain(indexed[0].value))
    return with_indexed(total, indexed) if indexed else total


def _backward(last: Step, seed: Any) -> dict[Step, Any]:
    """The gradients of the arguments. Steps are taken newest first, and let go of their values."""
    # Each step's shares: the sum of those that are whole, then any that are indexed.
    pending: dict[Step, list[Any]] = {last: [seed]}
    queue, found = [(-last.number, last)], {}
    while queue:
        _, step = heapq.heappop(queue)
        shares = pending.pop(step)
        gradient = shares[0]
        if len(shares) > 1 or type(gradient) is IndexedShare:
            gradient = without_waiting(step.tape, _total, step, shares)
        if not step.links:
            found[step] = gradient
        with holding(narrowing, step.narrowing):
            for source, vjp in step.links:
                share = without_waiting(step.tape, _pulled, vjp, gradient, source)
                if source not in pending:
                    heapq.heappush(queue, (-source.number, source))
                shares = pending.setdefault(source, [])
                if type(share) is IndexedShare:
                    shares.append(share)
                elif shares and type(shares[0]) is not IndexedShare:
                    shares[0] = own_array(
                        without_waiting(step.tape, operator.add, shares[0], share), step.tape
                    )
                else:
                    shares.insert(0, share)
        step.links = ()
    return found


def _positions(argnums: int | Sequence[int], count: int) -> list[int]:
    wanted = [operator.index(k) for k in (argnums if isinstance(argnums, Sequence) else [argnums])]
    if not all(-count <= k < count for k in wanted):
        raise TypeError(f"grad: argnums is {argnums}, but there are {count} positional arguments")
    return [k % count for k in wanted]


def _argument(trace: Trace, leaf: Any) -> Traced:
    value = frozen(as_operand(live(leaf)))
    if not is_real_float(value.dtype):
        raise TypeError(f"grad: an argument to differentiate must be of real floats, not {value.dtype}")
    return Traced(value, Step(trace, value))


def _one(value: Any) -> Any:
    array = plain(value)
    if is_small(array) or array._layout.type is None:
        return own_array(array.dtype.type(1), tape_for(array))
    return recording.full(tape_for(array), array._layout, 1)


def _fresh(gradient: Any, step: Step, like: Any) -> Any:
    """Shares may be broadcast, or one array. The caller gets arrays that it can write."""
    if gradient is None:
        return own_array(without_waiting(step.tape, numpy.zeros_like, like), step.tape)
    if like.flags.c_contiguous:
        return gradient.copy()
    # Laid out as the argument is, which is how its shares tend to be already.
    order = plain(like)._layout.order
    return gradient.transpose(order).copy().transpose(*map(order.index, range(len(order))))


def differentiate(
    function: Callable[..., Any],
    argnums: int | Sequence[int],
    has_aux: bool,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    seed: Callable[[Any], Any] = _one,
) -> tuple[Any, Any]:
    """What the function gives, and the gradients, times what `seed` makes of the value."""
    positions, trace, given = _positions(argnums, len(args)), Trace(), list(args)
    for k in set(positions):
        given[k] = tree_map(functools.partial(_argument, trace), args[k])
    # The function may write to its arguments, and change their containers.
    starts = [tree_map(frozen, given[k]) for k in positions]
    try:
        with holding(tracer, intercept):
            output = function(*given, **kwargs)
        if has_aux and not (isinstance(output, tuple | list) and len(output) == 2):
            raise TypeError("grad: with has_aux, the function must return a pair: the value, and the rest")
        result = live(output[0] if has_aux else output)
        if type(result) not in (Traced, GPUArray, numpy.ndarray) and not numpy.isscalar(result):
            raise TypeError(f"grad: the function must return a real scalar, not a {type(result).__name__}")
        result = as_operand(result)
        if result.shape or not is_real(result.dtype):
            raise TypeError(
                f"grad: the function must return a real scalar, not {result.dtype} of shape {result.shape}"
            )
        aux = tree_map(frozen, output[1]) if has_aux else None
    finally:
        trace.is_open = False
    found = {}
    if type(result) is Traced and result._step.trace is trace:
        found = _backward(result._step, seed(result._value))
    gradients = tree_map(lambda leaf: _fresh(found.get(leaf._step), leaf._step, plain(leaf)), starts)
    value = frozen(live(result))
    return (
        (value, tree_map(lambda leaf: frozen(live(leaf)), aux)) if has_aux else value,
        tuple(gradients) if isinstance(argnums, Sequence) else gradients[0],
    )


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that gives `function`'s value, as a 0-d array, and its gradient.

    `argnums` says which positional arguments to differentiate: each is an array or a float, or nested lists,
    tuples and dicts of them, and its gradient has the same form. With `has_aux`, `function` returns a pair,
    of which the first is differentiated.
    """

    @functools.wraps(function)
    def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        return differentiate(function, argnums, has_aux, args, kwargs)

    return both


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `value_and_grad`, for the gradient alone; with `has_aux`, the gradient and the rest."""

    @functools.wraps(function)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        output, gradients = differentiate(function, argnums, has_aux, args, kwargs)
        return (gradients, output[1]) if has_aux else gradients

    return gradient
