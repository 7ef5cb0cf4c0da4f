"""A device's queue: numbered submissions, a bound on those in flight, and deferred clean-up."""

import abc
import contextlib
from collections import deque
from collections.abc import Callable
from typing import Any

from .interface import Submission

# Python may run this far ahead of the device.
MAX_IN_FLIGHT = 64
# Waits return to Python this often, so that Ctrl-C is seen.
WAIT_NANOSECONDS = 100_000_000
# A wait first polls, for about a millisecond: waking from the driver's sleep adds 11 µs with a timeline
# semaphore, and 26 with a fence.
POLLS = 1000


def take(spares: list[Any]) -> Any:
    """The last of them, or None. A test for emptiness would be out of date if a handler came after it."""
    try:
        return spares.pop()
    except IndexError:
        return None


class Queue(abc.ABC):
    def __init__(self) -> None:
        self.submitted = 0
        self._finished = 0
        self.spare: list[Any] = []
        self._retired: deque[tuple[int, Callable[[], None]]] = deque()

    @abc.abstractmethod
    def _begin(self, commands: Any) -> Any:
        """Start recording this spare command buffer, or for None a new one."""

    @abc.abstractmethod
    def _end(self, commands: Any) -> None:
        """Finish recording. The last command must be a full barrier: that keeps the queue in order."""

    @abc.abstractmethod
    def _discard(self, commands: Any) -> None:
        """Give up on a command buffer, in whatever state a failure left it."""

    @abc.abstractmethod
    def _submit(self, commands: Any, submission: Submission) -> None:
        """Unless the submission has a ticket, give it the next and hand the commands to the driver, in one step."""

    @abc.abstractmethod
    def finished(self, ticket: int) -> bool:
        """Whether this submission and all before it have run. Advances `_finished` to what it learns."""

    @abc.abstractmethod
    def _block(self, ticket: int) -> None:
        """Return when the submission has run, or after WAIT_NANOSECONDS."""

    def record(self, write: Callable[[Any], None]) -> Any:
        """A command buffer that `write` has filled. It goes into `spare` once the device is done with it."""
        if not self.spare and self._retired and self.finished(self._retired[0][0]):
            self._release()
        commands = self._begin(take(self.spare))
        try:
            write(commands)
            self._end(commands)
        except BaseException:
            self._discard(commands)
            raise
        return commands

    def submit(self, commands: Any, submission: Submission) -> None:
        if self.submitted - self._finished >= MAX_IN_FLIGHT:
            self.wait(self.submitted + 1 - MAX_IN_FLIGHT)
        self._submit(commands, submission)
        if self._retired:
            self._release()

    def retire(self, release: Callable[[], None]) -> None:
        """Call `release` after everything queued so far. Safe in a finaliser: it makes no Vulkan call."""
        self._retired.append((self.submitted, release))

    def _release(self) -> None:
        # By what is already known, which spares each submission a call to the driver.
        while self._retired and (first := self._retired[0])[0] <= self._finished:
            with contextlib.suppress(ValueError):  # a handler has released it
                self._retired.remove(first)
                first[1]()

    def wait(self, ticket: int) -> None:
        for _ in range(POLLS):
            if self.finished(ticket):
                return
        while not self.finished(ticket):
            self._block(ticket)

    def drain(self) -> None:
        self.wait(self.submitted)
        self._release()
