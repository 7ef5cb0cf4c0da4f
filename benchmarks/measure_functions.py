"""Times every device function at two sizes, beside CuPy and NumPy, and lists the worst first.

    python benchmarks/measure_functions.py [--topic sorting] [--only WORD] [--sizes 10000 10000000]

Each file in functions/ has CASES, a statement for each function. `make_arrays` says what they may use.
"""

import argparse
import importlib.util
import math
import runpy
import statistics
import time
import warnings
from pathlib import Path

import numpy
from measure_programs import wait

import gpuarray


def make_arrays(n):
    rng, side = numpy.random.default_rng(0), math.isqrt(n)
    x, y = rng.random((2, n))
    return {
        "x": x,
        "y": y,
        "f": x.astype("float32"),
        "z": x + 1j * y,
        "i": rng.integers(1000, size=n),
        "p": rng.permutation(n),
        "b": y < 0.5,
        "m": x[: side * side].reshape(side, side),
        "t": x[: n // 64 * 64].reshape(-1, 64),
        "s": x[: n // 16 * 16].reshape(-1, 4, 4),
    }


def seconds(xp, statement, names, repeats):
    """The best time after a warm-up, with every result computed; None if the module lacks the function."""
    *before, last = statement.split(";")
    scope = {"np": xp, "numpy": numpy, **names}
    try:
        result = compile(f"_ = {last.strip()}", "case", "exec")
    except SyntaxError:
        result = compile(last.strip(), "case", "exec")
    setup = compile(";".join(before), "case", "exec")
    times = []
    while len(times) <= repeats and sum(times[1:]) < 0.2:
        wait(xp)
        start = time.perf_counter()
        try:
            exec(setup, scope)
            exec(result, scope)
        except Exception:
            if xp is gpuarray:
                raise
            return None
        wait(xp)
        times.append(time.perf_counter() - start)
        scope.pop("_", None)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--topic", nargs="+")
    parser.add_argument("--only", nargs="+", default=[""])
    parser.add_argument("--sizes", type=int, nargs="+", default=[10**4, 10**7])
    parser.add_argument("--without", nargs="+", default=[], choices=["cupy", "numpy"])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    peers = [
        name for name in ("cupy", "numpy") if name not in options.without and importlib.util.find_spec(name)
    ]
    modules = [gpuarray, *map(importlib.import_module, peers)]
    cases = {}
    for path in sorted((Path(__file__).parent / "functions").glob("*.py")):
        if not options.topic or path.stem in options.topic:
            cases |= runpy.run_path(str(path))["CASES"]
    cases = {name: text for name, text in cases.items() if any(word in name for word in options.only)}

    for n in options.sizes:
        host = make_arrays(n)
        arrays = [{name: xp.array(value) for name, value in host.items()} for xp in modules]
        rows = []
        for name, statement in cases.items():
            times = []
            for xp, shared in zip(modules, arrays, strict=True):
                # Copies, since a case may write to them.
                used = set(compile(statement, "case", "exec").co_names) & shared.keys()
                names = shared | {key: shared[key].copy() for key in used} | {"n": n}
                try:
                    times.append(seconds(xp, statement, names, 0 if xp is numpy and n > 10**6 else 4))
                except Exception as error:
                    print(f"{name}: {error!r}"[:200], flush=True)
                    break
            else:
                rows.append(([peer and peer / times[0] for peer in times[1:]], name, times[0]))
        print(f"\n{f'n = {n:,}':40}{'µs':>10}" + "".join(f"{f'x {peer}':>10}" for peer in peers))
        for ratios, name, own in sorted(rows, key=lambda row: min(filter(None, row[0]), default=math.inf)):
            print(f"{name:40}{own * 1e6:10.0f}" + "".join(f"{r:10.2f}" if r else f"{'':10}" for r in ratios))
        means = [
            statistics.geometric_mean([r[0][k] for r in rows if r[0][k]] or [1]) for k in range(len(peers))
        ]
        print(f"{'geometric mean':50}" + "".join(f"{mean:10.2f}" for mean in means), flush=True)


if __name__ == "__main__":
    main()
