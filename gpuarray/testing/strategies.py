"""Hypothesis strategies for NumPy arrays that are awkward for a GPU: odd sizes, strides and values."""

from typing import Any

import numpy
from hypothesis import strategies as st

INTEGERS = [numpy.dtype(code) for code in "bBhHiIqQ"]
FLOATS = [numpy.dtype(code) for code in "efd"]
COMPLEXES = [numpy.dtype(code) for code in "FD"]
DTYPES = [numpy.dtype(bool), *INTEGERS, *FLOATS, *COMPLEXES]


def special_values(dtype: Any) -> Any:
    """The edges of a dtype."""
    dtype = numpy.dtype(dtype)
    if dtype.kind == "b":
        return numpy.array([False, True])
    if dtype.kind in "iu":
        limits = numpy.iinfo(dtype)
        edges = {limits.min, limits.min + 1, -7, -1, 0, 1, 2, limits.bits, limits.max - 1, limits.max}
        return numpy.array(sorted(edge for edge in edges if edge >= limits.min), dtype)
    info = numpy.finfo(dtype)
    sizes = numpy.array([0, info.smallest_subnormal, info.tiny, 0.5, 1, 2.5, info.max, numpy.inf], info.dtype)
    reals = numpy.concatenate([sizes, -sizes, [numpy.nan]], dtype=info.dtype)
    if dtype.kind == "f":
        return reals
    return numpy.stack(numpy.meshgrid(reals, reals), -1).view(dtype).ravel()


def random_values(rng: numpy.random.Generator, dtype: Any, shape: Any, values: str = "any") -> Any:
    """`values` is "whole" (small, so that sums are exact), "finite", or "any", which mixes in the edges."""
    dtype = numpy.dtype(dtype)
    parts = rng.integers(-4, 5, (2, *shape)) if values == "whole" else rng.normal(0, 20, (2, *shape))
    if dtype.kind in "biu":
        parts = parts.astype(int) % 2 if dtype.kind == "b" else abs(parts) if dtype.kind == "u" else parts
    result = numpy.array(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)
    if values == "any":
        numpy.copyto(result, rng.choice(special_values(dtype), shape), where=rng.random(shape) < 0.2)
    return result


def shapes(
    min_dims: int = 0, max_dims: int = 4, min_side: int = 1, max_size: int = 6000
) -> st.SearchStrategy[Any]:
    """Mostly short axes, with some longer than a workgroup."""
    sides = st.one_of(st.integers(min_side, 9), st.sampled_from([16, 17, 33, 64, 100, 257, 1000]))
    lists = st.lists(sides, min_size=min_dims, max_size=max_dims)
    return lists.filter(lambda shape: numpy.prod(shape) <= max_size).map(tuple)


@st.composite
def arrays(draw: Any, dtypes: Any = DTYPES, shape: Any = None, values: str = "any") -> Any:
    """An array that may be permuted, reversed or strided. `shape` is a tuple or a strategy."""
    dtype = draw(st.sampled_from(dtypes)) if isinstance(dtypes, list | tuple) else dtypes
    shape = shape if isinstance(shape, tuple) else draw(shapes() if shape is None else shape)
    rng = numpy.random.default_rng(draw(st.integers(0, 2**16)))
    if not shape or draw(st.booleans()):
        return random_values(rng, dtype, shape, values)
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    start = draw(st.integers(0, 1))
    base = random_values(rng, dtype, [shape[axis] * abs(steps[axis]) + start for axis in order], values)
    return base.transpose(numpy.argsort(order))[(slice(start, None),) * len(shape)][
        tuple(slice(None, None, step) for step in steps)
    ]


@st.composite
def broadcastable(draw: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    """A shape that broadcasts to this one."""
    if draw(st.booleans()):
        return shape
    return tuple(draw(st.sampled_from([extent, 1])) for extent in shape[draw(st.integers(0, len(shape))) :])


def axes(ndim: int) -> st.SearchStrategy[Any]:
    """None, one axis, or several."""
    if ndim == 0:
        return st.none()
    return (
        st.none() | st.integers(-ndim, ndim - 1) | st.lists(st.integers(0, ndim - 1), unique=True).map(tuple)
    )
