"""The contract between the runtime and a back end.

A back end is one in-order queue: each upload, download and replay sees the effects of all earlier ones,
so memory may be handed to a new owner as soon as its last use has been queued. The runtime never makes
two calls at once, but for `pipeline`. A call that fails or is interrupted loses no earlier call's work.

A signal handler, a finalizer or a debugger may make a call in the middle of another, in the same thread. So a call
takes what it works on out of the shared state, and puts it back afterwards.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[numpy.uint8]
# From the name of a whole shader under glsl/ to its SPIR-V, for a back end that has kernels of its own.
Compiler = Callable[[str], bytes]

# The largest offset alignment that Vulkan lets a device ask for.
ALIGNMENT = 256
# The smallest uniform buffer range that Vulkan lets a device offer.
MAX_PARAMETER_WORDS = 4096
# The most workgroups along one axis that every device accepts.
MAX_GROUPS = 65535

FORKED = (
    "a forked process cannot use its parent's GPU driver; "
    'start workers with multiprocessing.get_context("spawn")'
)


class DeviceError(RuntimeError):
    """A device is missing, or its driver failed."""


class NoDriverError(DeviceError):
    """The Vulkan loader is not installed, or it finds no driver."""


@dataclass(frozen=True)
class Capabilities:
    """What kernels may use on a device."""

    float64: bool
    int64: bool
    narrow_storage: bool  # 8- and 16-bit loads and stores
    addresses: bool  # buffers are reached by address, not bound
    subgroup_size: int  # 0 unless subgroups have one fixed size and can shuffle
    preserves_specials: tuple[int, ...]  # float widths that accept SignedZeroInfNanPreserve
    preserves_subnormals: tuple[int, ...]  # float widths that accept DenormPreserve
    rounds_to_even: tuple[int, ...]  # float widths that accept RoundingModeRTE
    spirv_version: tuple[int, int]
    max_buffers: int  # per kernel
    max_slab_bytes: int  # the most that is promised; with addresses, a driver may allow more
    max_shared_bytes: int
    memory_bytes: int
    matrix_units: bool = False  # 16x16x16 cooperative matrices, float16 into float32, in subgroups of 32


@dataclass(frozen=True)
class Adapter:
    """A physical device, described without opening it."""

    index: int
    product: str
    kind: str  # "discrete", "integrated", "virtual", "software" or "other"
    driver: str  # changes whenever compiled pipelines may differ
    capabilities: Capabilities


class Slab:
    """One allocation from the driver. Kernels know a buffer as `address` plus its offset in the slab."""

    __slots__ = ("nbytes", "address", "mapped")

    def __init__(self, nbytes: int, address: int) -> None:
        self.nbytes = nbytes
        self.address = address
        self.mapped: Bytes | None = None  # its bytes, where the host can reach them


class Command(NamedTuple):
    """One dispatch of a recording."""

    pipeline: Any
    groups: tuple[int, int, int]
    parameters: int  # where its words start among the recording's; a multiple of ALIGNMENT bytes
    buffers: tuple[int, ...]  # for each buffer of the kernel, an index into the slabs given to `replay`
    barrier: bool  # whether it must wait for the commands before it


class Submission:
    """Work that is queued once only, by whichever call comes to it first."""

    ticket = 0  # its number in the queue, once it is there


class Backend(Protocol):
    """A back end's package exports `adapters()`, and this class as `Backend(adapter, compiler)`."""

    def allocate(self, nbytes: int, readback: bool) -> Slab:
        """Raise MemoryError with the reason. `readback` asks for memory that is quick to download."""

    def free(self, slab: Slab) -> None:
        """Called only while the queue is idle."""

    def upload(self, slab: Slab, offset: int, data: Bytes) -> None:
        """Queue a copy; `data` is free on return. The offset is aligned, and the last word may be padded."""

    def download(self, slab: Slab, offset: int, out: Bytes) -> None:
        """Wait for the queue and fill `out` from any byte offset."""

    def pipeline(self, spirv: bytes, buffers: int) -> Any:
        """Build a kernel that takes this many buffers. Dropping the result lets it be released."""

    def record(self, commands: Sequence[Command], words: int) -> Any:
        """Prepare commands that take this many parameter words. Dropping the result lets it be released."""

    def replay(
        self, recording: Any, words: NDArray[numpy.uint32], slabs: Sequence[Slab], submission: Submission
    ) -> None:
        """Queue a recording as this submission, without waiting for it; `words` is free on return."""

    def wait(self) -> None:
        """Return when everything queued has finished."""

    def idle(self) -> bool:
        """Whether everything queued has finished."""
