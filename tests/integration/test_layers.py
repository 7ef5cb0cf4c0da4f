"""What the layers keep to, beyond the direction of their imports."""

import re
from pathlib import Path

import pytest

import gpuarray

pytestmark = pytest.mark.one_backend

PACKAGE = Path(gpuarray.__file__).parent


def files_with(pattern):
    found = (path for path in PACKAGE.rglob("*.py") if re.search(pattern, path.read_text("utf-8")))
    return {path.relative_to(PACKAGE).as_posix() for path in found}


def test_an_arrays_state_stays_in_core_and_dispatch():
    folders = {name.partition("/")[0] for name in files_with(r"\._(storage|offset|writeable|host_of)\b")}
    assert folders == {"core", "dispatch"}


def test_numpys_private_names_are_in_one_module():
    assert files_with(r"numpy(\.\w+)*\._[A-Za-z]|\._bit_generator") == {"runtime/numpy_internals.py"}
