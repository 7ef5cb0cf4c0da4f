"""Runs one NumPy program on the default device and on NumPy, and compares the two."""

import runpy
from pathlib import Path

import numpy
from measure_programs import measure, run_once

import gpuarray


def main():
    device = gpuarray.default_device()
    program = runpy.run_path(str(Path(__file__).parent / "programs" / "black_scholes.py"))
    options = 500_000 if device.kind in ("software", "cpu") else 8_000_000
    inputs = program["inputs"](numpy.random.default_rng(7), options=options)
    print(f"Black-Scholes prices and Greeks for {options:,} options, in float64")
    print(f"device      {device} ({device.product})")

    _, numpy_time, expected = measure(numpy, program, inputs, 2)
    first, warm, results = measure(gpuarray, program, inputs, 5)
    gpuarray.reset_stats()
    run_once(gpuarray, program, inputs)
    counts = gpuarray.stats()
    difference = max(
        abs(got - want).max() / abs(want).max() for got, want in zip(results, expected, strict=True)
    )

    print(f"NumPy       {numpy_time * 1e3:.1f} ms")
    print(
        f"gpuarray    {warm * 1e3:.1f} ms, {numpy_time / warm:.1f}x NumPy's speed (first run {first * 1e3:.0f} ms)"
    )
    print(f"difference  {difference:.1e} of the largest value, at most")
    print(f"kernels     {counts.launches} launched for {counts.operations} operations")
    if device.kind == "software":
        print("This device is a driver that runs on the processor. It shows the results, not a GPU's speed.")


if __name__ == "__main__":
    main()
