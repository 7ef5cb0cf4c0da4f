"""`numpy.lib.stride_tricks`, for GPUArrays."""

from numpy.lib import stride_tricks as _source

from ..interop.namespace import dispatched as _dispatched

__all__ = ["as_strided", "sliding_window_view"]

as_strided = _dispatched(_source.as_strided, __name__)
sliding_window_view = _dispatched(_source.sliding_window_view, __name__)
