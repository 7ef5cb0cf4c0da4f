"""All shortest paths by Floyd and Warshall, then an LU factorisation: loops over rows and columns."""

import numpy

SIZES = {"tiny": {"n": 41}, "small": {"n": 250}, "large": {"n": 1000}}
RTOL = 1e-10


def inputs(rng, n):
    return rng.integers(1, 1000, (n, n), dtype=numpy.int32), rng.random((n, n)) + n * numpy.eye(n)


def run(np, distance, matrix):
    n = len(distance)
    for k in range(n):
        distance[:] = np.minimum(distance, distance[:, k, None] + distance[k, :])
    for k in range(n // 4):
        matrix[k + 1 :, k] /= matrix[k, k : k + 1]
        matrix[k + 1 :, k + 1 :] -= np.outer(matrix[k + 1 :, k], matrix[k, k + 1 :])
    return distance, matrix
