"""Pipelines, and command buffers that are recorded once and replayed with new parameters."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from ..interface import MAX_PARAMETER_WORDS, Adapter, Bytes, Command, Compiler, Slab
from ..replay import Recording, ReplayingBackend, Space
from .adapters import open_device, physical_devices
from .calls import NULL, array, check, create, ffi, lib, new
from .memory import ARRAYS, PARAMETERS, READBACK, Allocator, Buffer
from .queue import TimelineQueue, dispatch_barrier, full_barrier

_COMPUTE = lib.VK_PIPELINE_BIND_POINT_COMPUTE
_UNIFORM = lib.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC


class _Pipeline:
    def __init__(self, handle: Any) -> None:
        self.handle = handle


class VulkanBackend(ReplayingBackend):
    def __init__(self, adapter: Adapter, compiler: Compiler) -> None:
        physical = physical_devices()[adapter.index]
        self._device, family = open_device(physical, adapter.capabilities)
        self._allocator = Allocator(physical, self._device)
        super().__init__(TimelineQueue(self._device, family))
        binding = array("VkDescriptorSetLayoutBinding", [(0, _UNIFORM, 1, lib.VK_SHADER_STAGE_COMPUTE_BIT)])
        set_layout = create("DescriptorSetLayout", self._device, bindingCount=1, pBindings=binding)
        self._set_layout = array("VkDescriptorSetLayout", [set_layout])
        self._layout = create("PipelineLayout", self._device, setLayoutCount=1, pSetLayouts=self._set_layout)

    def allocate(self, nbytes: int, readback: bool) -> Slab:
        return self._allocator.allocate(nbytes, READBACK if readback else ARRAYS)

    def free(self, slab: Buffer) -> None:
        self._allocator.free(slab)

    def _record_copy(
        self, commands: Any, source: Any, start: int, target: Any, offset: int, nbytes: int
    ) -> None:
        lib.vkCmdCopyBuffer(commands, source.handle, target.handle, 1, [(start, offset, nbytes)])
        full_barrier(commands)

    def _when_dropped(self, owner: object, release: Callable[[], None]) -> None:
        weakref.finalize(owner, self._queue.retire, release).atexit = False

    def pipeline(self, spirv: bytes, buffers: int) -> _Pipeline:
        code, entry = ffi.from_buffer("uint32_t[]", spirv), array("char", b"main")
        module = create("ShaderModule", self._device, codeSize=len(spirv), pCode=code)
        stage = new(
            "PipelineShaderStageCreateInfo", stage=lib.VK_SHADER_STAGE_COMPUTE_BIT, module=module, pName=entry
        )
        info = new("ComputePipelineCreateInfo", stage=stage[0], layout=self._layout)
        handle = array("VkPipeline", 1)
        result = lib.vkCreateComputePipelines(self._device, NULL, 1, info, NULL, handle)
        lib.vkDestroyShaderModule(self._device, module, NULL)
        check(result)
        pipeline = _Pipeline(handle[0])
        self._when_dropped(pipeline, functools.partial(lib.vkDestroyPipeline, self._device, handle[0], NULL))
        return pipeline

    def record(self, commands: Sequence[Command], words: int) -> Recording:
        recording = Recording(commands, words)
        self._when_dropped(recording, functools.partial(self._recycle, recording.copies))
        return recording

    def _write(self, commands: Any, recording: Recording, space: Space) -> None:
        for command in recording.commands:
            if command.barrier:
                dispatch_barrier(commands)
            lib.vkCmdBindPipeline(commands, _COMPUTE, command.pipeline.handle)
            offset = [space.offset + 4 * command.parameters]
            lib.vkCmdBindDescriptorSets(commands, _COMPUTE, self._layout, 0, 1, space.arena, 1, offset)
            lib.vkCmdDispatch(commands, *command.groups)
        full_barrier(commands)

    def _new_arena(self, nbytes: int) -> tuple[Any, Bytes]:
        # Kernels declare the whole range, so it must fit after the last offset too.
        span = 4 * MAX_PARAMETER_WORDS
        buffer = self._allocator.allocate(nbytes + span, PARAMETERS)
        sizes = array("VkDescriptorPoolSize", [(_UNIFORM, 1)])
        pool = create("DescriptorPool", self._device, maxSets=1, poolSizeCount=1, pPoolSizes=sizes)
        info = new(
            "DescriptorSetAllocateInfo",
            descriptorPool=pool,
            descriptorSetCount=1,
            pSetLayouts=self._set_layout,
        )
        descriptors = array("VkDescriptorSet", 1)
        check(lib.vkAllocateDescriptorSets(self._device, info, descriptors))
        target = array("VkDescriptorBufferInfo", [(buffer.handle, 0, span)])
        write = new(
            "WriteDescriptorSet",
            dstSet=descriptors[0],
            descriptorCount=1,
            descriptorType=_UNIFORM,
            pBufferInfo=target,
        )
        lib.vkUpdateDescriptorSets(self._device, 1, write, 0, NULL)
        assert buffer.mapped is not None
        return descriptors, buffer.mapped
