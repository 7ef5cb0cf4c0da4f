"""Naming devices, settings, missing drivers, fork and the disk cache."""

import os
import pickle
import threading

import pytest
from support.processes import output_of, run_process

from gpuarray.backends.interface import DeviceError
from gpuarray.runtime import diskcache
from gpuarray.runtime.compiler.glslang import compile_glsl
from gpuarray.runtime.devices import (
    CPU,
    Device,
    default_device,
    devices,
    get_device,
    set_default_device,
    use_device,
)
from gpuarray.runtime.settings import settings

one_backend = pytest.mark.one_backend
NO_DRIVER = {"VK_DRIVER_FILES": os.devnull, "VK_ICD_FILENAMES": os.devnull}
ONE_KERNEL = """
import numpy
from support.shaders import run_kernel
from gpuarray.runtime.devices import get_device
KERNEL = "layout(local_size_x = 256) in; void main() { atomicAdd(word_at(0, 0u), 1u); }"
def count():
    return run_kernel(get_device(), KERNEL, [numpy.zeros(1, "u4")], 256)[0][0]
"""


@one_backend
def test_names():
    names = [device.name for device in devices()]
    assert {"vulkan:0", "kompute:0"} <= set(names) and names[-1] == "cpu" and len(set(names)) == len(names)
    for device in devices():
        assert get_device(device.name) is get_device(device) is pickle.loads(pickle.dumps(device)) is device
        assert device == device.name
    assert get_device("vulkan") is get_device("vulkan:0") != get_device("kompute")


@one_backend
@pytest.mark.parametrize("name", ["", "opencl", "vulkan:", "vulkan:-1", "cpu:0", "Vulkan", "vulkan:0 "])
def test_unknown_names(name):
    with pytest.raises(ValueError, match=r"unknown device.*kompute\[:i\]"):
        get_device(name)


@pytest.mark.parametrize("backend", ["vulkan", "kompute"])
@one_backend
def test_a_missing_index_lists_what_there_is(backend):
    with pytest.raises(DeviceError, match=f"'{backend}:99' is not available: there are only {backend}:0"):
        get_device(f"{backend}:99")


@one_backend
def test_aliases_mean_real_gpus_only():
    best = get_device("vulkan")
    for alias in ("gpu", "cuda:0"):
        if best.kind == "software":
            with pytest.raises(DeviceError, match="install"):
                get_device(alias)
        else:
            assert get_device(alias) is best


def test_choosing_the_default():
    first, seen = default_device(), []
    with use_device("cpu") as chosen:
        assert chosen is default_device() is CPU
        thread = threading.Thread(target=lambda: seen.append(default_device()))
        thread.start()
        thread.join()
    assert default_device() is first is seen[0]
    with settings(device=settings.device):
        with pytest.raises(DeviceError):
            set_default_device("vulkan:99")
        assert default_device() is first
        set_default_device("cpu")
        assert default_device() is CPU


def test_masking():
    default = get_device()
    with settings(disable="float64, int64 narrow_storage,subgroups"):
        masked = Device(default.name, default.adapter).capabilities
    assert not (masked.float64 or masked.int64 or masked.narrow_storage or masked.subgroup_size)


@one_backend
@pytest.mark.parametrize(
    ("name", "value"),
    [("fallback", "never"), ("min_size", -1), ("memory_limit", "2G"), ("disable", "float65")],
)
def test_bad_settings(name, value):
    before = repr(settings)
    with pytest.raises(ValueError, match=f"GPUARRAY_{name.upper()}"), settings(device="cpu", **{name: value}):
        pass
    assert repr(settings) == before


@one_backend
def test_settings_from_the_environment():
    source = (
        "from gpuarray.runtime.settings import settings as s; print(s.memory_limit, s.min_size, s.fallback)"
    )
    assert (
        output_of(source, GPUARRAY_MEMORY_LIMIT=" 99", GPUARRAY_MIN_SIZE=0, GPUARRAY_FALLBACK="")
        == "99 0 allow"
    )


@one_backend
@pytest.mark.parametrize("lacking", ["driver", "loader"])
def test_without_vulkan(lacking, tmp_path):
    # This is what importing the package does where there is no loader.
    (tmp_path / "vulkan.py").write_text("raise OSError('Cannot find Vulkan SDK version')")
    source = f"""
        import sys, warnings
        sys.path[:0] = {[str(tmp_path)] * (lacking == "loader")}
        from gpuarray.runtime.devices import *
        with warnings.catch_warnings(record=True) as notices:
            warnings.simplefilter("always")
            print(default_device(), default_device(), *devices())
        print(*(notice.message for notice in notices), sep="\\n")
        for name in ("vulkan", "kompute", "gpu"):
            try:
                get_device(name)
            except DeviceError as error:
                print(error)
    """
    listing, notice, *errors = output_of(source, GPUARRAY_DEVICE="auto", **NO_DRIVER).splitlines()
    assert listing == "cpu cpu cpu"
    assert "found no GPU" in notice and "install" in notice
    assert len(errors) == 3 and all(lacking in error and "; install" in error for error in errors)


