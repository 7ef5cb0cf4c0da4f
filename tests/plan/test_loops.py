"""A loop's steps share a few plans, wherever its views lie and whatever holds its indices."""

import pickle

import numpy
import pytest

import gpuarray
from gpuarray.plan import cache
from gpuarray.routines.manipulation import joining
from gpuarray.testing import assert_matches

STEPS = 70
RNG = numpy.random.default_rng(0)
ARRAYS = {
    "rows": RNG.integers(9, size=(STEPS + 1, 40)).astype("float32"),
    "line": RNG.integers(9, size=STEPS + 300).astype("float64"),
    "stack": RNG.integers(-1, 2, (STEPS + 1, 9, 9)).astype("float32"),
    "places": RNG.integers(40, size=(STEPS, 5)),
}


def run(np, statement):
    scope = {name: np.array(array) for name, array in ARRAYS.items()}
    scope |= {"np": np, "numpy": numpy, "pickle": pickle, "results": []}
    for k in range(STEPS):
        exec(statement, scope, {"k": k, "keep": scope["results"].append})
        gpuarray.idle()
    return [*scope["results"], *map(scope.get, ARRAYS)]


@pytest.mark.parametrize(
    "statement",
    [
        "keep(np.sort(line[k : k + 300]))",
        "keep(np.cumsum(line[k : k + 300][::-1]))",
        "keep(stack[k] @ stack[-k].T)",
        "keep(np.searchsorted(np.sort(rows[k]), rows[-k]))",
        "stack[k + 1] = np.sign(stack[k] @ stack[0])",
        "rows[k, places[k]] = k",
        "line[k : k + 300][::-1][places[k]] = line[k : k + 5]",
        "rows[[k, k + 1]] = rows[[k + 1, k]]",
        "keep(rows[numpy.array([k, 0])])",
        "keep(pickle.loads(pickle.dumps(rows)) * k)",
        "keep(np.array(pickle.loads(pickle.dumps(numpy.ones(40)))) * rows[k])",
    ],
)
def test_steps_share_plans(statement, plans):
    for got, wanted in zip(run(gpuarray, statement), run(numpy, statement), strict=True):
        assert_matches(got, wanted)
    assert len(plans) <= 12


@pytest.mark.parametrize(
    "roll", ["rows, k", "rows.T, -k, 1", "rows[::-2, 1:], (k, 2 * k), (0, 1)", "stack[::2].mT, k, 0"]
)
def test_ever_new_shifts_share_plans(roll, plans, monkeypatch):
    monkeypatch.setattr(joining, "MAX_PLANNED_SHIFTS", 2)
    statement = f"keep(np.roll({roll}))"
    for got, wanted in zip(run(gpuarray, statement), run(numpy, statement), strict=True):
        assert_matches(got, wanted)
    assert len(plans) <= 8


@pytest.mark.parametrize(("steps", "has_room"), [(6, True), (30, False)])
def test_only_a_short_heavy_loop_gets_a_plan_for_each_step(steps, has_room, plans, monkeypatch):
    monkeypatch.setattr(cache, "MIN_EXACT_BYTES", 0)
    monkeypatch.setattr(cache, "MAX_PLANS", 8)
    host = ARRAYS["rows"][:, :steps].copy()
    rows = gpuarray.array(host)
    for _ in range(2):
        plans.clear()
        for k in range(steps):
            assert (rows - rows[k]).sum() == (host - host[k]).sum()
    assert bool(plans) == has_room
