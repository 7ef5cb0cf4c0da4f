"""Importing this makes GPUArray a chunk type of Dask's arrays."""

from typing import Any

from dask.array.chunk_types import register_chunk_type
from dask.array.dispatch import percentile_lookup
from dask.sizeof import sizeof
from dask.tokenize import normalize_token

from ..core.array import GPUArray
from ..core.control import idle
from ..core.transfer import to_host

register_chunk_type(GPUArray)
normalize_token.register(GPUArray, lambda array: ("GPUArray", normalize_token(to_host(array))))


@percentile_lookup.register(GPUArray)
def _percentile(array: GPUArray, *args: Any, **kwargs: Any) -> Any:
    """Dask merges the chunks' few values on the host."""
    return percentile_lookup(to_host(array), *args, **kwargs)


@sizeof.register(GPUArray)
def _size(array: GPUArray) -> int:
    """A worker asks when a task ends, and spills by the answers. A pending result holds its inputs too."""
    idle(array.device)
    return array.nbytes
