"""Starts a run: finds the plan for some nodes, gives it memory, and submits its programs."""

import functools
import operator
import time
from collections.abc import Callable
from typing import Any

from ..backends.interface import DeviceError, Submission
from ..codegen.terms import postorder
from ..runtime.compiler.shaders import label
from ..runtime.events import listeners, log
from ..runtime.memory import Block
from ..runtime.settings import settings
from ..runtime.stream import Program
from ..trace.node import Node
from ..trace.tape import Tape
from .cache import PlanCache
from .graph import STORE_ALL, defer, describe, reopen, sources, uncomputed

_block = operator.attrgetter("block")


class Executor:
    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self.plans = PlanCache(tape.device)
        # A signal handler, a finalizer or a debugger may need a result in the middle of an attempt. It takes over
        # the nodes and the target of one that has not begun to overwrite anything.
        self._is_attempting = False
        self._claim: Any = None

    def attempt(self, nodes: list[Node], target: Node | None, mode: int, readback: bool) -> Exception | None:
        """Run them, or give the failure if it came before anything was started."""
        stream, was_attempting = self._tape.device.stream, self._is_attempting
        try:
            self._is_attempting = True
            # The plan cache may be in the middle of a change.
            plans = PlanCache(self._tape.device) if was_attempting else self.plans
            while not self._start(plans, nodes, target, mode, readback):
                pass
            stream.resume()
        except BaseException as error:
            defer(self._tape, nodes)
            if stream.unfinished is None and isinstance(error, MemoryError | DeviceError):
                # Without its traceback, which would hold the nodes.
                return type(error)(str(error))
            nodes.clear()
            raise
        finally:
            self._is_attempting, self._claim = was_attempting, None
        return None

    def _start(
        self, plans: PlanCache, nodes: list[Node], target: Node | None, mode: int, readback: bool
    ) -> bool:
        """Make them the stream's unfinished run. False if a handler took over, and may have left some."""
        tape = self._tape
        claim: Any = [nodes, target]  # a tuple would have no identity once compiled
        stream, interrupted, self._claim = tape.device.stream, self._claim, claim
        try:
            if stream.unfinished:
                stream.resume()
            if interrupted:
                reopen(tape, list(filter(None, (*interrupted[0], interrupted[1]))), nodes, plans.want)
                interrupted[0].clear()
                mode = STORE_ALL
            if any(map(_block, nodes)):
                nodes[:] = postorder(uncomputed(nodes), sources)
            if target is not None and target.block:
                target, readback, mode = None, False, STORE_ALL
            if not (nodes or target):
                return True
            description = describe(tape, nodes, target, mode, readback, plans.want)
            run = self._prepare(plans, nodes, *description) if self._claim is claim else None
        except Exception:
            if self._claim is claim:
                raise
            return False
        # One line without a call, so that nothing comes between the test and the start.
        if self._claim is claim: self._claim = None; stream.unfinished = run; return True  # fmt: skip  # noqa: E701, E702
        return False

    def _prepare(
        self, plans: PlanCache, nodes: list[Node], key: tuple[Any, ...], offsets: list[int], data: bytes
    ) -> Callable[[], None]:
        """Find the plan and its memory. What is left to do is the function that this gives."""
        tape, stream = self._tape, self._tape.device.stream
        plan, starts, data = (plans.get(key) or plans.enter(key)).find(offsets, data)
        # Loops, since a comprehension is a call before Python 3.12, and most runs are short.
        blocks: list[Any] = []
        results, allocate = [], stream.memory.allocate
        for number in plan.inputs:
            blocks.append(nodes[number].block)
        for size in plan.sizes:
            blocks.append(allocate(size))
        for number, block in plan.outputs:
            results.append((nodes[number], blocks[block]))
        for number in plan.deferred:
            # An early run expects its deferred nodes to be used, so `reopen` learns nothing from that.
            node = nodes[number]
            tape.deferred[-id(node) if plan.is_early else id(node)] = node
        stream.stats.gemms += plan.gemms
        shifts = []
        for span, block in plan.spans:
            shifts.append((block, starts[span]))
        for block, edge, start in plan.parts:
            shifts.append((len(blocks), offsets[edge] + start))
            blocks.append(blocks[block])
        steps: list[tuple[Callable[..., None], Submission]] = []
        for program in plan.programs:
            if listeners and tape is tape.device.tape:
                program.apart = program.apart or [
                    Program(stream, [one], len(blocks)) for one in program.launches
                ]
                steps += [(self._timed(part, nodes), Submission()) for part in program.apart]
            else:
                steps.append((program.run, Submission()))
            for launch in program.launches if settings.debug else ():
                ops = " ".join(nodes[number].op.name for number in sorted(launch.nodes))
                log(f"launch {label(launch.kernel)} on {tape.device}, workgroups {launch.groups[:2]}: {ops}")
        return functools.partial(_submit, results, steps, blocks, data, shifts)

    def _timed(self, program: Program, nodes: list[Node]) -> Callable[..., None]:
        (launch,), wait = program.launches, self._tape.device.stream.backend.wait
        own = [nodes[number] for number in sorted(launch.nodes)]

        def run(*args: Any) -> None:
            wait()
            start = time.perf_counter()
            program.run(*args)
            wait()
            seconds = time.perf_counter() - start
            for listener in listeners:
                listener.launched(launch.kernel, own, seconds)

        return run


def _submit(
    results: list[tuple[Node, Block]],
    steps: list[tuple[Callable[..., None], Submission]],
    blocks: list[Block],
    data: bytes,
    shifts: list[tuple[int, int]],
) -> None:
    """If this is interrupted, calling it again does what is left."""
    for node, block in results:
        node.block, node.args, node.offsets, node.data = block, (), (), b""
    for run, submission in steps:
        if not submission.ticket:
            run(blocks, data, shifts, submission)
