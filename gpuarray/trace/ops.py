"""What a node of the tape does. An op holds all that is fixed by dtypes, shapes and strides.

Ops compare by identity, so each is made through `interned`. An op's `layout` is that of its result, which
fills a storage of its own. Its `operands` say how it views each operand's storage; None is a scalar.
"""

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from ..runtime.frames import Origin, callers_place
from .layout import Layout, Shape

MAX_OPS = 1 << 16

_op = dataclass(frozen=True, eq=False, slots=True)


@_op
class Op:
    layout: Layout
    operands: tuple[Layout | None, ...]
    origin: Origin = field(kw_only=True)  # the line that first used it
    nbytes: int = field(kw_only=True)  # of its result, and for a `Call` or a `Reduce` of its operands too

    @property
    def name(self) -> str:
        """For people to read."""
        return type(self).__name__.lower()


@_op
class Empty(Op):
    """Memory that is not written: `empty`, or an upload, whose node has its block from the start."""


class Opcode(NamedTuple):
    """An elementwise function. codegen/opcodes.py writes its GLSL."""

    name: str  # a ufunc's, one of glsl/lib, or that of a formula
    suffix: str = ""  # the types that tell it from others of its name
    constants: tuple[Any, ...] = ()  # compiled in

    @property
    def function(self) -> str:
        return f"{self.name}_{self.suffix}" if self.suffix else self.name


COPY, WHERE = Opcode("copy"), Opcode("where")


@_op
class Map(Op):
    """An elementwise operation. Operands are cast to `types`, and the result from `result_type`."""

    opcode: Opcode
    types: tuple[str, ...]
    result_type: str
    cost: int  # about its number of instructions

    @property
    def name(self) -> str:
        return self.opcode.name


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

    @property
    def name(self) -> str:
        return self.build.__name__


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
