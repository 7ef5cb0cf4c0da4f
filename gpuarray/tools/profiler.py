"""The profiler: what fused, what ran on the host and why, and what was copied, by source line."""

import contextlib
import dataclasses
import linecache
import os
import threading
import time
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from ..backends.interface import Submission
from ..core.control import synchronize
from ..dispatch import host as fallback
from ..interop.frames import users_line
from ..plan.runner import Runner
from ..routines.printing import readable_size
from ..runtime.stream import Program, Stream
from ..trace.ops import Call
from ..trace.tape import Node, Tape
from .patches import wrapped

Place = tuple[str, int]  # a file and a line number

MAX_KERNELS_LISTED = 10
MAX_SOURCE_WIDTH = 60


@dataclasses.dataclass
class Line:
    operations: int = 0  # recorded for the device
    seconds: float = 0.0  # its share, by operations, of each kernel that it is part of
    uploads: int = 0
    upload_bytes: int = 0
    downloads: int = 0
    download_bytes: int = 0
    fallbacks: Counter[tuple[str, str]] = dataclasses.field(default_factory=Counter)  # by function and reason


@dataclasses.dataclass
class Kernel:
    kind: str  # "fused", or the module of a hand-written one
    places: tuple[Place, ...]
    operations: int  # fused into it
    launches: int = 0
    seconds: float = 0.0


def _short_name(filename: str) -> str:
    return os.path.basename(filename)


def _table(rows: Sequence[Sequence[Any]], text_columns: Sequence[int]) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            str(cell).ljust(width) if k in text_columns else str(cell).rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def _transfers(count: int, nbytes: int) -> str:
    return f"{count} ({readable_size(nbytes)})" if count else ""


class Profile:
    """`lines` maps a file and a line number to its `Line`; `kernels` lists the slowest first."""

    def __init__(self, name_file: Callable[[str], str] = _short_name) -> None:
        self.lines: defaultdict[Place, Line] = defaultdict(Line)
        self._kernels: dict[Any, Kernel] = {}
        self._name_file = name_file

    @property
    def kernels(self) -> list[Kernel]:
        return sorted(self._kernels.values(), key=lambda kernel: -kernel.seconds)

    def _where(self, places: Sequence[Place]) -> str:
        numbers = defaultdict(list)
        for filename, number in places:
            numbers[filename].append(str(number))
        return " ".join(f"{self._name_file(name)}:{','.join(found)}" for name, found in numbers.items())

    def _by_line(self) -> list[str]:
        rows: list[Any] = [("line", "operations", "device ms", "uploads", "downloads", "on host", "source")]
        for place, line in sorted(self.lines.items()):
            source = linecache.getline(*place).strip()
            rows.append(
                (
                    self._where([place]),
                    line.operations or "",
                    f"{line.seconds * 1e3:.2f}" if line.seconds else "",
                    _transfers(line.uploads, line.upload_bytes),
                    _transfers(line.downloads, line.download_bytes),
                    line.fallbacks.total() or "",
                    source if len(source) <= MAX_SOURCE_WIDTH else source[: MAX_SOURCE_WIDTH - 3] + "...",
                )
            )
        return _table(rows, (0, 6))

    def _by_kernel(self) -> list[str]:
        rows: list[Any] = [("device ms", "launches", "operations each", "kernel", "from")]
        for kernel in self.kernels[:MAX_KERNELS_LISTED]:
            milliseconds, where = f"{kernel.seconds * 1e3:.2f}", self._where(kernel.places)
            rows.append((milliseconds, kernel.launches, kernel.operations, kernel.kind, where))
        rest = len(self._kernels) - MAX_KERNELS_LISTED
        return _table(rows, (3, 4)) + [f"and {rest} quicker kernels"] * (rest > 0)

    def __str__(self) -> str:
        lines, kernels = self.lines.values(), self._kernels.values()
        summary = (
            f"operations: {sum(line.operations for line in lines):,}, "
            f"launches: {sum(kernel.launches for kernel in kernels):,}, "
            f"device time: {sum(kernel.seconds for kernel in kernels) * 1e3:,.2f} ms, "
            f"calls on the host: {sum(line.fallbacks.total() for line in lines):,}"
        )
        fallbacks = [
            f"{self._where([place])}: {function} ran on the host{f' {count} times' * (count > 1)}: {reason}"
            for place, line in sorted(self.lines.items())
            for (function, reason), count in line.fallbacks.items()
        ]
        parts = [[summary], self._by_line() * bool(lines), self._by_kernel() * bool(kernels), fallbacks]
        return "\n\n".join("\n".join(part) for part in parts if part)

    __repr__ = __str__


