"""For editors: `gpuarray.random` has NumPy's names."""

from numpy.random import *  # noqa: F403
