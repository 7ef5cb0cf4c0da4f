"""Conway's Game of Life on a torus, tracking the population and each cell's age."""

import numpy

SIZES = {
    "tiny": {"rows": 59, "cols": 67, "generations": 20},
    "small": {"rows": 900, "cols": 1000, "generations": 40},
    "large": {"rows": 8000, "cols": 8000, "generations": 10},
}
RTOL = 0.0


def inputs(rng, rows, cols, generations):
    board = rng.integers(0, 100, (rows, cols), dtype=numpy.uint8) < 35
    return board.astype(numpy.uint8), generations


def run(np, board, generations):
    age = np.zeros_like(board)
    population = np.zeros(generations, dtype=np.int64)
    for generation in range(generations):
        neighbours = sum(
            np.roll(board, (dy, dx), axis=(0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx
        )
        alive = (neighbours == 3) | ((board == 1) & (neighbours == 2))
        board = alive.astype(np.uint8)
        age = (age + 1) * alive
        population[generation] = np.count_nonzero(alive)
    return board, age, population
