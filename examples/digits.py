#!/usr/bin/env python3
"""Train a small convolutional network on scikit-learn's digits, in float32 or in float16 with loss scaling."""

import argparse
import math
import time

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import gpuarray as np
from gpuarray import nn

BATCH = 128
SHAPES = [(32, 1, 3, 3), (64, 32, 3, 3), (10, 64 * 4 * 4)]


def network(parameters, images):
    """It works in the images' dtype. The parameters and their gradients stay float32."""
    (w1, b1), (w2, b2), (w3, b3) = nn.tree_map(lambda p: p.astype(images.dtype), parameters)
    x = nn.relu(nn.conv2d(images, w1, b1, padding=1))
    x = nn.relu(nn.conv2d(x, w2, b2, stride=2, padding=1))
    return (x.reshape(len(x), -1) @ w3.T + b3).astype(np.float32)


def loss(parameters, images, labels):
    logits = network(parameters, images)
    logits = logits - nn.stop_gradient(logits).max(1, keepdims=True)
    chosen = np.where(labels[:, None] == np.arange(10), logits, 0).sum(1)
    return (np.log(np.exp(logits).sum(1)) - chosen).mean()


def train(dtype, epochs):
    """Gives the accuracy on the images that were held out, and the `LossScale`."""
    images, labels = load_digits(return_X_y=True)
    images = (images.reshape(-1, 1, 8, 8) / 8 - 0.6).astype(dtype)
    parts = train_test_split(images, labels, test_size=0.25, random_state=0, stratify=labels)
    images, test_images, labels, test_labels = map(np.asarray, parts)

    rng = np.random.default_rng(0)
    parameters = [
        (rng.standard_normal(shape, np.float32) / math.prod(shape[1:]) ** 0.5, np.zeros(shape[0], np.float32))
        for shape in SHAPES
    ]
    velocities = nn.tree_map(np.zeros_like, parameters)
    scale = nn.LossScale()
    differentiate = (scale.value_and_grad if dtype == "float16" else np.value_and_grad)(loss)
    for epoch in range(epochs):
        rate = 0.1 * (1 - epoch / epochs)
        for batch in rng.permutation(len(images))[: len(images) // BATCH * BATCH].reshape(-1, BATCH):
            _, gradients = differentiate(parameters, images[batch], labels[batch])
            faster = nn.tree_map(lambda v, g, rate=rate: 0.9 * v - rate * g, velocities, gradients)
            new = nn.tree_map(np.add, parameters, faster), faster
            parameters, velocities = scale.step((parameters, velocities), new) if dtype == "float16" else new
    return (network(parameters, test_images).argmax(1) == test_labels).mean(), scale


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dtypes", nargs="*", default=["float32", "float16"], metavar="dtype")
    parser.add_argument("--epochs", type=int, default=10)
    arguments = parser.parse_args()
    for dtype in arguments.dtypes:
        if dtype not in ("float32", "float16"):
            parser.error(f"dtype must be float32 or float16, not {dtype!r}")
        start = time.perf_counter()
        accuracy, scale = train(dtype, arguments.epochs)
        print(
            f"{dtype} on {np.default_device()}: {accuracy:.1%} right in {time.perf_counter() - start:.1f} s"
        )
        if dtype == "float16":
            print(f"the loss scale ended at {float(scale.scale):g}; skipped steps: {int(scale.skipped)}")


if __name__ == "__main__":
    main()
