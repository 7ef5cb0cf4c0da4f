"""grad. Every derivative is checked on small host arrays; a few, and all with --sweep, on the device."""

import copy
import math
import pickle
from collections import namedtuple

import numpy
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices, integer_array_indices
from hypothesis.extra.numpy import mutually_broadcastable_shapes as broadcastable
from support.counting import counting
from support.differences import assert_gradients, distinct

import gpuarray
from gpuarray import grad, nn, value_and_grad
from gpuarray.autograd.tracing import RULES

seeds = st.integers(0, 1000)
SHAPES = {"a": (3, 4), "b": (3, 4), "v": (4,), "m": (4, 2), "t": (2, 3, 4), "q": (3, 3), "s": ()}
EXPRESSIONS = """
    -a + +b - abs(a - 0.5) | a * v / b | 2 - a, 2 / a, 2**a, a**2, a**-1.5, a**b, a**0 | a % 0.37, s + 1
    np.where(a > b, a, v) | np.where(a > 0.5, 0, b) | np.clip(a, 0.3, b) | a.clip(max=0.5) | nn.relu(a - b)
    a.astype(float).copy().real | np.array([s, 2 * s, 1.0]) | np.asarray(a) | np.full((2, 2), s) | np.floor(a) * a
    np.full_like(a, s), np.ones_like(a) * a | np.nan_to_num(a) | a * np.arange(4, dtype=np.uint8)
    a ** np.arange(4, dtype=np.uint8) | a * [1, 2, 3, 4] | np.arange(4.0) - a | np.float64(3) * a
    t.sum(), t.sum(1), t.sum((0, -1), keepdims=True) | np.sum(a, 0, where=b > 0.5) + b | np.add.reduce(a)
    t.mean(), np.mean(t, -1) | t.max(), t.min(0), np.max(t, (1, 2), keepdims=True) | np.ptp(a, 1)
    t.prod(1), a.prod(), (a * (a > 0.3)).prod(0) | t.var(), t.var(1, ddof=1), t.std((0, 2)) | np.average(a, 1, v)
    np.linalg.norm(a), np.linalg.norm(t, axis=1), np.linalg.norm(a - b, 1, 0), np.linalg.norm(v, 3)
    t.cumsum(1), np.cumsum(a) | np.diff(t, 2) | np.trace(t, 1, 1, 2) | np.sort(a), np.sort(a, None)
    t.reshape(4, -1), t.reshape((6, 4), order="F"), t.T.ravel(), t.flatten("F") | a[None].squeeze()
    t.transpose(1, -1, 0), t.swapaxes(0, 1), np.moveaxis(t, 0, -1), t.mT | np.expand_dims(a, (0, 2))
    np.broadcast_to(v, (2, 3, 4)), *np.broadcast_arrays(a, v) | np.atleast_3d(v) | np.roll(t, (1, -2), (0, 2))
    np.flip(t, 1), np.fliplr(a), np.rot90(a), np.roll(a, 5) | np.tril(t, 1), np.triu(a), np.tril(v)
    np.concatenate([a, b, np.ones((1, 4))]), np.concatenate((a, v), None) | np.stack([a, b, a], -1)
    np.vstack([a, v]), np.hstack([v, s]), np.dstack([a, b]), np.column_stack([m, v]), np.append(a, s)
    *np.split(a, 2, 1), *np.array_split(v, [1, 3, 9]), *np.hsplit(a, 2), *np.unstack(a, axis=1), *a
    np.repeat(a, 2, 0), a.repeat([1, 0, 2], 0), np.tile(v, (2, 2)) | np.diag(v, 1), np.diag(q), t.diagonal()
    np.pad(a, ((1, 0), (2, 1)), constant_values=3), np.pad(v, 5, "reflect"), np.pad(a, 1, "edge")
    a[1], a[1, 2], a[::-1, 1:3], t[..., None, 0] | a[[0, 2, 0]], t[:, [1, 1], [3, 3]], a[a > 0.5], a[:, v > 0.5]
    np.take(a, [[1, 1], [0, -1]], 1), a.take([5, 5]) | np.take_along_axis(a, a.argmax(1)[:, None], 1)
    np.lib.stride_tricks.sliding_window_view(v, 2) | t.reshape(2, 3, 2, 2).max(3)
    a @ m | t @ m, a @ t.mT, t @ t.mT, t[:, None] @ t.mT | v @ m, a @ v, v @ v, t @ v, v @ t.mT
    np.ones((2, 3)) @ a, a.dot(m) | np.dot(a, t.mT), np.dot(s, a)
    np.inner(a, t), np.outer(v, m), np.vdot(a, b), np.vecdot(a, t)
    np.tensordot(t, a), np.tensordot(t, m, ([2, 0], [0, 1]))
    np.einsum("ij,jk", a, m), np.einsum("...j,jk->k...", t, m), np.einsum("bij,ij,j->b", t, a, v)
    np.einsum("ii", q), np.einsum("ii,ij->j", q, a), np.einsum("ij->j", a), np.einsum("ij,k->i", a, v)
    np.einsum("ij,ij->i", a, v[None]), np.einsum("ij,ij->", a[:1], b), np.einsum(a, [0, 1], v, [1])
    np.linalg.inv(q + 3 * np.eye(3)), np.linalg.solve(q + 3 * np.eye(3), a), np.linalg.solve(q + 3 * np.eye(3), v[:3])
    a[:0].sum() + s, a[:0] @ m, a[:, :0] @ m[:0]
"""
EXPRESSIONS = [case.strip() for line in EXPRESSIONS.strip().splitlines() for case in line.split("|")]
# NumPy's own functions of these names ask for a plain array, which is refused.
UNDISPATCHED = ("np.array(", "np.asarray(", "np.full(")
ON_DEVICE = [
    "a * v / b",
    "a @ m",
    "np.stack([a, b, a], -1)",
    "np.take_along_axis(a, a.argmax(1)[:, None], 1)",
]


