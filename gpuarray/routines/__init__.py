"""NumPy's routines, grouped as in its reference. Importing a topic registers its device implementations.

`random` is left to those who use it, since importing NumPy's takes long.
"""

from . import fft, io, printing
from .creation import arrays, grids, matrices
from .indexing import advanced, assignment, bounds, choose, flat, masks, scatter, selections, take
from .linalg import eig, einsum, norms, products, qr, solve, svd
from .manipulation import joining, padding, repeat, strides, views
from .math import bits, calculus, elementwise, logic, polynomials, special
from .sorting import partition, sets, sort
from .statistics import averages, binning, histograms, nanfunctions, quantiles
from .ufunc import accumulate, at, call, reduce
