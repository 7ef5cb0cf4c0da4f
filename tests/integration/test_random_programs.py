import random

import numpy
import pytest
from support.guards import guarded
from support.random_programs import run_program
from support.samples import cases

import gpuarray
from gpuarray.core.base import view_of


@pytest.mark.parametrize("seed", range(40))
def test_fused(seed):
    run_program(random.Random(seed))


@pytest.mark.parametrize("seed", range(100, 106))
def test_unfused(seed):
    run_program(random.Random(seed), fusion=False)


@pytest.mark.one_backend
@pytest.mark.parametrize("seed", cases(range(200, 216), swept=range(2000, 2300)))
def test_misaligned_views_and_host_only_dtypes(seed):
    run_program(random.Random(seed), host_only=True, near_min_size=seed % 4 == 0)


@pytest.mark.one_backend
@pytest.mark.parametrize("seed", cases(range(300, 310), swept=range(3000, 3200)))
def test_sizes_around_min_size(seed):
    run_program(random.Random(seed), near_min_size=True)


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(1000, 1500))
def test_long_programs(seed):
    run_program(random.Random(seed), length=60)


def test_the_guards_catch_a_stray_write():
    with pytest.raises(AssertionError, match="outside the buffers"), guarded(gpuarray.default_device()):
        x = gpuarray.array(numpy.zeros(50, "int32"))
        view_of(x, x[:2]._layout, x.nbytes - 4)[...] = 1
        gpuarray.synchronize()


@pytest.mark.one_backend
@pytest.mark.parametrize("seed", range(6))
def test_statements_shared_among_threads(seed):
    run_program(random.Random(seed), length=15, threads=3)
