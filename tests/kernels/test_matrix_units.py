"""Products on cooperative matrices. Any device can judge operands, but only one with the units can use them."""

import dataclasses
import re

import numpy
import pytest
from numpy.lib.stride_tricks import as_strided
from support.algebra import check, normal, whole

import gpuarray
from gpuarray.core import recording
from gpuarray.kernels.matmul import gemm
from gpuarray.kernels.matmul import split as halves
from gpuarray.kernels.matmul.convolution import Windows, window_matrix, window_pieces
from gpuarray.runtime.compiler.glslang import compile_glsl
from gpuarray.trace.layout import dense

pytestmark = pytest.mark.one_backend
needs_units = pytest.mark.skipif(
    not gpuarray.default_device().capabilities.matrix_units, reason="the device has no matrix units"
)
M, K, N = 261, 516, 300


def changed(x, index, value):
    x[index] = value
    return x


def powers(count, span):
    return numpy.exp2(numpy.linspace(-span, span, count), dtype="f")


SPLIT = {
    "normal": lambda a, b: (a, b),
    "positive": lambda a, b: (abs(a), abs(b)),
    "nearly constant": lambda a, b: (1 + a / 1000, 1 + b / 1000),
    "rectified": lambda a, b: (numpy.maximum(a, 0), b),
    "scaled lines": lambda a, b: (a * powers(M, 35)[:, None], b * powers(N, 35)),
    "graded terms": lambda a, b: (a * powers(K, 3), b / powers(K, 3)[:, None]),
    "a line of zeros": lambda a, b: (changed(a, 7, 0), b),
    "a few tiny elements": lambda a, b: (changed(a, (..., slice(3)), 1e-40), b),
}
KEPT_WHOLE = {
    "infinity": lambda a, b: (changed(a, (5, 5), numpy.inf), b),
    "NaN beside zeros": lambda a, b: (a * 0, changed(b, (5, 5), numpy.nan)),
    "a huge line": lambda a, b: (a, changed(b, (..., 5), 1e30)),
    "a subnormal line": lambda a, b: (changed(a, 5, 1e-40), b),
    "identity": lambda a, b: (a, numpy.eye(K, N, dtype="f")),
    "little overlap": lambda a, b: (changed(a, (..., slice(200)), 0), changed(b, slice(300, None), 0)),
    "one large term": lambda a, b: (changed(a, (..., -1), 100), b),
    "steeply graded terms": lambda a, b: (a * powers(K, 12), b / powers(K, 12)[:, None]),
}


def operands(name):
    return (SPLIT | KEPT_WHOLE)[name](normal("f", M, K), normal("f", K, N))


def measure(launcher, windows):
    x = gemm.Matrices.of(launcher.operands[0])
    pieces = window_pieces(x, *windows) if windows else halves.pieces_of(x)
    k = (window_matrix(x, *windows)[0] if windows else x).shape[-1]
    halves.measure(launcher, [pieces], [launcher.output.buffer], k, 1)


def guard_of(x, count, windows=None):
    """What its lines lack, the limits, and each line's largest size."""
    guard = recording.call(measure, dense(numpy.dtype("I"), (4 + count,)), [x], windows)
    lacking, limits, largest = numpy.split(gpuarray.asnumpy(guard), [2, 4])
    return lacking, limits, largest.view("f")


@pytest.mark.parametrize("name", [*SPLIT, *KEPT_WHOLE])
def test_which_operands_are_split(name):
    a, b = operands(name)
    (first, limits, rows), (second, _, columns) = (
        guard_of(gpuarray.array(a), M),
        guard_of(gpuarray.array(b).T, N),
    )
    assert (first + second <= limits).all() == (name in SPLIT)
    numpy.testing.assert_array_equal(rows, abs(a).max(1))
    numpy.testing.assert_array_equal(columns, abs(b).max(0))


