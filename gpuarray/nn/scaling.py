"""Dynamic loss scaling, which keeps float16 gradients from vanishing or overflowing."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from ..autograd.gradients import differentiate
from ..autograd.trees import leaves, tree_map
from ..autograd.values import own_array, without_waiting
from ..core.base import tape_for
from ..core.recording import common_tape
from ..dispatch import current_tape

# A run of bad steps must not take the scale to 0, nor a run of good ones to infinity.
LEAST, MOST = 2.0**-24, 2.0**100


class LossScale:
    """The factor by which a loss is multiplied before it is differentiated.

    It is halved after a step whose gradients overflowed, and doubled after `growth_interval` steps whose
    gradients did not. `scale`, `finite` (of the last step) and `skipped` (a count) are 0-d arrays beside the
    gradients, so no step waits for the device.
    """

    def __init__(self, initial: float = 65536.0, growth_interval: int = 2000) -> None:
        if not LEAST <= initial <= MOST:
            raise ValueError(f"LossScale: initial must lie from 2**-24 to 2**100, not at {initial!r}")
        if operator.index(growth_interval) < 1:
            raise ValueError(f"LossScale: growth_interval must be 1 or more, not {growth_interval!r}")
        self.growth_interval = growth_interval
        # NumPy's scalars go to whichever device the gradients are on.
        self.scale: Any = numpy.float32(initial)
        self.finite: Any = numpy.True_
        self.skipped: Any = numpy.int32(0)
        self._streak: Any = numpy.int32(0)

    def value_and_grad(
        self, function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
    ) -> Callable[..., tuple[Any, Any]]:
        """Like `gpuarray.value_and_grad`, with the backward pass scaled. Each call is one step.

        The value and the gradients come back unscaled, the gradients in float32 or wider.
        """

        def seed(value: Any) -> Any:
            return own_array(own_array(self.scale, tape_for(value)).astype(value.dtype), tape_for(value))

        @functools.wraps(function)
        def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
            # Overflow is how the scale is found, so it is nothing to warn of.
            with numpy.errstate(over="ignore", invalid="ignore"):
                output, scaled = differentiate(function, argnums, has_aux, args, kwargs, seed)
                gradients, *state = _composed(self._advance, scaled)
            self.scale, self.finite, self.skipped, self._streak = state
            return output, gradients

        return both

    def _advance(self, scaled: Any) -> tuple[Any, ...]:
        gradients = tree_map(lambda g: g / self.scale, scaled)
        finite = functools.reduce(
            operator.and_, [numpy.isfinite(g).all() for g in leaves(gradients)], numpy.True_
        )
        streak = (self._streak + 1) * finite
        grows = streak >= self.growth_interval
        factor = numpy.where(
            grows, numpy.float32(2), numpy.where(finite, numpy.float32(1), numpy.float32(0.5))
        )
        scale = numpy.minimum(numpy.maximum(self.scale * factor, LEAST), MOST)
        return gradients, scale, finite, self.skipped + ~finite, streak * ~grows

    def step(self, old: Any, new: Any) -> Any:
        """`new`, or `old` if the last gradients overflowed: parameters, an optimiser's state, or both."""
        return _composed(
            lambda old, new: tree_map(functools.partial(numpy.where, self.finite), new, old), old, new
        )


def _composed(function: Callable[..., Any], *trees: Any) -> Any:
    tape = common_tape(leaves(trees)) or current_tape()
    return tree_map(lambda leaf: own_array(leaf, tape), without_waiting(tape, function, *trees))
