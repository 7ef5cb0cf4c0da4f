# The generator is made in the first run, which only warms up.
SEEDED = "g = globals().get('g') or np.random.default_rng(0); g."

CASES = {
    "seeded random": SEEDED + "random(n)",
    "seeded random float32": SEEDED + "random(n, dtype=numpy.float32)",
    "seeded uniform": SEEDED + "uniform(-1, 1, n)",
    "seeded integers": SEEDED + "integers(0, 1000, n)",
    "seeded standard_normal": SEEDED + "standard_normal(n)",
    "seeded standard_normal float32": SEEDED + "standard_normal(n, dtype=numpy.float32)",
    "seeded normal": SEEDED + "normal(1, 2, n)",
    "random.rand": "np.random.rand(n)",
    "random.random": "np.random.random(n)",
    "random.random_sample": "np.random.random_sample(n)",
    "random.standard_normal": "np.random.standard_normal(n)",
    "random.randn": "np.random.randn(n)",
    "random.randint": "np.random.randint(0, 1000, n)",
    "random.choice": "np.random.choice(x, n)",
    "random.choice with p": "np.random.choice(n, n, p=x / x.sum())",
    "random.permutation": "np.random.permutation(n)",
    "random.shuffle": "np.random.shuffle(x)",
    **{
        f"random.{name}": f"np.random.{name}({arguments}size=n)"
        for arguments, names in {
            "": "exponential standard_exponential lognormal laplace logistic gumbel rayleigh standard_cauchy",
            "2.5, ": "weibull pareto power gamma standard_gamma chisquare standard_t poisson",
            "0.3, ": "geometric",
            "2, 5, ": "uniform normal beta f",
            "20, 0.3, ": "binomial negative_binomial",
            "0, 1, 3, ": "triangular",
        }.items()
        for name in names.split()
    },
}
