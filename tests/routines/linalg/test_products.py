"""matmul, dot and their kin. Whole numbers make every sum exact, whatever its order."""

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.algebra import check, check_error, whole
from support.comparing import assert_same
from support.counting import counting

import gpuarray
from gpuarray.kernels.matmul import gemm
from gpuarray.routines.linalg import products
from gpuarray.testing import assert_matches, strategies

sweep = pytest.mark.sweep


@pytest.mark.parametrize("dtype", [*"?bIqefdF", *(pytest.param(code, marks=sweep) for code in "BhHiQD")])
def test_every_dtype(dtype):
    a, b = whole(dtype, 13, 37), whole(dtype, 37, 11)
    check("a @ b, a @ b[:, 0]", a * a * a * a if dtype in "bB" else a, b)


@pytest.mark.parametrize(
    ("itemsize", "tile"),
    [
        pytest.param(size, tile, marks=() if (size, k) == (4, 0) else sweep)
        for size, tiles in gemm.TILES.items()
        for k, tile in enumerate(tiles)
    ],
)
@pytest.mark.parametrize("turned", [False, pytest.param(True, marks=sweep)])
def test_every_tile(monkeypatch, itemsize, tile, turned):
    """Ten rows of tiles make two bands. One operand moves in quads, and the other cannot."""
    monkeypatch.setattr(gemm, "TILES", {itemsize: {tile: (1.0, 0)}})
    gemm.choose.cache_clear()
    dtype, m, n = {4: "f", 8: "d", 16: "D"}[itemsize], 9 * tile.shape[0] + 3, tile.shape[1] + 5
    a, b = whole(dtype, m, 44), whole(dtype, 44, n)
    check("b.T @ a.T" if turned else "a @ b", a, b)
    gemm.choose.cache_clear()


@pytest.mark.parametrize(
    "statement",
    [
        "a[:, :12] @ b[:12, :10], a[4:, 4:] @ b[4:, 4:15]",
        "a.T[:10] @ b.T, a[4:].T @ b[:9, 4:].T",
        "a[1:, 1:] @ b[1:, 1:], a[::-1, ::-1] @ b[::-1, ::-1], a[::2, 1::2] @ b[::2, ::2]",
    ],
)
def test_strides(statement):
    check(statement, whole("f", 16, 16), whole("f", 16, 16) + 1)


def test_edges_take_nothing_from_their_neighbours():
    a = numpy.full((16, 24), numpy.nan, "f")
    a[4:14, 4:13] = whole("f", 10, 9)
    check("a[4:14, 4:13] @ a[4:13, 4:13], a[4:14, 4:13].T @ a[4:14, 4:12]", a)


def test_special_values():
    a, b = whole("f", 13, 37), whole("f", 37, 11)
    a[2, 3], a[5, 36], b[0, 7] = numpy.inf, numpy.nan, -numpy.inf
    check("a @ b", a, b)


def test_batches_and_their_memory_order():
    a, b = whole("f", 3, 2, 9, 7), whole("f", 2, 7, 11)
    check("a @ b, a[:, :1] @ b, a @ b[0], a[0, 0] @ b, a @ b[0, :, 0], a[0, 0, 0] @ b", a, b)
    check("a.swapaxes(0, 1) @ b[0], a.swapaxes(0, 1) @ b[:, None], np.matmul(a, b, order='F')", a, b)
    check("a @ b", whole("f", 2, 1, 3, 9, 7), whole("f", 4, 1, 7, 11))


@pytest.mark.parametrize("k", [1001, 70_001])
def test_split_depth(k):
    a = whole("f", k, 9)
    assert gemm.choose(gpuarray.default_device().capabilities, a.dtype, (9, 9), k)[1] > 1
    check("a.T @ a", a)


def test_one_workgroup_walks_the_longest_part(monkeypatch):
    monkeypatch.setattr(gemm, "MIN_PART", gemm.MAX_PART)
    check("a.T @ a", whole("f", gemm.MAX_PART, 10))


