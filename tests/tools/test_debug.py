"""`GPUARRAY_DEBUG`."""

import re

import pytest
from support.processes import run_process

pytestmark = pytest.mark.one_backend

PROGRAM = """import gpuarray as np
for n in (20_000, 20_000, 30_000):
    a = np.arange(n)
    print(np.sum(a + a))
"""


@pytest.mark.parametrize("level", range(4))
def test_each_level_adds_to_standard_error(level):
    result = run_process("-c", PROGRAM, GPUARRAY_DEBUG=level)
    assert result.stdout.split() == ["399980000", "399980000", "899970000"]
    launches = re.findall(r"^gpuarray: launch (\w+) .*: (.*)$", result.stderr, re.M)
    assert sum("add" in ops.split() for _, ops in launches) == 3 * (level > 0)
    reasons = re.findall(r"^gpuarray: planning \d+ operations at <string>:4: (.*)$", result.stderr, re.M)
    assert reasons == ["they have no plan yet", "their shapes, strides or dtypes are new"] * (level > 1)
    made = re.findall(r"^gpuarray: made kernel (\w+) at <string>:4", result.stderr, re.M)
    assert set(made) == {kernel for kernel, _ in launches if level > 1}
    assert result.stderr.count("void main()") == len(made) * (level > 2)
