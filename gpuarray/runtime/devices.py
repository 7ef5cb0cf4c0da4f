"""The device registry: what exists, what a name means, and which device is the default."""

import atexit
import contextlib
import contextvars
import ctypes
import dataclasses
import functools
import importlib
import os
import re
import sys
import threading
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ..backends.interface import FORKED, Adapter, Capabilities, DeviceError, NoDriverError
from .frames import warn
from .settings import settings
from .stats import Stats
from .stream import Stream

BACKENDS = ("vulkan", "kompute")
_PREFERENCE = ("discrete", "integrated", "virtual", "other", "software")
_ADVICE = {
    "linux": "install your GPU's Vulkan driver: on Debian and Ubuntu, `apt install mesa-vulkan-drivers` "
    "for AMD and Intel, or NVIDIA's own driver with `libvulkan1`",
    "darwin": "install MoltenVK and the loader with `brew install molten-vk vulkan-loader`, and put "
    "Homebrew's lib folder on DYLD_FALLBACK_LIBRARY_PATH",
    "win32": "install the current driver from your GPU's maker, and the Vulkan SDK for glslang",
}
DRIVER_ADVICE = _ADVICE.get(sys.platform, "install a Vulkan 1.2 driver for your GPU")

_lock = threading.RLock()


class Device:
    """Somewhere arrays live: a GPU under one back end, or "cpu", which is NumPy."""

    def __init__(self, name: str, adapter: Adapter | None = None) -> None:
        self.name = name
        self.adapter = adapter
        self.product = adapter.product if adapter else "NumPy"
        self.kind = adapter.kind if adapter else "cpu"
        self.stats = Stats()
        self.opened: Stream | None = None
        # Held to use the stream, and to write to an array: a write replaces the whole storage's contents.
        self.lock: Any = threading.RLock() if adapter else contextlib.nullcontext()
        # Recorded work and cached plans, which belong to higher layers.
        self.tape: Any = None

    @functools.cached_property
    def capabilities(self) -> Capabilities | None:
        """What kernels may use, less what `settings.disable` masks when this is first asked."""
        if self.adapter is None:
            return None
        masks = ("float64", "int64", "narrow_storage", "matrix_units")
        masked: dict[str, Any] = {name: False for name in masks if name in settings.disable}
        if "subgroups" in settings.disable:
            masked |= {"subgroup_size": 0, "matrix_units": False}
        return dataclasses.replace(self.adapter.capabilities, **masked)

    @functools.cached_property
    def stream(self) -> Stream:
        with _lock:
            if _forked:
                raise DeviceError(FORKED)
            if self.opened is None:
                assert self.adapter is not None and self.capabilities is not None
                masked = dataclasses.replace(self.adapter, capabilities=self.capabilities)
                compiler = functools.partial(_compile_file, self.capabilities.spirv_version)
                backend = _backend(self.name.partition(":")[0]).Backend(masked, compiler)
                stream = Stream(backend, self.capabilities, self.stats, self.adapter, self.lock)
                if self.opened is None:  # unless a handler has opened it meanwhile
                    self.opened = stream
                    _opened.append(self)
            return self.opened

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Device {self.name}: {self.product}>"

    def __eq__(self, other: object) -> bool:
        # NumPy's devices are strings.
        return self is other or (isinstance(other, str) and other == self.name)

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return get_device, (self.name,)


CPU = Device("cpu")
_opened: list[Device] = []
_forked = False
_found: dict[str, list[Device]] = {}
_chosen: contextvars.ContextVar[Device | None] = contextvars.ContextVar("device", default=None)


def _backend(name: str) -> ModuleType:
    return importlib.import_module(f"..backends.{name}", __package__)


def _compile_file(spirv_version: tuple[int, int], name: str) -> bytes:
    from .compiler.glslang import compile_file  # it imports cffi, which `import gpuarray` does without

    return compile_file(name, spirv_version)


