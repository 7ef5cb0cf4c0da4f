"""The way from a call to the tape or to NumPy: the registry, placement, the host path and captured graphs."""

from ..core.base import dispatcher
from . import calls, elementwise, subscripts
from .calls import accepts, call, route
from .capture import captured, forget_graphs, graph_of, refuse_capture
from .fallback import name_of
from .host import on_host
from .placement import current_tape, is_host_sized, is_small, leave_small
from .registry import IMPLEMENTATIONS, SELECTION_RULES, UFUNC_METHODS, Implementation, for_ufunc, implements

dispatcher.connect(
    calls.call, elementwise.call_ufunc, elementwise.elementwise, subscripts.get_item, subscripts.set_item
)
