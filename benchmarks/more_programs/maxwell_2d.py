"""Maxwell's equations on a staggered grid, with a lossy medium and the field's energy over time."""

import numpy

SIZES = {
    "tiny": {"ny": 47, "nx": 61, "steps": 20},
    "small": {"ny": 400, "nx": 501, "steps": 60},
    "large": {"ny": 3001, "nx": 3500, "steps": 25},
}
RTOL = 1e-11


def inputs(rng, ny, nx, steps):
    return (
        rng.standard_normal((ny, nx)),
        rng.uniform(0.97, 1.0, (ny, nx)),
        numpy.sin(0.3 * numpy.arange(steps)),
    )


def run(np, hz, damping, source):
    ex, ey = np.zeros_like(hz), np.zeros_like(hz)
    energy = []
    for t in range(len(source)):
        ey[0, :] = source[t]
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
        hz *= damping
        if t % 5 == 0:
            energy.append(float((ex**2 + ey**2 + hz**2).sum()))
    return ex, ey, hz, np.array(energy)
