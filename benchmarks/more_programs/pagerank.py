"""PageRank and label propagation over an edge list."""

import numpy

SIZES = {
    "tiny": {"nodes": 300, "edges": 3000, "iterations": 10},
    "small": {"nodes": 30_000, "edges": 400_000, "iterations": 15},
    "large": {"nodes": 1_000_000, "edges": 15_000_000, "iterations": 10},
}
RTOL = 1e-11


def inputs(rng, nodes, edges, iterations):
    sources = rng.integers(nodes, size=edges)
    targets = (nodes * rng.random(edges) ** 2).astype(numpy.int64)
    return sources, targets, nodes, iterations


def run(np, sources, targets, nodes, iterations):
    degree = np.bincount(sources, minlength=nodes)
    dangling = degree == 0
    rank = np.full(nodes, 1 / nodes)
    changes = []
    for _ in range(iterations):
        share = rank / np.maximum(degree, 1)
        arriving = np.bincount(targets, weights=share[sources], minlength=nodes)
        new = 0.15 / nodes + 0.85 * (arriving + rank[dangling].sum() / nodes)
        changes.append(float(np.abs(new - rank).sum()))
        rank = new
    labels = np.arange(nodes, dtype=np.int32)
    for _ in range(3):
        np.minimum.at(labels, targets, labels[sources])
    return rank, np.array(changes), labels
