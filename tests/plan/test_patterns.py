"""Plans for any shape: how many are made, and that each serves only the shapes that it is right for."""

import contextlib
import random
import warnings
from unittest import mock

import numpy
import pytest
from support.calls import CALLS
from support.counting import counting
from support.guards import guarded
from support.random_programs import TIGHT_LIMITS
from support.samples import cases

import gpuarray
from gpuarray.core.trees import leaves
from gpuarray.plan import patterns
from gpuarray.plan.runner import tape_of
from gpuarray.testing import assert_matches


@pytest.fixture(autouse=True)
def room_for_pipelines():
    """While earlier tests' plans hold too many, a guarded tape would drop its own at once."""
    tape_of(gpuarray.default_device()).runner._plans.clear()


LOOPS = {
    "a growing cache": "c = np.concatenate([c, v[None]]); w = c @ v; v = (w - w.max()) @ c % 3",
    "shrinking blocks": "m[k + 1 :, k + 1 :] -= np.outer(m[k + 1 :, k], m[k, k + 1 :]) % 2; m[k, k]",
    "a shrinking mask": "u = u[u > k] + 0; len(u)",
    "scans, sorts and gathers": "v = np.sort(u[k:].cumsum() % 7)[i[k:] % 5][:8]; v[0]",
}


@pytest.mark.parametrize("steps", cases([200], swept=[1000]))
@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_whose_shapes_change_has_few_plans(loop, steps, plans):
    def run(np):
        names = {"np": np, "c": np.ones((40, 8), "f4"), "v": np.arange(8, dtype="f4"), "i": np.arange(1500)}
        names |= {"u": np.arange(1500.0), "m": np.arange((steps + 40) ** 2).reshape(steps + 40, -1) % 5}
        code = compile(LOOPS[loop], "<loop>", "exec")
        for names["k"] in range(steps):
            exec(code, names)
        return [names[name] for name in "cvum"]

    with counting() as counts:
        got = run(gpuarray)
    assert len(plans) < 45 and counts.compiles < 45
    assert_matches(got, run(numpy))


# Each keeps `x` and `y` matrices of n by m, `r` a vector of m and `c` one of n. `k` is under both.
STATEMENTS = """
x = x * 2 - y
y = np.where(x > 1, y, r) + c[:, None]
r = x.sum(0) % 9
c = y.max(1) + x.sum(1) % 5
r = c @ x % 7
x = (x @ y.T % 3) @ y % 5
x = x - x.min(1, keepdims=True)
y = np.roll(y, k, 1) + np.roll(x, -1, 0)
y = x.T.copy().T + y[::-1]
y = x.reshape(m, n).T + x
x = np.concatenate([y[k:], x[:k]]) + 1
x = np.concatenate([x[:, k:], y[:, :k]], 1)
x = np.pad(y, 1)[2:, :-2] + x
x[1:-1, 1:-1] = x[2:, 1:-1] + x[:-2, 1:-1] + y[1:-1, 2:]
x[k] = y[-k] + x[k - 1]
x[:, k] += c
x[k:, k:] += y[k:, k, None]
x[:k] += x[-k:]
x[k:] = x[:-k]
y[::2] = x[::2] - r
y[:, 1::3] = 2
r[k:] = r[k:][::-1]
y = x.cumsum(0, x.dtype) % 11
c = np.sort(c)
x = x[np.argsort(c, stable=True)]
x[y > 2] = 1
c = x.argmax(1).astype(x.dtype)
r = r + x[x > 1].sum() % 3
r = r + len(y[y > 1][1:]) % 4
""".strip().splitlines()


def run_at(np, code, dtype, n, m, k, kind="whole"):
    shapes = {"x": (n, m), "y": (n, m), "r": (m,), "c": (n,)}
    rng = numpy.random.default_rng([n, m])
    draw = (lambda shape: rng.integers(0, 5, shape)) if kind == "whole" else rng.random
    names = {name: np.array(draw(shape).astype(dtype)) for name, shape in shapes.items()}
    exec(code, {"np": np, "n": n, "m": m, "k": k}, names)
    return [gpuarray.asnumpy(names[name] % 64 if kind == "whole" else names[name]) for name in shapes]


