"""Draws docs/performance.svg from the programs' tables in docs/performance.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
# A program, then gpuarray's time, CuPy's and their ratio, at the large and the small size.
ROW = re.compile(r"^\| (\w+) \|[^|]+\|[^|]+\| ([\d.]+) \|[^|]+\|[^|]+\| ([\d.]*) ?\|", re.MULTILINE)


def main():
    found = ROW.findall((DOCS / "performance.md").read_text(encoding="utf-8"))
    rows = sorted((float(large), float(small or "nan"), name) for name, large, small in found)
    large, small, names = zip(*rows, strict=True)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gpuarray", "font.size": 9})
    figure, axes = plt.subplots(figsize=(7, 6), layout="constrained")
    axes.barh(names, [ratio - 1 for ratio in large], left=1, color="#4878a8", label="large")
    axes.plot(small, names, "o", color="#e08020", markersize=4, label="small")
    axes.axvline(1, color="black", linewidth=0.8)
    ticks = [0.5, 1, 2, 4, 8, 16, 32, 64]
    axes.set(xscale="log", xlabel="speed, as a multiple of CuPy's", ymargin=0.01)
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.legend(loc="lower right")
    figure.savefig(DOCS / "performance.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
