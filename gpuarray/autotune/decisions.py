"""What has been measured on a device. Each topic's findings are one entry of the disk cache."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..runtime import diskcache
from ..runtime.devices import Device, get_device
from ..runtime.settings import settings

MAX_FINDINGS = 4096
# Raise this when the speed of a kernel that is timed changes, so that old decisions are made again.
REVISION = 3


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


def _entry(device: Device, topic: str) -> str:
    assert device.adapter is not None
    backend = device.name.partition(":")[0]
    return f"{topic} {REVISION} {backend} {device.product} {device.adapter.driver} {device.capabilities}"


def _stored(device: Device, topic: str) -> dict[str, Any]:
    return json.loads(diskcache.load(_entry(device, topic)) or b"{}")


@functools.cache
def _known(device: Device, topic: str, folder: Path | None) -> dict[str, Any]:
    return _stored(device, topic)


def _add(findings: dict[str, Any], key: str, found: list[Any]) -> None:
    if len(findings) >= MAX_FINDINGS:
        del findings[next(iter(findings))]
    findings[key] = found


def decide(device: Device, topic: str, key: str, measure: Callable[[], tuple[list[Any], bool]]) -> list[Any]:
    """What `measure` found, the one time that it ran for this key.

    It also says whether the times had settled. If not, the device was busy, and the next process measures again.
    """
    known = _known(device, topic, settings.cache_dir)
    found = known.get(key)
    if found is not None:
        return found
    # Threads that meet a key together must agree on it.
    with device.stream.lock:
        if key not in known:
            found, is_settled = measure()
            _add(known, key, found)
            if is_settled:
                # Other processes may have added theirs since.
                stored = _stored(device, topic)
                _add(stored, key, found)
                diskcache.store(_entry(device, topic), json.dumps(stored).encode())
        return known[key]


def precision_decisions(device: Device | str | None = None) -> list[Decision]:
    """The precision tuner's decisions for a device, with their times. Earlier processes' are among them."""
    found = get_device(device)
    rows = [] if found.adapter is None else list(_known(found, "precision", settings.cache_dir).values())
    return [Decision(*row) for row in rows]
