"""Views as index arithmetic: which element of its producer a consumer reads."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from ..codegen.index import ZERO, Coordinates, Index, Substitution, Variable, combine, flatten, of, unflatten
from ..trace.layout import Layout, Shape, dense
from .steps import SymbolicOffset


def position(layout: Layout, offset: int, coordinates: Sequence[Index]) -> Index:
    """Where an element of a view is in its storage, in elements."""
    itemsize = layout.dtype.itemsize
    index = flatten(coordinates, layout.steps, offset // itemsize)
    if type(offset) is SymbolicOffset:
        return combine([(index, 1), (of(offset.symbol), offset.unit // itemsize)])
    return index


def spread(index: Index, shape: Shape, axes: Sequence[int], into: Sequence[Index] = ()) -> Coordinates:
    """Coordinates for `axes`, slowest first, from a position among them; the rest come from `into`."""
    coordinates = list(into) or [ZERO] * len(shape)
    for axis, coordinate in zip(axes, unflatten(index, [shape[axis] for axis in axes]), strict=True):
        coordinates[axis] = coordinate
    return tuple(coordinates)


@functools.lru_cache(4096)
def mapping(view: Layout, offset: int, source: Layout) -> tuple[list[Variable], Coordinates]:
    """The view's own variables, and in terms of them the coordinates in the dense `source`."""
    variables = [Variable(extent) for extent in view.shape]
    return variables, spread(position(view, offset, list(map(of, variables))), source.shape, source.order)


def follow(view: Layout, offset: int, source: Layout, coordinates: Coordinates) -> Coordinates:
    if view is source:
        return coordinates
    variables, mapped = mapping(view, offset, source)
    return tuple(map(Substitution(dict(zip(variables, coordinates, strict=True))), mapped))


class Side(NamedTuple):
    """The range that a region takes along one axis of its storage."""

    start: int
    extent: int
    axis: int | None  # the region's axis that runs along it
    backwards: bool


def _sides(region: Layout, offset: int, source: Layout) -> list[Side] | None:
    variables, coordinates = mapping(region, offset, source)
    sides = []
    for index in coordinates:
        (low, high), axis, step = index.bounds(), None, 1
        if index.terms:
            variable, step = index.terms[0]
            if len(index.terms) > 1 or abs(step) != 1 or not isinstance(variable, Variable):
                return None
            axis = variables.index(variable)
        sides.append(Side(low, high - low + 1, axis, step < 0))
    used = sorted(side.axis for side in sides if side.axis is not None)
    return sides if used == [axis for axis, extent in enumerate(region.shape) if extent > 1] else None


@functools.lru_cache(4096)
def box(region: Layout, offset: int, source: Layout) -> tuple[Layout, list[Side]] | None:
    """A shape of the storage in which the region is a box, and the box's sides; None if there is none."""
    if region.dtype != source.dtype:
        return None
    # The storage may have been made under another shape than the one it is sliced in.
    steps = sorted(
        {source.size, 1, *(abs(s) for s, n in zip(region.steps, region.shape, strict=True) if n > 1)}
    )
    guess = dense(
        source.dtype, tuple(outer // inner for outer, inner in zip(steps[:0:-1], steps[-2::-1], strict=True))
    )
    for layout in (source, guess):
        if layout.size == source.size and (sides := _sides(region, offset, layout)) is not None:
            return layout, sides
    return None
