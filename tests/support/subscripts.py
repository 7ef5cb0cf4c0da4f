"""A Hypothesis strategy for an array and a subscript that has index arrays or masks."""

import numpy
from hypothesis import strategies as st

from gpuarray.testing.strategies import arrays, broadcastable, shapes


@st.composite
def subscripted(draw, dtypes, values="any"):
    a = draw(arrays(dtypes, shapes(1), values))
    rng = numpy.random.default_rng(draw(st.integers(0, 999)))
    shape, key, axis = draw(shapes(0, 2, max_size=100)), [], 0
    required = draw(st.integers(0, a.ndim - 1))
    masked = draw(st.booleans())
    while axis < a.ndim:
        n = a.shape[axis]
        kinds = ["slice", "slice", "integer", "new"] + ["array"] * (not masked)
        kind = draw(st.sampled_from(kinds)) if axis != required else "mask" if masked else "array"
        if kind == "mask":
            key.append(rng.random(a.shape[axis : axis + draw(st.integers(1, 3))]) < draw(st.floats(0, 1)))
        elif kind == "array":
            index = numpy.array(rng.integers(-n, n, draw(broadcastable(shape))))
            key.append(index.astype(draw(st.sampled_from("qih")), draw(st.sampled_from("CF"))))
        else:
            key.append({"slice": draw(st.slices(n)), "integer": int(rng.integers(-n, n)), "new": None}[kind])
        axis += key[-1].ndim if kind == "mask" else kind != "new"
        if axis > required and draw(st.booleans()):
            break
    return a, tuple(key)
