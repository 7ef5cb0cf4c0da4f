"""Where a draw's bits come from: NumPy's own PCG64 sequence, or a key that is used once."""

import functools
import itertools
import math
import struct
import threading
from collections.abc import Callable
from typing import Any

import numpy

from ...core import recording
from ...core.array import GPUArray
from ...core.base import current_node
from ...core.constructors import relayout
from ...core.transfer import to_host
from ...core.trees import Args, Keywords
from ...dispatch import current_tape, graph_of
from ...dispatch.arguments import from_numpy
from ...kernels.random import pcg64, ziggurat
from ...kernels.random.pcg64 import Draw, Job
from ...trace.dtypes import SCALARS, DType, LeftToHost, glsl_type
from ...trace.layout import Layout, dense
from ...trace.ops import Opcode
from ..tables import table

_WORD = numpy.dtype(numpy.uint32)
# Units of the sequence for each normal value, with room to spare over the 1.022 that it takes.
_UNITS_PER_NORMAL = 1.025
_MAX_UNITS = 2**32 - 2**20
_MANY_TAILS = 8000


def quietly(run: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """NumPy's draws give no warnings about their parameters' arithmetic."""
    with numpy.errstate(all="ignore"):
        return run(*args, **kwargs)


def _set_state(generator: Any, state: int, increment: int) -> None:
    numbers = {"state": state, "inc": increment}
    generator.state = {"bit_generator": "PCG64", "state": numbers, "has_uint32": 0, "uinteger": 0}


@functools.cache
def _multiplier() -> int:
    generator = numpy.random.PCG64(0)
    _set_state(generator, 1, 1)
    return generator.advance(1).state["state"]["state"] - 1


def _tables(normal: DType | None) -> Any:
    columns = () if normal is None else ziggurat.ziggurat(normal)[:3]
    bits = [column.view(f"u{column.itemsize}").astype(numpy.uint64) for column in columns]
    return numpy.concatenate([pcg64.jumps(_multiplier()), *bits])


class Exact:
    """NumPy's numbers. The generator is left as NumPy leaves it, and is not touched if a draw is refused."""

    def __init__(self, host: Any) -> None:
        self.host = host
        self.jumps = type(getattr(host, "bit_generator", None)) is numpy.random.PCG64

    def uniform(self, layout: Layout, start: Any = -0.0, spread: Any = 1.0) -> GPUArray:
        return self._real(Draw.UNIFORM, layout, start, spread)

    def normal(self, layout: Layout, start: Any = -0.0, spread: Any = 1.0) -> GPUArray:
        return self._real(Draw.NORMAL, layout, start, spread)

    def integers(self, layout: Layout, low: Any, most: Any) -> GPUArray:
        """From `low` to `low + most`."""
        if type(low) is not int or type(most) is not int:
            raise LeftToHost("each element's bounds change how much of the sequence it takes")
        if most == 0:
            return recording.full(current_tape(), layout, low)
        bits = 1 if layout.dtype.kind == "b" else min(8 * layout.dtype.itemsize, 32 if most < 2**32 else 64)
        threshold = 2**bits % (most + 1)
        numbers = struct.pack("<3Q", low % 2**64, most, threshold)
        return self._draw(Draw.INTEGER, layout, bits, 1 / (1 - threshold / 2**bits), threshold > 0, numbers)

    def _real(self, draw: Draw, layout: Layout, start: Any, spread: Any) -> GPUArray:
        if type(start) not in SCALARS or type(spread) not in SCALARS:
            return start + spread * self._real(draw, layout, -0.0, 1.0)
        numbers = struct.pack("<2d8x" if layout.dtype == numpy.float64 else "<f4xf12x", start, spread)
        rate = _UNITS_PER_NORMAL if draw is Draw.NORMAL else 1
        return self._draw(draw, layout, 8 * layout.dtype.itemsize, rate, rate > 1, numbers)

    def _draw(
        self, draw: Draw, layout: Layout, bits: int, rate: float, rejects: bool, numbers: bytes
    ) -> GPUArray:
        count, dtype = layout.size, layout.dtype
        # The margin covers a held-back half, and ten standard deviations of the rejections.
        units = count * rate + 10 * math.sqrt(count * rate * (rate - 1)) + 64
        if units > _MAX_UNITS:
            raise LeftToHost("kernels cannot index this much of the sequence")
        job = Job(draw, glsl_type(dtype), bits, count, math.ceil(units / pcg64.GROUP_UNITS), rejects)
        tables = table(_tables, dtype if draw is Draw.NORMAL else None)
        generator = self.host.bit_generator
        with generator.lock:
            before = generator.state
            state, increment = before["state"]["state"], before["state"]["inc"]
            held = int(bits < 64 and before["has_uint32"])
            first = state if held else (state * _multiplier() + increment) % 2**128
            data = (first | increment << 128).to_bytes(32, "little")
            data += struct.pack("<2I", held, before["uinteger"]) + numbers

            plan, last, tails = tables, count - 1 + held * 32 // bits, ()
            if rejects:
                plan = recording.call(pcg64.mark, dense(_WORD, (job.plan_words,)), [tables], job, data=data)
            # With many tails, the host works on those while the device writes.
            overlaps = job.max_tails >= _MANY_TAILS
            result = None if overlaps else recording.call(pcg64.write, layout, [tables, plan], job, data=data)
            if rejects:
                summary = to_host(plan[: pcg64.HEADER_WORDS + 4 * job.max_tails]).reshape(-1, 4)
                last, doubt, found, _ = summary[0].tolist()
                if doubt or last == pcg64.NOT_FOUND or found > job.max_tails:
                    raise LeftToHost("a rejection was too close to call")
                tails = summary[1 : 1 + found]
            if result is None:
                result = recording.call(pcg64.write, layout, [tables, plan], job, data=data)
                current_tape().runner.flush(current_node(result))
            if len(tails):
                _write_tails(result, plan, tails, job, data, numbers)
            if bits == 64 and not (rejects or before["has_uint32"] or before["uinteger"]):
                generator.advance(count)
            else:
                generator.state = _state_after(before, job, dtype, last, held)
        return result


def _write_tails(result: GPUArray, plan: GPUArray, tails: Any, job: Job, data: bytes, numbers: bytes) -> None:
    tape, dtype = current_tape(), result.dtype
    sizes = ziggurat.tails(tails.view(numpy.uint64)[:, 1], dtype)
    start, spread = numpy.frombuffer(numbers, dtype)[: 16 // dtype.itemsize : 8 // dtype.itemsize]
    # Always this long, so that the plan is the same.
    values = numpy.zeros(job.max_tails, dtype)
    with numpy.errstate(all="ignore"):
        values[: len(tails)] = start + spread * numpy.where(tails[:, 1], -sizes, sizes)
    recording.call_in_place(pcg64.write_tails, result, [from_numpy(tape, values), plan], job, data=data)


class _Spare(threading.local):
    @functools.cached_property
    def generator(self) -> Any:
        return numpy.random.Generator(numpy.random.PCG64(0))


_spare = _Spare()


def _state_after(before: dict[str, Any], job: Job, dtype: DType, last: int, held: int) -> dict[str, Any]:
    """Jump to the unit where the last attempt starts, and let NumPy make that one again."""
    again = _spare.generator
    generator = again.bit_generator
    generator.state = before
    word = last * job.bits // 32 - 2 * held
    if word >= 0:
        generator.advance(word // 2)
    if word > 0 and word % 2:
        again.random(dtype=numpy.float32)
    if job.draw is Draw.NORMAL:
        again.standard_normal(dtype=dtype)
    else:
        again.random(dtype=numpy.float64 if job.bits == 64 else numpy.float32)
    # Draws of 64 bits leave a held-back half where it is.
    return before | {"state": generator.state["state"]} if job.bits == 64 else generator.state


def _key_bytes(key: int) -> bytes:
    return (key % 2**128).to_bytes(16, "little")


def _numbered(run: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return quietly(run, Keyed(None, itertools.count().__next__), *args, **kwargs)


class Keyed:
    """Numbers that are a function of a key and the element's index, so they fuse and need no wait."""

    def __init__(self, host: Any, new_key: Callable[[], int]) -> None:
        self.host, self._new_key = host, new_key

    def draw(self, run: Callable[..., Any], args: Args, kwargs: Keywords) -> Any:
        """`run(self, *args, **kwargs)`. Its sequences are numbered, and those numbers are added to one new key."""
        graph, arrays = graph_of(run, functools.partial(_numbered, run), args, kwargs)
        if graph is None:
            first, numbers = functools.cache(self._new_key), itertools.count()
            return quietly(run, Keyed(self.host, lambda: first() + next(numbers)), *args, **kwargs)
        key, nodes = self._new_key(), list(graph.nodes)
        for k, (op, get, offsets, data) in enumerate(nodes):
            if op.name == "random":
                nodes[k] = op, get, offsets, _key_bytes(key + int.from_bytes(data[:16], "little")) + data[16:]
        return graph._replace(nodes=nodes).replay(current_tape(), arrays)

    def map(
        self,
        layout: Layout,
        function: str,
        *operands: Any,
        type: str = "f64",
        cost: int = 400,
        index: Any = None,
    ) -> GPUArray:
        """A function of glsl/lib/random.glsl, whose operands after the sequence have one type."""
        if index is None:
            index = relayout(recording.iota(current_tape(), layout.size, _WORD), dense(_WORD, layout.shape))
        types = ["u64", "u64", "u32", *[type] * len(operands)]
        key = struct.unpack("<2Q", _key_bytes(self._new_key()))
        return recording.record_map(
            layout, Opcode("random", function), [*key, index, *operands], types, cost=cost
        )

    def _in_pairs(self, layout: Layout, name: str, cost: int) -> GPUArray:
        """Two neighbours take their numbers from one block, which a kernel that takes both computes once."""
        tape, size, pair = current_tape(), layout.size, numpy.promote_types(layout.dtype, numpy.complex64)
        if size % 2:
            which = recording.iota(tape, size, _WORD)
            shape, index = which.shape, which >> 1
        else:
            shape, which = (size // 2, 2), recording.iota(tape, 2, _WORD)
            index = recording.iota(tape, size // 2, _WORD)[:, None]
        both = self.map(dense(pair, index.shape), f"random_{name}s_{layout.type}", cost=cost, index=index)
        opcode, types = Opcode("random_one", glsl_type(layout.dtype)), [glsl_type(pair), "u32"]
        return relayout(
            recording.record_map(dense(layout.dtype, shape), opcode, [both, which], types), layout
        )

    def _affine(self, values: GPUArray, start: Any, spread: Any) -> GPUArray:
        return values if start is None else start + spread * values

    def uniform(self, layout: Layout, start: Any = None, spread: Any = None) -> GPUArray:
        return self._affine(self._in_pairs(layout, "uniform", 48), start, spread)

    def normal(self, layout: Layout, start: Any = None, spread: Any = None) -> GPUArray:
        return self._affine(self._in_pairs(layout, "normal", 128), start, spread)

    def exponential(self, layout: Layout) -> GPUArray:
        return self._in_pairs(layout, "exponential", 72)

    def gamma(self, layout: Layout, shape: Any) -> GPUArray:
        return self.map(layout, f"random_gamma_{layout.type}", shape, type=glsl_type(layout.dtype))

    def integers(self, layout: Layout, low: Any, most: Any) -> GPUArray:
        wide = dense(numpy.dtype(numpy.uint64), layout.shape)
        if type(most) is int and most < 2**48:
            steps = self.map(wide, "random_small_integer", most + 1, 2**64 % (most + 1), type="u64", cost=72)
        else:
            steps = self.map(wide, "random_integer", most, type="u64", cost=72)
        operands = [steps, low % 2**64 if type(low) is int else low]
        return recording.record_map(layout, Opcode("add", "u64"), operands, ["u64", "u64"], "u64")