def test_more_terms_than_a_kernel_can_number(monkeypatch):
    monkeypatch.setattr(products, "MAX_ELEMENTS", 100)
    check("a @ b, a[:, :3] @ a[:3]", whole("f", 9, 37), whole("f", 37))


@sweep
def test_two_billion_terms():
    a, b = whole("f", 24_000, 4), whole("f", 4, 24_000)
    assert_matches(
        (gpuarray.array(a) @ gpuarray.array(b))[::997, ::991], a[::997] @ b[:, ::991], 0.01, 0, False
    )


@pytest.mark.one_backend
def test_what_fuses():
    a, v, small = (gpuarray.array(whole("f", *shape)) for shape in ((40, 40), (40,), (50, 3, 3)))
    with counting() as counts:
        kept = [(2 * a) @ v + 1]
    assert (counts.launches, counts.gemms) == (1, 0)
    with counting() as counts:
        kept.append(small @ small + 1)
    assert (counts.launches, counts.gemms) == (1, 0)
    with counting() as counts:
        kept.append(a.T[1:] @ a[::-1, ::2])
    assert (counts.launches, counts.gemms) == (1, 1)


@pytest.mark.one_backend
@pytest.mark.parametrize(
    "statement",
    [
        "np.dot(a, b), np.dot(a, b[0]), np.dot(a[0, 0], b), np.dot(a, 2), a.dot(b[0, :, 0])",
        "np.dot(a[0, 0], a[0, 1]), np.dot(a.swapaxes(0, 1), b[0]), np.dot(a[0].T, a[0])",
        "np.inner(a, a), np.inner(a, a[0]), np.inner(a[0, 0], a[0, 0]), np.inner(a, 3.0)",
        "np.vdot(a, a), np.vdot(a, b), np.vdot(a.T, a)",
        "np.outer(a, b), np.outer(a.T, 2), np.linalg.outer(a[0, 0], b[0, 0])",
        "np.tensordot(a, b, 0), np.tensordot(a, b, (2, 1)), np.tensordot(a, b, ([0, -1], [0, 1]))",
        "np.tensordot(a, a, 3), np.linalg.tensordot(a, b.transpose(2, 1, 0))",
        "np.vecdot(a, a), np.vecdot(a, a[0], axis=-2), np.linalg.vecdot(a, a, axis=0)",
        "np.vecdot(a, a, axis=1, keepdims=True), np.vecdot(a, b, axes=[(2,), (1,), ()])",
        "np.matmul(a, b, axes=[(2, 1), (2, 1), (1, 0)]), np.matmul(a, b, dtype='D')",
        "np.kron(a, b), np.kron(a[0], b[0, 0]), np.kron(a, 2), np.kron(a[0, 0], b)",
        "np.cross(b, b[0]), np.cross(a, b, 1, 2, 0), np.cross(b[0, 0], b[1, 1]), np.linalg.cross(a, a, axis=1)",
        "np.linalg.multi_dot([a[0], b[0], a[1], b[1]]), np.linalg.multi_dot([a[0, 0], b[0], a[1], a[0, 1]])",
        "np.linalg.multi_dot([a[0, 0], b[0], a[1]]), np.linalg.multi_dot((a[0], b[0]))",
        "[np.linalg.matrix_power(a[..., :3], n) for n in (0, 1, 2, 5)]",
        "np.linalg.trace(a), np.linalg.trace(a[0], offset=1, dtype='D')",
        "np.matmul(a, b, out=a[..., :3]), np.dot(a[0], b[0], np.empty((3, 3), 'F'))",
        "np.matmul(a[0], b[0], np.empty((2, 3, 3), 'D')), a.__imatmul__(b @ a)",
    ],
)
def test_functions(statement):
    a, b = whole("F", 2, 3, 4), whole("F", 2, 4, 3)
    check(statement, a, b)


