"""What the `build` function of a `Call` op is given, to add launches of the kernels in glsl/kernels."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..codegen.body import Kernel
from ..codegen.epilogue import Epilogue
from ..codegen.terms import Buffer
from ..runtime.compiler.linker import instantiate, read
from ..runtime.stream import Data, Stream
from ..trace.layout import Layout

# The `build` functions that run a launcher's `epilogue`, if it has one, instead of storing their output.
TAKE_EPILOGUES: set[Callable[..., None]] = set()


class Argument(NamedTuple):
    buffer: Buffer
    layout: Layout
    offset: int  # in elements


@functools.lru_cache(256)
def _text(names: str, *types: tuple[str, str]) -> str:
    return instantiate("".join(read(f"kernels/{name}.glsl") for name in names.split()), dict(types))


class Launcher:
    """`build` runs once for each plan, not once for each call, so it may take its time."""

    def __init__(self, stream: Stream, operands: list[Argument], data: list[Data], output: Argument) -> None:
        self.capabilities = stream.capabilities
        self.operands = operands
        self.data = data  # the words of the call's scalars
        self.output = output
        self.epilogue: Epilogue | None = None
        self.kernels: list[Kernel] = []
        self.gemms = 0

    def launch(
        self,
        name: str,
        defines: Mapping[str, object],
        groups: int,
        reads: Sequence[Buffer],
        writes: Sequence[Buffer],
        parameters: Sequence[int | Data],
        instructions: float = 0,
    ) -> None:
        """Run glsl/kernels/<name>.glsl on at least this many workgroups, with `reads` numbered first.

        Several names, with spaces between them, are one kernel in several files.
        A one-letter define is a type variable, as in glsl/lib. A new `Buffer` is scratch memory. A kernel
        that computes far more than it reads gives its `instructions`, so that it is split before a watchdog.
        """
        types = {key: str(value) for key, value in defines.items() if len(key) == 1}
        macros = "".join(f"#define {key} {value}\n" for key, value in defines.items() if key not in types)
        source = macros + _text(name, *types.items())
        buffers = [*reads, *writes]
        work = instructions + sum(buffer.nbytes for buffer in buffers)
        self.kernels.append(Kernel(source, groups, buffers, set(writes), parameters, work))
