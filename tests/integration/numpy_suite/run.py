"""Runs the installed NumPy's own tests under `python -m gpuarray`.

    python tests/integration/numpy_suite/run.py --jobs 2
    GPUARRAY_MIN_SIZE=0 python tests/integration/numpy_suite/run.py --jobs 16 --limit 540
    python tests/integration/numpy_suite/run.py lib/twodim_base fft -k tri --verbose

The exit status is 1 if a test fails that may_fail.toml does not list, and otherwise 2 if some did not run.
"""

import argparse
import collections
import contextlib
import importlib.util
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
GROUPS = {
    "_core": "multiarray umath numeric ufunc einsum indexing shape_base function_base item_selection regression",
    "lib": "function_base nanfunctions arraypad arraysetops histograms shape_base twodim_base index_tricks "
    "stride_tricks type_check polynomial io",
    "linalg": "linalg",
    "fft": "pocketfft helper",
    "random": "generator_mt19937 randomstate",
}
FILES = [f"{group}/{name}" for group, names in GROUPS.items() for name in names.split()]
MARKS = "slow slow_pypy valgrind_error leaks_references thread_unsafe parallel_threads iterations".split()
REASONS = ("private interface", "reference counts", "wording", "device warning", "difference")
# A file is shared between processes, one for each so many bytes.
SHARE_BYTES = 20_000
# With a `min_size` of 0 these compile the most kernels, so they start first, and are shared between all.
SLOW_FILES = ("_core/ufunc", "_core/umath", "linalg/linalg", "_core/einsum", "_core/multiarray")


def copy_out(name, root):
    """Only a file outside site-packages is the user's, and gets gpuarray for its NumPy."""
    group, stem = name.split("/")
    source = Path(importlib.util.find_spec("numpy").origin).parent / group / "tests" / f"test_{stem}.py"
    folder = root / group / stem
    folder.mkdir(parents=True)
    # NumPy's own arrays cannot be viewed as a GPUArray, which would keep all of test_linalg from loading.
    text = re.sub(
        r"(xi = )(xi\.view\(x\.__class__\))",
        r"\1xi if type(xi) is type(x) else \2",
        source.read_text("utf-8"),
    )
    (folder / source.name).write_text(text, "utf-8")
    (folder / "pytest.ini").write_text("\n  ".join(["[pytest]\nmarkers =", *MARKS]))
    if (source.parent / "data").is_dir():
        (folder / "data").symlink_to(source.parent / "data")
    return folder / source.name


def outside_tests(share):
    """The name under which a process's own failure is recorded."""
    return f"<process {share[0]}>"


