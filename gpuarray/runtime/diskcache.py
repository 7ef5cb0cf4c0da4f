"""Bytes kept between processes. Any fault here costs only time: a damaged entry reads as a missing one."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

import platformdirs

from .settings import settings

# Entries fall into 256 folders by hash, and each folder drops its oldest beyond this size.
MAX_FOLDER_BYTES = 2 << 20


def _path(key: str) -> Path:
    digest = hashlib.sha256(key.encode()).hexdigest()
    root = settings.cache_dir or platformdirs.user_cache_path("gpuarray")
    return root / "entries" / digest[:2] / f"{digest[2:]}.entry"


def _checksum(path: Path, value: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + value).digest()


def load(key: str) -> bytes | None:
    path = _path(key)
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    return stored[32:] if stored[:32] == _checksum(path, stored[32:]) else None


def store(key: str, value: bytes) -> None:
    path = _path(key)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".entry", delete=False) as file:
            file.write(_checksum(path, value) + value)
        os.replace(file.name, path)
        total = 0
        entries = [(entry.stat(), entry) for entry in path.parent.glob("*.entry")]
        for status, entry in sorted(entries, key=lambda item: -item[0].st_mtime):
            total += status.st_size
            if total > MAX_FOLDER_BYTES and entry != path:
                entry.unlink()
