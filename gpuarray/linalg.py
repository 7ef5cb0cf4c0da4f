"""`numpy.linalg`, for GPUArrays."""

import numpy.linalg as _source

from .interop.namespace import mirror as _mirror

__getattr__ = _mirror(_source, globals())
