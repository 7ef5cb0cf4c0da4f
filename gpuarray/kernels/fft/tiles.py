"""How a Fourier transform is split into passes, and a pass into stages. The shape alone decides."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy

from ...trace.layout import Shape

# A length with a larger prime factor takes Bluestein's method.
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31)
RADICES = sorted({*range(2, 17), 18, 20, 24, 25, 32, *PRIMES}, reverse=True)
MAX_INVOCATIONS = 256
MIN_INVOCATIONS = 128
MAX_ELEMENTS = 34  # in one invocation's registers
MAX_LENGTH = 8192

# Costs, where moving the data once takes 1. Memory is slower in short runs, listed here by their bytes.
RUN_COSTS = ((128, 1.0), (64, 1.2), (32, 2.2), (16, 3.0), (0, 4.0))
STAGE_COST = 0.08
LEVEL_COST = 0.015
# An invocation that holds more bytes than this leaves room for few others.
ROOMY_BYTES = 256
CROWDING_COST = 0.3


class Tile(NamedTuple):
    cost: float
    radices: Shape
    team: int  # invocations that share a line
    lines: int  # in a workgroup
    elements: int  # in an invocation


def is_smooth(n: int) -> bool:
    return math.prod(PRIMES) ** n.bit_length() % n == 0


def padded_length(least: int) -> int:
    """A quick length that is at least this."""
    odd = (3**a * 5**b for a in range(4) for b in range(3))
    return min(factor << ((least - 1) // factor).bit_length() for factor in odd)


def _factorings(n: int, most: int, count: int) -> Iterator[Shape]:
    if n == 1:
        yield ()
    for radix in RADICES:
        if radix <= most and n % radix == 0 and radix**count >= n:
            yield from ((radix, *rest) for rest in _factorings(n // radix, radix, count - 1))


def _tiles(length: int, itemsize: int, across: bool, shared_bytes: int) -> Iterator[Tile]:
    room = shared_bytes // (length * itemsize // 2)
    for radices in _factorings(length, length, 4) if length > 1 else [(1,)]:
        for team in {-(-length // (radix * rounds)) for radix in radices for rounds in (1, 2, 3, 4)}:
            held = [-(-length // (radix * team)) * radix for radix in radices]
            most = min(room, MAX_INVOCATIONS // team)
            if not most or max(held) > MAX_ELEMENTS:
                continue
            lines = min(most, max(-(-MIN_INVOCATIONS // team), RUN_COSTS[0][0] // itemsize if across else 1))
            if across:
                lines = 1 << lines.bit_length() - 1
            run = (lines if across else team) * itemsize
            cost = next(cost for least, cost in RUN_COSTS if run >= least)
            busy = team * lines / (-(-team * lines // 32) * 32)
            for radix, count in zip(radices, held, strict=True):
                levels = max(math.log2(radix), radix / 3 if radix in PRIMES else 0)
                cost += (STAGE_COST + LEVEL_COST * levels) * count * team / length / busy
            cost += CROWDING_COST * max(0, max(held) * itemsize / ROOMY_BYTES - 1)
            # Too few loads under way do not keep memory busy.
            cost += max(0, 1 - held[0] * itemsize / 64) / 2
            yield Tile(cost, radices, team, lines, max(held))


@functools.lru_cache(4096)
def best_tile(length: int, itemsize: int, across: bool, shared_bytes: int) -> Tile | None:
    """`across` says that neighbouring lines, and not a line's own elements, are neighbours in memory."""
    return min(_tiles(length, itemsize, across, shared_bytes), default=None)


def split(n: int, cost: Callable[[int], float]) -> Shape:
    """The cheapest lengths of passes whose product is the smooth `n`, given the cost of each."""
    divisors = [d for d in range(2, min(n, MAX_LENGTH) + 1) if n % d == 0 and cost(d) < math.inf]

    @functools.cache
    def best(rest: int) -> tuple[float, Shape]:
        choices = ((best(rest // d), d) for d in divisors if rest % d == 0)
        return min((((total + cost(d)), (*lengths, d)) for (total, lengths), d in choices), default=(0, ()))

    return tuple(sorted(best(n)[1], reverse=True)) or (1,)


@functools.lru_cache(256)
def paddings(tile: Tile, itemsize: int, across: tuple[bool, bool], shared_bytes: int) -> tuple[int, Shape]:
    """The lines' distance in shared memory and each trade's padding, for the fewest bank conflicts."""
    length, banks = math.prod(tile.radices), 256 // itemsize
    room = shared_bytes // (tile.lines * itemsize // 2)
    invocation = numpy.arange(max(banks, tile.team * tile.lines // banks * banks)).reshape(-1, banks)
    along = divmod(invocation, tile.team)
    places = [divmod(invocation, tile.lines)[::-1] if flag else along for flag in across]
    spans = list(itertools.accumulate(tile.radices, lambda a, b: a * b, initial=1))

    def conflicts(addresses: numpy.ndarray) -> int:
        bank = addresses % banks + banks * numpy.arange(len(addresses))[:, None]
        return int(numpy.bincount(bank.ravel(), minlength=bank.size).reshape(bank.shape).max(1).sum())

    def trade(stage: int, pitch: int, pad: int) -> tuple[int, int]:
        span, run = spans[stage], spans[stage + 1]
        (writer_line, writer), (reader_line, reader) = places[stage > 0], places[1]
        written = writer_line * pitch + writer // span * (run + pad) + writer % span
        return conflicts(written) + conflicts(reader_line * pitch + reader + reader // run * pad), pad

    def choose(pitch: int) -> tuple[int, int, Shape]:
        trades = [
            min(trade(stage, pitch, pad) for pad in range(min(banks, (pitch - length) * run // length + 1)))
            for stage, run in enumerate(spans[1:-1])
        ]
        return sum(count for count, _ in trades), pitch, tuple(pad for _, pad in trades)

    start = max(length, min(length + length // tile.radices[0], room - banks + 1))
    return min(map(choose, range(start, min(room + 1, start + (banks if tile.lines > 1 else 1)))))[1:]