@pytest.fixture
def on_host():
    with gpuarray.settings(min_size=16384):
        yield


def check_expression(text, seed, **options):
    code = compile(f"({text},)", text, "eval")
    names = [name for name in SHAPES if name in code.co_names]

    def function(np, *arrays):
        results = eval(code, {"np": np, "nn": nn, **dict(zip(names, arrays, strict=True))})
        return np.concatenate([np.ravel(result) for result in results])

    if text.startswith(UNDISPATCHED):
        options["modules"] = [gpuarray]
    assert_gradients(function, *distinct(seed, *map(SHAPES.get, names)), **options)


@pytest.mark.one_backend
@pytest.mark.parametrize("text", EXPRESSIONS)
def test_derivatives(text, on_host):
    check_expression(text, 0)


@pytest.mark.parametrize(
    "text",
    [text if text in ON_DEVICE else pytest.param(text, marks=pytest.mark.sweep) for text in EXPRESSIONS],
)
def test_derivatives_on_the_device(text):
    check_expression(text, 1, modules=[gpuarray])


@pytest.mark.one_backend
@pytest.mark.parametrize("name", [name for name in RULES if isinstance(name, str) and name != "matmul"])
@settings(max_examples=4)
@given(shapes=broadcastable(num_shapes=2, max_dims=3, max_side=3), seed=seeds)
def test_ufuncs(name, shapes, seed):
    ufunc = getattr(numpy, name, None) or getattr(scipy.special, name)
    shift = {"arccosh": 1.1, "absolute": -0.5, "fabs": -0.5, "copysign": -0.5}.get(name, 0)
    arrays = [numpy.array(x + shift) for x in distinct(seed, *shapes.input_shapes[: ufunc.nin])]
    with gpuarray.settings(min_size=16384):
        assert_gradients(lambda np, *operands: getattr(np, name, ufunc)(*operands), *arrays)


@pytest.mark.one_backend
@given(st.data(), array_shapes(max_dims=3, max_side=3), seeds)
def test_reading_and_writing_any_subscript(data, shape, seed):
    key = data.draw(basic_indices(shape, allow_newaxis=True) | integer_array_indices(shape))

    def function(np, a, value):
        b = a * a
        b[key] = value * a[key]
        return b * a

    with gpuarray.settings(min_size=16384):
        assert_gradients(function, *distinct(seed, shape, numpy.empty(shape)[key].shape))


@pytest.mark.one_backend
@given(st.data(), array_shapes(max_dims=4, max_side=3), seeds, st.booleans())
def test_any_reduction(data, shape, seed, keepdims):
    name = data.draw(st.sampled_from(["sum", "mean", "max", "min", "prod", "var"]))
    axes = tuple(data.draw(st.sets(st.integers(0, len(shape) - 1))))
    with gpuarray.settings(min_size=16384):
        assert_gradients(lambda np, a: getattr(np, name)(a, axes, keepdims=keepdims), *distinct(seed, shape))


@pytest.mark.one_backend
@given(broadcastable(signature=numpy.matmul.signature, max_dims=2, max_side=3), seeds)
def test_any_matmul(shapes, seed):
    with gpuarray.settings(min_size=16384):
        assert_gradients(lambda np, a, b: a @ b, *distinct(seed, *shapes.input_shapes))


