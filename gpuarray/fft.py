"""`numpy.fft`, for GPUArrays."""

import numpy.fft as _source

from .interop.namespace import mirror as _mirror

__getattr__ = _mirror(_source, globals())
