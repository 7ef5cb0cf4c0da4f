"""Compiles the modules that pyproject.toml lists, with mypyc. A wheel gets them where there is a C compiler.

`python hatch_build.py` puts them in a checkout. gpuarray/runtime/compiled.py loads them.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zlib
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).parent
FOLDER = "gpuarray/_compiled"

# GPUArray has a metaclass, so it cannot be compiled. Told that it is its base, mypyc reads its slots directly.
ARRAY = """
from .base import ArrayBase
GPUArray = ArrayBase
"""
SETUP = """
import sys
from mypyc.build import mypycify
from setuptools import setup

options = ["--config-file=", "--ignore-missing-imports", "--no-site-packages", "--follow-imports=silent"]
modules = mypycify([*options, *sys.argv[1:]], opt_level="1", debug_level="0", group_name="gpuarray._compiled.all")
setup(packages=[], ext_modules=modules, script_args=["--quiet", "build_ext", "--build-lib", "lib"])
"""


def build(target: Path) -> None:
    names = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["gpuarray"]["compiled"]
    paths = [f"{name.replace('.', '/')}.py" for name in names]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        shutil.copytree(ROOT / "gpuarray", work / "gpuarray", ignore=shutil.ignore_patterns("_compiled"))
        (work / "gpuarray/core/array.py").write_text(ARRAY)
        (work / "build.py").write_text(SETUP)
        command = [sys.executable, "-P", "build.py", *(f"gpuarray/{path}" for path in paths)]
        subprocess.run(command, cwd=work, check=True)
        built = work / "lib" / FOLDER
        for name in names:
            (file,) = (work / "lib/gpuarray").glob(f"{name.replace('.', '/')}.*")
            file.rename(built / f"{name}{file.name.removeprefix(name.rpartition('.')[2])}")
        sums = {path: zlib.crc32((work / "gpuarray" / path).read_bytes()) for path in paths}
        (built / "sources.json").write_text(json.dumps(sums))
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(built, target)


class Hook(BuildHookInterface):
    def initialize(self, version, build_data):
        self._work = tempfile.TemporaryDirectory()
        if version == "editable" or os.environ.get("GPUARRAY_COMPILED") == "0":
            return
        try:
            build(Path(self._work.name))
        except subprocess.CalledProcessError:
            self.app.display_warning("gpuarray could not be compiled, so it is installed as Python source.")
            return
        build_data["force_include"][self._work.name] = FOLDER
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version, build_data, artifact_path):
        self._work.cleanup()


if __name__ == "__main__":
    build(ROOT / FOLDER)
