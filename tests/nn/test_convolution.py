"""Convolution against its definition. Small arrays take the same code in NumPy, which allows many cases."""

import itertools

import numpy
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.algebra import whole
from support.counting import counting
from support.differences import assert_gradients, distinct

import gpuarray
from gpuarray import nn

one_backend, sweep = pytest.mark.one_backend, pytest.mark.sweep


def taps(w, size, stride, dilation):
    """Each tap's weights, and where it lies in a padded image for each element of a result of this size."""
    for tap in itertools.product(*map(range, w.shape[2:])):
        axes = zip(tap, size, stride, dilation, strict=True)
        yield w[(..., *tap)], (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, n, s, d in axes))


def correlated(x, w, stride, padding, dilation):
    x = numpy.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)])
    axes = zip(x.shape[2:], w.shape[2:], stride, dilation, strict=True)
    size = [(n - (t - 1) * d - 1) // s + 1 for n, t, s, d in axes]
    return sum(numpy.einsum("oi,bihw->bohw", tap, x[at]) for tap, at in taps(w, size, stride, dilation))


def spread(y, w, size, stride, padding, dilation):
    x = numpy.zeros((len(y), w.shape[1], *(n + 2 * p for n, p in zip(size, padding, strict=True))), y.dtype)
    for tap, at in taps(w, y.shape[2:], stride, dilation):
        x[at] += numpy.einsum("oi,bohw->bihw", tap, y)
    return x[..., padding[0] :, padding[1] :][..., : size[0], : size[1]]


def check(image, weight, stride, padding, dilation, dtype="f"):
    """Whole numbers make the result and both gradients exact."""
    options = {"stride": stride, "padding": padding, "dilation": dilation}
    x, w = whole("f", *image), whole("f", *weight)
    y = correlated(x, w, **options)
    g = whole("f", *y.shape)

    def loss(x, w):
        result = nn.conv2d(x, w, **options)
        return (result * g).sum(), result

    arrays = [gpuarray.array(one, dtype) for one in (x, w)]
    (dx, dw), got = gpuarray.grad(loss, (0, 1), has_aux=True)(*arrays)
    padded = numpy.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)])
    matched = [
        numpy.einsum("bohw,bihw->oi", g, padded[at]) for _, at in taps(w, y.shape[2:], stride, dilation)
    ]
    wanted = y, spread(g, w, x.shape[2:], **options), numpy.stack(matched, -1).reshape(w.shape)
    for found, want in zip((got, dx, dw), wanted, strict=True):
        numpy.testing.assert_array_equal(gpuarray.asnumpy(found), want.astype(dtype), strict=True)


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


@st.composite
def cases(draw):
    (batch, channels), size, kernel = draw(pairs(1, 5)), draw(pairs(1, 11)), draw(pairs(1, 4))
    stride, padding, dilation = draw(pairs(1, 4)), draw(pairs(0, 4)), draw(pairs(1, 3))
    assume(all(n + 2 * p > (t - 1) * d for n, p, t, d in zip(size, padding, kernel, dilation, strict=True)))
    return (batch, channels, *size), (draw(st.integers(1, 6)), channels, *kernel), stride, padding, dilation


@one_backend
@settings(max_examples=150)
@given(cases())
def test_any_options(case):
    with gpuarray.use_device("cpu"):
        check(*case)


@sweep
@settings(max_examples=25)
@given(cases(), st.sampled_from("efd"))
def test_any_options_on_the_device(case, dtype):
    check(*case, dtype)


def test_on_the_device():
    x, w = whole("f", 2, 3, 9, 8), whole("f", 5, 3, 4, 2)
    numpy.testing.assert_array_equal(
        nn.conv2d(x, w, None, 2, (1, 2)), correlated(x, w, (2, 2), (1, 2), (1, 1))
    )


@one_backend
def test_gradients_on_the_device():
    check((2, 3, 9, 8), (5, 3, 4, 2), (2, 2), (1, 2), (1, 1))


@one_backend
def test_the_gradient_of_few_channels_is_one_product():
    check((2, 3, 9, 8), (12, 3, 3, 4), (2, 2), (1, 2), (1, 1))
    y, w = gpuarray.array(whole("f", 2, 12, 5, 5)), gpuarray.array(whole("f", 12, 3, 3, 4))
    with counting() as counts:
        kept = nn.conv_transpose2d(y, w, stride=2)
    assert (counts.gemms, kept.shape) == (1, (2, 3, 11, 12))


