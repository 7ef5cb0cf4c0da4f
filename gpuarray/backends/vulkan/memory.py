"""Driver allocations, each with one buffer that spans it."""

from typing import Any, NamedTuple

import numpy

from ..interface import Bytes, Slab
from .adapters import memory_properties
from .calls import NULL, check, create, ffi, lib, new

_LOCAL = lib.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_MAPPED = lib.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | lib.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_CACHED = lib.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
_TRANSFER = lib.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | lib.VK_BUFFER_USAGE_TRANSFER_DST_BIT
_ADDRESSED = lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
_STORAGE = _TRANSFER | _ADDRESSED | lib.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT


class Purpose(NamedTuple):
    usage: int
    properties: tuple[int, ...]  # best first; Vulkan guarantees the last


ARRAYS = Purpose(_STORAGE, (_LOCAL,))
# Uncached memory reads at tens of MB/s.
READBACK = Purpose(_STORAGE, (_MAPPED | _CACHED, _MAPPED))
PARAMETERS = Purpose(lib.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, (_MAPPED | _LOCAL, _MAPPED))


class Buffer(Slab):
    __slots__ = ("handle", "memory", "mapped")
    handle: Any
    memory: Any
    mapped: Bytes | None


class Allocator:
    def __init__(self, physical: Any, device: Any) -> None:
        self._device = device
        memory = memory_properties(physical)
        self._types = [memory.memoryTypes[k].propertyFlags for k in range(memory.memoryTypeCount)]

    def allocate(self, nbytes: int, purpose: Purpose) -> Buffer:
        buffer = Buffer(nbytes, 0)
        buffer.handle = create("Buffer", self._device, size=nbytes, usage=purpose.usage)
        buffer.memory, buffer.mapped = NULL, None
        try:
            self._back(buffer, purpose)
        except BaseException:
            self.free(buffer)
            raise
        return buffer

    def _back(self, buffer: Buffer, purpose: Purpose) -> None:
        device = self._device
        needs = ffi.new("VkMemoryRequirements *")
        lib.vkGetBufferMemoryRequirements(device, buffer.handle, needs)
        # Vulkan lists the types with fewer extra properties first.
        index = next(
            k
            for wanted in purpose.properties
            for k, flags in enumerate(self._types)
            if needs.memoryTypeBits >> k & 1 and flags & wanted == wanted
        )
        addressed = new("MemoryAllocateFlagsInfo", flags=lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
        info = new("MemoryAllocateInfo", pNext=addressed, allocationSize=needs.size, memoryTypeIndex=index)
        memory = ffi.new("VkDeviceMemory *")
        check(lib.vkAllocateMemory(device, info, NULL, memory))
        buffer.memory = memory[0]
        check(lib.vkBindBufferMemory(device, buffer.handle, buffer.memory, 0))
        if purpose.usage & _ADDRESSED:
            query = new("BufferDeviceAddressInfo", buffer=buffer.handle)
            buffer.address = lib.vkGetBufferDeviceAddress(device, query)
        if purpose is not ARRAYS:
            pointer = ffi.new("void **")
            check(lib.vkMapMemory(device, buffer.memory, 0, buffer.nbytes, 0, pointer))
            buffer.mapped = numpy.frombuffer(ffi.buffer(pointer[0], buffer.nbytes), numpy.uint8)

    def free(self, buffer: Buffer) -> None:
        lib.vkDestroyBuffer(self._device, buffer.handle, NULL)
        lib.vkFreeMemory(self._device, buffer.memory, NULL)
