"""The profiler: what fused, what ran on the host and why, and what was copied, by source line."""

import contextlib
import dataclasses
import linecache
import os
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..core.control import synchronize
from ..routines.printing import readable_size
from ..runtime.events import Listener, added, listeners
from ..runtime.frames import users_line
from ..trace.node import Node
from ..trace.ops import Call

Place = tuple[str, int]  # a file and a line number

MAX_KERNELS_LISTED = 10
MAX_SOURCE_WIDTH = 60
MAX_ADVICE = 3
MIN_ADVICE_SECONDS = 1e-4
# About what a discrete card takes.
TRANSFER_SPEED, WAIT_SECONDS = 1e10, 30e-6


@dataclasses.dataclass
class Line:
    operations: int = 0  # recorded for the device
    seconds: float = 0.0  # its share, by operations, of each kernel that it is part of
    uploads: int = 0
    upload_bytes: int = 0
    downloads: int = 0
    download_bytes: int = 0
    loans: int = 0  # times that a library or a NumPy array took a large array from the device
    loan_bytes: int = 0
    fallbacks: Counter[tuple[str, str]] = dataclasses.field(default_factory=Counter)  # by function and reason

    @property
    def transfer_seconds(self) -> float:
        """An estimate, by which lines are ranked."""
        return (self.upload_bytes + self.download_bytes) / TRANSFER_SPEED + self.downloads * WAIT_SECONDS

    @property
    def advice(self) -> str | None:
        moved = readable_size(self.upload_bytes + self.download_bytes)
        if self.fallbacks:
            (function, _), _ = self.fallbacks.most_common(1)[0]
            return f"{function} moves {moved} to run on the host; write it with functions that have kernels"
        if self.loans:
            return f"{moved} moves for other code; do its work in NumPy's functions, or --include its package"
        if self.uploads > 1:
            return f"{moved} goes up in {self.uploads:,} uploads; if that is one array, copy it once with np.array"
        if self.downloads > 1:
            return f"it waits {self.downloads:,} times; keep results as arrays, by keepdims=True, until later"
        return None


@dataclasses.dataclass
class Kernel:
    kind: str  # "fused", or the name of a hand-written one
    places: tuple[Place, ...]
    operations: int  # fused into it
    launches: int = 0
    seconds: float = 0.0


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

    def __init__(self, name_file: Callable[[str], str]) -> None:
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

    def _advice(self) -> list[str]:
        costs = {place: line.transfer_seconds for place, line in self.lines.items() if line.advice}
        places = sorted(costs, key=costs.__getitem__, reverse=True)[:MAX_ADVICE]
        rows = [
            f"{self._where([x])}: {self.lines[x].advice}" for x in places if costs[x] >= MIN_ADVICE_SECONDS
        ]
        return ["What would gain most:", *rows] * bool(rows)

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
        fallbacks += [
            f"{self._where([place])}: other code took an array to the host: {_transfers(line.loans, line.loan_bytes)}"
            for place, line in sorted(self.lines.items())
            if line.loans
        ]
        tables = self._by_line() * bool(lines), self._by_kernel() * bool(kernels)
        parts = [[summary], *tables, fallbacks, self._advice()]
        return "\n\n".join("\n".join(part) for part in parts if part)

    __repr__ = __str__


class _Watcher(Listener):
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._places: weakref.WeakKeyDictionary[Node, Place] = weakref.WeakKeyDictionary()

    def recorded(self, node: Node) -> None:
        place = self._places[node] = users_line()
        self._profile.lines[place].operations += 1

    def uploaded(self, nbytes: int) -> None:
        line = self._profile.lines[users_line()]
        line.uploads, line.upload_bytes = line.uploads + 1, line.upload_bytes + nbytes

    def downloaded(self, nbytes: int) -> None:
        line = self._profile.lines[users_line()]
        line.downloads, line.download_bytes = line.downloads + 1, line.download_bytes + nbytes

    def lent(self, nbytes: int) -> None:
        line = self._profile.lines[users_line()]
        line.loans, line.loan_bytes = line.loans + 1, line.loan_bytes + nbytes

    def fell_back(self, function: str, reason: str) -> None:
        self._profile.lines[users_line()].fallbacks[function, reason] += 1

    def launched(self, source: str, nodes: list[Node], seconds: float) -> None:
        operations = Counter(self._places.get(node) or users_line() for node in nodes)
        kind = nodes[0].op.name if nodes and isinstance(nodes[0].op, Call) else "fused"
        places, total = tuple(sorted(operations)), len(nodes)
        kernel = self._profile._kernels.setdefault((source, places, total), Kernel(kind, places, total))
        kernel.launches, kernel.seconds = kernel.launches + 1, kernel.seconds + seconds
        for place, count in (operations or Counter([users_line()])).items():
            self._profile.lines[place].seconds += seconds * count / (total or 1)


@contextlib.contextmanager
def profile(name_file: Callable[[str], str] = os.path.basename) -> Iterator[Profile]:
    """Profile a block, in all threads. Print the result, or read its `lines` and `kernels`."""
    synchronize()
    with added(listeners, _Watcher(found := Profile(name_file))):
        yield found
        synchronize()
