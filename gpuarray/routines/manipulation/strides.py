"""`as_strided`. Unlike NumPy's it checks its bounds, because a stray address on a device ends the process."""

import operator
from typing import Any

from numpy.lib import stride_tricks

from ...core.array import GPUArray
from ...core.base import offset_of, storage_layout, view_of
from ...dispatch.arguments import as_shape
from ...trace.layout import dense, layout_of
from .views import own, view, viewable


@view(stride_tricks.as_strided)
def as_strided(
    x: Any,
    shape: Any = None,
    strides: Any = None,
    subok: bool = False,
    writeable: bool = True,
    *,
    check_bounds: bool | None = None,
) -> GPUArray:
    x = own(viewable(x))
    layout = x._layout
    shape = x.shape if shape is None else as_shape(shape)
    if strides is None:
        strides = dense(x.dtype, shape).strides if layout.c_contiguous else x.strides
    if len(strides) != len(shape) or min(shape, default=0) < 0:
        raise ValueError("mismatch in length of strides and shape, or a negative extent")
    layout = layout_of(x.dtype, shape, tuple(map(operator.index, strides)))
    if offset_of(x) + layout.low < 0 or offset_of(x) + layout.high > storage_layout(x).nbytes:
        raise ValueError(f"shape {shape} and strides {layout.strides} reach outside the array's memory")
    return view_of(x, layout, 0, bool(writeable))
