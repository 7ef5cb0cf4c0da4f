"""Slabs as tensors, kernels as algorithms, and each recording as a sequence for each set of slabs."""

import ctypes
import weakref
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from ..interface import Adapter, Bytes, Command, Compiler, Slab, Submission
from ..replay import Recording, ReplayingBackend, Space
from ..vulkan.calls import lib
from ..vulkan.memory import LOCAL, MAPPED, Allocator, Purpose
from ..vulkan.queue import dispatch_barrier, full_barrier
from .discovery import adapters, load_kp, open_manager, visible_devices
from .handles import Handles
from .queue import SequenceQueue

__all__ = ["Backend", "adapters"]

# An algorithm fixes its tensors, so each set of slabs that a recording meets has its own sequence.
# The least recently replayed are dropped when all of them hold more dispatches than this.
MAX_CACHED_DISPATCHES = 4096
# Enough invocations of the copy kernel to keep the bus full, and the bytes that one group moves per step.
MAX_COPY_GROUPS = 64
COPY_GROUP_BYTES = 256 * 16
MIN_PARAMETER_BYTES = 16 << 10


class _Tensor(Slab):
    __slots__ = ("tensor", "copiers")

    def __init__(self, tensor: Any, nbytes: int) -> None:
        super().__init__(nbytes, 0)
        self.tensor = tensor
        # The algorithms that copy between this tensor and the back end's host tensors.
        self.copiers: dict[_Tensor, Any] = {}


class _Bound(Recording):
    """A recording on particular slabs."""

    def __init__(self, recording: Recording, parameters: _Tensor, algorithms: list[Any]) -> None:
        super().__init__(recording.commands, recording.words)
        self.parameters, self.algorithms = parameters, algorithms


class _Key(NamedTuple):
    spirv: bytes
    groups: tuple[int, int, int]
    slabs: tuple[_Tensor, ...]


