"""Prints each maths function's worst error against mpmath on the default device, as a Markdown table.

    python scripts/accuracy.py [--count N] [--jobs N]

mpmath is too slow for every sample, so NumPy's next wider type picks the worst, and mpmath measures those.
"""

import argparse
import itertools
import multiprocessing
import sys
from pathlib import Path

import numpy

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import maths

from gpuarray.runtime.devices import get_device

MEASURED = 20


def worst_error(name: str, dtype_name: str, count: int) -> str:
    dtype = numpy.dtype(dtype_name)
    if name not in (maths.COMPLEX if dtype.kind == "c" else maths.REAL):
        return ""
    operands = maths.samples(name, dtype, count // 50 if maths.needs_mpmath(name, dtype) else count)
    result = maths.on_device(name, operands)
    worst = maths.errors(name, operands, result, maths.reference(name, operands)).argsort()[-MEASURED:]
    operands = [x[worst] for x in operands]
    return f"{maths.errors(name, operands, result[worst], maths.exact(name, operands)).max():.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000, help="samples for each function and type")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    options = parser.parse_args()
    names = list(dict.fromkeys(maths.REAL + maths.COMPLEX))
    dtypes = ["float32", "float64", "complex64", "complex128"]
    with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
        cells = iter(pool.starmap(worst_error, itertools.product(names, dtypes, [options.count]), 1))
    print(f"{get_device()!r}\n\n| | {' | '.join(dtypes)} |\n|{'---|' * (1 + len(dtypes))}")
    for name in names:
        print(f"| `{name}` | {' | '.join(itertools.islice(cells, len(dtypes)))} |")


if __name__ == "__main__":
    main()