@one_backend
def test_auto_skips_software_vulkan():
    source = "from gpuarray.runtime.devices import *; print(default_device(), default_device())"
    result = run_process("-W", "always", "-c", source, GPUARRAY_DEVICE="auto")
    software = get_device("vulkan").kind == "software"
    assert result.stdout.split() == ["cpu" if software else "vulkan:0"] * 2
    assert result.stderr.count("found no GPU") == software


def test_fork():
    source = f"""{ONE_KERNEL}
import os, signal, sys
from gpuarray.backends.interface import DeviceError
def in_child(*attempts):
    if os.fork() == 0:
        signal.alarm(60)
        for attempt in attempts:
            try:
                print(attempt(), flush=True)
            except DeviceError as error:
                print("spawn" in str(error), flush=True)
        sys.exit()
    assert os.wait()[1] == 0
in_child(count)
count()
device = get_device()
stream = device.stream
pending = stream.upload(numpy.zeros(9, "u1"))
in_child(lambda: device.stream, lambda: stream.backend.wait(), lambda: stream.memory.allocate(4 << 20))
print(count())
"""
    assert output_of(source).split() == ["256", "True", "True", "True", "256"]


@one_backend
def test_a_forked_child_leaves_the_drivers_exit_handlers_to_its_parent():
    source = """
        import ctypes, os, sys, gpuarray as np
        libc = ctypes.CDLL(None)
        libc.strdup.restype = ctypes.c_void_p
        libc["__cxa_atexit"](libc.puts, ctypes.c_void_p(libc.strdup(b"handler")), None)
        x = np.arange(100_000)
        print(x.max(), flush=True)
        if os.fork() == 0:
            libc.puts(b"child")
            sys.exit(3)
        print(os.waitstatus_to_exitcode(os.wait()[1]), x.min(), flush=True)
    """
    assert output_of(source).split() == ["99999", "child", "3", "0", "handler"]


def test_a_second_process_compiles_nothing_unless_the_cache_is_damaged(tmp_path):
    source = f"""{ONE_KERNEL}
print(count(), get_device().stats.compiles, "libglslang" in open("/proc/self/maps").read())"""
    assert output_of(source, GPUARRAY_CACHE_DIR=tmp_path) == "256 1 True"
    assert output_of(source, GPUARRAY_CACHE_DIR=tmp_path) == "256 0 False"
    for entry in tmp_path.rglob("*.entry"):
        entry.write_bytes(entry.read_bytes()[:-4])
    assert output_of(source, GPUARRAY_CACHE_DIR=tmp_path) == "256 1 True"


@one_backend
def test_damaged_entries_read_as_missing(tmp_path):
    with settings(cache_dir=tmp_path):
        diskcache.store("other", b"another value")
        (other,) = tmp_path.rglob("*.entry")
        diskcache.store("key", b"value")
        (entry,) = set(tmp_path.rglob("*.entry")) - {other}
        good = entry.read_bytes()
        for damaged in (b"", good[:20], good[:-1] + b"?", good + b"\0", other.read_bytes()):
            entry.write_bytes(damaged)
            assert diskcache.load("key") is None
        diskcache.store("key", b"value")
        assert diskcache.load("key") == b"value"


@one_backend
def test_an_unwritable_cache_costs_only_time(tmp_path):
    # A file in the way stops root too, as permissions would not.
    (tmp_path / "file").touch()
    with settings(cache_dir=tmp_path / "file" / "cache"):
        diskcache.store("key", b"value")
        assert diskcache.load("key") is None


@one_backend
def test_the_disk_cache_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(diskcache, "MAX_FOLDER_BYTES", 250)
    with settings(cache_dir=tmp_path):
        for key in map(str, range(800)):
            diskcache.store(key, bytes(68))
            assert diskcache.load(key) == bytes(68)
    assert max(len(list(folder.iterdir())) for folder in (tmp_path / "entries").iterdir()) == 2


@one_backend
def test_a_compile_error_quotes_its_line():
    with pytest.raises(DeviceError, match=r"(?s)did not compile.*uint x = nonsense;"):
        compile_glsl("#version 450\nvoid main() {\nuint x = nonsense;\n}", (1, 3))
