"""Factorisations. What is unique is compared with NumPy; vectors of eigh and svd by what defines them."""

from unittest import mock

import numpy
import pytest
from numpy.linalg import LinAlgError
from support.algebra import check, check_error, normal, whole
from support.counting import counting
from support.samples import cases

import gpuarray
from gpuarray.kernels.linalg import factorisations
from gpuarray.routines.linalg import eig, qr, svd
from gpuarray.testing import assert_matches

one_backend = pytest.mark.one_backend
EPSILON = numpy.finfo(float).eps


def adjoint(a):
    return a.mT.conj()


SQUARES = cases(
    [],
    [("d", (21, 21)), ("d", (2, 141, 141)), ("d", (2, 70, 3, 3)), ("D", (2, 4, 4))],
    [
        ("d", (1, 1)),
        ("f", (21, 21)),
        ("F", (3, 40, 40)),
        ("d", (40_000, 4, 4)),
        ("F", (70, 4, 4)),
        ("d", (70, 6, 6)),
        ("d", (601, 601)),
        ("D", (300, 300)),
    ],
)


@pytest.mark.parametrize(("dtype", "shape"), SQUARES)
def test_elimination(dtype, shape):
    a, b = normal(dtype, *shape), normal(dtype, shape[-1], 2)
    # Single precision is only the last rounding.
    ulps = 1 if dtype in "fF" else 4 * numpy.linalg.cond(a).max()
    for function, arguments in [("inv", [a]), ("solve", [a, b])]:
        want = getattr(numpy.linalg, function)(*arguments)
        got = getattr(gpuarray.linalg, function)(*map(gpuarray.array, arguments))
        assert_matches(got, want, ulps, abs(want).max((-2, -1), keepdims=True))
    check("np.linalg.slogdet(a)", a, ulps=ulps, scale=1)


@pytest.mark.parametrize(("dtype", "shape"), SQUARES)
def test_cholesky_reads_one_triangle(dtype, shape):
    a, n = normal(dtype, *shape), shape[-1]
    a = (a @ adjoint(a) / n + numpy.eye(n)).astype(dtype)
    a[..., *numpy.triu_indices(n, 1)] = numpy.nan
    check("np.linalg.cholesky(a), np.linalg.cholesky(a.mT, upper=True)", a, ulps=20, scale=1)


@pytest.mark.sweep
@one_backend
def test_panels_of_every_height(monkeypatch):
    monkeypatch.setattr(factorisations, "HELD", ((1, 32), (2, 2)))
    a = normal("d", 600, 600)
    check("np.linalg.solve(a, a[0])", a, ulps=4 * numpy.linalg.cond(a), scale=1)


@one_backend
def test_shapes_and_dtypes_of_solve():
    a, b = whole("b", 2, 1, 3, 3) + 9 * numpy.eye(3, dtype="b"), normal("f", 4, 3, 2)
    statement = (
        "np.linalg.solve(a, b), np.linalg.solve(a, b[0, :, 0]), np.linalg.det(a), np.linalg.det(a[0, 0].T)"
    )
    check(statement, a, b, ulps=20, scale=1)
    check("np.linalg.inv(a[:0]), np.linalg.matrix_power(a, -2)", a, ulps=20, scale=1)


@one_backend
@pytest.mark.parametrize("n", cases([21], [], [141]))
def test_pivots_and_singular_matrices(n):
    a = numpy.eye(n)[numpy.random.default_rng(0).permutation(n)]
    check("np.linalg.inv(a), np.linalg.det(a)", a)
    a = normal("d", n, n)
    a[19] = a[2]
    # As in LAPACK, equal rows need not cancel exactly across blocks.
    assert n > factorisations.BLOCK or gpuarray.linalg.det(gpuarray.array(a)) == 0
    a[:, 5] = 0
    check("np.linalg.det(a), np.linalg.slogdet(a), np.linalg.cond(a, 1)", a)
    for statement in ("inv(a)", "solve(a, a[0])", "cholesky(a)", "cholesky(a * 0)"):
        check_error(f"np.linalg.{statement}", a, kind=LinAlgError)
    a = normal("d", 21, 21)
    a[3, 3] = numpy.nan
    check("np.linalg.det(a), np.linalg.solve(a, a[0])", a)


