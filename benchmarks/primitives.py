"""Bandwidth of single operations and the cost of small ones, beside CuPy where it is installed.

python benchmarks/primitives.py [--power 26] [--only WORD]
"""

import argparse
import importlib.util
import statistics
import time

import numpy
from measure_programs import wait

import gpuarray

# A statement, and the bytes it must move as a multiple of n.
LARGE = [
    ("x + y", 12),
    ("x[1:] + y[:-1]", 12),
    ("odd + odd", 8),
    ("d + d * 2", 16),
    ("u + u * 3", 2),
    ("np.sqrt(x * x + 2) / (1 + abs(y - 0.5))", 12),
    ("np.exp(x) * np.tanh(y)", 12),
    ("m.T + m", 12),
    ("m.T.copy()", 8),
    ("x.sum()", 4),
    ("x.argmax()", 4),
    ("m.sum(axis=1)", 4),
    ("m.sum(axis=0)", 4),
    ("x.reshape(-1, 4).sum(axis=1)", 5),
    ("x.reshape(-1, 4).sum(axis=0)", 4),
    ("x.reshape(-1, 64).sum(axis=1)", 4),
    ("x.reshape(-1, 64).sum(axis=0)", 4),
    ("m - m.max(axis=1, keepdims=True)", 8),
    ("m @ m[0]", 4),
    ("m[0] @ m", 4),
]
SMALL = [
    "a + b",
    "a * 2.0",
    "np.exp(a)",
    "numpy.add(a, b)",
    "a[1:] + b[:-1]",
    "a.__iadd__(b)",
    "c.sum(axis=1)",
]
WAITING = ["float(a.sum())", "float(a[7])"]


def seconds(xp, statement, names, batch):
    """The median time of the statement. Its results are kept, so that all are computed."""
    function = eval(f"lambda: {statement}", {"np": xp, "numpy": numpy, **names})
    times = []
    for _ in range(7):
        wait(xp)
        start = time.perf_counter()
        results = [function() for _ in range(batch)]
        wait(xp)
        times.append((time.perf_counter() - start) / batch)
        del results
    return statistics.median(times[2:])


def one_by_one(xp, statement, names, batch=30):
    """The same, with each result started on its own, so that none shares a read with another."""
    start = ", np.idle()" * (xp is gpuarray)
    return seconds(xp, f"({statement}{start})", names, batch)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--power", type=int, default=26, help="arrays have 2**power elements; even")
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    modules = [gpuarray] + [
        importlib.import_module(name) for name in ["cupy"] if importlib.util.find_spec(name)
    ]
    n, rng = 2**options.power, numpy.random.default_rng(0)
    x, y = rng.random((2, n), numpy.float32)
    host = {"x": x, "y": y, "odd": x[:-3], "d": x.astype(float), "u": (x * 99).astype("u1")}
    host |= {"m": x.reshape(2 ** (options.power // 2), -1), "a": x[:50_000], "b": y[:50_000]}
    host["c"] = host["a"].reshape(-1, 100)
    arrays = [{name: xp.array(value) for name, value in host.items()} for xp in modules]

    def row(label, unit, measure):
        if options.only in label:
            figures = "".join(f"{measure(*pair):10.1f}" for pair in zip(modules, arrays, strict=True))
            print(f"{label:44}{figures} {unit}", flush=True)

    print(f"{gpuarray.default_device().product:44}" + "".join(f"{xp.__name__:>10}" for xp in modules))
    # gpuarray's copy shares the original's memory, so the card's own rate is CuPy's.
    row(
        "copy",
        "GB/s",
        lambda xp, names: 8e-9 * n / one_by_one(xp, "x.copy()" if xp is not gpuarray else "+x", names),
    )
    for text, size in LARGE:
        row(text, "GB/s", lambda xp, names, t=text, s=size: 1e-9 * s * n / one_by_one(xp, t, names))
    for text in SMALL + WAITING:
        row(text, "µs", lambda xp, names, t=text: 1e6 * seconds(xp, t, names, 1000))
    row("upload", "GB/s", lambda xp, names: 4e-9 * n / seconds(xp, "np.asarray(h)", {"h": x}, 1))
    row("download", "GB/s", lambda xp, names: 4e-9 * n / seconds(xp, "np.asnumpy(x)", names, 1))


if __name__ == "__main__":
    main()
