"""Importing this makes GPUArray a chunk type of Dask's arrays."""

from dask.array.chunk_types import register_chunk_type
from dask.sizeof import sizeof
from dask.tokenize import normalize_token

from ..core.array import GPUArray
from ..core.control import idle
from ..core.transfer import to_host

register_chunk_type(GPUArray)
normalize_token.register(GPUArray, lambda array: ("GPUArray", normalize_token(to_host(array))))


@sizeof.register(GPUArray)
def _size(array: GPUArray) -> int:
    """A worker asks when a task ends, and spills by the answers. A pending result holds its inputs too."""
    idle(array.device)
    return array.nbytes
