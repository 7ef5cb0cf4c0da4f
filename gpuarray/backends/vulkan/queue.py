"""The queue: command buffers, submissions numbered by a timeline semaphore, and deferred clean-up."""

from collections import deque
from collections.abc import Callable
from typing import Any

from .calls import NULL, array, check, create, ffi, lib, new

# Python may run this far ahead of the device.
MAX_IN_FLIGHT = 64
# Waits return to Python this often, so that Ctrl-C is seen.
WAIT_NANOSECONDS = 100_000_000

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
    """Every command buffer ends with this, which is what keeps the queue in order."""
    after = _WORK | lib.VK_PIPELINE_STAGE_HOST_BIT
    lib.vkCmdPipelineBarrier(commands, _WORK, after, 0, 1, _AFTER_ANY, 0, NULL, 0, NULL)


class Queue:
    def __init__(self, device: Any, family: int) -> None:
        self._device = device
        handle = ffi.new("VkQueue *")
        lib.vkGetDeviceQueue(device, family, 0, handle)
        self._queue = handle[0]
        reset = lib.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        self._pool = create("CommandPool", device, flags=reset, queueFamilyIndex=family)
        timeline = new("SemaphoreTypeCreateInfo", semaphoreType=lib.VK_SEMAPHORE_TYPE_TIMELINE)
        self._semaphore = array("VkSemaphore", [create("Semaphore", device, pNext=timeline)])
        self.submitted = 0
        self._finished = 0
        self.spare: list[Any] = []
        self._retired: deque[tuple[int, Callable[[], None]]] = deque()

        # Built once and refilled: making these costs more than the calls that take them.
        self._ticket = array("uint64_t", 1)
        self._commands = array("VkCommandBuffer", 1)
        self._signal = new(
            "TimelineSemaphoreSubmitInfo", signalSemaphoreValueCount=1, pSignalSemaphoreValues=self._ticket
        )
        self._submit = new(
            "SubmitInfo",
            pNext=self._signal,
            commandBufferCount=1,
            pCommandBuffers=self._commands,
            signalSemaphoreCount=1,
            pSignalSemaphores=self._semaphore,
        )
        self._wait = new(
            "SemaphoreWaitInfo", semaphoreCount=1, pSemaphores=self._semaphore, pValues=self._ticket
        )

    def begin(self) -> Any:
        """A command buffer ready to record. It goes back into `spare` once the device is done with it."""
        if not self.spare:
            handle = array("VkCommandBuffer", 1)
            info = new("CommandBufferAllocateInfo", commandPool=self._pool, commandBufferCount=1)
            check(lib.vkAllocateCommandBuffers(self._device, info, handle))
            self.spare.append(handle[0])
        commands = self.spare.pop()
        check(lib.vkBeginCommandBuffer(commands, _BEGIN))
        return commands

    def submit(self, commands: Any) -> int:
        """Queue an ended command buffer and return its ticket."""
        ticket = self.submitted + 1
        if ticket - self._finished > MAX_IN_FLIGHT:
            self.wait(ticket - MAX_IN_FLIGHT)
        self._commands[0] = commands
        self._ticket[0] = ticket
        # Counted first: an interrupt arrives as the call returns, and a ticket may be signalled only once.
        self.submitted = ticket
        result = lib.vkQueueSubmit(self._queue, 1, self._submit, NULL)
        if result < 0:
            self.submitted -= 1
            check(result)
        while self._retired and self.finished(self._retired[0][0]):
            self._retired.popleft()[1]()
        return ticket

    def retire(self, release: Callable[[], None]) -> None:
        """Call `release` after everything queued so far. Safe in a finaliser: it makes no Vulkan call."""
        self._retired.append((self.submitted, release))

    def finished(self, ticket: int) -> bool:
        if ticket > self._finished:
            check(lib.vkGetSemaphoreCounterValue(self._device, self._semaphore[0], self._ticket))
            self._finished = self._ticket[0]
        return ticket <= self._finished

    def wait(self, ticket: int) -> None:
        while not self.finished(ticket):
            self._ticket[0] = ticket
            check(lib.vkWaitSemaphores(self._device, self._wait, WAIT_NANOSECONDS))
