"""einsum."""

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.algebra import check, check_error, whole
from support.counting import counting

import gpuarray
from gpuarray.testing import strategies

pytestmark = pytest.mark.one_backend


@pytest.mark.parametrize(
    "arguments",
    [
        "'ijk->kij', a",
        "'kji', a",
        "'aB', b",
        "'ii', b",
        "'jii->ij', a",
        "'ijk->j', a",
        "'...ii->...', a",
        "'ij,jk', b, b",
        "'ij,jk', b.T, b.T",
        "' i j , k j -> k i ', b, b[:8]",
        "'ij,ij->i', b, b",
        "'i,j', b[0], b[1]",
        "'i,i', b[0], b[1]",
        "',ij', 2.0, b",
        "'bij,bjk->kbi', a, a",
        "'bij,bkj->ik', a, a",
        "'bij,jk->k', a, b",
        "'...j,jk->k...', a, b",
        "'i...,i...', a[..., :1], b[:2]",
        "'ij,ij->j', b[:1], b",
        "'ij,jk,kl,lm', b, b, b[:, :2], b[:2]",
        "'bi,ij,bj->b', a[0], b, a[1]",
        "'bij,jk,kl', a, b, b, optimize=True, order='C'",
        "'ij,jk,kl', b, b, b, optimize=['einsum_path', (1, 2), (0, 1)], order='C'",
        "a, [..., 30, 1], b, [1, 2]",
        "a, [0, 1, 1], b, (1, 2), [2, 0]",
        "'ij,jk', b, b, order='F', dtype='d'",
        "'ij,jk', b, b, out=a[0]",
        "'ij->ji', b, out=a[1]",
        "'ij->j', b, out=np.zeros(9, 'd')",
        "'ij,jk', b[:, :0], b[:0]",
        "'ij,jk,k', b > 0, b > 2, b[0] < 0",
        "'ij->', (b * 30).astype('b')",
        "'ij,j,i', b.astype('e'), b[0].astype('e'), b[1].astype('e')",
    ],
)
def test_expressions(arguments):
    check(f"np.einsum({arguments})", whole("f", 2, 9, 9), whole("f", 9, 9))


def test_a_diagonal_is_a_writable_view():
    check("np.einsum('ii->i', a).fill(7)", whole("f", 9, 9))


@pytest.mark.parametrize(
    "arguments",
    [
        "'ij', a",
        "'ij,jk', b",
        "'ii', a[:, 0]",
        "'ii', b[:1]",
        "'ij,ij', a[:, 0], b",
        "'ij->ii', b",
        "'ij->k', b",
        "'i.j', b",
        "'...j->j', a",
        "b, [0, 60]",
        "'ij,jk', b, b, dtype=int",
        "'ij,jk', b, b, out=a",
        "'ij,jk', b, b, out=a[0, :3]",
        "'ij,jk', b, b, colour=1",
    ],
)
def test_errors(arguments):
    check_error(f"np.einsum({arguments})", whole("f", 2, 9, 9), whole("f", 9, 9))


def test_pairs_are_matrix_products_or_fuse():
    a, v = gpuarray.array(whole("f", 3, 40, 40)), gpuarray.array(whole("f", 40))
    for arguments, expected in [
        (("bij,bkj->bki", a, a), (1, 1)),
        (("bij,bij,j->bi", a, a, v), (1, 0)),
        (("ij,jk,k->i", a[0], a[1], v), (2, 0)),
    ]:
        with counting() as counts:
            result = gpuarray.einsum(*arguments)
        assert (counts.launches, counts.gemms) == expected
        assert numpy.array_equal(
            gpuarray.asnumpy(result), numpy.einsum(arguments[0], *map(numpy.asarray, arguments[1:]))
        )


def test_the_path_needs_no_values():
    a = gpuarray.array(whole("f", 9, 9))
    with counting() as counts:
        path = gpuarray.einsum_path("ij,jk,k", a, a, a[0])[0]
    assert (path, counts.downloads) == (["einsum_path", (1, 2), (0, 1)], 0)


@pytest.mark.sweep
@given(st.data(), st.lists(st.text("ijklm", max_size=4), min_size=1, max_size=3))
def test_any_expression(data, inputs):
    extents = {letter: data.draw(st.sampled_from([1, 2, 3, 7, 11])) for letter in "ijklm"}
    letters = data.draw(st.permutations(sorted(set("".join(inputs)))))
    output = "".join(letters[: data.draw(st.integers(0, len(letters)))])
    dtype = data.draw(st.sampled_from("?bIqfdF").map(numpy.dtype))
    arrays = [data.draw(strategies.arrays(dtype, tuple(map(extents.get, one)), "whole")) for one in inputs]
    check(f"np.einsum('{','.join(inputs)}->{output}', {', '.join('abc'[: len(inputs)])})", *arrays)
