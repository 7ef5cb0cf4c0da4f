"""A queue of Kompute sequences. Its device has no timeline semaphores, so a ring of fences numbers them."""

from typing import Any

from ..queue import MAX_IN_FLIGHT, WAIT_NANOSECONDS, Queue
from ..vulkan.calls import NULL, array, check, create, lib, new
from ..vulkan.queue import submit_as
from .handles import Handles


class SequenceQueue(Queue):
    def __init__(self, manager: Any) -> None:
        super().__init__()
        self._manager = manager
        first = Handles(manager.sequence())
        self.device, self._queue = first.device, first.queue
        self.spare.append(first)
        self._fences = [array("VkFence", 1) for _ in range(MAX_IN_FLIGHT)]
        self._commands = array("VkCommandBuffer", 1)
        self._submission = new("SubmitInfo", commandBufferCount=1, pCommandBuffers=self._commands)

    def begin(self) -> Handles:
        if not self.spare:
            return Handles(self._manager.sequence())
        # Kompute begins the command buffer at the first `record`, but its pool does not let that reset it.
        check(lib.vkResetCommandPool(self.device, self.spare[-1].pool, 0))
        return self.spare.pop()

    def end(self, commands: Handles) -> None:
        # This ends the command buffer and keeps its commands. The caller keeps their algorithms alive.
        commands.sequence.clear()

    def _submit(self, commands: Handles, ticket: int) -> None:
        fence = self._fences[ticket % MAX_IN_FLIGHT]
        if fence[0] == NULL:
            fence[0] = create("Fence", self.device)
        check(lib.vkResetFences(self.device, 1, fence))
        self._commands[0] = commands.commands
        submit_as(self, ticket, self._queue, self._submission, fence[0])

    def finished(self, ticket: int) -> bool:
        if ticket > self._finished:
            status = lib.vkGetFenceStatus(self.device, self._fences[ticket % MAX_IN_FLIGHT][0])
            if status != lib.VK_SUCCESS:
                check(status)
                return False
            self._finished = ticket
        return True

    def _block(self, ticket: int) -> None:
        check(lib.vkWaitForFences(self.device, 1, self._fences[ticket % MAX_IN_FLIGHT], 1, WAIT_NANOSECONDS))