def _kind(node: Node) -> str:
    return node.op.build.__module__.rpartition(".")[2] if isinstance(node.op, Call) else "fused"


def _is_real(tape: Tape) -> bool:
    """Not that of a rehearsal, or of the tuner's trials."""
    return tape is tape.device.tape


class _Watcher:
    """Each method stands in for the function that it is given first."""

    def __init__(self) -> None:
        self.profiles: list[Profile] = []
        self._places: weakref.WeakKeyDictionary[Node, Place] = weakref.WeakKeyDictionary()
        self._parts: weakref.WeakKeyDictionary[Program, list[Program]] = weakref.WeakKeyDictionary()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with (
            wrapped(Tape, "record", self._record),
            wrapped(Runner, "_prepare", self._prepare),
            wrapped(Stream, "upload", self._upload),
            wrapped(Stream, "download", self._download),
            wrapped(fallback, "_report", self._report),
        ):
            yield
        self._parts.clear()

    def _lines(self, place: Place) -> list[Line]:
        return [profile.lines[place] for profile in self.profiles]

    def _record(self, record: Any, tape: Tape, *args: Any) -> Node:
        node = record(tape, *args)
        if _is_real(tape):
            place = self._places[node] = users_line()
            for line in self._lines(place):
                line.operations += 1
        return node

    def _upload(self, upload: Any, stream: Stream, data: Any) -> Any:
        block = upload(stream, data)
        for line in self._lines(users_line()):
            line.uploads, line.upload_bytes = line.uploads + 1, line.upload_bytes + len(data)
        return block

    def _download(self, download: Any, stream: Stream, block: Any, offset: int, out: Any) -> None:
        download(stream, block, offset, out)
        for line in self._lines(users_line()):
            line.downloads, line.download_bytes = line.downloads + 1, line.download_bytes + len(out)

    def _report(self, report: Any, tape: Tape, function: Any, reason: Exception) -> None:
        report(tape, function, reason)
        for line in self._lines(users_line()):
            line.fallbacks[fallback.name_of(function), str(reason)] += 1

    def _prepare(self, prepare: Any, runner: Runner, families: Any, nodes: list[Node], *args: Any) -> Any:
        """Each launch becomes a step of its own, so an interrupted run resumes at the next one."""
        run = prepare(runner, families, nodes, *args)
        if _is_real(runner._tape):
            stream, (_, steps, blocks, *_) = runner._tape.device.stream, run.args
            parts = []
            for program, _ in steps:
                if program not in self._parts:
                    self._parts[program] = [Program(stream, [one], len(blocks)) for one in program.launches]
                parts += self._parts[program]
            steps[:] = [(self._timed(stream, part, nodes), Submission()) for part in parts]
        return run

    def _timed(self, stream: Stream, part: Program, nodes: list[Node]) -> SimpleNamespace:
        (launch,) = part.launches
        places = Counter(self._places.get(nodes[number]) or users_line() for number in launch.nodes)
        kind = _kind(nodes[min(launch.nodes)]) if places else "fused"

        def run(*args: Any) -> None:
            stream.backend.wait()
            start = time.perf_counter()
            part.run(*args)
            stream.backend.wait()
            self._add(launch.kernel, kind, places, time.perf_counter() - start)

        return SimpleNamespace(run=run)

    def _add(self, source: str, kind: str, operations: Counter[Place], seconds: float) -> None:
        places, total = tuple(sorted(operations)), operations.total()
        for profile in self.profiles:
            kernel = profile._kernels.setdefault((source, places, total), Kernel(kind, places, total))
            kernel.launches, kernel.seconds = kernel.launches + 1, kernel.seconds + seconds
            for place, count in (operations or Counter([users_line()])).items():
                profile.lines[place].seconds += seconds * count / (total or 1)


_watcher = _Watcher()
_patches = contextlib.ExitStack()
_lock = threading.Lock()


@contextlib.contextmanager
def profile(name_file: Callable[[str], str] = _short_name) -> Iterator[Profile]:
    """Profile a block, in all threads. Print the result, or read its `lines` and `kernels`."""
    synchronize()
    found = Profile(name_file)
    with _lock:
        if not _watcher.profiles:
            _patches.enter_context(_watcher.watching())
        _watcher.profiles.append(found)
    try:
        yield found
        synchronize()
    finally:
        with _lock:
            _watcher.profiles.remove(found)
            if not _watcher.profiles:
                _patches.close()
