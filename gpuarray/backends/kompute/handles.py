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


class Handles:
    def __init__(self, sequence: Any) -> None:
        fields = _layouts.cast("Sequence **", id(sequence) + object.__basicsize__)[0]
        # A sequence starts with a weak pointer to itself.
        itself = _layouts.cast("Sequence *", fields.self.handle)
        if itself != fields or (fields.owns_pool, fields.owns_commands) != (1, 1):
            raise DeviceError(f"this build of kp is not supported: run `{INSTALL_COMMAND} --rebuild`")
        self.sequence = sequence
        self.device = ffi.cast("VkDevice", fields.device.handle[0])
        self.queue = ffi.cast("VkQueue", fields.queue.handle[0])
        self.pool = ffi.cast("VkCommandPool", fields.pool.handle[0])
        self.commands = ffi.cast("VkCommandBuffer", fields.commands.handle[0])
