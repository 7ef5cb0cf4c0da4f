"""Arrays beyond 32-bit indices, and work that is too long for one submission."""

from unittest import mock

import numpy
import pytest
from numpy.testing import assert_array_equal
from support.comparing import assert_same
from support.counting import counting

import gpuarray as np
from gpuarray.core import recording
from gpuarray.plan import fusion
from gpuarray.routines.ufunc import reduce as reductions
from gpuarray.trace import support

HUGE = 5 * 10**9
HOST = (numpy.arange(30 * 70) * 37 % 251).astype("uint8").reshape(30, 70)


@pytest.fixture
def wide():
    capabilities = np.default_device().capabilities
    if not (capabilities.int64 and capabilities.addresses):
        pytest.skip("this device has no 64-bit indices")


@pytest.fixture
def limit_of_1000():
    np.synchronize()
    with (
        mock.patch.object(np.default_device(), "tape", None),
        mock.patch.object(support, "MAX_ELEMENTS", 1000),
        mock.patch.object(fusion, "MAX_ELEMENTS", 1000),
        mock.patch.object(recording, "MAX_ELEMENTS", 1000),
        mock.patch.object(reductions, "MAX_ELEMENTS", 1000),
    ):
        yield


@pytest.mark.one_backend
@pytest.mark.parametrize(
    "text",
    [
        "x * 3 + x[::-1], x.T.copy(), np.roll(x, 5, 1)",
        "x.sum(), x.sum(0), x.max(1), np.count_nonzero(x)",
        "x.argmax(), x.argmin(), np.where(x == 7, np.nan, x).argmin()",
        "x[3:28, 5:].__setitem__(..., x[:25, :-5] + 1), x",
        "np.sort(x[20:25]), np.concatenate([x, x], 1), np.arange(2000.0)",
    ],
)
def test_past_an_artificial_limit(wide, limit_of_1000, text):
    assert_same(lambda np, x: eval(text), HOST)


@pytest.mark.parametrize("text", ["np.sort(x, None)", "x.cumsum()", "x[x[0] % 30]", "x[x > 9][1:]"])
def test_other_kernels_leave_such_arrays_to_numpy(limit_of_1000, text):
    with pytest.raises(np.FallbackError):
        eval(text, {"np": np, "x": np.array(HOST)})
    with np.settings(fallback="allow"):
        assert_same(lambda np, x: eval(text), HOST)


@pytest.mark.one_backend
def test_indices_past_32_bits(wide, monkeypatch):
    # Nothing this large is stored, so it need not fit.
    monkeypatch.setattr(type(np.default_device().stream.memory), "total", 1 << 50)
    assert_array_equal(np.arange(HUGE)[-3:].copy(), range(HUGE - 3, HUGE))
    rows, columns = np.arange(100_000), np.arange(50_000)
    picked = (rows[:, None] * 50_000 + columns).reshape(-1)[7::999_999_937].copy()
    assert_array_equal(picked, range(7, HUGE, 999_999_937))


@pytest.mark.sweep
@pytest.mark.parametrize(("size", "dtype"), [(HUGE, "uint8"), (HUGE + 1, "uint8"), (6 << 28, "float32")])
def test_on_a_gpu_that_holds_them(wide, size, dtype):
    if np.memory_info().total < 20 << 30 or np.default_device().kind == "software":
        pytest.skip("this takes a GPU with 20 GiB")
    x = np.ones(size, dtype)
    np.synchronize()
    x[-1000:] = 3
    x[size - 77] = 9
    x[5 : size // 2] = 0
    y = x * 2 + 1
    np.synchronize()
    zeros = size // 2 - 5
    assert y.sum(dtype="int64") == zeros + 3 * (size - zeros - 1000) + 7 * 999 + 19
    assert (y.argmax(), y.argmin()) == (size - 77, 5)
    assert_array_equal(y[-1002:-998], [3, 3, 7, 7])
    assert_array_equal(np.sort(y[-78:-75]), [7, 7, 19])
    del x, y
    np.trim_cache()


@pytest.mark.parametrize(
    "text", ["x * 2 + 1", "x.sum(1, dtype='int32')", "x.T.copy()", "np.sort(x, None)", "x.T @ x"]
)
def test_a_long_kernel_is_launched_in_pieces(text):
    host = numpy.arange(300 * 200, dtype="int32").reshape(300, 200) * 7919 % 1009
    device, launches = np.default_device(), []
    for most in (1e12, 1e5):
        with (
            mock.patch.object(device, "tape", None),
            mock.patch.object(device.stream, "submission_work", most),
        ):
            x = np.array(host)
            with counting() as counts:
                result = eval(text, {"np": np, "x": x})
            assert_array_equal(result, eval(text, {"np": numpy, "x": host}))
            launches.append(counts.launches)
    assert launches[1] > launches[0]
