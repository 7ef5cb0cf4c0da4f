#!/usr/bin/env python3
"""Time matrix products beside cuBLAS, through CuPy, and give each one's error against float64."""

import argparse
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
# A burst of calls reads and writes about this much, and no two of them share an operand.
BURST_BYTES = 2e9
MAX_BURST = 20


def operand(values, shape, dtype):
    extents = [extent for extent in shape if extent != "T"]
    array = values[: math.prod(extents)].reshape(extents).astype(dtype, copy=False)
    return array.swapaxes(-1, -2) if "T" in shape else array


def seconds(xp, function, *operands):
    """The median time of a call, Python's share included, in the last three of five bursts."""
    wait = xp.cuda.Device().synchronize if xp.__name__ == "cupy" else getattr(xp, "cuda", xp).synchronize
    result = function(*operands)
    nbytes = sum(x.nbytes for x in (*operands, *(result if type(result) is tuple else [result])))
    # Calls on the same arrays would fuse, and read them once.
    burst = [[x * 1 for x in operands] for _ in range(max(2, min(MAX_BURST, int(BURST_BYTES / nbytes))))]
    times = []
    for _ in range(5):
        wait()
        start = time.perf_counter()
        results = [function(*copies) for copies in burst]
        wait()
        times.append((time.perf_counter() - start) / len(burst))
        del results
    return statistics.median(times[2:])


def error(xp, a, b):
    """Of the first rows, relative to their norm."""
    first = (0,) * (a.ndim - 2) + (slice(8),) * (a.ndim > 1)
    got = xp.asnumpy((a @ b)[first])
    want = xp.asnumpy(a[first]).astype(float) @ xp.asnumpy(b[(0,) * (b.ndim - 2)]).astype(float)
    return numpy.linalg.norm(got - want) / numpy.linalg.norm(want)


def measure(xp, values, case, dtype):
    """Seconds, TFLOP/s and the error."""
    a, b = operand(values, case[1], dtype), operand(values[64:], case[2], dtype)
    taken = seconds(xp, operator.matmul, a, b)
    return taken, 2 * (a @ b).size * a.shape[-1] / taken / 1e12, error(xp, a, b)


def compare(modules, cases, dtype):
    ratios = []
    for case in cases:
        found = [measure(xp, values, case, dtype) for xp, values in modules]
        cells = "".join(f"{taken * 1e6:8.0f} us{rate:6.1f} TF{off:8.1e}" for taken, rate, off in found)
        ratios.append(found[-1][0] / found[0][0])
        print(f"{case[0]:18}{dtype:8}{case[1]!s:22}{case[2]!s:22}{cells}{ratios[-1]:7.2f}x", flush=True)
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
        taken = seconds(xp, xp.negative, values[: 8192 * 8192 // 2])
        print(f"{xp.__name__} moves as many bytes elementwise in {taken * 1e6:.0f} us")
    print(f"geometric mean of the {len(SHAPES)} shapes: {compare(modules, SHAPES, 'float32'):.2f}x")


if __name__ == "__main__":
    main()
