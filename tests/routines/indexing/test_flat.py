"""`flat` and `flags`."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from support.counting import counting

import gpuarray
from gpuarray.testing import assert_matches, mirrored

pytestmark = pytest.mark.one_backend

LAYOUTS = {
    "contiguous": lambda: numpy.arange(24).reshape(2, 3, 4),
    "transposed": lambda: numpy.arange(24).reshape(2, 3, 4).T,
    "reversed": lambda: numpy.arange(48)[::-2],
}
USUAL_KEYS = """
5; -24; np.uint8(23); ...; slice(3, 20, 4); slice(None, None, -5); slice(9, 2); [1, -1, 1]; [[1, 2], [3, 4]]
np.array([[3, -4], [5, 6]], 'i1').T; numpy.array([7, 8], 'u8'); np.arange(24) % 5 == 0; np.arange(3).flat
24; -25; [24]; np.array([0, -25])
"""
ODD_KEYS = """
(); (1,); (1, 2); None; True; np.array(3); [1.0]; np.ones(2); []; [True] * 24; np.ones(3, bool); a > 5; 'a'
"""


def split(text):
    return [item.strip() for item in text.strip().replace("\n", ";").split(";")]


def outcome(np, a, statement):
    names = {"np": np, "numpy": numpy, "a": a, "got": None}
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(statement, names)
    except (IndexError, TypeError, ValueError) as error:
        return type(error).__name__
    return names["got"], a


def check(statement, make):
    assert_matches(outcome(gpuarray, mirrored(make()), statement), outcome(numpy, make(), statement))


@pytest.mark.parametrize("min_size", [0, 10, 100])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("keys", "fallback"), [(USUAL_KEYS, "raise"), (ODD_KEYS, "allow")], ids=["usual", "odd"]
)
def test_subscripts(keys, fallback, layout, min_size):
    with gpuarray.settings(min_size=min_size, fallback=fallback):
        for key in split(keys):
            check(f"got = a.flat[{key}]; a[...] = 0", LAYOUTS[layout])
            for value in ("-1.5", "[70, 80, 90]", "[]"):
                check(f"a.flat[{key}] = {value}", LAYOUTS[layout])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "statement",
    [
        "got = [a.flat == 5, a.flat != 5, a.flat < 5, a.flat <= 5, 5 < a.flat, a.flat >= a.T.flat]",
        "got = [5 in a.flat, len(a.flat), a.flat.copy(), np.sum(a.flat), a.flat.base is a]",
        "f = a.flat; next(f); got = [f.index, f.coords, list(f), f.index, f[0], f.index]",
        "a.flat = [1, 2]; a.flat = [3, 4]; a.flat = [1, 2]; a[...] = 0; a.flat = [1, 2]",
        "a.flat[::-1] = a.flat[:]",
        "a.flat[1:] = a",
        "a.flat[::2] += 1",
        "a.flags.writeable = False; a.flat[:2] = 1",
        "del a.flat[0]",
        "hash(a.flat)",
    ],
)
def test_operators_and_attributes(statement, layout, allow_fallback):
    check(statement, LAYOUTS[layout])


@pytest.mark.parametrize("order", "CF")
def test_threads_write_their_own_elements(order):
    a = gpuarray.zeros((20, 20), order=order)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda k: a.flat.__setitem__(slice(10 * k, 10 * k + 10), k), range(40)))
    assert_matches(a.ravel(), numpy.arange(40.0).repeat(10))


def test_work_is_in_proportion():
    with gpuarray.settings(min_size=16384), counting() as counts:
        huge = gpuarray.broadcast_to(gpuarray.arange(3), (1 << 28, 3))
        assert huge.flat[4:8].tolist() == huge.flat[[1, -1, 0, 4]].tolist() == [1, 2, 0, 1]
    assert counts.launches == 0


def test_flags():
    a, host = gpuarray.ones((2, 3)), numpy.ones((2, 3))
    assert a.flags == (a + 1).flags == host.flags
    assert a.flags != a.T.flags and a.flags != "flags"
    assert [x.flags.num for x in (a, a.T, a[:, ::2])] == [x.flags.num for x in (host, host.T, host[:, ::2])]
    before = a.flags
    a.flags["W"], a.flags["A"], a.flags.writebackifcopy = False, True, False
    assert before.writeable and before != a.flags


def test_a_record_of_a_read_only_array_is_read_only(allow_fallback):
    a = gpuarray.zeros(2, "i4,i4")
    a.flags.writeable = False
    with pytest.raises(ValueError):
        a[0]["f0"] = 1
    a.flags.writeable = True
    a[0]["f0"] = 2
    assert a.tolist() == [(2, 0), (0, 0)]