@sweep
@pytest.mark.parametrize("dtype", "ef")
@pytest.mark.parametrize(("side", "stride"), [(3, 1), (3, 2), (1, 2)])
def test_many_channels(dtype, side, stride):
    """Enough for the matrix units, and for the weights' gradient to be summed in parts."""
    check((3, 36, 19, 17), (40, 36, side, side), (stride, stride), (side // 2, side // 2), (1, 1), dtype)


@one_backend
@settings(max_examples=50)
@given(cases())
def test_the_transpose(case):
    image, weight, stride, padding, dilation = case
    w = whole("f", *weight)
    y = whole("f", *correlated(numpy.zeros(image), w, stride, padding, dilation).shape)
    axes = zip(image[2:], weight[2:], stride, padding, dilation, strict=True)
    extra = [(n + 2 * p - (t - 1) * d - 1) % s for n, t, s, p, d in axes]
    with gpuarray.use_device("cpu"):
        got = nn.conv_transpose2d(y, w, None, stride, padding, extra, dilation)
    numpy.testing.assert_array_equal(got, spread(y, w, image[2:], stride, padding, dilation), strict=True)


@one_backend
def test_first_and_second_derivatives():
    def layers(np, x, w, bias):
        return nn.conv_transpose2d(np.tanh(nn.conv2d(x, w, bias, 2, 1)), w, stride=(1, 2), dilation=(2, 1))

    def gradients(np, *arrays):
        found = gpuarray.grad(lambda *a: (layers(np, *a) ** 2).mean(), (0, 1))(*arrays)
        return np.concatenate([one.ravel() for one in found])

    with gpuarray.settings(min_size=16384):
        for function in (layers, gradients):
            assert_gradients(function, *distinct(0, (2, 3, 4), (2, 2, 2, 3), (2,)), modules=[gpuarray])


@one_backend
def test_named_paddings_mixed_dtypes_and_empty_batches():
    x, w = whole("f", 2, 3, 7, 6), whole("b", 4, 3, 3, 4)
    with gpuarray.settings(min_size=16384):
        same, valid = nn.conv2d(x, w, padding="same"), nn.conv2d(x[0], w, padding="valid")
        assert nn.conv2d(x[:0], w).shape == (0, 4, 5, 3)
    numpy.testing.assert_array_equal(same, correlated(x, w, (1, 1), (1, 2), (1, 1))[..., 1:], strict=True)
    numpy.testing.assert_array_equal(valid, correlated(x, w, (1, 1), (0, 0), (1, 1))[0], strict=True)


@one_backend
def test_a_layer_is_one_launch():
    """For images with their channels last, as an earlier layer leaves them, and no padding to add."""
    x, w, bias = whole("f", 9, 9, 9, 4).transpose(0, 3, 1, 2), whole("f", 8, 4, 1, 1), whole("f", 8)
    arrays = [gpuarray.array(one) for one in (x, w, bias)]
    with counting() as counts:
        got = nn.relu(nn.conv2d(*arrays))
    assert (counts.launches, counts.gemms) == (1, 1)
    want = correlated(x, w, (1, 1), (0, 0), (1, 1)) + bias[:, None, None]
    numpy.testing.assert_array_equal(got, numpy.maximum(want, 0))


@one_backend
def test_a_gradient_lies_as_its_argument_does():
    x = gpuarray.array(whole("f", 2, 5, 6, 4)).transpose(0, 3, 1, 2)
    gradient = gpuarray.grad(lambda x: (x * x).sum())(x)
    assert gradient.strides == x.strides
    numpy.testing.assert_array_equal(gradient, 2 * x)


@one_backend
def test_small_weights_are_uploaded_once():
    x, w = whole("f", 9, 3, 25, 25), whole("f", 40, 3, 3, 3)
    with gpuarray.settings(min_size=16384):
        arrays = [gpuarray.array(one) for one in (x, w)]
        results = [nn.conv2d(*arrays)]
        with counting() as counts:
            results.append(nn.conv2d(*arrays))
    assert counts.uploads == 0
    numpy.testing.assert_array_equal(results, [correlated(x, w, (1, 1), (0, 0), (1, 1))] * 2)


@one_backend
@pytest.mark.parametrize(
    ("statement", "kind", "message"),
    [
        ("nn.conv2d(x, w[:, :2])", ValueError, r"conv2d: weight .*\(2, 3, 5, 5\).*\(4, 2, 3, 3\)"),
        (
            "nn.conv_transpose2d(x, w)",
            ValueError,
            r"conv_transpose2d: weight .*\(2, 3, 5, 5\).*\(4, 3, 3, 3\)",
        ),
        ("nn.conv2d(x[0, 0], w)", ValueError, r"conv2d: x must.*\(5, 5\)"),
        ("nn.conv2d(x, w[0])", ValueError, r"conv2d: weight must.*\(3, 3, 3\)"),
        ("nn.conv2d(x, w, x[0, 0, 0])", ValueError, r"conv2d: bias has shape \(5,\).*\(4,\)"),
        ("nn.conv2d(x, w, dilation=3)", ValueError, "does not fit"),
        ("nn.conv2d(x, w, stride=0)", ValueError, "stride"),
        ("nn.conv2d(x, w, padding='full')", TypeError, "padding"),
        ("nn.conv2d(x > 0, w > 0)", TypeError, "real floats"),
        ("nn.conv_transpose2d(x, w[:3], output_padding=1)", ValueError, "output_padding"),
        ("nn.conv_transpose2d(x, w[:3], padding=4)", ValueError, "leaves nothing"),
    ],
)
def test_errors(statement, kind, message):
    with pytest.raises(kind, match=message):
        eval(statement, {"nn": nn, "x": numpy.ones((2, 3, 5, 5)), "w": numpy.ones((4, 3, 3, 3))})
