"""Acoustic waves in three dimensions, with a fourth-order stencil, a point source and a receiver line."""

import numpy

SIZES = {
    "tiny": {"n": 17, "steps": 12},
    "small": {"n": 70, "steps": 30},
    "large": {"n": 301, "steps": 16},
}
RTOL = 1e-5


def inputs(rng, n, steps):
    speed = (1.0 + 0.2 * rng.random((n, n, n), dtype=numpy.float32)).astype(numpy.float32)
    return speed, 0.25, steps


def run(np, speed, dt, steps):
    n = len(speed)
    factor = (speed[2:-2, 2:-2, 2:-2] * dt) ** 2
    previous, current = np.zeros_like(speed), np.zeros_like(speed)
    traces = np.zeros((steps, n), dtype=speed.dtype)
    c = slice(2, -2)
    for step in range(steps):
        near = current[1:-3, c, c] + current[3:-1, c, c] + current[c, 1:-3, c] + current[c, 3:-1, c]
        near += current[c, c, 1:-3] + current[c, c, 3:-1]
        far = current[:-4, c, c] + current[4:, c, c] + current[c, :-4, c] + current[c, 4:, c]
        far += current[c, c, :-4] + current[c, c, 4:]
        laplacian = 4 / 3 * near - far / 12 - 7.5 * current[c, c, c]
        previous[c, c, c] = 2 * current[c, c, c] - previous[c, c, c] + factor * laplacian
        previous, current = current, previous
        current[n // 2, n // 2, n // 2] += float(numpy.sin(0.7 * step))
        traces[step] = current[n // 2, n // 2 + 1]
    return current, traces
