"""Builds Kompute's Python package, `kp`, against NumPy 2 and installs it into this environment.

PyPI has only its source, whose default build clones three repositories and asks for NumPy 1. The wheel is
kept in the user's cache, so the next environment with this Python installs it at once.
"""

import argparse
import importlib.metadata
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path

import platformdirs

from . import KP_VERSION

_SOURCE_SHA256 = "98e583dc6e9731ff6d7a3e3317817e4d93f7b2945929619e29a56325db279949"
# NumPy 2 needs pybind11 2.12 or later, and handles.py knows how versions up to 3 lay out an object.
_BUILD_TOOLS = ("pybind11>=2.12,<4", "setuptools", "wheel")
_OPTIONS = {
    "KOMPUTE_OPT_INSTALL": "OFF",
    "KOMPUTE_OPT_USE_BUILT_IN_FMT": "OFF",
    "KOMPUTE_OPT_USE_BUILT_IN_PYBIND11": "OFF",
    "KOMPUTE_OPT_USE_BUILT_IN_VULKAN_HEADER": "OFF",
    "KOMPUTE_OPT_DISABLE_VULKAN_VERSION_CHECK": "ON",
    # Otherwise it loads the validation layer wherever that is installed.
    "KOMPUTE_OPT_DISABLE_VK_DEBUG_LAYERS": "ON",
    "KOMPUTE_PYTHON_NUM_PARALLEL_THREADS": "2",
}


def missing_packages() -> list[str]:
    """The build's needs that this machine lacks, by their Debian names."""
    missing = [tool for tool in ("cmake", "make") if not shutil.which(tool)]
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append("python3-dev")
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    headers = {"libvulkan-dev": "vulkan/vulkan.hpp", "libfmt-dev": "fmt/format.h"}
    if not shutil.which(compiler[0]):
        return [*missing, "g++", *headers]
    for package, header in headers.items():
        probe = f"#include <{header}>".encode()
        if subprocess.run([*compiler, "-E", "-xc++", "-"], input=probe, capture_output=True).returncode:
            missing.append(package)
    return missing


def _pip(*arguments: str | Path, **environment: str) -> None:
    command = [sys.executable, "-m", "pip", *map(str, arguments)]
    result = subprocess.run(
        command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode:
        sys.exit(f"{result.stdout}\nkp was not installed, because this failed: {shlex.join(command)}")


def _build(work: Path) -> Path:
    tools, requirements, toolchain = work / "tools", work / "requirements.txt", work / "toolchain.cmake"
    _pip("install", "--target", tools, *_BUILD_TOOLS)
    alone = ("--no-deps", "--no-build-isolation")
    requirements.write_text(f"kp=={KP_VERSION} --hash=sha256:{_SOURCE_SHA256}")
    _pip("download", *alone, "--no-binary=kp", "-r", requirements, "-d", work, PYTHONPATH=str(tools))
    source = work / f"kp-{KP_VERSION}"
    with tarfile.open(f"{source}.tar.gz") as archive:
        # Python 3.11 gained the filter in a patch release; the hash has already vouched for the archive.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(work)
    # Left in, the bound would make pip offer to downgrade NumPy.
    setup = source / "setup.py"
    setup.write_text(setup.read_text().replace("numpy<2.0.0", "numpy"))

    # Its setup.py passes no arguments on to CMake, but CMake reads this file.
    variables = {
        "PYTHON_EXECUTABLE": Path(sys.executable).as_posix(),
        "pybind11_DIR": (tools / "pybind11/share/cmake/pybind11").as_posix(),
        # One parse of vulkan.hpp and light optimisation shorten the build; the time goes in the driver.
        "CMAKE_UNITY_BUILD": "ON",
        "CMAKE_UNITY_BUILD_BATCH_SIZE": "0",
        "CMAKE_INTERPROCEDURAL_OPTIMIZATION": "OFF",
        # Its -Werror fails on newer compilers. With fmt compiled in, the wheel outlives an upgrade of fmt.
        "CMAKE_CXX_FLAGS_RELEASE": "-O1 -DNDEBUG -w -DFMT_HEADER_ONLY",
        "CMAKE_MODULE_LINKER_FLAGS": "-Wl,--as-needed" if sys.platform == "linux" else "",
    }
    toolchain.write_text("".join(f'set({k} "{v}" CACHE STRING "" FORCE)\n' for k, v in variables.items()))
    environment = {"PYTHONPATH": str(tools), "CMAKE_TOOLCHAIN_FILE": str(toolchain), **_OPTIONS}
    _pip("wheel", *alone, "-w", work, source, **environment)
    return next(work.glob("kp-*.whl"))


def _installed() -> bool:
    try:
        return importlib.metadata.version("kp") == KP_VERSION
    except importlib.metadata.PackageNotFoundError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rebuild", action="store_true", help="ignore an installed kp and a kept wheel")
    parser.add_argument("--missing", action="store_true", help="only list the Debian packages it would need")
    options = parser.parse_args()

    folder = platformdirs.user_cache_path("gpuarray") / f"kp-{KP_VERSION}-{sysconfig.get_config_var('SOABI')}"
    wheel = None if options.rebuild else next(folder.glob("kp-*.whl"), None)
    done = _installed() and not options.rebuild
    missing = [] if done or wheel else missing_packages()
    if options.missing:
        print(*missing)
        return
    if missing:
        sys.exit(
            "Building kp needs CMake, a C++ compiler, and the headers of Python, Vulkan and fmt.\n"
            f"On Debian and Ubuntu, get what is missing with: sudo apt install {' '.join(missing)}"
        )
    if not done:
        if wheel is None:
            print(f"Building kp {KP_VERSION}, which takes a minute or two.", flush=True)
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as work:
                built = _build(Path(work))
                wheel = built.replace(folder / built.name)
        _pip("install", "--no-deps", "--force-reinstall", wheel)
    print(f"kp {KP_VERSION} is installed" + (f"; its wheel is {wheel}" if wheel else ""))


if __name__ == "__main__":
    main()