def writes(np, a, b):
    c = a * 2
    alias, row, turned = c, c[1], c.T
    c += b
    c[:, 1:] *= c[:, :-1]
    turned[0] += 1 + b[:, 0]
    c.reshape(-1)[::5] **= 2
    total = kept = row.sum()
    total += 1
    out = np.zeros_like(a)
    out[1:] = a[:-1]
    np.multiply(out, b, out=out)
    return alias * row + turned.T + out + total * kept


@pytest.mark.parametrize("min_size", [16384, pytest.param(0, marks=pytest.mark.sweep)])
def test_writes_reach_every_alias_and_view(min_size):
    with gpuarray.settings(min_size=min_size):
        assert_gradients(writes, *distinct(0, (3, 4), (3, 4)))


@pytest.mark.parametrize("min_size", [0, 16384])
def test_later_writes_to_constants_change_nothing(min_size):
    def function(x):
        factor, host, index = gpuarray.full(3, 2.0), numpy.full(3, 5.0), [0, 0, 1]
        y = (x * factor * host)[index]
        factor += 1
        host[:] = index[0] = 2
        given[:] = 0
        return (y * x).sum()

    with gpuarray.settings(min_size=min_size):
        given = gpuarray.ones(3)
        assert grad(function)(given).tolist() == [30, 20, 10]


def test_trees_argnums_and_aux(on_host):
    Pair = namedtuple("Pair", "left right")

    def function(tree, count, x, *, power):
        tree["list"][1] += 1
        return (tree["list"][0] * tree["pair"].left).sum() * x**power * count, {"seen": tree["pair"].left * 2}

    tree = {"list": [numpy.ones(2), gpuarray.ones(1)], "pair": Pair(gpuarray.full(2, 3, "f"), None)}
    (value, aux), (first, last) = value_and_grad(function, (0, -1), has_aux=True)(tree, 2, 3.0, power=2)
    assert (type(value), value.shape, float(value), float(last)) == (gpuarray.ndarray, (), 108, 72)
    assert nn.tree_map(lambda g: (g.dtype.char, g.tolist()), first) == {
        "list": [("d", [54, 54]), ("d", [0])],
        "pair": Pair(("f", [18, 18]), None),
    }
    assert type(aux["seen"]) is gpuarray.ndarray and aux["seen"].tolist() == [6, 6]
    assert tree["list"][1].tolist() == [1]


def test_gradients_are_separate_writable_arrays(on_host):
    first, second = grad(lambda a, b: (a + b).sum(), (0, 1))(gpuarray.ones(3), gpuarray.ones(3))
    first[0] = 7
    assert (first.tolist(), second.tolist()) == ([7, 1, 1], [1, 1, 1])


def test_higher_derivatives(on_host):
    assert float(grad(grad(grad(gpuarray.sin)))(0.5)) == pytest.approx(-math.cos(0.5))
    # The inner gradient is 1, whatever x is.
    assert float(grad(lambda x: x * grad(lambda y: x + y)(1.0))(1.0)) == 1

    def inner(a, m):
        b = gpuarray.tanh(a @ m)[[0, 0, 2]]
        b[1] = b[0] * a.std()
        return gpuarray.concatenate([b, m]).max(1).mean() * gpuarray.einsum("ij,ij", b, b)

    assert_gradients(lambda np, a, m: grad(inner)(a, m), *distinct(0, (3, 4), (4, 2)), modules=[gpuarray])


