"""For editors: `gpuarray.fft` has NumPy's names."""

from numpy.fft import *  # noqa: F403
