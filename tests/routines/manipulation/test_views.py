"""Views, subscripts, assignment and joining: shapes, strides and aliasing as NumPy has them."""

import hypothesis.extra.numpy as hnp
import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.comparing import assert_same
from support.counting import counting
from support.examples import few

import gpuarray
from gpuarray.testing.strategies import DTYPES, arrays, broadcastable, shapes

VIEWS = """
x.T; x.mT; x.transpose(); np.swapaxes(x, 0, -1); np.moveaxis(x, 0, -1); np.squeeze(x); np.expand_dims(x, 1)
np.flip(x); np.flip(x, 0); np.rot90(x); np.fliplr(x); x.diagonal(); np.diagonal(x, 1); np.atleast_3d(x)
np.broadcast_to(x, (2, *x.shape)); np.array_split(x, 2)[0]; np.unstack(x)[-1]; np.broadcast_arrays(x[:1], x)[1]
x.reshape(-1); x.reshape(x.shape[::-1]); x.reshape(-1, x.shape[-1]); x.reshape(x.shape[0], 1, -1, order='F')
x.reshape(-1, copy=False); np.reshape(x, -1, order='A'); x.ravel(); x.ravel('K'); x.ravel('F'); x.flatten('A')
x.real; x.imag; x.view(); x.view('uint8'); x.view('float32'); x.view(np.ndarray); np.ascontiguousarray(x)
np.asfortranarray(x); np.asarray(x); np.array(x); np.array(x, ndmin=5, copy=None); x.copy(); np.copy(x)
numpy.lib.stride_tricks.sliding_window_view(x, 1, 0)
"""


def describe(np, x, view):
    """All that can be seen of a view, but for the strides of axes with one element, which mean nothing."""
    if not isinstance(view, np.ndarray):
        return view
    strides = [stride for stride, extent in zip(view.strides, view.shape, strict=True) if extent > 1]
    shares = np.may_share_memory(x, view)
    return view, strides if view.size else [], view.flags.writeable, view is x, shares


@pytest.mark.parametrize(
    "text", [text.strip() for text in VIEWS.replace("\n", ";").split(";") if text.strip()]
)
@pytest.mark.parametrize("min_size", [0, 10**6])
@pytest.mark.one_backend
@few(4)
@given(arrays([numpy.dtype("int32"), numpy.dtype("complex64")], shapes(1, 3, max_size=300), "whole"))
def test_view(text, min_size, x):
    # Some need two axes, and some contiguous memory.
    with gpuarray.settings(min_size=min_size):
        assert_same(lambda np, x: describe(np, x, eval(text)), x, may_raise=ValueError)


@few(100)
@given(st.data())
@pytest.mark.one_backend
def test_basic_subscript(data):
    x = data.draw(arrays(numpy.dtype("int16"), shapes(max_size=300)))
    key = data.draw(hnp.basic_indices(x.shape, allow_newaxis=True))
    assert_same(lambda np, x: describe(np, x, x[key]), x)


@few(25)
@given(st.data(), st.sampled_from([0, 20]))
def test_assignment(data, min_size):
    x = data.draw(arrays(shape=shapes(1, 3), values="whole"))
    key = data.draw(hnp.basic_indices(x.shape, allow_newaxis=True))
    value = abs(data.draw(arrays(DTYPES, broadcastable(numpy.shape(x[key])), "whole")))
    # 1000 may not fit, and an empty list forgets its shape.
    refusals = OverflowError if value.size else (OverflowError, ValueError)
    value = data.draw(st.sampled_from([value, value.tolist(), 1, 2.5, 1000]))
    with gpuarray.settings(min_size=min_size):
        assert_same(lambda np, x, value: x.__setitem__(key, value), x, value, may_raise=refusals)


HAZARDS = {
    "shift right": "a[1:] = a[:-1]",
    "shift left in a corner": "a[:3, :-1] += a[:3, 1:]",
    "reverse": "a[...] = a[::-1]",
    "own transpose": "a += a.T",
    "row from a row": "a[0] = a[1] * 2; a[1] = a[0] + a[2]",
    "row from a column": "a[3] = a[:, 5] + 0",
    "broadcast of own row": "a -= a[7]",
    "swap rows": "t = a[0].copy(); a[0] = a[1]; a[1] = t",
    "swap through a tuple": "a[0], a[1] = a[1], a[0]",
    "read before a patch": "b = a[2] + 1; a[2] = 0; a[4] = b",
    "sum before a patch": "b = a.sum(0); a[2] = b; a[:, 2] = b",
    "copy before a patch": "b = a.copy(); a[2, 2] = -1; b[3, 3] = -2; a += b",
    "interleaved": "a[::2] = a[1::2]; a[:, 1::2] += a[:, ::2]",
    "through another shape": "a.reshape(-1)[5:-5] = a.reshape(-1)[10:]",
    "through another dtype": "a.view('uint8')[:, ::4] = 7; a += 1",
    "fill and copyto": "a[1].fill(3); np.copyto(a[2:], a[:-2], where=a[2:] % 2 == 0)",
    "flat": "a.flat[7] = 0; a.flat[::41] = [1, 2]",
}


@pytest.mark.parametrize("name", HAZARDS)
def test_overlap(name):
    with gpuarray.settings(fallback="allow" if name == "flat" else "raise"):
        a = numpy.arange(1600, dtype="int32").reshape(40, 40)
        assert_same(lambda np, a: exec(HAZARDS[name]), a)


@pytest.mark.parametrize("name", ["concatenate", "stack", "hstack", "vstack", "dstack", "column_stack"])
@few(3)
@given(st.data())
def test_joining(name, data):
    shape = data.draw(shapes(0, 3, max_size=1000))
    pieces = data.draw(st.lists(arrays(shape=shape), min_size=1, max_size=3))
    options = {"axis": data.draw(st.integers(-2, 2))} if name in ("concatenate", "stack") else {}
    assert_same(
        lambda np, pieces: getattr(np, name)(pieces, **options),
        pieces,
        may_raise=ValueError if options else (),
    )


@few(10)
@given(arrays(), st.integers(-70, 70), st.sampled_from([None, 0, -1, (0, -1)]))
def test_roll(x, shift, axis):
    assert_same(lambda np, x: np.roll(x, shift, axis), x, may_raise=() if x.ndim else ValueError)


def test_views_launch_nothing():
    x = gpuarray.array(numpy.ones((6, 8)))
    with counting() as counts:
        view = x[1:, ::2].T[None].squeeze().reshape(2, 2, 5)
        assert (view.shape, view.base is x, numpy.shape(x), numpy.result_type(x, 1)) == (
            (2, 2, 5),
            True,
            (6, 8),
            float,
        )
    assert (counts.launches, counts.downloads) == (0, 0)


def test_setting_shape_and_flags():
    def change(np, x):
        x = x.copy()
        x.shape = (3, -1)
        x.flags.writeable = False
        return x, x[0].flags.writeable, repr(x.flags)

    assert_same(change, numpy.arange(12))


@pytest.mark.one_backend
def test_splitting_at_places_on_the_device():
    assert_same(lambda np, x, at: np.hsplit(x, at), numpy.ones((6, 3)), numpy.array([1, 6]))


def test_a_key_with_two_faults_raises_what_numpy_raises():
    with pytest.raises(IndexError, match="too many indices"):
        gpuarray.arange(5)[1.0:2, 0]
