"""For editors: `gpuarray.linalg` has NumPy's names."""

from numpy.linalg import *  # noqa: F403
