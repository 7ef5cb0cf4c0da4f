"""The way from a call to the tape or to NumPy: the registry, placement, the host path and captured graphs."""

from ..core.base import dispatcher
from . import calls, elementwise, subscripts

dispatcher.connect(
    calls.call, elementwise.call_ufunc, elementwise.elementwise, subscripts.get_item, subscripts.set_item
)
