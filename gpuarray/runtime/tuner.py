"""What the precision tuner has measured. Each device's decisions are one entry of the disk cache."""

import functools
import json
from pathlib import Path
from typing import NamedTuple

from . import diskcache
from .devices import Device, get_device
from .settings import settings

MAX_DECISIONS = 4096
# Raise this when the speed of a kernel that is timed changes, so that old decisions are made again.
REVISION = 1


class Decision(NamedTuple):
    """How long an operation took in float32, and on 16-bit operands with their conversion."""

    operation: str
    operands: str  # their shapes and steps, and the operation's options
    precision: str
    exact_seconds: float
    narrow_seconds: float

    @property
    def choice(self) -> str:
        return self.precision if self.narrow_seconds < self.exact_seconds else "exact"


Decisions = dict[tuple[str, str, str], Decision]


def _entry(device: Device) -> str:
    assert device.adapter is not None
    backend = device.name.partition(":")[0]
    return f"decisions {REVISION} {backend} {device.product} {device.adapter.driver} {device.capabilities}"


def _stored(device: Device) -> Decisions:
    rows = json.loads(diskcache.load(_entry(device)) or b"[]")
    return {tuple(row[:3]): Decision(*row) for row in rows}


@functools.cache
def _known(device: Device, folder: Path | None) -> Decisions:
    return _stored(device)


def recall(device: Device, operation: str, operands: str, precision: str) -> Decision | None:
    return _known(device, settings.cache_dir).get((operation, operands, precision))


def remember(device: Device, decision: Decision) -> None:
    known = _known(device, settings.cache_dir)
    # Other processes may have added theirs since.
    known.update(_stored(device) | known | {decision[:3]: decision})
    for key in list(known)[:-MAX_DECISIONS]:
        del known[key]
    diskcache.store(_entry(device), json.dumps(list(known.values())).encode())


def precision_decisions(device: Device | str | None = None) -> list[Decision]:
    """The precision tuner's decisions for a device, with their times. Earlier processes' are among them."""
    found = get_device(device)
    return [] if found.adapter is None else list(_known(found, settings.cache_dir).values())
