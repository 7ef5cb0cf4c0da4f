"""The shader cache: a kernel's source to a pipeline, through memory and disk caches."""

import functools
from collections.abc import Iterable
from typing import Any

from ..backends import workers
from ..backends.interface import Adapter, Backend, Capabilities
from . import diskcache, probe
from .linker import Library, read
from .spirv import make_strict
from .stats import Stats

MAX_PIPELINES = 1024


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
        # By source and number of buffers, the latest used last.
        self._pipelines: dict[tuple[str, int], Any] = {}

    def prepare(self, kernels: Iterable[tuple[str, int]]) -> None:
        """Build the missing ones side by side, in other threads, so that Ctrl-C need not wait for them."""
        missing = [key for key in dict.fromkeys(kernels) if key not in self._pipelines]
        builds = [workers.start("compile", self._build, *key) for key in missing]
        try:
            for key, build in zip(missing, builds, strict=True):
                self._pipelines[key] = build.result()
        finally:
            for build in builds:
                build.cancel()

    def pipeline(self, kernel: str, buffers: int) -> Any:
        key = kernel, buffers
        found = self._pipelines[key] = self._pipelines.pop(key, None) or self._build(*key)
        if len(self._pipelines) > MAX_PIPELINES:
            del self._pipelines[next(iter(self._pipelines))]
        return found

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
