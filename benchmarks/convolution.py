#!/usr/bin/env python3
"""Time ResNet-50's convolutions in float32 beside cuDNN, through PyTorch with TF32 off."""

import argparse
import importlib
import statistics

import numpy
from matmul import seconds

BATCH = 64
# Channels in and out, the image's side, the taps' side, and the stride.
LAYERS = [
    (3, 64, 224, 7, 2),
    (64, 64, 56, 3, 1),
    (64, 256, 56, 1, 1),
    (128, 128, 56, 3, 2),
    (128, 128, 28, 3, 1),
    (256, 256, 14, 3, 1),
    (1024, 256, 14, 1, 1),
    (512, 512, 7, 3, 1),
]


def passes(xp, values, layer):
    """The forward pass alone, and with both gradients. Each library gets the layout that its layers give."""
    taken, given, side, taps, stride = layer
    options = {"stride": stride, "padding": taps // 2}

    def images(channels, side):
        flat = values[: BATCH * channels * side * side]
        if xp.__name__ == "torch":
            return flat.reshape(BATCH, channels, side, side)
        return flat.reshape(BATCH, side, side, channels).transpose(0, 3, 1, 2)

    x, g = images(taken, side), images(given, side // stride)
    w = values[: given * taken * taps * taps].reshape(given, taken, taps, taps)
    if xp.__name__ == "torch":
        xp.backends.cudnn.allow_tf32, xp.backends.cudnn.benchmark = False, True
        convolve, leaves = xp.nn.functional.conv2d, [one.detach().requires_grad_() for one in (x, w)]
        return (
            lambda: convolve(x, w, **options),
            lambda: xp.autograd.grad((convolve(*leaves, **options) * g).sum(), leaves),
        )
    both = xp.value_and_grad(lambda x, w: (xp.nn.conv2d(x, w, **options) * g).sum(), (0, 1))
    return lambda: xp.nn.conv2d(x, w, **options), lambda: both(x, w)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", nargs="+", default=["gpuarray", "torch"])
    values = numpy.random.default_rng(0).standard_normal(BATCH * 256 * 56 * 56, numpy.float32)
    modules = map(importlib.import_module, parser.parse_args().modules)
    modules = [(xp, xp.asarray(values, device="cuda")) for xp in modules]
    for k, name in enumerate(["forward", "forward and backward"]):
        ratios = []
        for layer in LAYERS:
            times = [seconds(xp, passes(xp, values, layer)[k]) for xp, values in modules]
            ratios.append(times[-1] / times[0])
            print(f"{layer!s:24}{''.join(f'{t * 1e6:8.0f} us' for t in times)}{ratios[-1]:7.2f}x", flush=True)
        print(f"geometric mean, {name}: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