def sizes(rng, count):
    """Mostly steps, so that plans are used again, and some jumps and coincidences."""
    n, m, k = rng.randint(20, 60), rng.randint(20, 60), rng.randint(1, 9)
    moves = [rng.choice([0, 1, 1, 2, 4]) for _ in range(3)]
    for _ in range(count):
        n, m, k = n + moves[0] + (not any(moves)), m + moves[1], k + moves[2]
        if rng.random() < 0.2:
            n, m, k = rng.choice(
                [(m, m, k), (rng.randint(3, 140), m, k), (n, rng.randint(3, 70), k), (n, m, n // 2)]
            )
        yield n, m, 1 + (k - 1) % (min(n, m) - 1)


@pytest.mark.parametrize("seed", cases(range(4), once=range(4, 8), swept=range(100, 400)))
def test_random_programs_at_many_sizes(seed, monkeypatch):
    rng = random.Random(seed)
    lines, dtype = rng.sample(STATEMENTS, 4), rng.choice(["int32", "float32", "float64", "int16", "int64"])
    code = compile("\n".join(lines), "<program>", "exec")
    monkeypatch.setattr(patterns, "MIN_SAMPLES", rng.choice([2, 3]))
    monkeypatch.setattr(patterns, "MIN_ALIGNED_BYTES", rng.choice([0, 1 << 30]))
    with contextlib.ExitStack() as stack:
        for limit in rng.sample(TIGHT_LIMITS, rng.randint(0, 6)):
            stack.enter_context(mock.patch.object(*limit))
        stack.enter_context(guarded(gpuarray.default_device(), 16))
        for size in sizes(rng, 24):
            got, want = (run_at(np, code, dtype, *size) for np in (gpuarray, numpy))
            assert all(map(numpy.array_equal, got, want)), (lines, dtype, size)


@pytest.mark.one_backend
def test_results_keep_their_bits_whatever_the_cache_holds(monkeypatch, plans):
    code = compile(
        "r = (x * y).sum(0) + c @ x; c = x.var(1) + y @ r + x.sum() + c.cumsum()", "<sums>", "exec"
    )
    shapes, results, counts = [(n, 90 + n // 8, 1) for n in range(240, 272)], [], []
    for samples in (2, 99):
        monkeypatch.setattr(patterns, "MIN_SAMPLES", samples)
        with guarded(gpuarray.default_device(), 16):
            results.append([run_at(gpuarray, code, "float32", *size, kind="any") for size in shapes])
        counts.append(len(plans) - sum(counts))
    assert counts[0] < counts[1]
    assert_matches(*results)


@pytest.mark.sweep
@pytest.mark.one_backend
@pytest.mark.parametrize("line", [pytest.param(call.values[0], id=call.id) for call in CALLS])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_function_gives_the_same_bits_from_a_plan_for_any_shape(line, dtype, monkeypatch):
    code, results = compile(line, "<call>", "eval"), []

    def run(n):
        shapes = {
            "a": (n, 3, 20),
            "b": (n, 3, 20),
            "v": (30 * n,),
            "w": (30 * n,),
            "m": (n, n + 2),
            "s": (2, n, n),
        }
        rng = numpy.random.default_rng(n)
        names = {name: rng.random(shape, dtype) for name, shape in shapes.items()}
        names["s"] += names["s"].mT + n * numpy.eye(n, dtype=dtype)
        names |= {"mask": names["a"] > 0.5, "i": rng.integers(0, 3, shapes["a"])}
        with warnings.catch_warnings(action="ignore"):
            found = eval(
                code, {"np": gpuarray, "k": 0} | {name: gpuarray.array(x) for name, x in names.items()}
            )
        return [gpuarray.asnumpy(x) for x in leaves([found])]

    for samples in (2, 99):
        monkeypatch.setattr(patterns, "MIN_SAMPLES", samples)
        tape_of(gpuarray.default_device()).runner._plans.clear()
        results.append([run(n) for n in (18, 19, 20, 21, 23, 22, 28, 70, 71, 72)])
    assert_matches(*results)
