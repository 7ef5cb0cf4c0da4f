"""`numpy.random`, giving GPUArrays. A seed gives NumPy's numbers."""

import numpy.random as _source

from .api.generators import Generator, RandomState, default_rng
from .api.namespace import mirror as _mirror

__all__ = ["Generator", "RandomState", "default_rng"]
__getattr__ = _mirror(_source, globals())
