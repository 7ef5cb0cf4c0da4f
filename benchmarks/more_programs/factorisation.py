"""Non-negative matrix factorisation by multiplicative updates, then recommendations, in float32."""

import numpy

SIZES = {
    "tiny": {"users": 71, "items": 53, "rank": 6, "iterations": 10},
    "small": {"users": 900, "items": 700, "rank": 20, "iterations": 15},
    "large": {"users": 12_000, "items": 6000, "rank": 32, "iterations": 6},
}
RTOL = 1e-4


def inputs(rng, users, items, rank, iterations):
    ratings, w, h = (
        rng.random(shape, numpy.float32) for shape in ((users, items), (users, rank), (rank, items))
    )
    return ratings * (ratings > 0.7), w, h, iterations


def run(np, ratings, w, h, iterations):
    errors = []
    for _ in range(iterations):
        h *= (w.T @ ratings) / (w.T @ w @ h + 1e-6)
        w *= (ratings @ h.T) / (w @ (h @ h.T) + 1e-6)
        errors.append(float(np.sqrt(np.mean((ratings - w @ h) ** 2))))
    scores = np.where(ratings > 0, -np.inf, w @ h)
    return w, h, np.array(errors), scores.max(axis=1)
