"""NumPy's surface, a file per topic. Importing a topic registers its device implementations."""

import importlib
import pkgutil
from types import SimpleNamespace

from ..core import array as _array
from .dispatch import call
from .ufuncs import call_ufunc

_array.surface = SimpleNamespace(call=call, call_ufunc=call_ufunc)

for _topic in pkgutil.iter_modules(__path__):
    # Generators subclass NumPy's, and importing numpy.random is left to those who use it.
    if _topic.name != "generators":
        importlib.import_module(f".{_topic.name}", __name__)
