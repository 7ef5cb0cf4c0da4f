"""`numpy.lib`, for GPUArrays."""

import numpy.lib as _source

from ..interop.namespace import mirror as _mirror
from . import stride_tricks as stride_tricks

__getattr__ = _mirror(_source, globals())
