"""From steps to a plan: kernels in order, a block for each buffer, and barriers where they are needed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ..backends.interface import ALIGNMENT, MAX_GROUPS
from ..codegen.body import Kernel
from ..codegen.maps import map_kernel
from ..codegen.reductions import reduction_kernel
from ..codegen.terms import Buffer, postorder
from ..kernels.launcher import Argument, Launcher
from ..runtime.memory import READBACK, size_class
from ..runtime.stream import Launch, Program, Stream, grid
from ..trace.ops import Call
from .deferred import Kind, choose_outputs
from .epilogues import attach_epilogues
from .estimates import estimate
from .fusion import fuse
from .graph import EARLY, Graph
from .groups import Group
from .offsets import OperandSpan, as_argument
from .reductions import split_reductions
from .steps import Scalar, Step, lower
from .writes import InputSpan, choose_writes


class Plan(NamedTuple):
    """A run's blocks are those of `inputs`, a new one for each of `sizes`, and then `parts` of those."""

    programs: list[Program]
    inputs: list[int]  # nodes
    sizes: list[int]
    parts: list[tuple[int, int, int]]  # of which block; they start at which edge's offset, plus what
    spans: list[tuple[int, int]]  # which span moves which block
    outputs: list[tuple[int, int]]  # which node gets which block
    deferred: list[int]  # nodes left uncomputed
    gemms: int
    is_early: bool


def _launcher(stream: Stream, step: Step, group: Group) -> Launcher:
    operands = list(map(as_argument, step.arrays))
    data = [operand.words[0] for operand in step.operands if isinstance(operand, Scalar)]
    output = operands[0] if step.overwrites else Argument(step.buffer, step.layout, 0)
    launcher = Launcher(stream, operands, data, output)
    launcher.epilogue = group.epilogue
    if isinstance(step.op, Call):
        step.op.build(launcher, *step.op.arguments)
    return launcher


def _whole(buffer: Buffer) -> Buffer:
    return buffer.whole if type(buffer) is OperandSpan else buffer


class _Blocks:
    """Numbers the blocks. A buffer that is done with passes its block on to a later one of its size class."""

    def __init__(self, inputs: Sequence[Step], lasting: set[Buffer], readback: Buffer | None) -> None:
        self.number = {step.buffer: k for k, step in enumerate(inputs)}
        self.sizes: list[int] = []
        self._inputs = len(inputs)
        self._lasting, self._readback = lasting, readback
        # By the size's formula, so that a plan for any shape relies on no chance equality.
        self._free: defaultdict[str, list[int]] = defaultdict(list)

    def assign(self, buffer: Buffer) -> int:
        if buffer not in self.number:
            nbytes = READBACK if buffer is self._readback else size_class(buffer.nbytes)
            if not (free := self._free[repr(nbytes)]):
                free.append(self._inputs + len(self.sizes))
                self.sizes.append(nbytes)
            self.number[buffer] = free.pop()
        return self.number[buffer]

    def advance(self, kernel: Kernel, group: Group, ending: list[Buffer]) -> tuple[int, ...]:
        ending = [buffer for buffer in ending if buffer not in self._lasting]
        # A kernel may write over an input whose elements it reads at the same places.
        for new in kernel.buffers:
            if new in kernel.stored_last and new not in self.number and new is not self._readback:
                places = group.stored_at(new)
                for old in ending:
                    if old.nbytes == new.nbytes and old not in kernel.written and group.loads[old] <= places:
                        self.number[new] = self.number[old]
                        ending.remove(old)
                        break
        numbers = tuple(map(self.assign, kernel.buffers))
        for buffer in ending:
            self._free[repr(size_class(buffer.nbytes))].append(self.number[buffer])
        return numbers


def _launches(kernels: Sequence[tuple[Kernel, Group]], blocks: _Blocks) -> list[Launch]:
    endings: defaultdict[int, list[Buffer]] = defaultdict(list)
    for buffer, last in {b: k for k, (kernel, _) in enumerate(kernels) for b in kernel.buffers}.items():
        endings[last].append(buffer)
    launches = []
    # The blocks used and written since the last barrier.
    used: set[int] = set()
    written: set[int] = set()
    for k, (kernel, group) in enumerate(kernels):
        numbers = blocks.advance(kernel, group, endings[k])
        writes = {blocks.number[buffer] for buffer in kernel.written}
        barrier = bool(writes & used or written.intersection(numbers))
        if barrier:
            used, written = set(), set()
        used.update(numbers)
        written |= writes
        nodes = frozenset(group.nodes)
        launches.append(
            Launch(kernel.source, grid(kernel.groups), numbers, kernel.parameters, barrier, nodes)
        )
    return launches


