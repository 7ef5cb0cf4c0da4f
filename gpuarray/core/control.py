"""Waiting for devices, and asking about their work and memory."""

import dataclasses

from ..runtime.devices import Device, get_device, opened_devices
from ..runtime.memory import MemoryInfo
from ..runtime.stats import Stats
from .selections import resolve_all

DeviceLike = Device | str | None


def _open(device: DeviceLike) -> list[Device]:
    return opened_devices() if device is None else [d for d in opened_devices() if d is get_device(device)]


def synchronize(device: DeviceLike = None) -> None:
    """Compute every array that is still referenced, and wait. All devices, unless one is named."""
    for found in _open(device):
        resolve_all(found)
        with found.stream.lock:
            if found.tape is not None:
                found.tape.runner.finish()
            found.stream.backend.wait()


def idle(device: DeviceLike = None) -> bool:
    """Start all recorded work, and say whether it has finished, without waiting."""
    finished = True
    for found in _open(device):
        with found.stream.lock:
            if found.tape is not None:
                found.tape.runner.finish()
            finished &= found.stream.backend.idle()
    return finished


def stats(device: DeviceLike = None) -> Stats:
    """A device's counters as they are now. Work that is only recorded is not in them yet."""
    return dataclasses.replace(get_device(device).stats)


def reset_stats(device: DeviceLike = None) -> None:
    get_device(device).stats.reset()


def memory_info(device: DeviceLike = None) -> MemoryInfo:
    """A device's memory, in bytes: `used` by arrays, `cached` for reuse, `free` and `total`."""
    found = get_device(device)
    if found.adapter is None:
        return MemoryInfo(0, 0, 0, 0)
    with found.stream.lock:
        return found.stream.memory.info()


def trim_cache(keep_bytes: int = 0, device: DeviceLike = None) -> None:
    """Give cached memory back to the driver, down to `keep_bytes`. All devices, unless one is named."""
    for found in _open(device):
        with found.stream.lock:
            if found.tape is not None:
                found.tape.runner.flush()
            found.stream.memory.trim(keep_bytes)
