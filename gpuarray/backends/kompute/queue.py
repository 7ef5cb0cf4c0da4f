"""A queue of Kompute sequences. Its device has no timeline semaphores, so each submission has a fence."""

from typing import Any

from ..queue import WAIT_NANOSECONDS, Queue
from ..vulkan.calls import array, check, create, lib, new
from ..vulkan.queue import submit_as
from .handles import Handles


class SequenceQueue(Queue):
    def __init__(self, manager: Any) -> None:
        super().__init__()
        self._manager = manager
        first = Handles(manager.sequence())
        self.device, self._queue = first.device, first.queue
        self.spare.append(first)
        self._fences: dict[int, Any] = {}
        # Making a fence takes NVIDIA's driver about 0.4 ms, so as few as possible are made.
        self._spare_fences: list[Any] = []
        self._commands = array("VkCommandBuffer", 1)
        self._submission = new("SubmitInfo", commandBufferCount=1, pCommandBuffers=self._commands)

    def _begin(self) -> Handles:
        if not self.spare:
            return Handles(self._manager.sequence())
        # Kompute begins the command buffer at the first `record`, but its pool does not let that reset it.
        check(lib.vkResetCommandPool(self.device, self.spare[-1].pool, 0))
        return self.spare.pop()

    def _end(self, commands: Handles) -> None:
        # This ends the command buffer and keeps its commands. The caller keeps their algorithms alive.
        commands.sequence.clear()

    def _discard(self, commands: Handles) -> None:
        self._end(commands)
        self.spare.append(commands)

    def _submit(self, commands: Handles, ticket: int) -> None:
        if not self._spare_fences:
            self.finished(min(self._finished + 1, self.submitted))
        # A submission that failed has left its fence.
        fence = self._fences.get(ticket) or (
            self._spare_fences.pop()
            if self._spare_fences
            else array("VkFence", [create("Fence", self.device)])
        )
        self._commands[0], self._fences[ticket] = commands.commands, fence
        check(lib.vkResetFences(self.device, 1, fence))
        submit_as(self, ticket, self._queue, self._submission, fence[0])

    def finished(self, ticket: int) -> bool:
        if ticket > self._finished:
            status = lib.vkGetFenceStatus(self.device, self._fences[ticket][0])
            if status != lib.VK_SUCCESS:
                check(status)
                return False
            # A fence is signalled only after those submitted before it.
            first, self._finished = self._finished + 1, ticket
            self._spare_fences += map(self._fences.pop, range(first, ticket + 1))
        return True

    def _block(self, ticket: int) -> None:
        check(lib.vkWaitForFences(self.device, 1, self._fences[ticket], 1, WAIT_NANOSECONDS))
