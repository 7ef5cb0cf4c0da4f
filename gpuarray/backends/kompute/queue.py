"""A queue of Kompute sequences. Its device has no timeline semaphores, so each submission has a fence."""

from typing import Any

from ..interface import Submission
from ..queue import WAIT_NANOSECONDS, Queue, take
from ..vulkan.calls import array, check, create, lib, new
from ..vulkan.queue import check_submitted
from .handles import Handles


class SequenceQueue(Queue):
    def __init__(self, manager: Any) -> None:
        super().__init__()
        self._manager = manager
        # A sequence frees its command buffer when it is dropped, as by an interrupt, even if that is running.
        self._made: list[Handles] = []
        first = self._begin(None)
        self.device, self._queue = first.device, first.queue
        self.spare.append(first)
        self._fences: dict[int, Any] = {}
        # Making a fence takes NVIDIA's driver about 0.4 ms, so as few as possible are made.
        self._spare_fences: list[Any] = []
        self._commands = array("VkCommandBuffer", 1)
        self._submission = new("SubmitInfo", commandBufferCount=1, pCommandBuffers=self._commands)

    def _begin(self, commands: Handles | None) -> Handles:
        if commands is None:
            self._made.append(commands := Handles(self._manager.sequence()))
            return commands
        # Kompute begins the command buffer at the first `record`, but its pool does not let that reset it.
        result = lib.vkResetCommandPool(self.device, commands.pool, 0)
        if result < 0:
            self.spare.append(commands)
        check(result)
        return commands

    def _end(self, commands: Handles) -> None:
        # This ends the command buffer and keeps its commands. The caller keeps their algorithms alive.
        commands.sequence.clear()

    def _discard(self, commands: Handles) -> None:
        self._end(commands)
        self.spare.append(commands)

    def _submit(self, commands: Handles, submission: Submission) -> None:
        if not self._spare_fences:
            self.finished(min(self._finished + 1, self.submitted))
        fence = take(self._spare_fences) or array("VkFence", [create("Fence", self.device)])
        arguments, ticket, result = (self._queue, 1, self._submission, fence[0]), 0, 0
        try:
            check(lib.vkResetFences(self.device, 1, fence))
            # One line with one call, so that no handler or debugger comes between the ticket and the driver.
            if not submission.ticket: ticket = submission.ticket = self.submitted = self.submitted + 1; self._commands[0] = commands.commands; self._fences[ticket] = fence; result = lib.vkQueueSubmit(*arguments)  # fmt: skip  # noqa: E501, E701, E702
        finally:
            if not ticket or result < 0:
                self._spare_fences.append(fence)
        check_submitted(self, submission, result)

    def finished(self, ticket: int) -> bool:
        if ticket > self._finished and (fence := self._fences.get(ticket)):
            status = lib.vkGetFenceStatus(self.device, fence[0])
            check(status)
            if status != lib.VK_SUCCESS:
                return False
            # A fence is signalled only after those submitted before it.
            first, self._finished = self._finished + 1, max(ticket, self._finished)
            self._spare_fences += filter(None, [self._fences.pop(k, None) for k in range(first, ticket + 1)])
        return True

    def _block(self, ticket: int) -> None:
        if fence := self._fences.get(ticket):
            check(lib.vkWaitForFences(self.device, 1, fence, 1, WAIT_NANOSECONDS))
