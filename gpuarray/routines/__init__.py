"""NumPy's routines, grouped as in its reference. Importing a topic registers its device implementations.

`random` is left to those who use it, since importing NumPy's takes long.
"""

from types import SimpleNamespace

from ..core import array as _array
from ..dispatch.calls import call
from .ufunc.call import call_ufunc

_array.surface = SimpleNamespace(call=call, call_ufunc=call_ufunc)
from . import fft, io, printing
from .creation import arrays, grids, matrices
from .indexing import advanced, assignment, bounds, choose, flat, masks, scatter, selections, take
from .linalg import cholesky_qr, einsum, norms, products, solve, svd
from .manipulation import joining, padding, repeat, strides, views
from .math import bits, calculus, elementwise, logic, polynomials, special
from .sorting import partition, sets, sort
from .statistics import averages, binning, histograms, nanfunctions, quantiles
from .ufunc import accumulate, at, reduce
