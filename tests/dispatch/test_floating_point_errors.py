"""Where NumPy's warning would be an exception, it is raised at the statement, at every size."""

import contextlib
import warnings

import numpy
import pytest
from support.counting import counting

import gpuarray
from gpuarray.testing import assert_matches

pytestmark = pytest.mark.one_backend

# `x` is huge, `z` is zero, `n` is NaN, `i` is an integer zero and `out` is float32.
FAULTY = """
x * x; 1 / z; np.log(z); np.sqrt(-x); x ** 2; i // i; i % 0; np.divmod(i, i); x.__imul__(x); np.exp(x, out=x)
n.astype(int); x.astype('f4'); np.array(x, 'f4'); np.asarray(x, 'f2'); (i + 70000).astype('f2'); np.astype(x, 'F')
out.__setitem__(..., x); out.__setitem__(slice(1, None), x[1:]); out.__setitem__(i, x); out.__setitem__(x > 0, x)
np.copyto(out, x); np.copyto(out, x, where=x > 0); np.put(out, i, x); np.add(x, 0, out=out); out.fill(1e300)
np.concatenate([x, x], dtype='f4'); np.stack([x, x], dtype='f4'); np.full(x.shape, x, 'f4'); np.full_like(out, 1e300)
(x * 1e8).sum(); x.prod(); (x * 1e8).cumsum(); x.cumprod(); x.var(); x.sum(dtype='f4'); x @ x; np.dot(x, x)
np.outer(x, x[:2]); np.linalg.norm(x); np.add.at(x, i, x * 1e8); np.add.reduceat(x * 1e8, [0]); np.polyval([1, 0, 0], x)
np.log(z[x > 0]); np.average(x, weights=x); np.diff(x * 1e8 * (-1.0) ** np.arange(len(x))); np.corrcoef(z, z)
np.nanmax(n); np.nanmean(n); np.nanmedian(n); np.nanstd(n); np.nanquantile(n, 0.5); x[x < 0].mean()
np.array(numpy.full(len(x), 1e300), 'f4'); np.round(x, 20); np.linspace(0, 1e300, len(x), dtype='f4')
"""


@contextlib.contextmanager
def filtering(*arguments):
    with warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings(*arguments)
        yield


def outcome(np, text, size, asking):
    names = {
        "np": np,
        "numpy": numpy,
        "x": np.full(size, 1e300),
        "z": np.zeros(size),
        "i": np.zeros(size, int),
    }
    names |= {"n": np.full(size, numpy.nan), "out": np.zeros(size, "f4")}
    # What these leave in the caches must not serve the call that asks for errors.
    for _ in range(3):
        with warnings.catch_warnings(action="ignore"):
            eval(
                text,
                {
                    name: value.copy() if hasattr(value, "dtype") and hasattr(value, "flags") else value
                    for name, value in names.items()
                },
            )
    try:
        with asking():
            eval(text, names)
    except (FloatingPointError, RuntimeWarning) as error:
        return type(error)


@pytest.mark.parametrize("text", [t.strip() for t in FAULTY.replace("\n", ";").split(";") if t.strip()])
def test_errors_that_were_asked_for(text):
    @contextlib.contextmanager
    def by_errstate():
        with warnings.catch_warnings(action="ignore"), numpy.errstate(all="raise"):
            yield

    def by_filter():
        return filtering("error", "", RuntimeWarning)

    assert outcome(numpy, text, 60, by_filter) is RuntimeWarning
    with gpuarray.settings(min_size=50):
        for asking in (by_errstate, by_filter):
            for size in (40, 60):
                assert outcome(gpuarray, text, size, asking) is outcome(numpy, text, size, asking)


@pytest.mark.parametrize(
    "text",
    [
        "x[x < 0].mean()",
        "np.nanmax(n)",
        "np.nanmean(n)",
        "np.nanmedian(n)",
        "np.nanstd(n)",
        "np.nanquantile(n, 0.5)",
    ],
)
def test_warnings_that_errstate_does_not_govern(text):
    @contextlib.contextmanager
    def asking():
        with warnings.catch_warnings(action="error"), numpy.errstate(all="ignore"):
            yield

    assert outcome(gpuarray, text, 60, asking) is outcome(numpy, text, 60, asking) is RuntimeWarning


def test_a_filter_for_one_message():
    z = gpuarray.zeros(60)
    with filtering("error", "divide by zero .* log"), pytest.raises(RuntimeWarning):
        gpuarray.log(z)


@pytest.mark.parametrize(
    "arguments",
    [("error", "something else"), ("error", "", DeprecationWarning), ("always", "", RuntimeWarning)],
)
def test_other_filters_leave_work_on_the_device(arguments):
    z = gpuarray.zeros(60)
    with filtering(*arguments), counting() as counts:
        assert_matches(1 / z, numpy.full(60, numpy.inf))
    assert counts.host_calls == 0


def test_work_that_cannot_raise_stays_on_the_device():
    x = gpuarray.arange(60.0)
    with warnings.catch_warnings(action="error"), counting() as counts:
        moved = gpuarray.concatenate([x[::-1], x]).astype(complex)
        with numpy.errstate(all="ignore"):
            inverses = 1 / x
    assert counts.host_calls == 0
    assert (moved[0], inverses[0]) == (59, numpy.inf)


def test_an_error_is_not_raised_at_a_later_statement():
    z = gpuarray.zeros(60)
    logs = gpuarray.log(z[z == 0])
    with warnings.catch_warnings(action="error"):
        assert logs.tolist() == [-numpy.inf] * 60
