"""A forked worker computes on the host, with the values that its parent's arrays had."""

import os
import textwrap

import pytest
from support.processes import run_process

pytestmark = [pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"), pytest.mark.one_backend]

PROGRAM = """
    import concurrent.futures, faulthandler, gc, multiprocessing, threading
    import numpy as np

    faulthandler.dump_traceback_later(200, exit=True)
    x = np.arange(40_000)
    x.max()
    pending, chosen, state = (x ^ 21) * 2, x[x % 3 == 0], np.zeros(40_000, int)

    def prepare():
        global made
        made = np.ones(40_000, int, device=x.device) + x

    def work(given):
        state[:] += 1
        return given + int(pending[5] + chosen.sum() + made[7])

    def totals(results):
        return [int(result.sum()) for result in results]

    def keep_busy():
        while not done.is_set():
            other[:] += 1
            assert other.min() == other.max()

    def is_level(_):
        return bool(other.min() == other.max())

    if __name__ == "__main__":
        fork = multiprocessing.get_context("fork")
        with fork.Pool(2, prepare) as pool:
            print(totals(pool.map(work, [x + 1, x[:5] * 2])))
        pending += 1
        gc.freeze()
        with concurrent.futures.ProcessPoolExecutor(1, fork, prepare) as pool:
            print(totals(pool.map(work, [x, x - 1])))
        other, done = x * 0, threading.Event()
        thread = threading.Thread(target=keep_busy)
        thread.start()
        with fork.Pool(1, maxtasksperchild=1) as pool:
            print(len(pool.map(is_level, range(3), 1)))
        done.set()
        print(int(state.sum()), int(pending.sum()))
"""


@pytest.mark.parametrize("mode", ["runner", "import"])
def test_pools_and_executors(tmp_path, mode):
    script, source = tmp_path / "pools.py", textwrap.dedent(PROGRAM)
    script.write_text(source.replace("assert other.min() == other.max()", "other.max()"))
    wanted = run_process(script).stdout
    script.write_text(source if mode == "runner" else source.replace("import numpy", "import gpuarray"))
    # An empty cache, so that the kernels compile inside the fork's hook.
    result = run_process(*["-m", "gpuarray"] * (mode == "runner"), script, GPUARRAY_CACHE_DIR=tmp_path)
    assert result.stdout == wanted != "", result.stderr
    assert "Error" not in result.stderr
