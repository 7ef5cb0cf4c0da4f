"""GPUArray as a chunk type, in this process and on a cluster."""

import re

import dask
import dask.array as da
import numpy
import pytest
from dask.sizeof import sizeof
from support.counting import counting
from support.manual import examples
from support.processes import output_of, run_process

import gpuarray

pytestmark = pytest.mark.one_backend

HOST = numpy.arange(24, dtype="float32").reshape(4, 6)


@pytest.mark.parametrize(
    "source",
    ["x * 2 + x[0]", "whole + x", "x.mean(0)", "x @ x.T", "x.rechunk(3)[::2].T + 1", "da.where(x > 5, x, 0)"],
)
def test_chunks_stay_on_the_device(source):
    def compute(whole):
        return eval(source, {"da": da, "whole": whole, "x": da.from_array(whole, (2, 3))}).compute()

    with counting() as counts:
        got = compute(gpuarray.asarray(HOST))
    assert type(got) is gpuarray.GPUArray and counts.launches > 0
    numpy.testing.assert_array_equal(gpuarray.asnumpy(got), compute(HOST), strict=True)


def test_tokens_follow_the_values():
    first, same, other = (dask.tokenize.tokenize(gpuarray.asarray(host)) for host in (HOST, HOST, HOST + 1))
    assert first == same != other


def test_a_measured_chunk_holds_no_more_than_its_size():
    host = numpy.ones(1 << 20, "float32")
    gpuarray.synchronize()
    before = gpuarray.memory_info().used
    chunk = gpuarray.asarray(host) + gpuarray.asarray(host)
    assert sizeof(chunk) == host.nbytes
    # The cache may lend a block that is up to an eighth larger.
    assert host.nbytes <= gpuarray.memory_info().used - before <= host.nbytes * 1.125


@pytest.mark.parametrize("modules", ["gpuarray, dask.array", "dask.array, gpuarray"])
def test_either_may_be_imported_first(modules):
    question = "dask.array.chunk_types.is_valid_chunk_type(gpuarray.GPUArray)"
    assert output_of(f"import {modules}; print({question})") == "True"


def test_the_manuals_cluster_holds_more_than_its_devices(tmp_path):
    (recipe,) = (source for source in examples("docs/libraries.md") if "SpecCluster" in source)
    (script := tmp_path / "cluster.py").write_text(recipe, encoding="utf-8")
    result = run_process(script, DASK_TEMPORARY_DIRECTORY=tmp_path)
    assert result.returncode == 0, result.stderr
    answer, workers = result.stdout.splitlines()
    assert float(answer) == ((12 << 20) - 1) / 2
    launches, host_calls = (re.findall(rf"{name}=(\d+)", workers) for name in ("launches", "host_calls"))
    assert len(launches) == 2 and "0" not in launches and host_calls == ["0", "0"]