def test_kinks(on_host):
    x = gpuarray.array([0.0, 0.0, -1.0])
    assert grad(lambda x: nn.relu(x).sum())(x).tolist() == [0, 0, 0]
    assert grad(lambda x: x.max())(x).tolist() == [0.5, 0.5, 0]
    assert grad(lambda x: gpuarray.maximum(x, 0).sum())(x).tolist() == [0.5, 0.5, 0]
    assert grad(lambda x: gpuarray.linalg.norm(x[:2]) + x[:2].std())(x).tolist() == [0, 0, 0]
    assert grad(lambda x: (x * nn.stop_gradient(x)).sum())(x).tolist() == [0, 0, -1]


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("np.fft.fft(x)", "fft"),
        ("numpy.median(x)", "median"),
        ("np.cumprod(x)", "cumprod"),
        ("np.nextafter(x, 1)", "nextafter"),
        ("np.logaddexp.reduce(x)", "logaddexp.reduce"),
        ("x * 1j", "multiply"),
        ("x.mean(where=x > 0)", "mean.*where="),
        ("np.where(x, 1.0, 2.0)", "where"),
        ("np.sum(a=x)", "sum"),
        ("math.exp(x[0])", "float"),
        ("x.item(0)", "item"),
        ("x.tolist()", "tolist"),
        ("x.view('i8')", "view"),
        ("numpy.asarray(x)", "conversion"),
        ("numpy.array([x, x])", "conversion"),
        ("np.asnumpy(x)", "conversion"),
        ("pickle.dumps(x)", "pickling"),
        ("plain += x", "iadd"),
        ("plain[:] = x", "setitem"),
        ("host += x", "add"),
        ("host[:] = x", "conversion"),
        ("np.add(x, 1, out=plain)", "add"),
        ("np.copyto(plain, x)", "copyto"),
        ("np.add.at(plain, [0, 0, 1], x)", "add.at"),
        ("plain.fill(x[0])", "fill"),
    ],
)
def test_nothing_drops_out_silently(statement, name, on_host):
    names = {"np": gpuarray, "numpy": numpy, "math": math, "pickle": pickle}
    names |= {"plain": gpuarray.ones(3), "host": numpy.ones(3)}
    with pytest.raises(nn.NoDerivativeError, match=name):
        grad(lambda x: exec(statement, names | {"x": x}))(gpuarray.ones(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: grad(lambda x: x)(numpy.ones(2)), r"real scalar.*\(2,\)"),
        (lambda: grad(lambda x: (x, x))(1.0), "real scalar.*tuple"),
        (lambda: grad(lambda x: x)(1), "real floats"),
        (lambda: grad(lambda x: x, 1)(1.0), "argnums"),
        (lambda: grad(lambda x: x, has_aux=True)(1.0), "pair"),
    ],
)
def test_misuse(call, message, on_host):
    with pytest.raises(TypeError, match=message):
        call()


def test_a_value_that_outlasts_grad_is_a_constant(on_host):
    kept = []
    grad(lambda x: kept.append(x * 3) or copy.deepcopy(x))(2.0)
    assert float(kept[0]) == 6 and kept[0] + 1 == 7 and kept[0].item() == 6
    assert float(grad(lambda x: x * kept[0])(1.0)) == 6


def regression(parameters, x, y):
    error = gpuarray.matmul(x, parameters["w"]) + parameters["b"] - y
    return gpuarray.sqrt((error * error).mean())


@pytest.mark.parametrize("device", [None, "cpu"])
def test_small_parameters_beside_large_data(device, on_host):
    rng = numpy.random.default_rng(0)
    x, y, w = (rng.standard_normal(shape, "f") for shape in ((20000, 8), 20000, 8))
    with gpuarray.use_device(device or gpuarray.default_device()):
        arguments = (
            {"w": gpuarray.array(w), "b": gpuarray.zeros((), "f")},
            gpuarray.array(x),
            gpuarray.array(y),
        )
        with counting() as counts:
            value, gradients = value_and_grad(regression)(*arguments)
    assert (counts.downloads, counts.host_calls) == (0, 0)
    assert value.device is gradients["w"].device is arguments[1].device
    error = x.astype(float) @ w - y
    slope = error / len(y) / math.sqrt((error**2).mean())
    numpy.testing.assert_allclose(gradients["w"], slope @ x, 1e-4)
    numpy.testing.assert_allclose(gradients["b"], slope.sum(), 1e-3)


def test_the_backward_pass_fuses():
    x = gpuarray.linspace(0.1, 1, 1000, dtype="f")
    with counting() as counts:
        gradient = grad(lambda x: (gpuarray.sqrt(x * x + 1) * x / (x + 2)).sum())(x)
    assert (counts.launches, counts.downloads, counts.uploads) == (1, 0, 0)
    x = numpy.linspace(0.1, 1, 1000)
    root = numpy.sqrt(x * x + 1)
    numpy.testing.assert_allclose(gradient, (x * x / root + root) / (x + 2) - root * x / (x + 2) ** 2, 1e-5)


def test_a_float16_mean_of_more_elements_than_float16_counts(on_host):
    gradient = grad(lambda x: x.mean() * 1024)(gpuarray.ones(1 << 17, "e"))
    assert gradient.dtype == "e" and (gpuarray.asnumpy(gradient) == 2**-7).all()


def test_an_operation_that_numpy_must_run(allow_fallback):
    with numpy.errstate(divide="raise"):
        assert grad(lambda x: (x * x).sum())(gpuarray.ones(2)).tolist() == [2, 2]
        with pytest.raises(FloatingPointError):
            grad(lambda x: gpuarray.sqrt(x).sum())(gpuarray.zeros(2))
