"""An ensemble of Lorenz systems, integrated by fourth-order Runge-Kutta."""

SIZES = {
    "tiny": {"members": 501, "steps": 15},
    "small": {"members": 50_000, "steps": 30},
    "large": {"members": 3_000_000, "steps": 12},
}
RTOL = 1e-11


def inputs(rng, members, steps):
    return rng.normal([1, 1, 20], 2, (members, 3)), rng.uniform(24, 32, members), 0.005, steps


def run(np, state, rho, dt, steps):
    def slope(s):
        x, y, z = s[:, 0], s[:, 1], s[:, 2]
        return np.column_stack([10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z])

    centres = []
    for _ in range(steps):
        k1 = slope(state)
        k2 = slope(state + dt / 2 * k1)
        k3 = slope(state + dt / 2 * k2)
        k4 = slope(state + dt * k3)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        centres.append(state.mean(axis=0))
    return state, np.stack(centres), state.std(axis=0)
