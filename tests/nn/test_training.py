"""Loss scaling, and the example that uses it."""

import runpy
from pathlib import Path

import numpy
import pytest
from support.counting import counting
from threadpoolctl import threadpool_limits

import gpuarray
from gpuarray import nn

pytestmark = pytest.mark.one_backend


def loss(w, x):
    return (w.astype("e") * x).astype("f").sum()


def test_a_step_that_overflows_is_skipped_without_waiting():
    scale, w, x = nn.LossScale(growth_interval=2), gpuarray.zeros(5, "f"), gpuarray.full(5, 1.5, "e")
    scales, weights = [], []
    with counting() as counts:
        for _ in range(5):
            _, gradient = scale.value_and_grad(loss)(w, x)
            w = scale.step(w, w - gradient)
            scales.append(scale.scale)
            weights.append(w)
            gpuarray.synchronize()
    assert (counts.downloads, counts.host_calls) == (0, 0)
    assert [float(one) for one in scales] == [32768, 32768, 65536, 32768, 32768]
    assert [one.tolist() for one in weights] == [[value] * 5 for value in (0, -1.5, -3, -3, -4.5)]
    assert (int(scale.skipped), bool(scale.finite), gradient.dtype) == (2, True, "f")


def test_small_gradients_survive():
    def tiny(w):
        return loss(w, numpy.float16(2**-14)) * 2.0**-20

    with gpuarray.settings(min_size=16384):
        value, gradient = nn.LossScale().value_and_grad(tiny)(gpuarray.ones(1, "f"))
        assert gpuarray.grad(tiny)(gpuarray.ones(1, "f")).tolist() == [0]
    assert [float(value)] == gradient.tolist() == [2.0**-34]


def test_the_scale_never_reaches_zero():
    scale = nn.LossScale(2.0**-23)
    with gpuarray.settings(min_size=16384):
        for _ in range(3):
            scale.value_and_grad(lambda w: w * numpy.nan)(1.0)
    assert (float(scale.scale), int(scale.skipped)) == (2.0**-24, 3)


@pytest.mark.parametrize("options", [{"initial": 0}, {"initial": numpy.nan}, {"growth_interval": 0}])
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        nn.LossScale(**options)


@pytest.mark.parametrize(
    ("dtype", "device"),
    [
        ("float32", "cpu"),
        *(
            pytest.param(dtype, gpuarray.default_device(), marks=pytest.mark.sweep)
            for dtype in ("float32", "float16")
        ),
    ],
)
def test_the_digits_example(dtype, device):
    train = runpy.run_path(Path(__file__).parents[2] / "examples/digits.py")["train"]
    # BLAS's other threads would only spin on products this small.
    with gpuarray.use_device(device), gpuarray.settings(min_size=16384), threadpool_limits(1):
        accuracy, _ = train(dtype, 10)
    assert accuracy >= 0.97
