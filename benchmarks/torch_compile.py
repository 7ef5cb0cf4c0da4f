"""Times the programs that `torch.compile` keeps on the GPU, beside gpuarray.

    python benchmarks/torch_compile.py [--size large] [--only NAME ...]

Compiling takes minutes the first time. `--only` lets several processes fill PyTorch's cache side by side.
"""

import argparse
import runpy
import statistics
import time
from pathlib import Path

import numpy
import torch
from measure_programs import measure, mismatch

import gpuarray

PROGRAMS = ("black_scholes", "game_of_life", "heat_2d", "nbody")
DEVICE = torch.accelerator.current_accelerator() or "cpu"


def measure_torch(program, inputs, repeats):
    """The median warm time, and the outputs."""
    run, times = program["run"], []
    compiled = torch.compile(torch.compiler.wrap_numpy(lambda *args: run(numpy, *args)))
    for _ in range(1 + repeats):
        args = [torch.tensor(x, device=DEVICE) if isinstance(x, numpy.ndarray) else x for x in inputs]
        torch.get_device_module().synchronize()
        start = time.perf_counter()
        outputs = compiled(*args)
        torch.get_device_module().synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]), [output.cpu().numpy() for output in outputs]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", choices=["tiny", "small", "large"], default="large")
    parser.add_argument("--only", nargs="+", default=PROGRAMS)
    options = parser.parse_args()
    print(f"{'ms':22}{'gpuarray':>10}{'torch':>10}")
    ratios = []
    for name in options.only:
        program = runpy.run_path(str(Path(__file__).parent / "programs" / f"{name}.py"))
        inputs = program["inputs"](numpy.random.default_rng(7), **program["SIZES"][options.size])
        torch.compiler.reset()
        theirs, want = measure_torch(program, inputs, 5)
        _, ours, got = measure(gpuarray, program, inputs, 5)
        ratios.append(theirs / ours)
        fault = mismatch(got, want, program["RTOL"]) or ""
        print(f"{name:22}{ours * 1e3:10.2f}{theirs * 1e3:10.2f}{ratios[-1]:9.2f}x  {fault}", flush=True)
    print(f"{statistics.geometric_mean(ratios):.2f}x torch.compile (geometric mean)")


if __name__ == "__main__":
    main()