class Backend(ReplayingBackend):
    def __init__(self, adapter: Adapter, compiler: Compiler) -> None:
        # kp's destructors call the driver, which hangs in a forked child and may be unloaded at exit.
        # So this object holds all of kp's, and is never destroyed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        self._kp, self._manager = load_kp(), open_manager(adapter)
        self._max_bytes = adapter.capabilities.max_slab_bytes
        self._copy_kernel = compiler("kernels/kompute_copy.glsl")
        queue = SequenceQueue(self._manager)
        self._allocator = Allocator(visible_devices()[adapter.index], queue.device)
        self._live: set[_Tensor] = set()
        self._parameters = self.allocate(MIN_PARAMETER_BYTES, False)
        self._algorithms: weakref.WeakValueDictionary[_Key, Any] = weakref.WeakValueDictionary()
        self._bound: OrderedDict[tuple[Any, ...], _Bound] = OrderedDict()
        self._dispatches = 0
        super().__init__(queue)

    def allocate(self, nbytes: int, readback: bool) -> _Tensor:
        if nbytes > self._max_bytes:
            raise MemoryError(
                f"a Kompute buffer holds at most {self._max_bytes:,} bytes on this device; "
                "the vulkan back end (GPUARRAY_DEVICE=vulkan) takes larger arrays"
            )
        # Kompute does not check its allocations and crashes when one fails, so try the same one first.
        purpose = Purpose(lib.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, (MAPPED if readback else LOCAL,))
        self._allocator.free(self._allocator.allocate(nbytes, purpose))
        kind = self._kp.TensorTypes.host if readback else self._kp.TensorTypes.storage
        # A storage tensor takes only its size from the array, whose pages are never touched.
        slab = _Tensor(self._manager.tensor_t(numpy.empty(nbytes // 4, numpy.uint32), kind), nbytes)
        if readback:
            slab.mapped = slab.tensor.data().view(numpy.uint8)
        self._live.add(slab)
        return slab

    def free(self, slab: _Tensor) -> None:
        for key in list(self._bound):
            if slab in key and (bound := self._bound.pop(key, None)):
                self._retire(bound)
        self._queue.drain()
        self._live.remove(slab)
        slab.copiers.clear()
        slab.mapped = None
        slab.tensor.destroy()

    def _algorithm(self, spirv: bytes, groups: tuple[int, int, int], slabs: tuple[_Tensor, ...]) -> Any:
        key = _Key(spirv, groups, slabs)
        algorithm = self._algorithms.get(key)
        if algorithm is None:
            # Only the size of the push constants matters here: each dispatch brings its own.
            algorithm = self._manager.algorithm([slab.tensor for slab in slabs], spirv, groups, [], [0.0] * 4)
            self._algorithms[key] = algorithm
        return algorithm

    def _dispatch(self, commands: Handles, algorithm: Any, *constants: int) -> None:
        commands.sequence.record(self._kp.OpAlgoDispatch(algorithm, numpy.array(constants, numpy.uint32)))

    def _record_copy(
        self, commands: Handles, source: Any, start: int, target: Any, offset: int, nbytes: int
    ) -> None:
        # Storage tensors are not valid in Vulkan's copy commands, and Kompute's copy whole tensors only.
        outward = target.mapped is not None and source.mapped is None
        host, at, slab, within = (
            (target, offset, source, start) if outward else (source, start, target, offset)
        )
        if host not in slab.copiers:
            groups = min(MAX_COPY_GROUPS, -(-slab.nbytes // COPY_GROUP_BYTES))
            slab.copiers[host] = self._algorithm(self._copy_kernel, (groups, 1, 1), (host, slab))
        self._dispatch(commands, slab.copiers[host], at // 16, within // 16, -(-nbytes // 4), outward)
        full_barrier(commands.commands)

    def pipeline(self, spirv: bytes, buffers: int) -> bytes:
        return spirv

    def record(self, commands: Sequence[Command], words: int) -> Recording:
        # Kompute would replace a count of 0 with one of its own.
        return Recording([command for command in commands if all(command.groups)], words)

    def replay(
        self, recording: Recording, words: NDArray[numpy.uint32], slabs: Sequence[Any], submission: Submission
    ) -> None:
        key = (recording, *slabs)
        # Out of the cache while it is in use, and then the latest in it.
        bound = self._bound.pop(key, None) or self._bind(recording, slabs)
        try:
            super().replay(bound, words, slabs, submission)
        finally:
            if self._bound.setdefault(key, bound) is not bound:
                self._retire(bound)
        while self._dispatches > MAX_CACHED_DISPATCHES and len(self._bound) > 1:
            self._retire(self._bound.popitem(last=False)[1])

    def _bind(self, recording: Recording, slabs: Sequence[_Tensor]) -> _Bound:
        if 4 * recording.words > self._parameters.nbytes:
            self._parameters = self.allocate(4 << recording.words.bit_length(), False)
        parameters = self._parameters
        algorithms = [
            self._algorithm(spirv, groups, (parameters, *(slabs[k] for k in buffers)))
            for spirv, groups, _, buffers, _ in recording.commands
        ]
        self._dispatches += len(recording.commands) + 1
        return _Bound(recording, parameters, algorithms)

    def _retire(self, bound: _Bound) -> None:
        self._dispatches -= len(bound.commands) + 1
        # The callback keeps the algorithms until the device is done with them.
        self._queue.retire(lambda: self._recycle(bound.copies))

    def _new_arena(self, nbytes: int) -> tuple[_Tensor, Bytes]:
        arena = self.allocate(nbytes, True)
        assert arena.mapped is not None
        return arena, arena.mapped

    def _write(self, commands: Handles, recording: _Bound, space: Space) -> None:
        # Every workgroup reads the parameters, so they first cross the bus once, into device memory.
        self._record_copy(commands, space.arena, space.offset, recording.parameters, 0, 4 * recording.words)
        for position, (command, algorithm) in enumerate(
            zip(recording.commands, recording.algorithms, strict=True)
        ):
            # Even between independent commands, which may bind the same tensor whole.
            if position:
                dispatch_barrier(commands.commands)
            self._dispatch(commands, algorithm, command.parameters // 4, 0, 0, 0)
        full_barrier(commands.commands)