def run_process(path, share, done, options):
    """Each test's outcome and message, from one process."""
    log, order = (path.with_name(f"{share[0]}.{suffix}") for suffix in ("log", "json"))
    arguments = [str(path), "-k", options.k, "--tb=short" if options.verbose else "--tb=no"]
    job = {"arguments": arguments, "share": share, "done": done, "timeout": options.timeout, "log": str(log)}
    order.write_text(json.dumps(job))
    log.write_text("")
    variables = {"NPY_AVAILABLE_MEM": "2GB", "OPENBLAS_NUM_THREADS": "1", **os.environ}
    inherited = [os.path.abspath(x) for x in os.environ.get("PYTHONPATH", "").split(os.pathsep) if x]
    variables["PYTHONPATH"] = os.pathsep.join([str(ROOT), *inherited])
    variables.update(PYTHONHASHSEED="0", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    status = None
    # A pipe would stay open for as long as a forked child hangs.
    with (
        tempfile.TemporaryFile("w+", errors="replace") as sink,
        contextlib.suppress(subprocess.TimeoutExpired),
    ):
        status = subprocess.call(
            [sys.executable, "-m", "gpuarray", HERE / "plugin.py", order],
            cwd=path.parent,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
            timeout=options.deadline - time.monotonic(),
        )
        sink.seek(0)
        output = sink.read()
        if options.verbose:
            print(output)
    # The last line is empty, or was cut short.
    results = {test: rest for test, *rest in map(json.loads, log.read_text().split("\n")[:-1])}
    last = next((test for test, (outcome, _) in results.items() if outcome == "running"), None)
    if status is None:
        results[last or outside_tests(share)] = ["not run", ""]
    elif status or last:
        dump = re.search(r"(Fatal Python error|Timeout \().*", output, re.S)
        results[last or outside_tests(share)] = [
            "crashed",
            f"exit status {status}: {dump[0][:2000] if dump else output[-2000:]}",
        ]
    return results


def run_share(path, share, done, options):
    """After a crash or a hang, a new process goes on from the next test."""
    results = {}
    while time.monotonic() < options.deadline:
        finished = [test for test, (outcome, _) in results.items() if outcome != "not run"]
        results |= (found := run_process(path, share, [*done, *finished], options))
        if outside_tests(share) in found or not any(outcome == "not run" for outcome, _ in found.values()):
            return results
    return results or {outside_tests(share): ["not run", ""]}


def run(results, options):
    """Brings `results`, which are by file and then by test, up to date."""
    names = [name for name in FILES if any(part in name for part in options.files or [""])]
    names.sort(key=lambda name: name not in SLOW_FILES)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
        jobs = []
        for name in names:
            earlier = results.get(name, {})
            kept = {test: result for test, result in earlier.items() if result[0] in ("passed", "skipped")}
            if earlier and kept == earlier:
                continue
            results[name], path = kept, copy_out(name, Path(root))
            wanted = math.inf if name in SLOW_FILES else math.ceil(path.stat().st_size / SHARE_BYTES)
            shares = min(options.jobs, wanted)
            jobs += [
                (name, path, (k * options.every, shares * options.every), list(kept)) for k in range(shares)
            ]
        with ThreadPoolExecutor(options.jobs) as pool:
            for job, found in zip(
                jobs, pool.map(lambda job: run_share(*job[1:], options), jobs), strict=True
            ):
                results[job[0]] |= found
                options.out.write_text(json.dumps(results, indent=0))


def read_list():
    entries = tomllib.loads((HERE / "may_fail.toml").read_text("utf-8")).get("failure", [])
    differences = (ROOT / "docs" / "differences.md").read_text("utf-8")
    for entry in entries:
        if entry["reason"] not in REASONS or (
            entry["reason"] == "difference" and entry["why"] not in differences
        ):
            sys.exit(f"may_fail.toml: this is no reason to fail: {entry['reason']}: {entry['why']}")
    return entries


def entry_for(test, outcome, message, entries):
    for entry in entries:
        is_named = any(re.search(rf"(^|::)({name})(::|\[|$)", test) for name in entry["tests"].split())
        if is_named and outcome == entry.get("outcome", "failed") and re.search(entry["message"], message):
            return entry
    return None


def report(results, entries, path):
    """Writes all failures to `path`, prints those that are not listed, and gives the exit status."""
    counts, lines = collections.Counter(), []
    for name, tests in results.items():
        for test, (outcome, message) in tests.items():
            if outcome in ("failed", "crashed"):
                entry = entry_for(f"{name}::{test}", outcome, message, entries)
                outcome = f"listed ({entry['reason']})" if entry else "UNLISTED"
                lines.append(f"{outcome} {name}::{test}\n    {message}\n")
            counts[outcome] += 1
    path.write_text("".join(sorted(lines)), "utf-8")
    print(*(line for line in lines if line.startswith("UNLISTED")), sep="", end="")
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return 1 if counts["UNLISTED"] else 2 if counts["not run"] else 0


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("files", nargs="*", help=f"parts of these names (default: all): {' '.join(FILES)}")
    add("-k", default="", help="pytest's -k")
    add("--every", type=int, default=1, metavar="N", help="run only one test in N")
    add("--jobs", type=int, default=1, help="processes at a time")
    add("--timeout", type=float, default=120, help="seconds after which a test counts as hung")
    add("--limit", type=float, default=86400, help="seconds for the whole run")
    add(
        "--out", type=Path, default=ROOT / "build" / "numpy_suite.json", help="failures go beside it, as .txt"
    )
    add("--rerun", action="store_true", help="only what failed or did not run, according to --out")
    add("--report", action="store_true", help="run nothing, and judge --out again")
    add("--verbose", action="store_true", help="print pytest's output")
    options = parser.parse_args()
    os.environ.setdefault("GPUARRAY_DEVICE", "vulkan")  # without a GPU, the default would be NumPy itself
    if unknown := [part for part in options.files if not any(part in name for name in FILES)]:
        parser.error(f"no such file: {' '.join(unknown)}")
    options.deadline = time.monotonic() + options.limit
    options.out.parent.mkdir(parents=True, exist_ok=True)
    entries = read_list()
    results = json.loads(options.out.read_text()) if options.rerun or options.report else {}
    if not options.report:
        run(results, options)
    return report(results, entries, options.out.with_suffix(".txt"))


if __name__ == "__main__":
    sys.exit(main())
