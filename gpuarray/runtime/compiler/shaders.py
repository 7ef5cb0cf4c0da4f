"""The shader cache: a kernel's source to a pipeline, through memory and disk caches."""

import functools
import weakref
import zlib
from collections.abc import Iterable
from typing import Any

from ...backends import workers
from ...backends.interface import Adapter, Backend, Capabilities
from .. import diskcache
from ..events import log
from ..frames import users_line
from ..settings import settings
from ..stats import Stats
from . import probe
from .linker import Library, read
from .spirv import make_strict

# A pipeline takes up to a megabyte of the driver's memory. It lives while a program uses it, or while it is
# among the latest few; past the greater number, plans are dropped.
MAX_PIPELINES = 1024
MAX_RECENT = 64


class Shader:
    """A kernel's source and the back end's pipeline, in a form that can be held weakly."""

    __slots__ = ("kernel", "pipeline", "__weakref__")

    def __init__(self, kernel: str, pipeline: Any) -> None:
        self.kernel, self.pipeline = kernel, pipeline


def label(kernel: str) -> str:
    return f"{zlib.crc32(kernel.encode()):08x}"


@functools.cache
def library(capabilities: Capabilities, probed: tuple[str, ...]) -> Library:
    """The library of a device, given which of the probe's flags hold there."""
    return Library(
        {
            "FLOAT64": capabilities.float64,
            "INT64": capabilities.int64,
            "NARROW_STORAGE": capabilities.narrow_storage,
            "ADDRESSES": capabilities.addresses,
            "SUBGROUP_SIZE": capabilities.subgroup_size,
            **{flag: flag in probed for flag in probe.FLAGS},
        }
    )


class ShaderCache:
    def __init__(
        self, backend: Backend, capabilities: Capabilities, stats: Stats, adapter: Adapter | None
    ) -> None:
        self._backend, self._capabilities = backend, capabilities
        self._stats = Stats()  # the probe is not counted
        self.library = library(capabilities, self._probe(adapter))
        self._stats = stats
        # By source and number of buffers.
        self._alive: weakref.WeakValueDictionary[tuple[str, int], Shader] = weakref.WeakValueDictionary()
        self._recent: dict[Shader, None] = {}

    @property
    def is_overfull(self) -> bool:
        return len(self._alive) > MAX_PIPELINES

    def prepare(self, kernels: Iterable[tuple[str, int]]) -> list[Shader]:
        """Build the missing ones side by side, in other threads, so that Ctrl-C need not wait for them."""
        keys = list(kernels)
        found = {key: shader for key in keys if (shader := self._alive.get(key))}
        missing = dict.fromkeys(key for key in keys if key not in found)

        def build(key: tuple[str, int]) -> None:
            found[key] = self._alive[key] = Shader(key[0], self._build(*key))

        try:
            if missing:
                workers.run_all("compile", [functools.partial(build, key) for key in missing])
            for kernel, buffers in missing if settings.debug > 1 else ():
                source = f"\n{self.library.link(kernel, buffers)}" if settings.debug > 2 else ""
                log(
                    f"made kernel {label(kernel)} at {':'.join(map(str, users_line()))}: its source is new{source}"
                )
        finally:
            for shader in list(found.values()):
                self._recent[shader] = self._recent.pop(shader, None)
            for shader in list(self._recent)[:-MAX_RECENT]:
                self._recent.pop(shader, None)
        return [found[key] for key in keys]

    def _probe(self, adapter: Adapter | None) -> tuple[str, ...]:
        key = adapter and f"{adapter.product}\n{adapter.driver}\n{self._capabilities}\n{read(probe.KERNEL)}"
        known = diskcache.load(key) if key else None
        if known is not None:
            return tuple(known.decode().split())
        self.library = library(self._capabilities, ())
        flags = probe.probe(self._backend, lambda kernel: self._build(kernel, 1), self._capabilities.float64)
        if key:
            diskcache.store(key, " ".join(flags).encode())
        return tuple(flags)

    def _build(self, kernel: str, buffers: int) -> Any:
        source = self.library.link(kernel, buffers)
        version = self._capabilities.spirv_version
        key = f"SPIR-V {version}\n{source}"
        spirv = diskcache.load(key)
        if spirv is None:
            from .glslang import compile_glsl  # loading it takes 0.1 s, which a warm cache saves

            spirv = compile_glsl(source, version)
            self._stats.compiles += 1
            diskcache.store(key, spirv)
        return self._backend.pipeline(make_strict(spirv, self._capabilities), buffers)
