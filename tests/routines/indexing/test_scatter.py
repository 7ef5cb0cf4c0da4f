"""Writing through index arrays and masks."""

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.comparing import assert_same, refusal
from support.counting import counting
from support.subscripts import subscripted

import gpuarray
from gpuarray.testing import assert_matches
from gpuarray.testing.strategies import DTYPES, broadcastable, random_values

RNG = numpy.random.default_rng(0)


def store(np, a, key, value):
    a[key] = value


@given(subscripted(DTYPES), st.data())
def test_any_subscript(case, data):
    a, key = case
    # Where an element is written twice, NumPy's order is C order only for operands that are in it.
    key = tuple(item.copy() if type(item) is numpy.ndarray else item for item in key)
    value = random_values(RNG, a.dtype, data.draw(broadcastable(numpy.shape(a[key]))))
    assert_same(store, a, key, value)


@pytest.mark.parametrize("size", [7, 6000, 100_000])
@pytest.mark.parametrize("dtype", "Bd")
def test_the_last_write_wins(size, dtype):
    a, index = numpy.zeros(size, dtype), RNG.choice(RNG.integers(-size, size, 3000), 9000)
    assert_same(store, a, index, random_values(RNG, dtype, index.shape))
    assert_same(store, a, index, 5)


@pytest.mark.one_backend
@pytest.mark.parametrize(
    "statement",
    [
        "a[i] = a[::-1][:2, None]",
        "a[i + 1] = 1  # IndexError",
        "a[i] = a[:2]  # ValueError",
        "a[i, 1] = [[[1, 2, 3]]]",
        "a[i] = 1j  # TypeError",
        "a[[]] = 1",
        "a[i[0, 0, ...], 1] = [1]  # ValueError",
        "a[True] = 2",
        "a[i] += 1",
        "a[a > 0] = a  # TypeError",
        "a[a > 0] = [1, 2]  # ValueError",
        "a[a > 99] = []",
        "a[a > 0] = np.arange((a > 0).sum())",
        "a[:, a[0] > 0] = a[:, :1]",
        "np.broadcast_to(a, a.shape)[i] = 0  # ValueError",
        "np.put(a, i * 5, [1, 2, 3, 4])",
        "a.T.put(i * 50, [1, 2], 'wrap')",
        "a.put(i * 50, 1, 'clip')",
        "a.put(i * 50, 1)  # IndexError",
        "np.put_along_axis(a, i[:1], [7, 8, 9], 1)",
        "np.put_along_axis(a, i[0], 3, None)",
        "np.putmask(a.T, a > 0, [1, 2, 3, 4])",
        "np.putmask(a, a > 0, a * 1j)  # TypeError",
        "np.putmask(a, i, 1)  # ValueError",
        "np.place(a.T, a > 0, [1, 2, 3])",
        "np.place(a, a, 1)",
        "np.fill_diagonal(a, [1, 2, 3])",
        "np.fill_diagonal(a.T[:, :2], [1, 2, 3], True)",
        "np.fill_diagonal(a[0], 1)  # ValueError",
    ],
)
def test_arguments(statement):
    a, index = random_values(RNG, "d", (4, 9), "whole"), numpy.array([[3, -1, 0], [1, 1, -4]])
    assert_same(
        lambda np, a, i: exec(statement, {"np": np, "a": a, "i": i}), a, index, raises=refusal(statement)
    )


@pytest.mark.one_backend
@pytest.mark.parametrize(
    "statement, waits, launches",
    [
        ("z[m] = 0", 0, 1),
        ("z[m] += 1", 0, 1),
        ("z[m] = z[m] ** 2 + c[m]", 0, 1),
        ("z.T[m.T] = np.where(c.T[m.T] > 0, z.T[m.T], 2)", 0, 1),
        ("z[r] = z[r] / c[r, 0, None] + c[0]", 0, 1),
        ("z[r, 1] = np.sqrt(abs(c[r, 2])).astype(np.float32) * 2", 0, 1),
        ("for _ in range(3): z[m] *= c[m]; m &= z > -0.2", 0, 2),
        ("z[0, 0] = c[m].max() - (z[m] == 2).sum()", 2, 3),
        ("z[r, 1] = c[r][:, 2] * 2", 1, None),
        # These depend on other rows, or on another mask.
        ("z[m] = z[m][::-1] + c[m]", 1, None),
        ("z[m] = z[m] - c[m].max(keepdims=True) + c[m][:1]", 1, None),
        ("z[m] = c[m[::-1]]", 2, None),
        ("kept = z[m] * 2; z[m] = kept; z[m] += kept; c[m] = kept; del kept", 0, None),
        ("old = c[m]; c += 1; z[m] = old + c[m]; del old", 0, None),
    ],
)
def test_masked_updates(statement, waits, launches):
    hosts = {"z": RNG.random((40, 30)), "c": RNG.random((40, 30)) - 0.5, "m": RNG.random((40, 30)) < 0.5}
    hosts["r"] = RNG.random(40) < 0.5
    arrays = {name: gpuarray.array(host) for name, host in hosts.items()}
    exec(statement, {"np": numpy, **hosts})
    with counting() as counts:
        exec(statement, {"np": gpuarray, **arrays})
    assert_matches([arrays["z"], arrays["c"]], [hosts["z"], hosts["c"]])
    assert counts.downloads == waits
    assert launches is None or counts.launches <= launches


@pytest.mark.one_backend
def test_a_small_scatter_leaves_a_large_array_in_place():
    a, index = gpuarray.zeros(1 << 22), gpuarray.array([5, 1 << 21, 5])
    gpuarray.synchronize()
    block = a._storage.node.block
    a[index] = gpuarray.array([1.0, 2, 3])
    gpuarray.add.at(a, index, 1)
    assert_matches(a[index], numpy.array([5.0, 3, 5]))
    assert a._storage.node.block is block