@pytest.mark.parametrize(
    ("dtype", "shape"),
    cases(
        [],
        [("d", (30, 21)), ("D", (2, 3, 4)), ("d", (2, 1100, 3))],
        [
            ("d", (1, 1)),
            ("d", (70, 3, 4)),
            ("D", (70, 4, 3)),
            ("F", (50, 70)),
            ("d", (601, 500)),
            ("D", (9000, 40)),
            ("d", (300_000, 5)),
        ],
    ),
)
def test_qr_has_lapacks_signs(dtype, shape):
    a, modes = normal(dtype, *shape), ["reduced", "r", "raw"] + ["complete"] * (shape[-2] < 1000)
    ulps = 1 if dtype in "fF" else 10 * numpy.linalg.cond(a).max()
    check(f"[np.linalg.qr(a, mode) for mode in {modes}]", a, ulps=ulps, scale=shape[-2] ** 0.5)


@one_backend
def test_tiny_matrices_take_one_launch_and_report_their_faults():
    a = normal("d", 70, 3, 3)
    stack = gpuarray.array(a)
    with counting() as counts:
        gpuarray.asnumpy(gpuarray.linalg.qr(stack, "r"))
    assert counts.launches == 1
    a[68, 1] = -numpy.nan
    check("np.linalg.inv(a)[68], np.linalg.det(a)[68]", a)
    a[69, :, 2] = 0
    check_error("np.linalg.inv(a)", a, kind=LinAlgError)
    check_error("np.linalg.cholesky(a)", a, kind=LinAlgError)


def test_each_kernel_on_every_back_end(monkeypatch):
    """The other tests take a minute to compile in software float64."""
    for module in (eig, svd):
        monkeypatch.setattr(module, "MAX_ROTATED", 5)
    a = normal("d", 6, 6)
    check("np.linalg.solve(a, a[0]), np.linalg.qr(a[:, :4], 'r')", a, ulps=200, scale=1)
    check("np.linalg.eigvalsh(a), np.linalg.eigvalsh(a[:5, :5])", a, ulps=200, scale=1)


def assert_orthonormal(columns):
    n = columns.shape[-1]
    error = abs(adjoint(columns) @ columns - numpy.eye(n)).max()
    assert error <= (20 + 2 * n) * numpy.finfo(columns.dtype).eps


def assert_close(got, want):
    """Against each matrix's largest element and its size."""
    room = (20 + 4 * want.shape[-1]) * numpy.finfo(want.dtype).eps * abs(want).max((-2, -1), keepdims=True)
    assert (abs(got - want) <= room).all()


def awkward(m, n):
    """A stack: of zeros, of rank one and two, graded, with equal values, and near the ends of the range."""
    a, steps = normal("d", m, n), numpy.logspace(0, -30, n)
    ones, eye = numpy.ones((m, n)), numpy.eye(m, n)
    return numpy.stack([0 * a, ones, a[:, :2] @ a[:2], a * steps, eye, eye + ones, a * 1e300, a * 1e-300])


@one_backend
def test_qr_of_awkward_matrices(monkeypatch):
    monkeypatch.setattr(qr, "MIN_PIECE", 1)
    for a in (awkward(30, 21), awkward(40, 3)):
        q, r = map(gpuarray.asnumpy, gpuarray.linalg.qr(gpuarray.array(a)))
        assert_orthonormal(q)
        assert_close(q @ r, a)
    check("np.linalg.qr(a)", numpy.triu(whole("d", 30, 21)))
    a = normal("d", 30, 21)
    a[0, 0] = numpy.nan
    check("np.linalg.qr(a)", a)


