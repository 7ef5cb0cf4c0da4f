"""A forked process cannot use the driver, and an unchanged program cannot be told to spawn.

So its arrays are brought to the host before it forks, and in the child NumPy does the work.
"""

import gc
import os

from ..core import loans
from ..plan.runner import tape_of
from ..runtime.devices import CPU
from ..runtime.settings import settings
from ..trace.storage import Storage

_inherited: list[Storage] = []


def _before() -> None:
    if loans.drop_in:
        # Asking the collector spares every operation the cost of keeping a list.
        _inherited[:] = [found for found in gc.get_objects() if type(found) is Storage]
        for storage in _inherited:
            storage.on_host()


def _in_child() -> None:
    if loans.drop_in:
        settings.device = "cpu"
    for storage in _inherited:
        if storage.host is not None:
            storage.tape, storage.node = tape_of(CPU), None
    _inherited.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_inherited.clear, after_in_child=_in_child)
