"""Training: gradients, convolution and loss scaling."""

from ..autograd.gradients import grad, value_and_grad
from ..autograd.tracing import NoDerivativeError, stop_gradient
from ..autograd.trees import tree_map
from .layers import conv2d, conv_transpose2d, relu
from .scaling import LossScale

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