@one_backend
@pytest.mark.parametrize(("dtype", "digits"), cases([("d", 0), ("d", 5), ("d", 9)], [], [("D", 5)]))
def test_tall_matrices_stay_accurate_as_their_columns_near_dependence(dtype, digits):
    u, _, vh = numpy.linalg.svd(normal(dtype, 1100, 9), False)
    a = u * numpy.logspace(0, -digits, 9) @ vh
    with mock.patch.object(qr, "_qr", wraps=qr._qr) as by_reflections:
        q, r = map(gpuarray.asnumpy, gpuarray.linalg.qr(gpuarray.array(a)))
    assert by_reflections.called == (digits > 6)
    assert_orthonormal(q)
    assert_close(q @ r, a)
    assert (numpy.sign(r.diagonal().real) == numpy.sign(numpy.linalg.qr(a, "r").diagonal().real)).all()
    if digits < 6:
        check_svd(a)


def check_eigh(a):
    a = a / 2 + adjoint(a) / 2
    want = numpy.linalg.eigvalsh(a)
    scale, ulps = abs(want).max(-1, keepdims=True), 20 + a.shape[-1]
    values, vectors = result = gpuarray.linalg.eigh(gpuarray.array(numpy.tril(a)))
    assert_matches(
        [values, gpuarray.linalg.eigvalsh(gpuarray.array(numpy.triu(a)), "U")], [want] * 2, ulps, scale
    )
    values, vectors = map(gpuarray.asnumpy, (result.eigenvalues, result.eigenvectors))
    assert (vectors.dtype, vectors.shape) == (a.dtype, a.shape)
    assert_orthonormal(vectors)
    assert_close(vectors * values[..., None, :] @ adjoint(vectors), a)


def check_svd(a, full=False):
    want, k = numpy.linalg.svd(a, full), min(a.shape[-2:])
    got = gpuarray.linalg.svd(gpuarray.array(a), full)
    assert_matches([got.S, gpuarray.linalg.svdvals(gpuarray.array(a))], [want.S] * 2, 20 + k, want.S[..., :1])
    assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in want]
    u, values, vh = map(gpuarray.asnumpy, got)
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))
    assert_close(u[..., :k] * values[..., None, :] @ vh[..., :k, :], a)


@pytest.mark.parametrize(
    ("dtype", "shape"),
    cases(
        [],
        [("d", (70, 70)), ("D", (2, 3, 4, 4))],
        [
            *[("d", (1, 1)), ("f", (5, 5)), ("d", (300, 2, 2)), ("d", (40_000, 4, 4))],
            *[
                ("D", (70, 3, 3)),
                ("D", (2, 19, 19)),
                ("D", (9, 32, 32)),
                ("F", (150, 150)),
                ("d", (401, 401)),
            ],
        ],
    ),
)
def test_eigh_and_svd(dtype, shape):
    check_eigh(normal(dtype, *shape))
    check_svd(normal(dtype, *shape))


@one_backend
@pytest.mark.parametrize("n", cases([5], [], [40, 300]))
def test_spectra_of_awkward_matrices(n):
    check_eigh(awkward(n, n))
    check_svd(awkward(n, n))


@one_backend
@pytest.mark.parametrize("n", cases([3], [], [2, 6]))
def test_spectra_of_many_tiny_awkward_matrices(n):
    check_eigh(numpy.tile(awkward(n, n), (8, 1, 1)))
    check_svd(numpy.tile(awkward(n, n), (8, 1, 1)))


@one_backend
@pytest.mark.parametrize(
    ("shape", "full"),
    cases(
        [((5, 9), True)],
        [],
        [((2, 9, 5), True), ((3, 1100), False), ((70, 2, 4), True), ((2, 90, 40), False)],
    ),
)
def test_svd_of_oblong_matrices(shape, full):
    check_svd(normal("d", *shape), full)


