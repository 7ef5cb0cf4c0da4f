"""Times the vulkan and kompute back ends side by side, and CuPy where it is installed.

python benchmarks/backends.py [--side 8192]
"""

import argparse
import functools
import importlib.util
import operator
import statistics
import time

import numpy

import gpuarray
from gpuarray.runtime.stream import Data, Launch, Program

REPEATS = 7


def median_seconds(start, wait, function, count=20):
    """The time of one call, from the median batch. Each is launched alone, so that none are merged."""
    times = []
    for _ in range(2 + REPEATS):
        began = time.perf_counter()
        for _ in range(count):
            result = function()
            start()
        wait()
        times.append(time.perf_counter() - began)
    del result
    return statistics.median(times[2:]) / count


def measure(xp, side, start, wait):
    """Yield a label and a figure for each row. `start` launches what has been recorded, without waiting."""
    seconds = functools.partial(median_seconds, start, wait)

    def check(got, want):
        numpy.testing.assert_allclose(xp.asnumpy(got), want, rtol=1e-3)

    def chain(module, x):
        return module.sqrt(x * x + 2) / (1 + abs(x - 0.5))

    host = numpy.random.default_rng(0).random((side, side), numpy.float32)
    x, gigabytes = xp.array(host), host.nbytes / 1e9
    check(chain(xp, x)[-1], chain(numpy, host[-1]))
    yield "fused elementwise, GB/s", 2 * gigabytes / seconds(lambda: chain(xp, x))

    # keepdims leaves the total on the device; a scalar would wait for each launch.
    for label, axis in (("all", None), ("axis 1", 1), ("axis 0", 0)):
        check(x.sum(axis, keepdims=True), host.sum(axis, numpy.float64, keepdims=True))
        yield f"sum over {label}, GB/s", gigabytes / seconds(functools.partial(x.sum, axis, keepdims=True))

    half = side // 2
    corner = host[:half, :half].copy()
    matrix = xp.array(corner)
    check((matrix @ matrix)[-1], corner[-1] @ corner)
    yield f"matmul {half}³, TFLOP/s", 2 * half**3 / seconds(lambda: matrix @ matrix, 5) / 1e12

    # Products do not fuse with each other, so each step of this Markov chain is one launch.
    steps, transitions = 500, host[:32, :32] / host[:32, :32].sum(axis=1, keepdims=True)
    small = xp.array(transitions)

    def loop():
        return functools.reduce(operator.matmul, [small] * (steps + 1))

    check(loop(), numpy.linalg.matrix_power(transitions, steps + 1))
    yield "warm loop, µs a launch", seconds(loop, 2) / steps * 1e6
    yield "lone launch, µs", seconds(lambda: small + 1, 200) * 1e6
    yield "scalar read, µs", seconds(lambda: float(small.sum()), 200) * 1e6

    yield f"upload {host.nbytes >> 20} MiB, GB/s", gigabytes / seconds(lambda: xp.array(host), 1)
    yield f"download {host.nbytes >> 20} MiB, GB/s", gigabytes / seconds(lambda: xp.asnumpy(x), 1)


def replayed_launch(stream):
    """µs for each of 100 dependent launches in one plan: the back end's share of a warm loop."""
    kernel = "layout(local_size_x = 1) in; void main() { store32(1, 0u, load32(0, 0u) + parameter(0)); }"
    blocks = [stream.memory.allocate(256) for _ in range(2)]
    program = Program(
        stream, [Launch(kernel, (1, 1, 1), (k % 2, 1 - k % 2), [Data(0)]) for k in range(100)], 2
    )
    return median_seconds(lambda: None, stream.backend.wait, lambda: program.run(blocks, bytes(4)), 10) * 1e4


def measure_backend(name, side):
    with gpuarray.use_device(name) as device, gpuarray.settings(min_size=0, fallback="raise"):
        # What `idle()` does, less asking the driver whether the work has finished.
        rows = dict(measure(gpuarray, side, lambda: device.tape.runner.finish(), gpuarray.synchronize))
        rows["replayed launch, µs"] = replayed_launch(device.stream)
        gpuarray.trim_cache()
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--side", type=int, default=8192, help="of the square float32 array")
    side = parser.parse_args().side

    columns = {name: measure_backend(name, side) for name in ("vulkan", "kompute")}
    if importlib.util.find_spec("cupy"):
        import cupy

        columns["CuPy"] = dict(measure(cupy, side, lambda: None, cupy.cuda.Device().synchronize))
    print(gpuarray.devices()[0].product)
    print(f"{'':28}" + "".join(f"{name:>10}" for name in columns) + "  kompute/vulkan")
    for label, figure in columns["vulkan"].items():
        figures = "".join(f"{column.get(label, numpy.nan):10.1f}" for column in columns.values())
        print(f"{label:28}{figures}{columns['kompute'][label] / figure:10.2f}")


if __name__ == "__main__":
    main()
