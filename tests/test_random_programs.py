import random

import pytest
from random_programs import run_program


@pytest.mark.parametrize("seed", range(40))
def test_fused(seed):
    run_program(random.Random(seed))


@pytest.mark.parametrize("seed", range(100, 106))
def test_unfused(seed):
    run_program(random.Random(seed), fusion=False)


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(1000, 1500))
def test_long_programs(seed):
    run_program(random.Random(seed), length=60)
