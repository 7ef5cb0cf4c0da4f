"""Convolution and the rectifier. They take traced arrays and ordinary ones alike."""

import operator
from typing import Any

import numpy

from ..autograd.tracing import VJP, as_operand, primitive
from ..trace.dtypes import is_real_float
from ..trace.layout import Shape
from . import convolution


def _relu_rule(y: Any, x: Any) -> list[VJP]:
    return [lambda g: numpy.where(y > 0, g, 0)]


@primitive(_relu_rule)
def relu(x: Any) -> Any:
    """`maximum(x, 0)`, whose slope at 0 is 0."""
    return numpy.maximum(as_operand(x), 0)


def _turned(x: Any) -> Any:
    return x.swapaxes(0, 1)


def _correlate_rule(y: Any, x: Any, w: Any, size: Shape, *options: Shape) -> list[VJP]:
    image, taps = x.shape[2:], w.shape[2:]
    return [
        lambda g: _spread(g, _turned(w), image, *options),
        lambda g: _turned(_match(_turned(g), x, taps, *options)),
    ]


def _spread_rule(x: Any, y: Any, w: Any, size: Shape, *options: Shape) -> list[VJP]:
    image, taps = y.shape[2:], w.shape[2:]
    return [
        lambda g: _correlate(g, _turned(w), image, *options),
        lambda g: _match(_turned(y), g, taps, *options),
    ]


def _match_rule(w: Any, y: Any, x: Any, size: Shape, *options: Shape) -> list[VJP]:
    return [
        lambda g: _turned(_correlate(x, _turned(g), y.shape[2:], *options)),
        lambda g: _spread(_turned(y), g, x.shape[2:], *options),
    ]


_correlate = primitive(_correlate_rule)(convolution.correlate)
_spread = primitive(_spread_rule)(convolution.spread)
_match = primitive(_match_rule)(convolution.match)


def _pair(name: str, option: str, value: Any, least: int) -> Shape:
    try:
        pair = tuple(map(operator.index, value if isinstance(value, tuple | list) else (value, value)))
    except TypeError:
        raise TypeError(f"{name}: {option} must be an integer or a pair of them, not {value!r}") from None
    if len(pair) != 2 or min(pair) < least:
        raise ValueError(f"{name}: {option} must be one or two integers from {least} up, not {value!r}")
    return pair


def _operands(name: str, x: Any, weight: Any, bias: Any, axes: tuple[str, str]) -> tuple[Any, Any, Any]:
    x, weight = as_operand(x), as_operand(weight)
    shapes = f"x has shape {x.shape} and weight has shape {weight.shape}"
    if x.ndim not in (3, 4):
        raise ValueError(f"{name}: x must be ([batch,] channels, height, width), but {shapes}")
    if weight.ndim != 4 or 0 in weight.shape[2:]:
        raise ValueError(f"{name}: weight must be ({axes[0]}, {axes[1]}, height, width), but {shapes}")
    taken, given = (weight.shape[axes.index(side)] for side in ("in", "out"))
    if x.shape[-3] != taken:
        raise ValueError(f"{name}: weight takes {taken} channels, but x has {x.shape[-3]}: {shapes}")
    if not is_real_float(numpy.promote_types(x.dtype, weight.dtype)):
        raise TypeError(f"{name}: x is {x.dtype} and weight is {weight.dtype}, but it takes real floats")
    if bias is not None and (bias := as_operand(bias)).shape != (given,):
        raise ValueError(
            f"{name}: bias has shape {bias.shape}, but weight, of shape {weight.shape}, needs {(given,)}"
        )
    return x, weight, bias


def _spans(weight: Any, dilation: Shape) -> Shape:
    return tuple((taps - 1) * d + 1 for taps, d in zip(weight.shape[2:], dilation, strict=True))


def _convolve(operation: Any, x: Any, weight: Any, bias: Any, *options: Shape) -> Any:
    result = operation(x, weight, *options) if x.ndim == 4 else operation(x[None], weight, *options)[0]
    return result if bias is None else result + bias[:, None, None]


def conv2d(
    x: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1
) -> Any:
    """Cross-correlate images ([batch,] in, height, width) with weights (out, in, height, width).

    Each option is an integer, or one for the height and one for the width. `padding` is how many zeros go
    on both sides; "same" adds what makes the result 1 / stride of the size, and "valid" none.
    """
    x, weight, bias = _operands("conv2d", x, weight, bias, ("out", "in"))
    stride, dilation = _pair("conv2d", "stride", stride, 1), _pair("conv2d", "dilation", dilation, 1)
    axes = list(zip(x.shape[-2:], _spans(weight, dilation), stride, strict=True))
    if isinstance(padding, str) and padding == "same":
        added = [max(0, (n - 1) // s * s + span - n) for n, span, s in axes]
    else:
        is_valid = isinstance(padding, str) and padding == "valid"
        added = [2 * p for p in _pair("conv2d", "padding", 0 if is_valid else padding, 0)]
    size = tuple((n + extra - span) // s + 1 for (n, span, s), extra in zip(axes, added, strict=True))
    if min(size) < 1:
        raise ValueError(
            f"conv2d: weight, of shape {weight.shape}, spans {_spans(weight, dilation)}, which does not fit "
            f"in x, of shape {x.shape}, with padding {padding}"
        )
    before = tuple(extra // 2 for extra in added)
    return _convolve(_correlate, x, _turned(weight), bias, size, stride, before, dilation)


def conv_transpose2d(
    x: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    dilation: Any = 1,
) -> Any:
    """The transpose of `conv2d` with the same options, for weights (in, out, height, width).

    Several sizes of image give one size under a stride. `output_padding` adds to the smallest of them.
    """
    name = "conv_transpose2d"
    x, weight, bias = _operands(name, x, weight, bias, ("in", "out"))
    stride, dilation = _pair(name, "stride", stride, 1), _pair(name, "dilation", dilation, 1)
    padding, extra = _pair(name, "padding", padding, 0), _pair(name, "output_padding", output_padding, 0)
    if any(e >= max(s, d) for e, s, d in zip(extra, stride, dilation, strict=True)):
        raise ValueError(f"{name}: output_padding {extra} must be under the stride {stride} or the dilation")
    axes = zip(x.shape[-2:], stride, _spans(weight, dilation), padding, extra, strict=True)
    size = tuple((n - 1) * s + span - 2 * p + e for n, s, span, p, e in axes)
    if min(size) < 1:
        raise ValueError(
            f"{name}: padding {padding} leaves nothing of x, of shape {x.shape}, "
            f"under weight, of shape {weight.shape}"
        )
    return _convolve(_spread, x, weight, bias, size, stride, padding, dilation)
