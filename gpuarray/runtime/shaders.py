"""The shader cache: a kernel's source to a pipeline, through memory and disk caches."""

import functools
from typing import Any

from ..backends.interface import Backend, Capabilities
from . import diskcache
from .linker import Library
from .spirv import make_strict
from .stats import Stats

MAX_PIPELINES = 1024


@functools.cache
def library(capabilities: Capabilities) -> Library:
    return Library(
        {
            "FLOAT64": capabilities.float64,
            "INT64": capabilities.int64,
            "NARROW_STORAGE": capabilities.narrow_storage,
            "ADDRESSES": capabilities.addresses,
            "SUBGROUP_SIZE": capabilities.subgroup_size,
        }
    )


class ShaderCache:
    def __init__(self, backend: Backend, capabilities: Capabilities, stats: Stats) -> None:
        self._backend, self._capabilities, self._stats = backend, capabilities, stats
        self.library = library(capabilities)
        self.pipeline = functools.lru_cache(MAX_PIPELINES)(self._build)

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
