#!/usr/bin/env python3
"""Time ResNet-50's convolutions in float32 beside cuDNN, through PyTorch with TF32 off."""

import argparse
import functools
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


def measure(xp, values, layer, backward):
    """Seconds, with both gradients if so asked. Each library gets the layout that its own layers give."""
    taken, given, side, taps, stride = layer
    options = {"stride": stride, "padding": taps // 2}

    def images(channels, side):
        flat = values[: BATCH * channels * side * side]
        if xp.__name__ == "torch":
            return flat.reshape(BATCH, channels, side, side)
        return flat.reshape(BATCH, side, side, channels).transpose(0, 3, 1, 2)

    def loss(x, w, g):
        return (convolve(x, w, **options) * g).sum()

    def torch_gradients(x, w, g):
        leaves = x.detach().requires_grad_(), w.detach().requires_grad_()
        return xp.autograd.grad(loss(*leaves, g), leaves)

    if xp.__name__ == "torch":
        xp.backends.cudnn.allow_tf32, xp.backends.cudnn.benchmark = False, True
        convolve, gradients = xp.nn.functional.conv2d, torch_gradients
    else:
        convolve, both = xp.nn.conv2d, xp.value_and_grad(loss, (0, 1))

        def gradients(*operands):
            value, found = both(*operands)
            return value, *found

    x, w = images(taken, side), values[: given * taken * taps * taps].reshape(given, taken, taps, taps)
    if backward:
        return seconds(xp, gradients, x, w, images(given, side // stride))
    return seconds(xp, functools.partial(convolve, **options), x, w)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", nargs="+", default=["gpuarray", "torch"])
    values = numpy.random.default_rng(0).standard_normal(BATCH * 256 * 56 * 56, numpy.float32)
    modules = map(importlib.import_module, parser.parse_args().modules)
    modules = [(xp, xp.asarray(values, device="cuda")) for xp in modules]
    for backward, name in enumerate(["forward", "forward and backward"]):
        ratios = []
        for layer in LAYERS:
            times = [measure(xp, values, layer, backward) for xp, values in modules]
            ratios.append(times[-1] / times[0])
            print(f"{layer!s:24}{''.join(f'{t * 1e6:8.0f} us' for t in times)}{ratios[-1]:7.2f}x", flush=True)
        print(f"geometric mean, {name}: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
