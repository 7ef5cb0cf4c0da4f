"""Times every device function at two sizes, beside CuPy and NumPy, and lists the worst first.

    python benchmarks/measure_functions.py [--topic order] [--only WORD] [--jobs 12] [--record FILE]

Each file in functions/ has CASES, a statement for each function. `make_arrays` says what they may use.
The jobs compile kernels into the disk caches and time NumPy. Then one process times the GPU. With several jobs,
set OPENBLAS_NUM_THREADS=1. A record keeps times between runs: NumPy's are not measured again, and
`--modules` with no name only prints it.
"""

import argparse
import contextlib
import importlib.util
import json
import math
import multiprocessing
import random
import runpy
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import numpy
from measure_programs import wait

TOPICS = {path.stem: path for path in sorted((Path(__file__).parent / "functions").glob("*.py"))}
MODULES = ("gpuarray", "cupy", "numpy")
# What a job may keep of the device's memory between cases. The process that times keeps eight times that.
CACHED_BYTES = 1 << 30
# How long after the limit a job may finish the case that it has taken up.
GRACE_SECONDS = 3
# A case whose second run takes this long gets no third.
SLOW_SECONDS = 0.5


def load_cases(topics=TOPICS):
    return {
        name: text for topic in topics for name, text in runpy.run_path(str(TOPICS[topic]))["CASES"].items()
    }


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


def compiled(statement):
    """The value of the last part is kept, or it would not be computed."""
    before, _, last = statement.rpartition("; ")
    try:
        return compile(f"{before}\n_ = {last}", "case", "exec")
    except SyntaxError:
        return compile(statement, "case", "exec")


class Runner:
    """Runs cases on one module at one size."""

    def __init__(self, module, n, host):
        self.xp, self.n, self.host, self.arrays = importlib.import_module(module), n, host, {}

    def scope(self, code):
        used = self.host.keys() & code.co_names
        for name in used - self.arrays.keys():
            self.arrays[name] = self.host[name] if self.xp is numpy else self.xp.array(self.host[name])
        # Copies, since a case may write to them.
        return {"np": self.xp, "numpy": numpy, "n": self.n} | {key: self.arrays[key].copy() for key in used}

    def runs(self, statement):
        """The seconds that each run takes, with every result computed."""
        code = compiled(statement)
        scope = self.scope(code)
        while True:
            wait(self.xp)
            start = time.perf_counter()
            exec(code, scope)
            wait(self.xp)
            yield time.perf_counter() - start
            scope.pop("_", None)

    def warm(self, statement):
        """The second and third run may be planned differently from the first."""
        for number, seconds in enumerate(self.runs(statement)):
            if number == 2 or (number and seconds > SLOW_SECONDS):
                return self.trim(CACHED_BYTES)

    def seconds(self, statement):
        """The best of up to eight runs. The first two may have to load kernels and allocate."""
        times = []
        for seconds in self.runs(statement):
            times.append(seconds)
            if len(times) == 8 or sum(times[2:]) > 0.02 or min(times[1:], default=0) > SLOW_SECONDS:
                self.trim(8 * CACHED_BYTES)
                return min(times)

    def trim(self, most):
        if self.xp.__name__ == "gpuarray":
            self.xp.trim_cache(most)
        elif self.xp is not numpy and (pool := self.xp.get_default_memory_pool()).free_bytes() > most:
            pool.free_all_blocks()


def read_record(path):
    """Seconds, by module, size and case."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {tuple(entry[:3]): entry[3] for entry in map(json.loads, lines)}


def time_case(options, runner, name, statement):
    try:
        entry = runner.xp.__name__, runner.n, name, runner.seconds(statement)
    except Exception as error:
        # The peers lack some functions.
        if runner.xp.__name__ == "gpuarray":
            print(f"{name}: {error!r}"[:200], flush=True)
        return
    with options.record.open("a") as file:
        print(json.dumps(entry), file=file)


def prepare(options, hosts, cases, taken):
    runners = [Runner(module, n, hosts[n]) for n in options.sizes for module in options.modules]
    known = read_record(options.record)
    while time.monotonic() < options.deadline:
        with taken.get_lock():
            number, taken.value = taken.value, taken.value + 1
        if number >= len(cases):
            break
        name, statement = cases[number]
        for runner in runners:
            if runner.xp is not numpy:
                with contextlib.suppress(Exception):
                    runner.warm(statement)
            elif ("numpy", runner.n, name) not in known:
                time_case(options, runner, name, statement)


def report(times, cases, n):
    peers = [peer for peer in MODULES[1:] if any(key[0] == peer for key in times)]
    rows = [
        ([times.get((peer, n, name), 0) / own for peer in peers], name, own)
        for name, _ in cases
        if (own := times.get(("gpuarray", n, name)))
    ]
    print(f"\n{f'n = {n:,}':36}{'µs':>9}" + "".join(f"{f'x {peer}':>9}" for peer in peers))
    for ratios, name, own in sorted(rows, key=lambda row: min(filter(None, row[0]), default=math.inf)):
        print(f"{name:36}{own * 1e6:9.0f}" + "".join(f"{r:9.2f}" if r else f"{'':9}" for r in ratios))
    print("\ngeometric means, with the number of cases that are slower, and of all")
    for topic, names in [*((topic, load_cases([topic])) for topic in TOPICS), ("all", load_cases())]:
        for k, peer in enumerate(peers):
            if ratios := [row[0][k] for row in rows if row[0][k] and row[1] in names]:
                mean, slower = statistics.geometric_mean(ratios), sum(ratio < 1 for ratio in ratios)
                print(f"{topic:12}{mean:9.2f} x {peer:6}{slower:4} of {len(ratios)}")


def measure(options, cases):
    options.deadline = time.monotonic() + (options.limit or math.inf)
    hosts = {n: make_arrays(n) for n in options.sizes}
    # No device is open yet, so the jobs can be forked, and share the arrays.
    context = multiprocessing.get_context(
        "fork" if "fork" in multiprocessing.get_all_start_methods() else None
    )
    arguments = options, hosts, cases, context.Value("i")
    jobs = [context.Process(target=prepare, args=arguments) for _ in range(options.jobs)]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join(options.limit and max(0, options.deadline + GRACE_SECONDS - time.monotonic()))
        job.kill()
        job.join()
    modules = [module for module in options.modules if module != "numpy"]
    runners = [Runner(module, n, hosts[n]) for n in options.sizes for module in modules]
    for name, statement in cases:
        for runner in runners:
            time_case(options, runner, name, statement)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--topic", nargs="+", default=TOPICS, choices=TOPICS)
    parser.add_argument("--only", nargs="+", default=[""])
    parser.add_argument("--skip", nargs="+", default=[], help="words in names, which end in a full stop")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10**7, 10**4])
    present = [module for module in MODULES if importlib.util.find_spec(module)]
    parser.add_argument("--modules", nargs="*", default=present, choices=MODULES)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--limit", type=float, help="seconds after which the jobs take up no further case")
    parser.add_argument("--record", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    def has(words, name):
        return any(word in name for word in words)

    cases = load_cases(options.topic).items()
    cases = [case for case in cases if has(options.only, case[0]) and not has(options.skip, f"{case[0]}.")]
    # So that a run that is stopped leaves a fair sample.
    random.Random(0).shuffle(cases)
    with tempfile.TemporaryDirectory() as folder:
        options.record = options.record or Path(folder, "times")
        if options.modules:
            measure(options, cases)
        for n in options.sizes:
            report(read_record(options.record), cases, n)


if __name__ == "__main__":
    main()
