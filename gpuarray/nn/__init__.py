"""Training: gradients, convolution and loss scaling."""

# Importing these registers their derivatives.
from . import elementwise, indexing, products, reductions, shapes  # noqa: F401
from .gradients import grad, value_and_grad
from .layers import conv2d, conv_transpose2d, relu
from .scaling import LossScale
from .tracing import NoDerivativeError, stop_gradient
from .trees import tree_map

__all__ = [
    "LossScale",
    "NoDerivativeError",
    "conv2d",
    "conv_transpose2d",
    "grad",
    "relu",
    "stop_gradient",
    "tree_map",
    "value_and_grad",
]
