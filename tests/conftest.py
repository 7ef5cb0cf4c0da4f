"""Tests run on the device, however small their arrays, and may not fall back unless they say so."""

import os
import zlib

os.environ.setdefault("GPUARRAY_DEVICE", "vulkan")

import hypothesis
import pytest
from support import comparing

import gpuarray
from gpuarray.plan import cache, patterns
from gpuarray.plan.runner import tape_of

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=15,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.register_profile(
    "sweep", hypothesis.settings.get_profile("seeded"), derandomize=False, max_examples=150
)


def pytest_addoption(parser):
    parser.addoption("--sweep", action="store_true", help="run the long sweeps, and more, unseeded, examples")
    parser.addoption(
        "--every", type=int, default=1, help="run one test in this many, and all of the back ends' own"
    )


def pytest_configure(config):
    patterns.NEEDS_INTEGERS = ()  # so that such a kernel shows
    config.addinivalue_line("markers", "sweep: runs only with --sweep")
    config.addinivalue_line("markers", "one_backend: says nothing new on a second back end")
    hypothesis.settings.load_profile("sweep" if config.getoption("--sweep") else "seeded")


def pytest_collection_modifyitems(config, items):
    def is_chosen(item):
        is_due = item.path.parent.name == "backends" or not zlib.crc32(item.nodeid.encode()) % every
        return is_due and (sweeps or "sweep" not in item.keywords)

    sweeps, every = config.getoption("--sweep"), config.getoption("--every")
    config.hook.pytest_deselected(items=[item for item in items if not is_chosen(item)])
    items[:] = filter(is_chosen, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    comparing.tally.clear()
    result = yield
    comparing.check_tally()
    return result


@pytest.fixture(autouse=True)
def on_device():
    with gpuarray.settings(min_size=0, fallback="raise"):
        yield


@pytest.fixture(autouse=True)
def no_shared_patterns():
    """A plan for any shape would carry one test's patched limits into the next, and change its counts."""
    tape_of(gpuarray.default_device()).runner._plans._patterns.clear()


@pytest.fixture
def allow_fallback():
    with gpuarray.settings(fallback="allow"):
        yield


@pytest.fixture
def plans(monkeypatch):
    """Every plan made from here on."""
    made, make_plan = [], cache.make_plan
    monkeypatch.setattr(
        cache, "make_plan", lambda *args, **named: made.append(make_plan(*args, **named)) or made[-1]
    )
    return made
