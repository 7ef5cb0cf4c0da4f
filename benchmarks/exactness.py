"""What NumPy's exact arithmetic costs: one kernel per row, reading two arrays and writing one.

python benchmarks/exactness.py [elements]
"""

import dataclasses
import sys
import time

import numpy

from gpuarray.runtime.compiler.linker import instantiate
from gpuarray.runtime.devices import Device, get_device
from gpuarray.runtime.stream import Launch, Program, grid

# Four operations each, of v, x, y and a scalar s.
ARITHMETIC = "v = add_T(multiply_T(subtract_T(multiply_T(v, y), x), s), y);"
RELU = "v = maximum_T(add_T(multiply_T(subtract_T(v, x), s), y), zero_T());"
ROOTS = "v = sqrt_T(add_T(divide_T(v, s), multiply_T(y, y)));"
CHAINS = {
    "one add": "v = add_T(x, y);",
    "32 of + - *": ARITHMETIC * 8,
    "64 of + - *": ARITHMETIC * 16,
    "32 with 8 maximum": RELU * 8,
    "32 with 2 each of maximum, /, sqrt": (ARITHMETIC * 2 + RELU + ROOTS) * 2,
}
KERNEL = """
layout(local_size_x = 256) in;
T chain(T x, T y) { T v = x, s = from_top_word_T(parameter(1)); CHAIN return v; }
#define lane(k) to_bits_T(chain(from_bits_T(x.k), from_bits_T(y.k)))
void main() {
    uint i = group_index() * 256u + gl_LocalInvocationID.x;
    if (i >= parameter(0)) return;
    uvec4 x = load128(0, i), y = load128(1, i);
    store128(2, i, uvec4(LANES));
}
"""
LANES = {"f32": "lane(x), lane(y), lane(z), lane(w)", "f64": "lane(xy), lane(zw)"}
REPEATS = 10


def bare(chain):
    for name in ("add", "subtract", "multiply", "divide", "sqrt"):
        chain = chain.replace(f"{name}_T", f"quick_{name}_T")
    return chain.replace("maximum_T", "max")


def gigabytes_a_second(stream, name, chain, blocks, nbytes):
    kernel = instantiate(KERNEL.replace("CHAIN", chain).replace("LANES", LANES[name]), {"T": name})
    launch = Launch(kernel, grid(nbytes // 4096), (0, 1, 2), (nbytes // 16, 0x3FE12345))
    program, times = Program(stream, [launch] * REPEATS, 3), []
    for _ in range(4):
        start = time.perf_counter()
        program.run(blocks)
        stream.backend.wait()
        times.append(time.perf_counter() - start)
    return 3 * nbytes * REPEATS / min(times) / 1e9


def main(count=2**26):
    default = get_device()
    print(f"{default.product}, GB/s; half of the data is zeros")
    data = numpy.maximum(numpy.random.default_rng(0).standard_normal(count, numpy.float32), 0)
    for title, name, changes, variants in (
        ("float32: bare, exact", "f32", {}, (bare, str)),
        ("float32 without RoundingModeRTE: bare, exact", "f32", {"rounds_to_even": ()}, (bare, str)),
        ("float64 in hardware", "f64", {}, (str,)),
        ("float64 in software", "f64", {"float64": False, "int64": False}, (str,)),
    ):
        device = Device(default.name, default.adapter)
        device.capabilities = dataclasses.replace(default.capabilities, **changes)
        values = (data if name == "f32" else data[: count // 2].astype(float)).view(numpy.uint8)
        blocks = [device.stream.upload(values) for _ in range(3)]
        print(title)
        for label, chain in CHAINS.items():
            speeds = [
                gigabytes_a_second(device.stream, name, f(chain), blocks, len(values)) for f in variants
            ]
            print(f"  {label:36}", *(f"{speed:7.0f}" for speed in speeds))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