def check_guard(guard, lines):
    (missing, binades), limits, largest = guard
    numpy.testing.assert_array_equal(largest, abs(lines).max(1))
    exponents = numpy.frexp(lines)[1]
    lost = numpy.where(lines, numpy.frexp(largest)[1][:, None] - exponents, limits[1] // lines.shape[1])
    assert (missing, binades) == ((lines == 0).sum(1).max(), lost.sum(1).max())


def test_the_lines_of_a_strided_batch_are_measured():
    x, key = numpy.maximum(normal("f", 3, 2, 601, 603), 0), numpy.s_[::-1, :, 1:, 2:]
    for axes in ((0, 1, 2, 3), (0, 1, 3, 2)):
        lines = numpy.concatenate(numpy.concatenate(x[key].transpose(axes)))
        check_guard(guard_of(gpuarray.array(x)[key].transpose(axes), len(lines)), lines)


@pytest.mark.parametrize("transposed", [False, True])
def test_windows_are_measured(transposed):
    x, windows = numpy.maximum(normal("f", 9, 13, 14, 48), 0), Windows((6, 10), (3, 3), (2, 1), (1, 2))
    lines = as_strided(x, *windows.view(x.shape, x.strides)).reshape(windows.matrix(x.shape))
    lines = lines.T if transposed else lines
    check_guard(guard_of(gpuarray.array(x), len(lines), (windows, transposed)), lines)


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(halves, "MIN_TERMS", 1)
    monkeypatch.setattr(halves, "GAIN", numpy.inf)
    monkeypatch.setattr(gpuarray.dispatch.capture, "_is_due", lambda *args: False)


@pytest.mark.parametrize(
    ("dtype", "channels", "has_epilogue"), [("e", 32, True), ("f", 32, True), ("f", 64, False)]
)
def test_the_kernels_compile(any_size, monkeypatch, dtype, channels, has_epilogue):
    """For a device that claims the units. The launches are planned and linked, but not run."""
    device, shaders = gpuarray.default_device(), []
    if not (device.capabilities.addresses and device.capabilities.subgroup_size):
        pytest.skip("the kernels need addresses and subgroups")

    def link(kernels):
        shaders.extend(device.stream.shaders.library.link(*kernel) for kernel in kernels)
        raise NotImplementedError

    x, w = (gpuarray.array(whole(dtype, *shape)) for shape in ((2, channels, 12, 12), (40, channels, 3, 3)))
    gpuarray.synchronize()
    monkeypatch.setattr(
        device.stream, "capabilities", dataclasses.replace(device.capabilities, matrix_units=True)
    )
    monkeypatch.setattr(gemm, "LOADS", ())
    monkeypatch.setattr(device.stream.shaders, "prepare", link)
    result = gpuarray.nn.conv2d(x, w) * 2
    with pytest.raises(NotImplementedError):
        gpuarray.asnumpy(result)
    device.tape.runner.postpone()
    (source,) = [source for source in shaders if re.search("#define HALVES [12]", source)]
    assert ("#define EPILOGUE " in source) == has_epilogue
    assert b"SPV_KHR_cooperative_matrix" in compile_glsl(source, (1, 5))


@needs_units
@pytest.mark.parametrize("tile", gemm.HALF_TILES)
def test_every_tile(any_size, monkeypatch, tile):
    monkeypatch.setattr(gpuarray.autotune.gemm, "choose", lambda *args: (tile, 1))
    check("a @ b, b.T @ a.T", whole("e", M, 520), whole("e", 520, 304))


@needs_units
@pytest.mark.parametrize("tile", gemm.SPLIT_TILES)
def test_every_split_tile(any_size, monkeypatch, tile):
    monkeypatch.setattr(gpuarray.autotune.gemm, "choose_split", lambda *args: (tile, 1))
    a, b = normal("f", M, K), normal("f", K, N)
    x, y, want = gpuarray.array(a), gpuarray.array(b), a.astype(float) @ b
    for got in (x @ y, (y.T @ x.T).T):
        # The plain kernel is further off.
        assert numpy.linalg.norm(gpuarray.asnumpy(got) - want) < 2.5e-7 * numpy.linalg.norm(want)


@needs_units
def test_convolution_and_its_gradients(any_size):
    x, w, g = normal("f", 5, 40, 13, 12), normal("f", 36, 40, 3, 3), normal("f", 5, 36, 11, 10)

    def loss(x, w):
        y = gpuarray.nn.conv2d(x, w)
        return (y * g).sum(), y

    both = gpuarray.grad(loss, (0, 1), has_aux=True)
    (dx, dw), y = both(x, w)
    with gpuarray.use_device("cpu"):
        wanted = both(x.astype(float), w.astype(float))
    for got, want in zip((dx, dw, y), map(gpuarray.asnumpy, (*wanted[0], wanted[1])), strict=True):
        assert abs(gpuarray.asnumpy(got) - want).max() < 1e-6 * abs(want).max()


@needs_units
@pytest.mark.parametrize("dtype", "ef")
def test_epilogues(any_size, dtype):
    check(
        "np.maximum(a @ b + b[0], 0), a @ b[:, 1:] * 2 > a[:, :1]",
        whole(dtype, 2500, 256),
        whole(dtype, 256, N),
    )


@needs_units
@pytest.mark.parametrize("dtype", "ef")
@pytest.mark.parametrize(
    "statement",
    [
        "a[0] @ b[0], a @ b, a[0] @ b, b.mT @ a.mT",
        "a[0, 1:, 3:] @ b[0, 3:, 1:], b[0, ::-1].T @ b[1], a[0] @ a[1].T",
        "b.reshape(-1, 304).T @ b.reshape(-1, 304)",
    ],
)
def test_layouts(any_size, dtype, statement):
    check(statement, whole(dtype, 2, M, 520), whole(dtype, 2, 520, 304))


@needs_units
@pytest.mark.parametrize("name", [*SPLIT, *KEPT_WHOLE])
def test_the_error_is_no_worse_than_the_plain_kernels(any_size, monkeypatch, name):
    a, b = operands(name)
    monkeypatch.setattr(gemm, "LOADS", ())
    gemm.choose.cache_clear()
    got = gpuarray.asnumpy(gpuarray.array(a) @ gpuarray.array(b))
    monkeypatch.setattr(halves, "MIN_TERMS", numpy.inf)
    plain = gpuarray.asnumpy(gpuarray.array(a) @ gpuarray.array(b))
    assert numpy.array_equal(got, plain, equal_nan=True) == (name in KEPT_WHOLE)
    if name in SPLIT:
        exact, bound = a.astype(float) @ b, abs(a).astype(float) @ abs(b) + 1e-300
        ours, theirs = (abs(x - exact) / bound for x in (got, plain))
        print(name, ours.max() / theirs.max(), ours.mean() / theirs.mean())
        assert ours.max() <= theirs.max() and ours.mean() <= theirs.mean()
