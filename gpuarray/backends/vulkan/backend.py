"""Pipelines, and command buffers that are recorded once and replayed with new parameters."""

import functools
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from ..interface import ALIGNMENT, MAX_PARAMETER_WORDS, Adapter, Bytes, Command, Slab
from .adapters import open_device, physical_devices
from .calls import NULL, array, check, create, ffi, lib, new
from .memory import ARRAYS, PARAMETERS, READBACK, Allocator, Buffer
from .queue import Queue, dispatch_barrier, full_barrier
from .transfers import Transfers

ARENA_BYTES = 1 << 20
# A copy of a recording is busy until the device has run it. With this many busy, Python waits.
MAX_COPIES = 4

_COMPUTE = lib.VK_PIPELINE_BIND_POINT_COMPUTE
_UNIFORM = lib.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC


class _Space(NamedTuple):
    """Room for one recording's parameters."""

    descriptors: Any
    offset: int
    words: NDArray[numpy.uint32]


class _Copy:
    def __init__(self, commands: Any, space: _Space) -> None:
        self.commands, self.space = commands, space
        self.ticket = 0


class _Pipeline:
    def __init__(self, handle: Any) -> None:
        self.handle = handle


class _Recording:
    def __init__(self, commands: Sequence[Command], words: int) -> None:
        self.commands, self.words = commands, words
        self.copies: deque[_Copy] = deque()


class VulkanBackend:
    def __init__(self, adapter: Adapter) -> None:
        physical = physical_devices()[adapter.index]
        self._device, family = open_device(physical)
        self._queue = Queue(self._device, family)
        self._allocator = Allocator(physical, self._device)
        self._transfers = Transfers(self._queue, self._allocator)
        binding = array("VkDescriptorSetLayoutBinding", [(0, _UNIFORM, 1, lib.VK_SHADER_STAGE_COMPUTE_BIT)])
        set_layout = create("DescriptorSetLayout", self._device, bindingCount=1, pBindings=binding)
        self._set_layout = array("VkDescriptorSetLayout", [set_layout])
        self._layout = create("PipelineLayout", self._device, setLayoutCount=1, pSetLayouts=self._set_layout)
        self._spaces: defaultdict[int, list[_Space]] = defaultdict(list)
        self._arena = _Space(None, 0, numpy.empty(0, numpy.uint32))

    def allocate(self, nbytes: int, readback: bool) -> Slab:
        return self._allocator.allocate(nbytes, READBACK if readback else ARRAYS)

    def free(self, slab: Buffer) -> None:
        self._allocator.free(slab)

    def upload(self, slab: Buffer, offset: int, data: Bytes) -> None:
        self._transfers.upload(slab, offset, data)

    def download(self, slab: Buffer, offset: int, out: Bytes) -> None:
        if slab.mapped is None:
            self._transfers.download(slab, offset, out)
        else:
            self.wait()
            out[:] = slab.mapped[offset : offset + len(out)]

    def wait(self) -> None:
        self._transfers.flush()
        self._queue.wait(self._queue.submitted)

    def idle(self) -> bool:
        self._transfers.flush()
        return self._queue.finished(self._queue.submitted)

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

    def record(self, commands: Sequence[Command], words: int) -> _Recording:
        recording = _Recording(commands, words)
        self._when_dropped(recording, functools.partial(self._recycle, recording.copies))
        return recording

    def replay(self, recording: _Recording, words: NDArray[numpy.uint32], slabs: Sequence[Slab]) -> None:
        self._transfers.flush()
        copies = recording.copies
        if len(copies) == MAX_COPIES:
            self._queue.wait(copies[0].ticket)
        elif not copies or not self._queue.finished(copies[0].ticket):
            copies.appendleft(self._write(recording))
        copy = copies[0]
        copies.rotate(-1)
        copy.space.words[: len(words)] = words
        copy.ticket = self._queue.submit(copy.commands)

    def _write(self, recording: _Recording) -> _Copy:
        space = self._space(recording.words)
        commands = self._queue.begin()
        for command in recording.commands:
            if command.barrier:
                dispatch_barrier(commands)
            lib.vkCmdBindPipeline(commands, _COMPUTE, command.pipeline.handle)
            offset = [space.offset + 4 * command.parameters]
            lib.vkCmdBindDescriptorSets(commands, _COMPUTE, self._layout, 0, 1, space.descriptors, 1, offset)
            lib.vkCmdDispatch(commands, *command.groups)
        full_barrier(commands)
        check(lib.vkEndCommandBuffer(commands))
        return _Copy(commands, space)

    def _recycle(self, copies: Sequence[_Copy]) -> None:
        for copy in copies:
            self._queue.spare.append(copy.commands)
            self._spaces[len(copy.space.words)].append(copy.space)

    def _space(self, words: int) -> _Space:
        size = max(ALIGNMENT // 4, 1 << (words - 1).bit_length())
        if self._spaces[size]:
            return self._spaces[size].pop()
        if len(self._arena.words) < size:
            self._arena = self._new_arena(max(ARENA_BYTES, 4 * size))
        descriptors, offset, room = self._arena
        self._arena = _Space(descriptors, offset + 4 * size, room[size:])
        return _Space(descriptors, offset, room[:size])

    def _new_arena(self, nbytes: int) -> _Space:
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
        return _Space(descriptors, 0, buffer.mapped[:nbytes].view(numpy.uint32))
