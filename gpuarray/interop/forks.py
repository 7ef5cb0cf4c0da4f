"""A forked process cannot use its parent's driver.

So the parent's arrays are brought to the host before it forks, and in the child NumPy does the work.
"""

import contextlib
import gc
import os
import threading
from typing import Any

from ..backends.interface import DeviceError
from ..core import callers
from ..core.control import synchronize
from ..plan.runner import tape_of
from ..runtime.devices import CPU, found_devices
from ..runtime.settings import settings
from ..trace.storage import Storage


class _Fork(threading.local):
    def __init__(self) -> None:
        self.locks = contextlib.ExitStack()
        # With their contents at the fork, which another thread may yet replace.
        self.storages: list[tuple[Storage, Any]] = []


_fork = _Fork()
_marker: list[None] = []


def _storages() -> list[Storage]:
    """Asking the collector spares every operation the cost of keeping a list."""
    found = gc.get_objects()
    # `gc.freeze` hides all that existed before it.
    if gc.get_freeze_count() and not any(item is _marker for item in found):
        gc.unfreeze()
        found = gc.get_objects()
        gc.freeze()
    return [item for item in found if type(item) is Storage and hasattr(item, "is_moving")]


def _before() -> None:
    if devices := found_devices():
        for device in devices:
            _fork.locks.enter_context(device.lock)
        with contextlib.suppress(MemoryError, DeviceError):
            synchronize()
        for storage in _storages():
            # The child gets a DeviceError from an array that could not be computed.
            if storage.tape is storage.tape.device.tape:
                with contextlib.suppress(MemoryError, DeviceError):
                    _fork.storages.append((storage, storage.on_host()))


def _in_parent() -> None:
    _fork.storages.clear()
    _fork.locks.close()


def _in_child() -> None:
    # An unchanged program may start more workers than the GPU has room for.
    if callers.drop_in:
        settings.device = "cpu"
    for storage, host in _fork.storages:
        storage.tape = tape_of(CPU)
        storage.keep_host(host)
    for device in found_devices():
        device.tape = tape_of(CPU)
    _in_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
