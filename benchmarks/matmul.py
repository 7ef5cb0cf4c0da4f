#!/usr/bin/env python3
"""Time matrix products beside cuBLAS, through CuPy, and give each one's error against float64."""

import argparse
import functools
import importlib
import math
import operator
import statistics
import time

import numpy

import gpuarray

# A name, then the shapes as they lie in memory. A "T" after one transposes its last two axes.
LARGE = [("square", (4096, 4096), (4096, 4096))]
SHAPES = [
    ("odd", (1023, 1025), (1025, 1021)),
    ("odd", (3001, 2047), (2047, 1537)),
    ("odd, both turned", (777, 2555, "T"), (1333, 777, "T")),
    ("small", (256, 256), (256, 256)),
    ("medium", (1000, 1000), (1000, 1000)),
    ("layer", (25000, 784), (784, 512)),
    ("layer, backward", (25000, 512), (512, 512, "T")),
    ("weight gradient", (25000, 784, "T"), (25000, 512)),
    ("narrow layer", (25000, 512), (512, 10)),
    ("narrow, backward", (25000, 10), (512, 10, "T")),
    ("narrow gradient", (25000, 512, "T"), (25000, 10)),
    ("covariance", (1_000_000, 64, "T"), (1_000_000, 64)),
    ("distances", (500_000, 32), (100, 32, "T")),
    ("few rows", (16, 4096), (4096, 4096)),
    ("rotation", (5_000_000, 3), (3, 3)),
    ("projection", (36, 512, 768), (768, 2304)),
    ("scores", (432, 512, 64), (432, 512, 64, "T")),
    ("context", (432, 512, 512), (432, 512, 64)),
    ("batched small", (10_000, 32, 32), (10_000, 32, 32)),
    ("batched tiny", (1_000_000, 4, 4), (1_000_000, 4, 4)),
]
VECTORS = [("matrix, vector", (8192, 8192), (8192,)), ("vector, matrix", (8192,), (8192, 8192))]


def operand(values, shape, dtype):
    extents = [extent for extent in shape if extent != "T"]
    array = values[: math.prod(extents)].reshape(extents).astype(dtype, copy=False)
    return array.swapaxes(-1, -2) if "T" in shape else array


def seconds(xp, run, repeats=10):
    """The median over a few bursts, so that waiting for the device weighs little."""
    wait = xp.cuda.Device().synchronize if xp.__name__ == "cupy" else getattr(xp, "cuda", xp).synchronize
    times = []
    for _ in range(5):
        start = time.perf_counter()
        results = [run() for _ in range(repeats)]
        wait()
        times.append((time.perf_counter() - start) / repeats)
        del results
    return statistics.median(times[2:])


def error(xp, a, b):
    """Of the first rows, relative to their norm."""
    first = (0,) * (a.ndim - 2) + (slice(8),) * (a.ndim > 1)
    got = xp.asnumpy((a @ b)[first])
    want = xp.asnumpy(a[first]).astype(float) @ xp.asnumpy(b[(0,) * (b.ndim - 2)]).astype(float)
    return numpy.linalg.norm(got - want) / numpy.linalg.norm(want)


def compare(modules, cases, dtype):
    ratios = []
    for name, left, right in cases:
        row, times = f"{name:18}{dtype:8}{left!s:22}{right!s:22}", []
        for xp, values in modules:
            a, b = operand(values, left, dtype), operand(values[64:], right, dtype)
            times.append(seconds(xp, functools.partial(operator.matmul, a, b)))
            operations = 2 * (a @ b).size * a.shape[-1]
            row += f"{times[-1] * 1e6:8.0f} us{operations / times[-1] / 1e12:6.1f} TF{error(xp, a, b):8.1e}"
        ratios.append(times[-1] / times[0])
        print(f"{row}{ratios[-1]:7.2f}x", flush=True)
    return statistics.geometric_mean(ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", nargs="+", default=["gpuarray", "cupy"])
    values = numpy.random.default_rng(0).standard_normal(9_999_991, numpy.float32)
    modules = map(importlib.import_module, parser.parse_args().modules)
    modules = [(xp, xp.concatenate([xp.array(values)] * 12)) for xp in modules]
    for dtype in ("float32", "float64", "float16"):
        compare(modules, LARGE, dtype)
    with gpuarray.precision("float16"):
        print('under precision("float16"):')
        compare(modules, LARGE, "float32")
    compare(modules, VECTORS, "float32")
    for xp, values in modules:
        copy = functools.partial(xp.negative, values[: 8192 * 8192 // 2])
        print(f"{xp.__name__} moves as many bytes elementwise in {seconds(xp, copy) * 1e6:.0f} us")
    print(f"geometric mean of the {len(SHAPES)} shapes: {compare(modules, SHAPES, 'float32'):.2f}x")


if __name__ == "__main__":
    main()
