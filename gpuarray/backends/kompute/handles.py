"""The Vulkan handles inside a `kp.Sequence`, for the two things that kp's Python API cannot do.

It has no barrier between dispatches: `OpMemoryBarrier` is not exported, and the barrier that
`OpTensorSyncLocal` records covers only the tensor that it copies. Nor can it submit a recorded sequence
without waiting: `eval_async()` calls `eval()`. Each is one Vulkan call, given the handles.
"""

from typing import Any

import cffi

from ..interface import DeviceError
from ..vulkan.calls import ffi
from . import INSTALL_COMMAND

# The leading fields of pybind11's instance and of kp 0.9.0's Sequence. The C++ standard libraries all
# lay out a shared or weak pointer as the object's address and then its counter's.
_layouts = cffi.FFI()
_layouts.cdef("""
typedef struct { uintptr_t *handle; void *counter; } Shared;
typedef struct {
    Shared self, physical_device, device, queue;
    uint32_t family;
    Shared pool;
    uint8_t owns_pool;
    Shared commands;
    uint8_t owns_commands;
} Sequence;
""")


def _fields(sequence: Any) -> Any:
    """None unless they are laid out as expected. No pointer is followed before it has been checked."""
    if type(sequence).__basicsize__ < object.__basicsize__ + _layouts.sizeof("Sequence *[2]"):
        return None
    # An instance starts with the object's address, and then the shared pointer that holds it.
    fields, held = _layouts.cast("Sequence **", id(sequence) + object.__basicsize__)[0:2]
    # A sequence starts with a weak pointer to itself.
    if not fields or fields != held or fields != _layouts.cast("Sequence *", fields.self.handle):
        return None
    handles = (getattr(fields, name).handle for name in ("device", "queue", "pool", "commands"))
    return fields if (fields.owns_pool, fields.owns_commands) == (1, 1) and all(handles) else None


class Handles:
    def __init__(self, sequence: Any) -> None:
        fields = _fields(sequence)
        if fields is None:
            raise DeviceError(f"this build of kp is not supported: run `{INSTALL_COMMAND} --rebuild`")
        self.sequence = sequence
        self.device = ffi.cast("VkDevice", fields.device.handle[0])
        self.queue = ffi.cast("VkQueue", fields.queue.handle[0])
        self.pool = ffi.cast("VkCommandPool", fields.pool.handle[0])
        self.commands = ffi.cast("VkCommandBuffer", fields.commands.handle[0])
