"""Loops whose shapes change at each step, at sizes that the process has not seen.

python benchmarks/changing_shapes.py [gpuarray | cupy | numpy]

Each loop runs once at other sizes first, so that most of its kernels are compiled.
"""

import importlib
import sys
import time

import numpy
from measure_programs import wait

rng = numpy.random.default_rng(0)


def growing_cache(np, n):
    keys, values, query = (np.array(rng.random(shape)) for shape in ((n, 128), (n, 128), 128))
    yield
    for _ in range(100):
        keys, values = np.concatenate([keys, query[None]]), np.concatenate([values, query[None] / 2])
        scores = keys @ query / 11
        weights = np.exp(scores - scores.max())
        query = weights / weights.sum() @ values
    yield query


def shrinking_blocks(np, n):
    a = np.array(rng.random((n, n)) + n * numpy.eye(n))
    yield
    for k in range(300):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    yield a


def shrinking_mask(np, n):
    a = np.array(rng.random(n))
    yield
    for k in range(60):
        a = a[a > 0.005 * k] * 1.001
    yield a


def milliseconds(np, loop, n):
    parts = loop(np, n)
    next(parts)
    wait(np)
    start = time.perf_counter()
    result = next(parts)
    len(result), wait(np)
    return (time.perf_counter() - start) * 1e3


def main():
    np = importlib.import_module(sys.argv[1] if sys.argv[1:] else "gpuarray")
    sizes = {growing_cache: (600, 720), shrinking_blocks: (990, 1000), shrinking_mask: (1_900_000, 2_000_000)}
    for loop, (first, second) in sizes.items():
        times = milliseconds(np, loop, first), milliseconds(np, loop, second)
        print(f"{loop.__name__:20}first {times[0]:8.1f} ms, new sizes {times[1]:8.1f} ms", flush=True)


if __name__ == "__main__":
    main()
