"""A bad call raises NumPy's exception at the call, and leaves every array usable."""

import numpy
import pytest

import gpuarray
from gpuarray.testing import assert_matches

pytestmark = pytest.mark.one_backend

BAD = """
x + x.T; x.__iadd__(x[None]); x[0].__iadd__(x); np.add(x, 1, out=x.T); np.where(x > 0, x.T, 0); x @ x; x @ 2
np.dot(x, x); np.vdot(x, x[0]); x.reshape(5); x.reshape(-1, -1); x.T.reshape(-1, copy=False); x.transpose(0, 0)
x.sum(2); x.sum((0, 0)); x.sum(1.0); x.sum([0]); x.max(-3); x.argmax((0, 1)); x.mean(5); x.var(2); x.sum(0, out=x)
x.max(where=x > 0); x.sum(where=x); np.concatenate([x, x.T]); np.concatenate([x, x], 2); np.concatenate([])
np.stack([x, x.T]); np.roll(x, 1, 2); np.diff(x, -1); np.diff(x, axis=2); np.linalg.norm(x, axis=2)
np.linalg.norm(x, 3); x[3]; x[0, -5]; x[0, 0, 0]; x[1.0]; x[:2.0]; x[::0]; x[..., ...]; x['a']; x[numpy.array([9])]
x.__setitem__(3, 0); x.__setitem__(0, [1, 2]); x.__setitem__(..., x.T); x.__setitem__((0, 0), x[0])
x.__setitem__(0, 'a'); x.__setitem__(0, 2**40); x.__setitem__(0, numpy.nan); x.__setitem__(0, 1j)
x.__setitem__(0, None); x.__setitem__(..., np.stack([x, x])); np.copyto(x, 1.5); np.copyto(x, x.T)
np.broadcast_to(x, (2, 3, 4)).__iadd__(1); np.broadcast_to(x, (2, 3, 4)).fill(0); np.broadcast_to(x, (4,))
x.__imul__(1.5); x.__itruediv__(2); x + 2**40; x ** -1; x ** (x - 5); (x * 1.0) & 1; -(x > 0); (x > 0) - (x > 0)
x.astype('nonsense'); x.astype('int8', casting='safe'); x.copy('Z'); np.add(x); np.add(x, 1, bad=1); x.sum(bad=1)
np.sqrt(x, out=x); np.add(x, 1, where=x); np.add(x, 1, out=3); bool(x); int(x); float(x); [1][x]; len(x[0, 0, ...])
hash(x); x.item(); x.item(12); x.view('int64')[:, :1].view('complex128'); x.squeeze(0); np.clip(x, x.T, 9)
np.split(x, 2); np.subtract.reduce(x, None); np.ones(3, device='nowhere'); x.to_device('nowhere'); x.nonsense
"""


@pytest.mark.parametrize("text", [text.strip() for text in BAD.replace("\n", ";").split(";") if text.strip()])
@pytest.mark.parametrize("min_size", [0, 100])
def test_bad_call(text, min_size):
    host = numpy.arange(12, dtype="int32").reshape(3, 4)
    with pytest.raises(Exception) as expected:
        eval(text, {"np": numpy, "numpy": numpy, "x": host.copy()})
    kind = next(kind for kind in expected.type.__mro__ if "._" not in kind.__module__)
    with gpuarray.settings(min_size=min_size):
        x = gpuarray.array(host) + 0
        # The later calls go through what the earlier ones cached.
        for _ in range(3):
            with pytest.raises(kind):
                eval(text, {"np": gpuarray, "numpy": numpy, "x": x})
        assert_matches(x + 0, host)
