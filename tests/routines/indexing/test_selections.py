"""`a[mask]` is lazy about its length, and must behave as an array all the same."""

import copy
import pickle

import numpy
import pytest
from support.comparing import assert_same, refusal
from support.counting import counting

import gpuarray
from gpuarray.core import selections
from gpuarray.testing import assert_matches

pytestmark = pytest.mark.one_backend

X = (numpy.arange(60, dtype="int32") * 7 % 23 - 5).reshape(20, 3)

USES = """
s; s.shape; len(s); s.dtype; s.T; s.strides; s.flags.owndata; s.base; s[1]; s[1:3]; list(s); s.tolist(); repr(s)
numpy.asarray(s); copy.copy(s); pickle.loads(pickle.dumps(s)); s.reshape(-1, 1); s.view('u4'); bool(s); s.nbytes
s + s; 2 - s; s ** 2; s == 3; -s; abs(s); np.sign(s); numpy.float32(2) * s; s.astype('f4'); s.clip(0, None)
np.where(s > 3, s, 0); s + s[::-1]; s + x[0, :1]; divmod(s, 4); s @ s.T; s + x[m.copy()]
2 ** s; s ** -1; np.concatenate([s, s]); np.sort(s); x.ravel()[s]; s[s > 4]; np.add(s, 1, out=s); np.add(s, 1, s)
s.sum(); s.sum(0); s.sum(axis=-1); s.sum(dtype='i2'); np.mean(s); s.max(); np.min(s); s.any(); s.all(); s.max(0)
(s.__iadd__(1), s); (s.__setitem__(0, 9), s, x); (s.sort(), s); (s.fill(1), s); s.argmax()
(x.__iadd__(1), s); (m.fill(False), s); (x.__setitem__(m, s * 2), x); (x.__setitem__(m[::-1], s), x)
(m.__setitem__(m, s.reshape(len(s), -1)[:, 0] > 5), m)
s + x[:2, 0]  # ValueError
s + x[x > 3]  # ValueError
s + 2**40  # OverflowError
s.__itruediv__(2)  # TypeError
x.__setitem__(~m, s)  # ValueError
(s.setflags(write=False), s.__iadd__(1))  # ValueError
"""
# Each mask, and the other uses that NumPy refuses for what it selects.
MASKS = {
    "x > 2": dict.fromkeys(["bool(s)", "s ** -1"], ValueError),
    "x[:, 0] > 2": dict.fromkeys(["bool(s)", "s ** -1", "2 ** s"], ValueError),
    "x > 99": {
        "bool(s)": ValueError if numpy.lib.NumpyVersion(numpy.__version__) >= "2.2.0" else None,
        **dict.fromkeys(["s[1]", "(s.__setitem__(0, 9), s, x)"], IndexError),
        **dict.fromkeys(["s.max()", "np.min(s)", "s.max(0)", "s.argmax()"], ValueError),
        "(m.__setitem__(m, s.reshape(len(s), -1)[:, 0] > 5), m)": ValueError,
    },
}


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("text", [text.strip() for text in USES.strip().replace("\n", ";").split(";")])
def test_every_use(text, mask, allow_fallback):
    def use(np, x):
        m = eval(mask)
        return eval(
            text, {"copy": copy, "pickle": pickle, "numpy": numpy, "np": np, "x": x, "m": m, "s": x[m]}
        )

    assert_same(use, X, order=False, raises=MASKS[mask].get(text) or refusal(text))


def test_reductions_over_a_selection_do_not_compact():
    x, labels = gpuarray.array(X * 1.0), gpuarray.array(X[:, 0] % 3)
    with counting() as counts:
        means = [x[labels == k].mean(axis=0) for k in range(3)]
    assert counts.downloads == 0
    assert_matches(means, [X[X[:, 0] % 3 == k].mean(axis=0) for k in range(3)])


def test_an_empty_selection_warns_as_numpy_does():
    x = gpuarray.array(X)
    with pytest.warns(RuntimeWarning):
        assert numpy.isnan(x[x > 99].mean())


def test_a_selection_keeps_the_error_state_of_its_statement():
    x = gpuarray.array(X * 1.0)
    inverse = 1 / x[x >= 0]
    with numpy.errstate(all="raise"):
        assert numpy.isinf(gpuarray.asnumpy(inverse)).sum() == (X == 0).sum()


def test_few_selections_keep_their_sources_alive():
    gpuarray.synchronize()
    used, kept = gpuarray.memory_info().used, []
    for k in range(40):
        x = gpuarray.array(numpy.arange(1 << 16, dtype="int32"))
        kept.append(x[x == k])
    assert gpuarray.memory_info().used - used < (selections.MAX_UNRESOLVED + 4) * x.nbytes * 1.5
    gpuarray.synchronize()
    assert gpuarray.memory_info().used - used < 2 * x.nbytes
    assert [row.tolist() for row in kept] == [[k] for k in range(40)]


@pytest.mark.parametrize(
    "first", ["x", "x.mT.copy().mT", "np.broadcast_to(x[0, 0, 0, ...], x.shape)", "x[:, ::-1]"]
)
@pytest.mark.parametrize("second", ["x", "np.asfortranarray(x)", "np.broadcast_to(x[:, :1], x.shape)"])
def test_sums_of_selected_matrices_have_numpys_memory_order(first, second):
    def total(np, x):
        m, scope = x[:, 0, 0] > 0, {"np": np, "x": x}
        return (eval(first, scope)[m] + eval(second, scope)[m]).sum(0)

    assert_same(total, X.reshape(5, 4, 3))
