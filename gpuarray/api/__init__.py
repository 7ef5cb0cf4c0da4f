"""NumPy's surface, a file per topic. Importing a topic registers its device implementations."""

from types import SimpleNamespace

from ..core import array as _array
from . import conversion, creation, elementwise, indexing, joining, norms, products, reductions, views
from .dispatch import call
from .ufuncs import call_ufunc

__all__ = [
    "conversion",
    "creation",
    "elementwise",
    "indexing",
    "joining",
    "norms",
    "products",
    "reductions",
    "views",
]

_array.surface = SimpleNamespace(call=call, call_ufunc=call_ufunc)