def _bind_parts(
    launches: list[Launch], parts: dict[tuple[int, int], OperandSpan], first: int
) -> list[OperandSpan]:
    """Give the parts blocks of their own, numbered from `first`. Barriers have gone by the whole buffers."""
    numbers = {part: first + k for k, part in enumerate(dict.fromkeys(parts.values()))}
    for (k, place), part in parts.items():
        bound = launches[k].buffers
        launches[k] = launches[k]._replace(buffers=(*bound[:place], numbers[part], *bound[place + 1 :]))
    return list(numbers)


def _submissions(
    kernels: Sequence[tuple[Kernel, Group]], launches: list[Launch], most: float
) -> list[list[Launch]]:
    """None has more than this much work. A kernel that has is launched in pieces."""
    parts: list[list[Launch]] = []
    room = 0.0
    for (kernel, _), launch in zip(kernels, launches, strict=True):
        each = kernel.work / max(1, kernel.groups)
        step = max(1, -(-kernel.groups // (int(kernel.work // most) + 1)))
        if MAX_GROUPS < step < kernel.groups:
            # Only the last piece may have workgroups to spare.
            step -= step % MAX_GROUPS
        first = 0
        while first < kernel.groups:
            count = min(step, kernel.groups - first)
            if count * each > room or not parts:
                parts.append([])
                room = most
            parts[-1].append(launch._replace(groups=grid(count), first_group=first))
            first, room = first + count, room - count * each
    return parts


def make_plan(
    stream: Stream,
    graph: Graph,
    offsets: Sequence[int],
    spans: Sequence[InputSpan],
    wanted: Collection[Kind],
    concrete: Callable[[Launch], Launch] | None = None,
) -> Plan:
    """Where the graph has symbolic numbers, `concrete` takes them out of each launch."""
    steps, inputs = lower(graph, offsets)
    by_node = {step.node: step for step in (*steps, *inputs)}
    for span in spans:
        span.narrow(by_node[span.node], offsets)
    steps = split_reductions(choose_writes(steps, graph.fuse))
    choose_outputs(steps, graph, wanted)
    estimate(steps)
    groups = fuse(steps, stream.capabilities.max_buffers, graph.fuse)
    if graph.fuse:
        attach_epilogues(groups, stream.capabilities.max_buffers)

    kernels: list[tuple[Kernel, Group]] = []
    gemms = 0
    # By kernel and place, where a part stands in for its whole buffer.
    parts: dict[tuple[int, int], OperandSpan] = {}
    for group in postorder(reversed(groups), lambda group: reversed(group.before)):
        if group.call is None:
            loop = group.loop
            kernels.append(
                (reduction_kernel(loop, loop.geometry) if loop.geometry else map_kernel(loop), group)
            )
        else:
            launcher = _launcher(stream, group.call, group)
            for kernel in launcher.kernels:
                parts |= {
                    (len(kernels), k): b for k, b in enumerate(kernel.buffers) if type(b) is OperandSpan
                }
                wholes, written = list(map(_whole, kernel.buffers)), set(map(_whole, kernel.written))
                kernels.append((kernel._replace(buffers=wholes, written=written), group))
            gemms += launcher.gemms

    outputs = [s for s in steps if s.node is not None and s.group is not None and (s.kept or s.referenced)]
    used = {buffer for kernel, _ in kernels for buffer in kernel.buffers} | {step.buffer for step in outputs}
    inputs = [step for step in inputs if step.buffer in used]
    lasting = {
        step.buffer for step in (*outputs, *inputs) if step.op or step.kept or step.referenced or step.is_span
    }
    target = by_node[graph.target] if graph.readback else None
    if target and (target.layout.nbytes > ALIGNMENT or target.uses or target.readers or target.is_in_place):
        target = None
    blocks = _Blocks(inputs, lasting, target.buffer if target else None)
    launches = _launches(kernels, blocks)
    given = [(step.node, blocks.assign(step.buffer)) for step in outputs if step.node is not None]
    nodes = [step.node for step in inputs if step.node is not None]
    # Held until the programs have them, since all their kernels compile side by side here.
    _shaders = stream.shaders.prepare((launch.kernel, len(launch.buffers)) for launch in launches)
    count = len(inputs) + len(blocks.sizes)
    distinct = _bind_parts(launches, parts, count)
    submissions = _submissions(kernels, launches, stream.submission_work)
    submissions = [list(map(concrete, part)) for part in submissions] if concrete else submissions
    return Plan(
        [Program(stream, submission, count + len(distinct)) for submission in submissions],
        nodes,
        blocks.sizes,
        [(blocks.number[part.whole], part.edge, part.start) for part in distinct],
        [(k, nodes.index(span.node)) for k, span in enumerate(spans) if span.node in nodes],
        given,
        [step.node for step in steps if step.referenced and step.group is None and step.node is not None],
        gemms,
        graph.mode == EARLY,
    )