def _discover(backend: str) -> list[Device]:
    with _lock:
        if backend not in _found:
            if _forked:
                raise DeviceError(FORKED)
            adapters = sorted(_backend(backend).adapters(), key=lambda found: _PREFERENCE.index(found.kind))
            _found[backend] = [Device(f"{backend}:{k}", adapter) for k, adapter in enumerate(adapters)]
        return _found[backend]


def found_devices() -> list[Device]:
    """Those of the back ends that have been asked so far."""
    return [device for found in list(_found.values()) for device in found]


def opened_devices() -> list[Device]:
    return list(_opened)


def devices() -> list[Device]:
    """Every device, best first within each back end, and "cpu" last."""
    found = []
    for backend in BACKENDS:
        with contextlib.suppress(DeviceError):
            found += _discover(backend)
    return [*found, CPU]


def _automatic() -> Device:
    with contextlib.suppress(DeviceError):
        for device in _discover("vulkan"):
            # Software Vulkan is slower than NumPy.
            if device.kind != "software":
                return device
    warn(f"gpuarray found no GPU, so NumPy does the work. To use one, {DRIVER_ADVICE}.")
    return CPU


@functools.cache
def _named(name: str) -> Device:
    if name in ("auto", "cpu"):
        return CPU if name == "cpu" else _automatic()
    match = re.fullmatch(rf"({'|'.join(BACKENDS)}|gpu|cuda)(?::(\d+))?", name)
    if match is None:
        known = ", ".join(f"{backend}[:i]" for backend in (*BACKENDS, "gpu", "cuda"))
        raise ValueError(f"unknown device {name!r}: use auto, cpu, {known}")
    backend, index = match[1] if match[1] in BACKENDS else "vulkan", int(match[2] or 0)
    try:
        found = _discover(backend)
    except DeviceError as error:
        advice = f"; {DRIVER_ADVICE}" if isinstance(error, NoDriverError) else ""
        raise DeviceError(f"device {name!r} is not available: {error}{advice}") from None
    if match[1] != backend:
        found = [device for device in found if device.kind != "software"]
    if index >= len(found):
        there = f"there are only {', '.join(map(str, found))}" if found else DRIVER_ADVICE
        raise DeviceError(f"device {name!r} is not available: {there}")
    return found[index]


def get_device(device: Device | str | None = None) -> Device:
    """The device that a name stands for; None is the default device."""
    if device is None:
        return default_device()
    return device if isinstance(device, Device) else _named(str(device))


def default_device() -> Device:
    """Where new arrays go."""
    return CPU if _forked else _chosen.get() or _named(settings.device)


def set_default_device(device: Device | str) -> None:
    """Choose the default device for the whole process."""
    settings.device = get_device(device).name


@contextlib.contextmanager
def use_device(device: Device | str) -> Iterator[Device]:
    """Choose the default device for this block, in this thread or task."""
    chosen = get_device(device)
    token = _chosen.set(chosen)
    try:
        yield chosen
    finally:
        _chosen.reset(token)


@atexit.register
def _drain() -> None:
    # Drivers crash when they are unloaded with work in flight.
    for device in _opened:
        with contextlib.suppress(DeviceError), device.stream.lock:
            device.stream.backend.wait()


def _skip_exit_handlers() -> None:
    """NVIDIA's would crash a forked child as it exits, after closing the queue that its parent waits on."""
    libc = ctypes.CDLL(None)
    # Only glibc has it. Handlers run last to first, so files are flushed, and then the process ends.
    if hasattr(libc, "on_exit"):
        libc.on_exit(libc._exit, None)
        libc["__cxa_atexit"](libc.fflush, None, None)


def _after_fork() -> None:
    global _forked, _lock
    _lock = threading.RLock()  # another thread may have held it
    _forked = bool(_found)
    if _forked:
        _skip_exit_handlers()
    for device in found_devices():
        vars(device).pop("stream", None)
        device.lock = threading.RLock()
    _opened.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