@one_backend
@pytest.mark.parametrize(
    "statement",
    [
        "lstsq(a, b), np.linalg.lstsq(a, b[:, 0]), np.linalg.lstsq(a.T, b[:5]), np.linalg.lstsq(a[:5], b[:5])",
        "lstsq(a, b, 0.7), np.linalg.lstsq(a[:, :1], b), np.linalg.lstsq(a[:, :1] * a[0], b)",
        "pinv(a), np.linalg.pinv(a.T, rtol=0.7), np.linalg.pinv(a.T @ a, hermitian=True)",
        "pinv(a.reshape(3, 3, 5), [0.1, 0.5, 0.9])",
        "matrix_rank(a), np.linalg.matrix_rank(a[:, :2] @ a[:2]), np.linalg.matrix_rank(a[0])",
        "matrix_rank(a, 2.5), np.linalg.matrix_rank(a.reshape(3, 3, 5), rtol=0.5)",
        "cond(a), np.linalg.cond(a, -2), np.linalg.cond(a * 0), np.linalg.cond(a[:5], 'fro')",
        "tensorinv(a[:4, :4].reshape(4, 2, 2), 1), np.linalg.tensorsolve(a[:4, :4].reshape(2, 4, 2), b[:4, 0], (0, 2))",
    ],
)
def test_what_is_built_on_them(statement):
    check(f"np.linalg.{statement}", normal("d", 9, 5), normal("d", 9, 2), ulps=200, scale=1)


@one_backend
@pytest.mark.parametrize("options", ["", "full=True", "cov=True", "w=abs(a), cov='unscaled'"])
def test_polyfit(options):
    statement = f"np.polyfit(a, b, 2, {options}), np.polyfit(a, b[:, 0], 2, {options})"
    check(statement, normal("d", 9), normal("d", 9, 2), ulps=200, scale=1)


@one_backend
def test_polyfit_warns_of_low_rank():
    with pytest.warns(numpy.exceptions.RankWarning):
        gpuarray.polyfit(gpuarray.ones(9), gpuarray.ones(9), 2)


@one_backend
@pytest.mark.parametrize(
    "statement",
    [
        *(f"{name}(a)" for name in ("inv", "det", "slogdet", "cholesky", "eigh", "eigvalsh")),
        *(f"{name}(a[0])" for name in ("inv", "qr", "svd", "pinv", "cond")),
        "inv(a[:5].astype('e'))",
        "solve(a[:5], a)",
        "qr(a, 'other')",
        "eigh(a[:5], 'X')",
        "svd(a * np.nan)",
        "lstsq(a, a[:5])",
        "lstsq(a[None], a)",
        "cond(a, 1)",
        "pinv(a, 0.1, rtol=0.1)",
        "tensorinv(a, 0)",
        "tensorsolve(a, a[0])",
    ],
)
def test_errors(statement):
    check_error(f"np.linalg.{statement}", normal("d", 9, 5))


@one_backend
def test_small_matrices_and_eig_are_left_to_lapack():
    a = normal("d", 9, 9)
    with counting() as counts:
        check("np.linalg.eigvals(a)", a)
    assert counts.host_calls == 1
    on_device = gpuarray.array(a)
    with gpuarray.settings(min_size=16384):
        with counting() as counts:
            assert_matches(gpuarray.linalg.inv(on_device), numpy.linalg.inv(a))
        assert (counts.launches, counts.host_calls) == (0, 0)


@one_backend
@pytest.mark.parametrize(
    "statement",
    cases(
        ["np.linalg.lstsq(a, a[:, 0] ** 2), np.linalg.solve(a[:4], a.T)"],
        [],
        ["np.linalg.pinv(a), np.linalg.qr(a), np.polyfit(a.ravel(), a.ravel() ** 2, 1, cov=True)"],
    ),
)
def test_tall_matrices_whose_small_factors_go_to_lapack(statement):
    with gpuarray.settings(min_size=16384):
        check(statement, normal("d", 5000, 4), ulps=500, scale=1)
