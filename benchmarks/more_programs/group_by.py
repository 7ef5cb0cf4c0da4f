"""Per-group statistics of a sales table, a ranking, and standard scores within each group."""

import numpy

SIZES = {
    "tiny": {"rows": 2500, "groups": 30},
    "small": {"rows": 400_000, "groups": 500},
    "large": {"rows": 20_000_000, "groups": 20_000},
}
RTOL = 1e-9


def inputs(rng, rows, groups):
    keys = rng.integers(groups, size=rows) * 37 + 1000
    return keys, rng.lognormal(2.0, 0.7, rows), rng.integers(1, 9, rows).astype(numpy.int32)


def run(np, keys, price, quantity):
    names, group = np.unique(keys, return_inverse=True)
    revenue = price * quantity
    count = np.bincount(group)
    mean = np.bincount(group, weights=revenue) / count
    deviation = revenue - mean[group]
    spread = np.sqrt(np.bincount(group, weights=deviation**2) / (count - 1))
    score = deviation / spread[group]
    unusual = np.flatnonzero(np.abs(score) > 3)
    order = np.argsort(-mean * count)
    share = np.cumsum((mean * count)[order]) / revenue.sum()
    return names[order], mean, spread, score, unusual, share
