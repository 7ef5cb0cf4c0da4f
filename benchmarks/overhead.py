"""What one operation costs on the host, through each interface, beside NumPy on small arrays.

python benchmarks/overhead.py [--only WORD] [--json]

Only this thread's time counts, so the figures hardly depend on the device. Results are dropped, so a
large operation is recorded and taken off the tape, but launches nothing.
"""

import argparse
import json
import time
import timeit

import numpy

import gpuarray

STATEMENTS = """
a + b
a * 2.5
2 - a
-a
a ** 2
a == b
c.__iadd__(b)
np.exp(a)
numpy.add(a, b)
np.maximum(a, 0)
np.add(a, b, out=c)
a + h
m + v
m[3, 4]
a[3]
m[3]
m[3, :5]
m[1:, :-1]
m.T
c.__setitem__(3, 1.0)
w.__setitem__((3, slice(None)), v)
w.__setitem__(slice(1, None), m[1:])
m.reshape(-1)
a.copy()
a.astype("f4")
m.sum(axis=1)
np.mean(m, axis=0)
numpy.sum(m, 0)
np.where(k, a, b)
np.clip(a, 0.2, 0.8)
m @ v
np.dot(m, v)
np.concatenate([a, b])
np.zeros(n)
np.zeros_like(a)
np.array([1.0, 2.0, 3.0])
a[i]
a[k]
rng.random(n)
"""
SIDES = {"small": 8, "large": 160}


def names(np, side):
    rng, n = numpy.random.default_rng(0), side * side
    a, b, c = (np.array(rng.random(n)) for _ in range(3))
    m, w = (np.array(rng.random((side, side))) for _ in range(2))
    arrays = {"a": a, "b": b, "c": c, "m": m, "w": w, "v": m.sum(0), "k": a > 0.5, "i": np.arange(n)[::-1]}
    return arrays | {"np": np, "numpy": numpy, "n": n, "h": numpy.ones(1), "rng": np.random.default_rng(0)}


def nanoseconds(np, statement, side):
    timer = timeit.Timer(statement, globals=names(np, side), timer=time.thread_time)
    timer.timeit(700)
    return round(min(timer.repeat(9, 640)) / 640 * 1e9)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    rows = {
        statement: [
            nanoseconds(numpy, statement, SIDES["small"]),
            *(nanoseconds(gpuarray, statement, side) for side in SIDES.values()),
        ]
        for statement in STATEMENTS.strip().splitlines()
        if options.only in statement
    }
    if options.json:
        return print(json.dumps(rows))
    for statement, times in {"ns": ["NumPy", *SIDES], **rows}.items():
        print(f"{statement:40}", *(f"{time:>8}" for time in times))


if __name__ == "__main__":
    main()
