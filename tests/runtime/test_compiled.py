"""The compiled form of the hot path is used only while it matches the source."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpuarray

PACKAGE = Path(gpuarray.__file__).parent
REPORT = """
import inspect
from gpuarray.dispatch import calls
from gpuarray.runtime import compiled
print(inspect.isfunction(calls.call), getattr(calls, "EDITED", False), compiled.obstacle)
"""

pytestmark = pytest.mark.one_backend


def report(folder):
    return subprocess.check_output([sys.executable, "-c", REPORT], cwd=folder, text=True).strip()


def test_an_edit_or_the_variable_sets_the_compiled_form_aside(tmp_path, monkeypatch):
    monkeypatch.delenv("GPUARRAY_COMPILED", raising=False)
    shutil.copytree(PACKAGE, tmp_path / "gpuarray")
    if not report(tmp_path).endswith(" None"):
        pytest.skip("run `python hatch_build.py` first")
    assert report(tmp_path) == "False False None"
    with monkeypatch.context() as patch:
        patch.setenv("GPUARRAY_COMPILED", "0")
        assert report(tmp_path) == "True False GPUARRAY_COMPILED is 0"
    with (tmp_path / "gpuarray/dispatch/calls.py").open("a") as file:
        file.write("EDITED = True\n")
    assert report(tmp_path) == "True True dispatch/calls.py has changed since it was compiled"
