"""Finds out which float instructions of a device give IEEE 754's results, which Vulkan does not say.

NVIDIA, for one, flushes float32 subnormals and divides inexactly, except that asking for round-to-even
cures `+ - * /`. So the probe runs with the same float controls as every other kernel.
"""

from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray

from ...backends.interface import Backend, Command, Submission
from .linker import instantiate, read

FLAGS = (
    "FUSED_FMA",
    "SUBNORMALS32",
    "COMPARES_SUBNORMALS32",
    "EXACT_DIVIDE32",
    "EXACT_SQRT32",
    "EXACT_DIVIDE64",
    "EXACT_SQRT64",
)
KERNEL = "kernels/probe.glsl"
_COUNT = 1024


def _operands(dtype: type) -> NDArray[Any]:
    """Rows a, b and c: random bits, with subnormals, specials and results that nearly tie among them."""
    info = numpy.finfo(dtype)
    digits, size = info.nmant + 1, info.bits // 8
    bits = numpy.random.PCG64(0).random_raw((3, _COUNT)).astype(f"u{size}")
    bits[:2, :128] &= 1 << info.bits - 1 | (1 << digits) - 1
    rows: NDArray[Any] = bits.view(dtype)
    specials = numpy.array([0, -0.0, 1, numpy.inf, -numpy.inf, numpy.nan, info.max, info.smallest_subnormal])
    rows[:2, 128:192] = numpy.reshape(numpy.meshgrid(specials, specials), (2, -1))
    for k in range(192, 704):
        # An odd `tie` with tie * b = a * 2^(digits + 1) + 1 is as near to a quotient as a tie can be.
        b = int(bits[1, k]) % 2**digits | 2 ** (digits - 1) | 1
        rows[:2, k] = pow(b, -1, 2 << digits) * b >> digits + 1, b
    # The roots of these nearly tie too.
    rows[2] = 1 + numpy.arange(_COUNT) * float(info.eps)
    return rows


def _expected(a: NDArray[Any], b: NDArray[Any], c: NDArray[Any], float64: bool) -> list[tuple[str, Any]]:
    """The flag and the right values of each row that the kernel writes."""
    width = 8 * a.itemsize
    rows = [("FUSED_FMA", (c - 1) ** 2), (f"EXACT_DIVIDE{width}", a / b)]
    rows += [(f"EXACT_SQRT{width}", numpy.sqrt(x)) for x in (a, c)]
    if width == 32:
        rows += [("SUBNORMALS32", x) for x in (a + b, a - b, a * b, numpy.floor(a), numpy.ceil(a))]
        rows += [("COMPARES_SUBNORMALS32", x) for x in (a < b, a == b)]
        if float64:
            rows += [
                ("SUBNORMALS32", c.astype(float) * 1e-40),
                ("COMPARES_SUBNORMALS32", a.astype(float) * 1e30),
            ]
    return rows


def _run(backend: Backend, pipeline: Any, table: NDArray[Any]) -> None:
    data = table.reshape(-1).view(numpy.uint8)
    slab = backend.allocate(len(data), False)
    backend.upload(slab, 0, data)
    recording = backend.record([Command(pipeline, (_COUNT // 128, 1, 1), 0, (0,), False)], 2)
    backend.replay(recording, numpy.array([slab.address], "<u8").view("<u4"), [slab], Submission())
    backend.download(slab, 0, data)
    backend.free(slab)


def probe(backend: Backend, build: Callable[[str], Any], float64: bool) -> list[str]:
    """The flags that hold. `build` makes a pipeline from a kernel that takes one buffer."""
    failed = set()
    for name, dtype in [("f32", numpy.float32), ("f64", numpy.float64)][: 1 + float64]:
        with numpy.errstate(all="ignore"):
            operands = _operands(dtype)
            flags, rows = zip(*_expected(operands[0], operands[1], operands[2], float64), strict=True)
            wanted = numpy.array(rows, dtype)
        table = numpy.concatenate([operands, numpy.zeros_like(wanted)])
        _run(backend, build(f"#define WIDTH {name[1:]}\n" + instantiate(read(KERNEL), {"T": name})), table)
        for flag, got, want in zip(flags, table[3:], wanted, strict=True):
            same = (got == want) & (numpy.signbit(got) == numpy.signbit(want))
            if not (same | numpy.isnan(got) & numpy.isnan(want)).all():
                failed.add(flag)
    return [flag for flag in FLAGS if flag not in failed]
