"""Runs a share of one test file under pytest, and logs each result at once, so that a crash loses none."""

import faulthandler
import json
import os
import sys
from pathlib import Path

import hypothesis
import pytest

import gpuarray

NETWORK_EVENTS = ("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo", "urllib.Request")
# Neighbouring tests share kernels, so they are dealt out together.
NEIGHBOURS = 8
DEFAULT_MIN_SIZE = 16384
# It reads a million elements one by one. With a `min_size` of 0, each is a wait for the device.
ELEMENT_LOOPS = ("TestMethods::test_sort_degraded",)


def skip_network(event, args):
    if event in NETWORK_EVENTS:
        pytest.skip("opens a socket or a URL")


def name_of(item):
    return item.nodeid.partition("::")[2]


def describe(error, path):
    """The test's statement that failed, and the exception, on one line."""
    if error is None:
        return "a strict xfail passed"
    # A test that runs many cases wraps the failure of each.
    if error.type is AssertionError and error.value.__cause__ is not None:
        error = pytest.ExceptionInfo.from_exception(error.value.__cause__)
    lines = [entry.lineno for entry in error.traceback if entry.path == path]
    statement = path.read_text("utf-8").splitlines()[lines[-1]] if lines else ""
    return " ".join(f"{statement} -> {error.exconly()}".split())[:1500]


class Plugin:
    def __init__(self, job):
        self.job, self.pid = job, os.getpid()
        # pytest captures the original.
        self.stderr = os.dup(2)
        faulthandler.enable(self.stderr)

    def log(self, test, outcome, message=""):
        with open(self.job["log"], "a") as log:
            print(json.dumps([test, outcome, message]), file=log)

    def watch_for_hang(self):
        faulthandler.dump_traceback_later(self.job["timeout"], exit=True, file=self.stderr)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self):
        self.watch_for_hang()
        # On the device, the files' tables of cases would take minutes to build.
        with gpuarray.settings(min_size=DEFAULT_MIN_SIZE):
            return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        (share, shares), done = self.job["share"], set(self.job["done"])
        items[:] = [x for k, x in enumerate(items) if k // NEIGHBOURS % shares == share]
        items[:] = [x for x in items if name_of(x) not in done]
        for item in items:
            self.log(name_of(item), "not run")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self.watch_for_hang()
        self.result = ("passed",)
        self.log(name_of(item), "running")
        with gpuarray.settings(**{"min_size": DEFAULT_MIN_SIZE} if name_of(item) in ELEMENT_LOOPS else {}):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if os.getpid() != self.pid:
            os._exit(1)  # a test's forked child has raised, and would go on with the other tests
        if self.result == ("passed",) and not report.passed:
            self.result = ("failed", describe(call.excinfo, item.path)) if report.failed else ("skipped",)
        if call.when == "teardown":
            self.log(name_of(item), *self.result)
        return report


def main():
    job = json.loads(Path(sys.argv[1]).read_text())
    hypothesis.settings.register_profile(
        "suite",
        deadline=None,
        database=None,
        derandomize=True,
        max_examples=20,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    hypothesis.settings.load_profile("suite")
    sys.addaudithook(skip_network)
    options = [
        "-q",
        "--assert=plain",
        "--disable-warnings",
        "-p",
        "no:cacheprovider",
        "-p",
        "no:faulthandler",
    ]
    status = pytest.main([*job["arguments"], *options, "-m", "not slow"], [Plugin(job)])
    # Failures are in the log. Any other status is the process's own.
    return 0 if status in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED) else status


if __name__ == "__main__":
    sys.exit(main())
