"""Expectation-maximisation for a mixture of Gaussians with diagonal covariances."""

SIZES = {
    "tiny": {"points": 301, "dims": 4, "components": 5, "iterations": 6},
    "small": {"points": 20_000, "dims": 6, "components": 8, "iterations": 8},
    "large": {"points": 700_000, "dims": 10, "components": 20, "iterations": 4},
}
RTOL = 1e-9


def inputs(rng, points, dims, components, iterations):
    centres = rng.uniform(-5, 5, (components, dims))
    x = centres[rng.integers(components, size=points)] + rng.standard_normal((points, dims))
    return x, centres + rng.standard_normal(centres.shape), iterations


def run(np, x, means, iterations):
    variances = np.ones_like(means)
    weights = np.full(len(means), 1 / len(means))
    likelihoods = []
    for _ in range(iterations):
        distances = ((x[:, None, :] - means) ** 2 / variances).sum(axis=2)
        log_p = np.log(weights) - 0.5 * (distances + np.log(2 * np.pi * variances).sum(axis=1))
        top = log_p.max(axis=1, keepdims=True)
        log_total = top + np.log(np.exp(log_p - top).sum(axis=1, keepdims=True))
        responsibility = np.exp(log_p - log_total)
        likelihoods.append(float(log_total.mean()))
        mass = responsibility.sum(axis=0)
        weights = mass / len(x)
        means = responsibility.T @ x / mass[:, None]
        variances = responsibility.T @ x**2 / mass[:, None] - means**2 + 1e-6
    return means, variances, weights, np.array(likelihoods)
