"""What a node of the tape does. An op holds all that is fixed by dtypes, shapes and strides.

Ops compare by identity, so each is made through `interned`. An op's `layout` is that of its result, which
fills a storage of its own. Its `operands` say how it views each operand's storage; None is a scalar.
"""

import functools
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .layout import Layout, Shape
from .origins import Origin, callers_place

MAX_OPS = 1 << 16

_op = dataclass(frozen=True, eq=False, slots=True)


@_op
class Op:
    layout: Layout
    operands: tuple[Layout | None, ...]
    origin: Origin = field(kw_only=True)  # the line that first used it
    nbytes: int = field(kw_only=True)  # of its result, and for a `Call` or a `Reduce` of its operands too


@_op
class Empty(Op):
    """Memory that is not written: `empty`, or an upload, whose node has its block from the start."""


@_op
class Map(Op):
    """An elementwise operation. Operands are cast to `types`, and the result from `result_type`."""

    text: str  # GLSL, with {0}, {1}... for the operands
    types: tuple[str, ...]
    result_type: str
    cost: int  # about its number of instructions


COPY = "{0}"
WHERE = "{0} ? {1} : {2}"


@_op
class Iota(Op):
    """0, 1, 2... along one axis."""


@_op
class Roll(Op):
    shifts: Shape  # one per axis


@_op
class Gather(Op):
    """The first operand, read as many elements further on as the second says."""


@_op
class Reduce(Op):
    """Combines the operand, cast to `type`, over `axes`; the result has the other axes."""

    axes: Shape
    ufunc: str
    type: str
    identity: bytes


@_op
class Update(Op):
    """The first operand's storage, with the second operand written over the part that the first views."""


@_op
class Call(Op):
    """Launches of hand-written kernels, which `build(launcher, *arguments)` adds: see kernels/launcher.py."""

    build: Any
    arguments: tuple[Any, ...]
    in_place: bool  # the result starts as the first operand's whole storage, and has its layout


_Kind = TypeVar("_Kind", bound=Op)


@functools.lru_cache(MAX_OPS)
def _interned(kind: Any, layout: Layout, operands: tuple[Layout | None, ...], *fields: Any) -> Any:
    nbytes = layout.nbytes
    if kind is Reduce or kind is Call:
        # A call in place may touch little of its first operand, and has that one's layout.
        is_in_place = kind is Call and fields[-1]
        views = [view for view in operands[is_in_place:] if view]
        nbytes = nbytes * (not is_in_place) + sum(min(view.nbytes, view.high - view.low) for view in views)
    return kind(layout, operands, *fields, origin=callers_place(), nbytes=nbytes)


def interned(kind: type[_Kind], layout: Layout, operands: tuple[Layout | None, ...], *fields: Any) -> _Kind:
    return _interned(
        kind,  # type: ignore[arg-type]
        layout,
        operands,
        *fields,
    )
