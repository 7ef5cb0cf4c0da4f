"""Explicit finite-difference heat equation on a plate, updated in place."""

SIZES = {
    "tiny": {"ny": 53, "nx": 71, "steps": 25},
    "small": {"ny": 500, "nx": 600, "steps": 50},
    "large": {"ny": 4000, "nx": 4000, "steps": 20},
}
RTOL = 1e-12


def inputs(rng, ny, nx, steps):
    u = rng.uniform(15.0, 25.0, (ny, nx))
    u[ny // 3 : ny // 2, nx // 4 : nx // 2] = 300.0
    return u, 0.2, steps


def run(np, u, alpha, steps):
    for _ in range(steps):
        laplacian = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        u[1:-1, 1:-1] += alpha * laplacian
        # Hot top, cold bottom, insulated sides.
        u[0, :] = 100.0
        u[-1, :] = 0.0
        u[:, 0] = u[:, 1]
        u[:, -1] = u[:, -2]
    flux = -np.diff(u, axis=0).mean(axis=1)
    return u, flux
