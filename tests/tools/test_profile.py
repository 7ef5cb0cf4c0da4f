"""The profiler, and the checker behind `--check`."""

import inspect

import numpy
import pytest

import gpuarray as np
from gpuarray.dispatch.registry import IMPLEMENTATIONS, Implementation
from gpuarray.dispatch.signatures import SIGNATURES
from gpuarray.runtime.events import listeners
from gpuarray.tools import profiler
from gpuarray.tools.checker import checking

pytestmark = pytest.mark.one_backend


def here(lines_on=0):
    return __file__, inspect.currentframe().f_back.f_lineno + lines_on


# From their second run, operators and composed functions take shorter paths.
@pytest.mark.parametrize("run", range(3))
def test_work_is_counted_at_its_line(run):
    host = numpy.arange(1000, dtype="float32")
    with np.profile() as found:
        x, uploaded = np.asarray(host), here()
        y, first = x * 2 + 1, here()
        y, second = np.sinc(y), here()
        result, downloaded = np.asnumpy(y), here()
    numpy.testing.assert_allclose(result, numpy.sinc(host * 2 + 1), atol=1e-6)
    lines = found.lines
    assert set(lines) == {uploaded, first, second, downloaded}
    assert (lines[uploaded].uploads, lines[uploaded].upload_bytes) == (1, 4000)
    assert (lines[downloaded].downloads, lines[downloaded].download_bytes) == (1, 4000)
    assert lines[first].operations == 2 and lines[first].seconds > 0
    (kernel,) = found.kernels
    assert (kernel.kind, kernel.launches, kernel.places) == ("fused", 1, (first, second))
    assert kernel.operations == 2 + lines[second].operations
    assert f"test_profile.py:{first[1]},{second[1]}" in str(found) and "x * 2 + 1" in str(found)


def test_launches_are_those_of_stats_and_name_their_kernel():
    x = np.asarray(numpy.ones(5000, "int32"))
    np.synchronize()
    before = np.stats().launches
    with np.profile() as found:
        total = np.cumsum(x)
    assert sum(kernel.launches for kernel in found.kernels) == np.stats().launches - before > 0
    assert "scan" in {kernel.kind for kernel in found.kernels} and total[-1] == 5000


def test_a_fallback_comes_with_its_reason(allow_fallback):
    x = np.eye(3)
    with np.profile() as found:
        for _ in range(2):
            _, place = np.linalg.eigvals(x), here()
    (((function, reason), count),) = found.lines[place].fallbacks.items()
    assert (function, count) == ("eigvals", 2)
    assert f"test_profile.py:{place[1]}: eigvals ran on the host 2 times: {reason}" in str(found)


def test_profiles_nest_and_leave_nothing_behind():
    x = np.asarray(numpy.ones(1000, "float32"))
    with pytest.raises(KeyError), np.profile() as outer:
        y = x * 2
        with np.profile() as inner:
            y = y * 2
        raise KeyError
    assert [sum(line.operations for line in found.lines.values()) for found in (outer, inner)] == [2, 1]
    assert not listeners and y[0] == 4


def test_an_interrupt_between_launches_loses_none(monkeypatch):
    def interrupt(*args):
        monkeypatch.undo()
        raise KeyboardInterrupt

    x = np.asarray(numpy.ones(5000, "int32"))
    with pytest.raises(KeyboardInterrupt), np.profile():
        total = np.cumsum(x)
        monkeypatch.setattr(profiler._Watcher, "launched", interrupt)
    assert total.tolist() == list(range(1, 5001))


def test_check_passes_rounding_writes_and_draws(capsys):
    host = numpy.linspace(-1, 1, 1000, dtype="float32")
    with checking() as check:
        x = np.asarray(host)
        for _ in range(3):
            x[1:] += x[:-1]
            total = np.exp(x).sum()
        drawn = np.random.default_rng(0).random(10)
    assert check.difference is None and check.operations >= 9 and total > 0
    assert drawn.tolist() == numpy.random.default_rng(0).random(10).tolist()
    assert "no difference from NumPy" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda a: a * 2, "3 of 4 elements differ; at (1,) it gave 2.0, where NumPy gives 1.0"),
        (lambda a: a.astype("int32"), "it gave int32 (4,), where NumPy gives float32 (4,)"),
        (lambda a: (a.copy(), a.fill(0))[0], "at (1,) it gave 0.0, where NumPy gives 1.0"),
    ],
    ids=["values", "dtype", "a stray write"],
)
def test_check_finds(fault, message, monkeypatch):
    monkeypatch.setitem(IMPLEMENTATIONS, numpy.nan_to_num, Implementation(fault, False, True))
    x = np.asarray(numpy.arange(4, dtype="float32"))
    SIGNATURES.clear()
    with checking() as check:
        _, (_, line) = np.nan_to_num(x), here()
    assert f"line {line}\n" in check.difference and check.difference.endswith(message)
