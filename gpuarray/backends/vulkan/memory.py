"""Driver allocations, each with one buffer that spans it."""

from typing import Any, NamedTuple

import numpy

from ..interface import Slab
from .adapters import memory_properties
from .calls import NULL, check, create, ffi, lib, new

LOCAL = lib.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
MAPPED = lib.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | lib.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_CACHED = lib.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
_TRANSFER = lib.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | lib.VK_BUFFER_USAGE_TRANSFER_DST_BIT
_ADDRESSED = lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
_STORAGE = _TRANSFER | _ADDRESSED | lib.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT


class Purpose(NamedTuple):
    usage: int
    properties: tuple[int, ...]  # best first; Vulkan guarantees the last


ARRAYS = Purpose(_STORAGE, (LOCAL,))
# Uncached memory reads at tens of MB/s.
READBACK = Purpose(_STORAGE, (MAPPED | _CACHED, MAPPED))
PARAMETERS = Purpose(lib.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, (MAPPED | LOCAL, MAPPED))


class Buffer(Slab):
    __slots__ = ("handle", "memory")
    handle: Any
    memory: Any


class Allocator:
    def __init__(self, physical: Any, device: Any) -> None:
        self._device = device
        memory = memory_properties(physical)
        self._types = [memory.memoryTypes[k].propertyFlags for k in range(memory.memoryTypeCount)]

    def allocate(self, nbytes: int, purpose: Purpose) -> Buffer:
        buffer = Buffer(nbytes, 0)
        buffer.handle = create("Buffer", self._device, size=nbytes, usage=purpose.usage)
        buffer.memory = NULL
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
        addressed = new("MemoryAllocateFlagsInfo", flags=lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
        chain = addressed if purpose.usage & _ADDRESSED else NULL
        memory = ffi.new("VkDeviceMemory *")
        result = lib.VK_ERROR_OUT_OF_DEVICE_MEMORY
        usable = [k for k in range(len(self._types)) if needs.memoryTypeBits >> k & 1]
        # The best kind may be a small heap that is full.
        for wanted in purpose.properties:
            # Vulkan lists the types with fewer extra properties first.
            index = next((k for k in usable if self._types[k] & wanted == wanted), None)
            if index is not None and result < 0:
                info = new(
                    "MemoryAllocateInfo", pNext=chain, allocationSize=needs.size, memoryTypeIndex=index
                )
                result = lib.vkAllocateMemory(device, info, NULL, memory)
        check(result)
        buffer.memory = memory[0]
        check(lib.vkBindBufferMemory(device, buffer.handle, buffer.memory, 0))
        if purpose.usage & _ADDRESSED:
            query = new("BufferDeviceAddressInfo", buffer=buffer.handle)
            buffer.address = lib.vkGetBufferDeviceAddress(device, query)
        if purpose.properties[-1] & MAPPED:
            pointer = ffi.new("void **")
            check(lib.vkMapMemory(device, buffer.memory, 0, buffer.nbytes, 0, pointer))
            buffer.mapped = numpy.frombuffer(ffi.buffer(pointer[0], buffer.nbytes), numpy.uint8)

    def free(self, buffer: Buffer) -> None:
        lib.vkDestroyBuffer(self._device, buffer.handle, NULL)
        lib.vkFreeMemory(self._device, buffer.memory, NULL)
