"""Barriers, and a queue whose submissions are numbered by a timeline semaphore."""

from typing import Any

from ..interface import Submission
from ..queue import WAIT_NANOSECONDS, Queue
from .calls import NULL, array, check, create, ffi, lib, new

_COMPUTE = lib.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
_WORK = _COMPUTE | lib.VK_PIPELINE_STAGE_TRANSFER_BIT
_SHADER = lib.VK_ACCESS_SHADER_READ_BIT | lib.VK_ACCESS_SHADER_WRITE_BIT
_TRANSFER = lib.VK_ACCESS_TRANSFER_READ_BIT | lib.VK_ACCESS_TRANSFER_WRITE_BIT
_AFTER_SHADER = new("MemoryBarrier", srcAccessMask=lib.VK_ACCESS_SHADER_WRITE_BIT, dstAccessMask=_SHADER)
_AFTER_ANY = new(
    "MemoryBarrier",
    srcAccessMask=lib.VK_ACCESS_SHADER_WRITE_BIT | lib.VK_ACCESS_TRANSFER_WRITE_BIT,
    dstAccessMask=_SHADER | _TRANSFER | lib.VK_ACCESS_HOST_READ_BIT,
)
_BEGIN = new("CommandBufferBeginInfo")


def dispatch_barrier(commands: Any) -> None:
    lib.vkCmdPipelineBarrier(commands, _COMPUTE, _COMPUTE, 0, 1, _AFTER_SHADER, 0, NULL, 0, NULL)


def full_barrier(commands: Any) -> None:
    after = _WORK | lib.VK_PIPELINE_STAGE_HOST_BIT
    lib.vkCmdPipelineBarrier(commands, _WORK, after, 0, 1, _AFTER_ANY, 0, NULL, 0, NULL)


def check_submitted(queue: Queue, submission: Submission, result: int) -> None:
    """The ticket is given first: an interrupt arrives as the call returns, and it may be signalled only once."""
    if result < 0:
        queue.submitted, submission.ticket = queue.submitted - 1, 0
        check(result)


class TimelineQueue(Queue):
    def __init__(self, device: Any, family: int) -> None:
        super().__init__()
        self._device = device
        handle = ffi.new("VkQueue *")
        lib.vkGetDeviceQueue(device, family, 0, handle)
        self._queue = handle[0]
        reset = lib.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        self._pool = create("CommandPool", device, flags=reset, queueFamilyIndex=family)
        timeline = new("SemaphoreTypeCreateInfo", semaphoreType=lib.VK_SEMAPHORE_TYPE_TIMELINE)
        self._semaphore = array("VkSemaphore", [create("Semaphore", device, pNext=timeline)])

        # Built once and refilled: making these costs more than the calls that take them.
        self._ticket, self._reached, self._awaited = (array("uint64_t", 1) for _ in range(3))
        self._commands = array("VkCommandBuffer", 1)
        self._signal = new(
            "TimelineSemaphoreSubmitInfo", signalSemaphoreValueCount=1, pSignalSemaphoreValues=self._ticket
        )
        self._submission = new(
            "SubmitInfo",
            pNext=self._signal,
            commandBufferCount=1,
            pCommandBuffers=self._commands,
            signalSemaphoreCount=1,
            pSignalSemaphores=self._semaphore,
        )
        self._wait = new(
            "SemaphoreWaitInfo", semaphoreCount=1, pSemaphores=self._semaphore, pValues=self._awaited
        )

    def _begin(self, commands: Any) -> Any:
        if commands is None:
            handle = array("VkCommandBuffer", 1)
            info = new("CommandBufferAllocateInfo", commandPool=self._pool, commandBufferCount=1)
            check(lib.vkAllocateCommandBuffers(self._device, info, handle))
            commands = handle[0]
        result = lib.vkBeginCommandBuffer(commands, _BEGIN)
        if result < 0:
            self._discard(commands)
        check(result)
        return commands

    def _end(self, commands: Any) -> None:
        check(lib.vkEndCommandBuffer(commands))

    def _discard(self, commands: Any) -> None:
        lib.vkFreeCommandBuffers(self._device, self._pool, 1, [commands])

    def _submit(self, commands: Any, submission: Submission) -> None:
        arguments, result = (self._queue, 1, self._submission, NULL), 0
        # One line with one call, so that no handler or debugger comes between the ticket and the driver.
        if not submission.ticket: submission.ticket = self.submitted = self._ticket[0] = self.submitted + 1; self._commands[0] = commands; result = lib.vkQueueSubmit(*arguments)  # fmt: skip  # noqa: E501, E701, E702
        check_submitted(self, submission, result)

    def finished(self, ticket: int) -> bool:
        if ticket > self._finished:
            check(lib.vkGetSemaphoreCounterValue(self._device, self._semaphore[0], self._reached))
            # Drivers may report success for a lost device, with the greatest value, though nothing has run.
            if (reached := self._reached[0]) > self.submitted:
                check(lib.VK_ERROR_DEVICE_LOST)
            self._finished = reached
        return ticket <= self._finished

    def _block(self, ticket: int) -> None:
        self._awaited[0] = ticket
        check(lib.vkWaitSemaphores(self._device, self._wait, WAIT_NANOSECONDS))