@pytest.mark.one_backend
@pytest.mark.skipif(not hasattr(numpy, "matvec"), reason="NumPy has them from 2.2 on")
def test_matvec_and_vecmat():
    check("np.matvec(a, b), np.vecmat(b, a.mT), np.matvec(a[0], b)", whole("F", 2, 3, 4), whole("F", 2, 4))


@pytest.mark.one_backend
def test_vectors_of_two_components():
    a, b = whole("f", 5, 2), whole("f", 5, 3)
    # Later versions of NumPy refuse these, and then so must gpuarray.
    raises = ValueError if numpy.lib.NumpyVersion(numpy.__version__) >= "2.5.0.dev0" else None
    for text in ("np.cross(a, a[::-1])", "np.cross(a, b)", "np.cross(b, a)"):
        assert_same(lambda np, a, b, text=text: eval(text), a, b, ulps=0.01, raises=raises)


@pytest.mark.one_backend
def test_empty_and_mixed_operands():
    a, b = whole("f", 13, 37), whole("b", 37, 11)
    check("a[:0] @ b, a[:, :0] @ b[:0], np.dot(a[0, :0], b[:0, 0]), a @ b, a[:, :2] @ [1, 2]", a, b)
    assert_matches(b.T @ gpuarray.array(a).T, b.T @ a.T, 0.01)


@pytest.mark.one_backend
@pytest.mark.parametrize(
    "statement",
    [
        "a @ a",
        "a @ 2",
        "a @ b[0, :2, 0]",
        "a @ np.ones((3, 4, 3))",
        "np.matmul(a, b, out=np.empty((2, 3, 4)))",
        "np.matmul(a, b, out=np.empty((2, 3, 3), int))",
        "np.matmul(a, b, dtype=int)",
        "np.matmul(a, b, order='Z')",
        "np.matmul(a, b, where=True)",
        "np.dot(a, a)",
        "np.dot(a[0], b[0], np.empty((3, 3)))",
        "np.inner(a, b)",
        "np.vdot(a, a[0])",
        "np.vecdot(a, b)",
        "np.vecdot(a, a, axis=3)",
        "np.tensordot(a, b)",
        "np.tensordot(a, b, (5, 0))",
        "np.tensordot(a, b, ([0, 0], [0, 0]))",
        "np.cross(a, a)",
        "np.cross(b, b, axisc=4)",
        "np.linalg.cross(a, a)",
        "np.linalg.outer(a, a)",
        "np.linalg.multi_dot([a])",
        "np.linalg.multi_dot([a, b, a])",
        "np.linalg.matrix_power(a, 2)",
        "np.linalg.matrix_power(a[..., :3], 2.0)",
    ],
)
def test_errors(statement):
    a, b = whole("f", 2, 3, 4), whole("f", 2, 4, 3)
    check_error(statement, a, b)


@pytest.mark.one_backend
def test_small_operands_stay_on_the_host_unless_their_product_is_large():
    with gpuarray.settings(min_size=16384):
        a = gpuarray.array(whole("f", 200, 8))
        with counting() as counts:
            kept = [a.T @ a, gpuarray.kron(a[:3], a[:3]), gpuarray.tensordot(a, a)]
        assert counts.launches == 0
        with counting() as counts:
            kept.append(a @ a.T)
        assert counts.gemms == 1
        check("a @ a.T, np.kron(a, a[:3]), np.cross(a[:, None, :3], a[:, :3])", whole("f", 200, 8))


@sweep
@given(st.data(), strategies.shapes(0, 2, max_size=40), strategies.shapes(3, 3, max_size=300_000))
def test_any_layout(data, batch, sides):
    m, k, n = sides
    a = data.draw(
        strategies.arrays(shape=(*data.draw(strategies.broadcastable(batch)), m, k), values="whole")
    )
    b = data.draw(strategies.arrays(a.dtype, (*data.draw(strategies.broadcastable(batch)), k, n), "whole"))
    check("a @ b", a, b)
