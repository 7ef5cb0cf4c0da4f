"""Importing this makes GPUArray a chunk type of Dask's arrays."""

from dask.array.chunk_types import register_chunk_type
from dask.sizeof import sizeof
from dask.tokenize import normalize_token

from ..core.array import GPUArray
from ..core.transfer import to_host

register_chunk_type(GPUArray)
# A worker spills by these sizes.
sizeof.register(GPUArray, lambda array: array.nbytes)
normalize_token.register(GPUArray, lambda array: ("GPUArray", normalize_token(to_host(array))))
