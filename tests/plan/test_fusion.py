"""How many launches, copies and compiles work takes."""

import gc

import numpy
import pytest
from support.counting import counting

import gpuarray as np
from gpuarray.codegen import body, maps
from gpuarray.plan import cuts, deferred, fusion
from gpuarray.plan.cuts import MAX_LENGTH
from gpuarray.testing import assert_matches
from gpuarray.trace import tape

HOST = numpy.random.default_rng(0).random((64, 96), "float32")


@pytest.fixture
def x():
    return np.array(HOST)


@pytest.fixture
def eager_deferral(monkeypatch):
    monkeypatch.setattr(deferred, "MIN_BYTES", HOST.nbytes)
    monkeypatch.setattr(np.default_device(), "tape", None)


def softmax(np, x):
    weights = np.exp(x - x.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def stencil(np, x):
    u = x.copy()
    u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
    return u


def filled_in_pieces(np, x):
    planes = np.empty((3, *x.shape), x.dtype)
    for k in range(3):
        planes[k] = np.roll(x, k, 1) * k
    return planes.sum(axis=0)


ONE_LAUNCH = {
    "chain with several outputs": lambda np, x: (
        x * 2 + 1,
        np.where(x > 0.5, x, -x),
        (x * 9).astype("uint8"),
    ),
    "producer into a reduction": lambda np, x: np.sum(np.sqrt(x * x + 3) / (1 + abs(x - 0.5)), axis=1),
    "broadcast and reduce": lambda np, x: ((x[:, None, :8] - x[None, :20, :8]) ** 2).sum(axis=2).min(axis=1),
    "sibling reductions": lambda np, x: (x.sum(axis=1), x.max(axis=1), (x > 0.5).any(axis=1)),
    "softmax": softmax,
    "layer norm": lambda np, x: (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5),
    "views, rolls and joins": lambda np, x: np.concatenate([np.roll(x, 3, 0).T[::2], x[:48, :64] * 2]) + 1,
    "reshape of a transpose": lambda np, x: (x + 1).T.reshape(8, -1) * 2,
    "stencil in place": stencil,
    "array filled in pieces": filled_in_pieces,
    "matrix and vector": lambda np, x: np.tanh(x @ (x[0] * 2)),
    "creation": lambda np, x: np.triu(np.ones((64, 96), "float32") * np.arange(96, dtype="float32")) + x,
}


@pytest.mark.parametrize("name", ONE_LAUNCH)
def test_one_launch(name, x):
    with counting() as counts:
        result = ONE_LAUNCH[name](np, x)
    assert (counts.launches, counts.uploads, counts.downloads) == (1, 0, 0)
    assert_matches(result, ONE_LAUNCH[name](numpy, HOST), ulps=16, scale=1)


def test_without_fusion_each_operation_is_a_launch(x):
    with np.settings(disable=np.settings.disable | {"fusion"}), counting() as counts:
        result = (x * 2 + 1) * x
    assert counts.launches == 3
    assert_matches(result, (HOST * 2 + 1) * HOST)


def test_numpy_s_own_functions_stay_on_the_device(x):
    with counting() as counts:
        result = numpy.sum(numpy.exp(x), axis=0)
    assert isinstance(result, np.GPUArray)
    assert (counts.launches, counts.downloads, counts.host_calls) == (1, 0, 0)


def test_warm_loop_compiles_plans_and_allocates_nothing(plans):
    x = np.array(numpy.resize(HOST, (2, 70_000)))

    def step(k):
        return np.asnumpy(np.sum(np.sqrt(x * x + k) / (1 + abs(x - 0.5)), axis=1))

    step(0.5)
    plans.clear()
    with counting() as counts:
        results = [step(k + 0.25) for k in range(5)]
    assert (counts.compiles, counts.allocations, plans) == (0, 0, [])
    assert counts.launches <= 2 * len(results)
    host = np.asnumpy(x)
    assert_matches(
        results[3], numpy.sum(numpy.sqrt(host * host + 3.25) / (1 + abs(host - 0.5)), axis=1), ulps=4
    )


def test_new_shapes_share_plans_and_kernels(plans):
    for n in range(100, 160):
        x = np.arange(n * 37.0).reshape(n, 37)
        assert (x[1:] * 2 - x[0]).max() == n * 74 - 38
    assert len(plans) <= 10
    assert len({launch.kernel for plan in plans for part in plan.programs for launch in part.launches}) <= 8


def test_loop_over_rows_needs_one_plan(x, plans):
    for row in range(1, 64):
        x[row] = x[row - 1] * 0.5 + x[row]
        np.synchronize()
    assert len(plans) <= 1
    expected = HOST.copy()
    for row in range(1, 64):
        expected[row] += expected[row - 1] * 0.5
    assert_matches(x, expected)


def test_long_loop_is_cut_into_pieces_that_repeat(x, plans):
    expected = HOST
    for step in range(4 * MAX_LENGTH):
        x, expected = (a * 0.5 + a[::-1][:1] * 0.25 - step % 3 for a in (x, expected))
    assert_matches(x, expected)
    assert len(plans) <= 4


def test_unused_results_are_not_computed(x):
    with counting() as counts:
        np.exp(x) @ x.T
    assert counts.launches == 0


def test_small_write_does_not_copy_the_array(x):
    used = np.memory_info().used
    with counting() as counts:
        x[3, :5] = 1
        x[9, :5] = 2
    assert (counts.launches, np.memory_info().used) == (1, used)


def test_named_temporary_is_deferred_until_it_is_asked_for(eager_deferral):
    x = np.array(HOST)
    gc.collect()
    used = np.memory_info().used
    squares = x * x
    assert squares.max() == (HOST * HOST).max()
    assert np.memory_info().used == used
    x[0] = 0
    assert_matches(squares, HOST * HOST)

    # It was asked for, so the next one is stored at once.
    squares = x * x
    squares.max()
    with counting() as counts:
        np.asnumpy(squares)
    assert counts.launches == 0


def test_synchronize_computes_deferred_nodes(eager_deferral):
    x = np.array(HOST)
    doubled = x * 2
    doubled.max()
    np.synchronize()
    assert np.idle()
    with counting() as counts:
        assert_matches(doubled, HOST * 2)
    assert counts.launches == 0


def test_dropped_arrays_free_their_memory(x):
    np.synchronize()
    gc.collect()
    used = np.memory_info().used
    results = [x + k for k in range(5)]
    np.synchronize()
    assert np.memory_info().used >= used + 5 * x.nbytes
    del results
    assert np.memory_info().used == used


def test_a_deferred_node_behind_a_split_reduction_keeps_its_input(eager_deferral, monkeypatch):
    monkeypatch.setattr(deferred, "MIN_BYTES", 0)
    host = numpy.arange(40_000 * 4).reshape(4, -1)
    x = np.array(host)
    np.synchronize()
    totals, x = x.sum(axis=1) + 1, -x
    assert_matches(x, -host)
    assert_matches(totals, host.sum(axis=1) + 1)


def test_heavy_work_is_split_over_submissions(x, plans, monkeypatch):
    monkeypatch.setattr(x.device.stream, "submission_work", x.nbytes)
    result = softmax(np, softmax(np, x[:63]).T)
    assert_matches(result, softmax(numpy, softmax(numpy, HOST[:63]).T), ulps=16)
    assert len(plans[-1].programs) > 1


def test_views_that_move_apart_share_a_few_plans(plans):
    def relax(np, a):
        for k in range(60):
            a[:] = np.minimum(a, np.add.outer(a[:, k], a[k * 7 % 60]))
            a[k, 1:] = a[59 - k, :-1] + 1
            np is numpy or np.idle()
        return a

    host = numpy.arange(3600, dtype="int32").reshape(60, 60) * 7919 % 1009
    assert_matches(relax(np, np.array(host)), relax(numpy, host))
    assert len(plans) <= 8


def test_a_thin_first_piece_of_a_join_takes_no_memory_of_its_own(x, plans):
    with counting() as counts:
        design = np.hstack([np.ones((len(x), 1), x.dtype), x])
    assert counts.launches == 1 and len(plans[-1].sizes) == 1
    assert_matches(design, numpy.hstack([numpy.ones((len(x), 1), x.dtype), HOST]))


def test_the_device_starts_on_a_large_product_and_keeps_its_epilogue(eager_deferral, monkeypatch):
    monkeypatch.setattr(cuts, "MIN_EARLY_BYTES", HOST.nbytes)
    monkeypatch.setattr(tape, "MIN_TRACED_BYTES", HOST.nbytes)
    host = (HOST * 4).astype("int32")
    x, w = np.array(host), np.array(host.T @ host % 3)
    np.synchronize()
    started = []
    for _ in range(3):
        with counting() as counts:
            before = np.stats().launches
            shifted = x + 1
            hidden = np.maximum(x @ w - 150, 0)
            result = hidden.max(axis=1, keepdims=True) - hidden + shifted + 1 + 2 + 3
            started.append(np.stats().launches - before)
            del shifted, hidden
        assert counts.launches == 2
    # The first time, its kernels compile together with the rest.
    assert started == [0, 1, 1]
    hidden = numpy.maximum(host @ (host.T @ host % 3) - 150, 0)
    assert_matches(result, hidden.max(axis=1, keepdims=True) - hidden + host + 7)


@pytest.mark.parametrize("shape", [(64, 96), (35, 97), (3, 34, 50)])
def test_a_stencil_takes_bands_of_rows(shape, plans, eager_deferral, monkeypatch):
    def smooth(a):
        a[..., 1:-1, :] += a[..., 2:, :] - a[..., :-2, :]
        return a

    monkeypatch.setattr(body, "MIN_INVOCATIONS", 1)
    host, loads = numpy.resize(HOST, shape), []
    for height in (1, 4):
        monkeypatch.setattr(maps, "MAX_BAND_HEIGHT", height)
        monkeypatch.setattr(np.default_device(), "tape", None)
        assert_matches(smooth(np.array(host)), smooth(host.copy()))
        launch = plans[-1].programs[0].launches[0]
        loads.append(launch.groups[0] * launch.kernel.count("= load"))
    assert loads[1] < loads[0]


def test_an_update_that_is_summed_as_it_goes_needs_no_second_block(plans, eager_deferral):
    r, p = np.array(HOST), np.array(HOST[::-1])
    np.synchronize()
    r -= 2 * p
    total = (r * r).sum(axis=1)
    np.synchronize()
    assert max(plans[-1].sizes) < HOST.nbytes
    assert_matches(r, HOST - 2 * HOST[::-1])
    assert_matches(total, ((HOST - 2 * HOST[::-1]) ** 2).sum(axis=1), ulps=4)


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8"])
def test_neighbouring_columns_share_an_invocation_and_keep_their_bits(
    dtype, plans, eager_deferral, monkeypatch
):
    host, results, groups = (HOST * 50).astype(dtype), [], []
    for invocations in (body.MIN_INVOCATIONS, 1):
        monkeypatch.setattr(body, "MIN_INVOCATIONS", invocations)
        monkeypatch.setattr(np.default_device(), "tape", None)
        x = np.array(host)
        results.append(np.asnumpy(x + x.sum(axis=0, dtype=dtype)))
        groups.append(plans[-1].programs[0].launches[0].groups[0])
    assert groups[1] < groups[0]
    assert_matches(results[1], results[0])
    assert_matches(results[1], host + host.sum(axis=0, dtype=dtype), ulps=8)


def test_the_sources_of_a_wanted_node_stay_deferred(plans, eager_deferral):
    state, host = np.array(HOST), HOST
    for _ in range(4):
        doubled = state * 2
        state = doubled - 1
        host = host * 2 - 1
        assert state.max() == host.max()
    assert len(plans[-1].deferred) == 1


@pytest.mark.parametrize("dtype", ["int8", "int32"])
def test_a_widened_integer_compares_rightly_with_a_constant(dtype):
    host = numpy.array([0, 1, -1, 127, -128], dtype)
    wide, other = np.array(host).astype("int64"), np.array(host.astype("int64"))
    zero = other - other
    results = np.sign(wide), zero < wide, wide < zero, zero >= wide
    del wide, zero
    assert_matches(results, (numpy.sign(host).astype("int64"), host > 0, host < 0, host <= 0))


def test_a_value_first_needed_in_a_branch_serves_a_later_pass(x):
    column = x[:, :1]
    costly = np.exp(column)
    totals = (x * np.where(column > 0.5, costly, 1)).sum(axis=1, keepdims=True) + costly
    del costly
    want = (HOST * numpy.where(HOST[:, :1] > 0.5, numpy.exp(HOST[:, :1]), 1)).sum(axis=1, keepdims=True)
    assert_matches(totals, want + numpy.exp(HOST[:, :1]), ulps=8)


def test_a_large_broadcast_is_not_stored_for_a_kernel_of_few_rows(plans, eager_deferral, monkeypatch):
    monkeypatch.setattr(fusion, "SMALL_SIZE", 1000)
    points, centres = HOST.reshape(-1, 8), HOST[:16, :8]
    x, c = np.array(points), np.array(centres)
    labels = ((x[:, None] - c) ** 2).sum(axis=2).argmin(axis=1)
    assert_matches(labels, ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1))
    assert max(plans[-1].sizes) < 16 * points.nbytes
