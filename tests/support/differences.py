"""Checks gradients against central differences of the same function, which NumPy computes."""

import numpy

import gpuarray
from gpuarray.nn import tree_map

STEP = 1e-6


def differences(function, arrays):
    gradients = [numpy.zeros_like(array) for array in arrays]
    for k, gradient in enumerate(gradients):
        for index in numpy.ndindex(gradient.shape):
            for sign in (1, -1):
                moved = [array.copy() for array in arrays]
                moved[k][index] += sign * STEP
                gradient[index] += sign * float(function(*moved)) / (2 * STEP)
    return gradients


def assert_gradients(function, *arrays, modules=(gpuarray, numpy)):
    """`function(np, *arrays)` gives an array, whose elements are weighted and summed."""
    with gpuarray.use_device("cpu"):
        shape = numpy.shape(function(numpy, *(array.copy() for array in arrays)))
        weights = numpy.random.default_rng(0).uniform(0.5, 1.5, shape)

        def total(*values):
            return (numpy.asarray(function(numpy, *values)) * weights).sum()

        value, wanted = total(*(array.copy() for array in arrays)), differences(total, arrays)
    for np in modules:
        both = gpuarray.value_and_grad(
            lambda *values, np=np: np.sum(function(np, *values) * weights), range(len(arrays))
        )
        got, gradients = tree_map(gpuarray.asnumpy, both(*map(gpuarray.array, arrays)))
        numpy.testing.assert_allclose(got, value, 1e-10, 1e-10)
        for gradient, want in zip(gradients, wanted, strict=True):
            numpy.testing.assert_allclose(gradient, want, 1e-6, 1e-7 * (1 + abs(value)), strict=True)


def distinct(seed, *shapes):
    """Values from 0.1 to 0.9, far enough apart that no step crosses a tie."""
    sizes = [int(numpy.prod(shape)) for shape in shapes]
    rng = numpy.random.default_rng(seed)
    values = 0.1 + 0.8 * (rng.permutation(sum(sizes)) + rng.uniform(0.2, 0.8, sum(sizes))) / max(
        1, sum(sizes)
    )
    pieces = numpy.split(values, numpy.cumsum(sizes)[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
