"""`einsum`. Operands are always contracted in pairs, whatever `optimize` says."""

import itertools
import math
import operator
import string
from typing import Any, NamedTuple

import numpy

from ...core import recording
from ...core.array import GPUArray
from ...core.base import view_of
from ...core.transfer import as_host
from ...dispatch import implements, leave_small
from ...dispatch.arguments import check_out, deliver
from ...trace.dtypes import DType, LeftToHost, glsl_type
from ...trace.layout import Layout, Shape, common_order, dense, layout_of, named_order
from ..manipulation.views import metadata_of
from .products import as_dtype, factors, matrix_product, sum_of_products

# Letters are numbered as in NumPy's sublists, and the axes of an ellipsis from -1 backwards.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase
# NumPy's memory order is worked out on an array with two elements along each axis.
MAX_ORDERED_LABELS = 16

Extents = dict[int, int]


class _Term(NamedTuple):
    array: GPUArray
    labels: Shape  # one for each axis

    def layout(self, labels: Shape, extents: Extents | None = None) -> Layout:
        """With these axes. A repeated label is a diagonal; a missing one has extent 1, or else is broadcast."""
        shape, strides = dict.fromkeys(labels, 1), dict.fromkeys(labels, 0)
        for label, extent, stride in zip(self.labels, self.array.shape, self.array.strides, strict=True):
            if extent > 1:
                shape[label] = extent
                strides[label] += stride
        return layout_of(
            self.array.dtype, tuple((extents or shape)[x] for x in labels), tuple(strides.values())
        )

    def view(self, labels: Shape) -> GPUArray:
        return view_of(self.array, self.layout(labels))

    def in_memory_order(self, labels: set[int]) -> Shape:
        return tuple(self.labels[axis] for axis in self.array._layout.order if self.labels[axis] in labels)


def _sublist(text: str) -> list[Any]:
    return [... if x == "." else _LETTERS.index(x) for x in text.replace(" ", "").replace("...", ".")]


def _expanded(sublist: Any, spread: int) -> Shape:
    return tuple(
        x for item in sublist for x in (range(-spread, 0) if item is ... else [operator.index(item)])
    )


def _parse(arguments: tuple[Any, ...], arrays: list[GPUArray]) -> tuple[list[_Term], Shape]:
    if isinstance(arguments[0], str | bytes):
        text = arguments[0] if isinstance(arguments[0], str) else arguments[0].decode()
        inputs, arrow, rest = text.partition("->")
        sublists, output = [_sublist(one) for one in inputs.split(",")], _sublist(rest) if arrow else None
    else:
        sublists, output = list(arguments[1::2]), arguments[-1] if len(arguments) % 2 else None
    terms = [_Term(x, _expanded(one, x.ndim + 1 - len(one))) for x, one in zip(arrays, sublists, strict=True)]
    labels = [label for term in terms for label in term.labels]
    if output is None:
        output = [..., *sorted(label for label in labels if label >= 0 and labels.count(label) == 1)]
    return terms, _expanded(output, -min([0, *labels]))


def _extents(terms: list[_Term]) -> Extents:
    extents: Extents = {}
    for place, (array, labels) in enumerate(terms):
        own: Extents = {}
        for label, extent in zip(labels, array.shape, strict=True):
            known = extents[label] = extent if extents.get(label, 1) == 1 else extents[label]
            if own.setdefault(label, extent) != extent or extent not in (1, known):
                name = _LETTERS[label] if label >= 0 else "..."
                raise ValueError(
                    f"einsum: operand {place}, of shape {array.shape}, does not fit along '{name}'"
                )
    return extents


def _summed(term: _Term, wanted: set[int], dtype: DType) -> _Term:
    axes = tuple(axis for axis, label in enumerate(term.labels) if label not in wanted)
    if not axes:
        return term
    total = recording.reduce(numpy.add, as_dtype(term.array, dtype), axes, dtype)
    return _Term(total, tuple(label for label in term.labels if label in wanted))


def _contract(a: _Term, b: _Term, wanted: set[int], extents: Extents, dtype: DType) -> _Term:
    a, b = _summed(a, wanted.union(b.labels), dtype), _summed(b, wanted.union(a.labels), dtype)
    larger, shared = a if a.array.size >= b.array.size else b, set(a.labels) & set(b.labels)
    batch, summed = larger.in_memory_order(shared & wanted), larger.in_memory_order(shared - wanted)
    left, right = a.in_memory_order(set(a.labels) - shared), b.in_memory_order(set(b.labels) - shared)
    labels = batch + left + right
    if not (left and right and summed):
        axes = tuple(range(len(labels), len(labels) + len(summed)))
        return _Term(sum_of_products(a.view(labels + summed), b.view(labels + summed), axes, dtype), labels)
    stack, depth = [extents[x] for x in batch], math.prod(extents[x] for x in summed)
    rows = a.view(batch + left + summed).reshape(*stack, -1, depth)
    columns = b.view(batch + summed + right).reshape(*stack, depth, -1)
    return _Term(matrix_product(rows, columns, dtype).reshape([extents[x] for x in labels]), labels)


def _contract_all(terms: list[_Term], output: Shape, extents: Extents, dtype: DType) -> _Term:
    """Greedily: first the pair that shares an axis and frees the most memory."""

    def wanted(pair: tuple[int, int]) -> set[int]:
        return set(output).union(*(term.labels for k, term in enumerate(terms) if k not in pair))

    def cost(pair: tuple[int, int]) -> tuple[int, ...]:
        a, b = (set(terms[k].labels) for k in pair)
        first, second, result, work = (
            math.prod(map(extents.__getitem__, x)) for x in (a, b, (a | b) & wanted(pair), a | b)
        )
        return a.isdisjoint(b), result - first - second, work

    while len(terms) > 1:
        pair = min(itertools.combinations(range(len(terms)), 2), key=cost)
        # The operand with the result's fastest axis goes on the right, which may save a transposition.
        a, b = sorted((terms[k] for k in pair), key=lambda term: bool(output) and output[-1] in term.labels)
        product = _contract(a, b, wanted(pair), extents, dtype)
        terms = [*(term for k, term in enumerate(terms) if k not in pair), product]
    return _summed(terms[0], set(output), dtype)


def _order(order: Any, terms: list[_Term], output: Shape, extents: Extents) -> Shape:
    if order in ("A", "a"):
        order = "F" if all(term.array.flags.f_contiguous for term in terms) else "C"
    if order not in ("K", "k", None) or len(extents) > MAX_ORDERED_LABELS:
        return named_order(order, None, len(output))
    labels = (*output, *sorted(extents.keys() - set(output)))
    layouts = [term.layout(labels, extents) for term in terms]
    return tuple(axis for axis in common_order(layouts, layouts[0].shape) if axis < len(output))


def _with_lists(arguments: tuple[Any, ...]) -> tuple[tuple[Any, ...], range]:
    """The arguments with no GPUArray for a sublist, or NumPy would dispatch again, and the operands' places."""
    if arguments and isinstance(arguments[0], str | bytes):
        return arguments, range(1, len(arguments))
    places = range(0, len(arguments) - 1, 2)
    return tuple(x if k in places else as_host(x) for k, x in enumerate(arguments)), places


@implements(numpy.einsum, always=True)
def einsum(*arguments: Any, out: Any = None, optimize: Any = False, **options: Any) -> Any:
    arguments, places = _with_lists(arguments)
    arrays = factors(*(arguments[k] for k in places))
    # NumPy checks the syntax and the casts, and names the dtype, on operands of one element.
    samples, sample_out = list(arguments), None
    for k, array in zip(places, arrays, strict=True):
        glsl_type(array.dtype)
        samples[k] = numpy.zeros((1,) * array.ndim, array.dtype)
    if out is not None:
        check_out(out)
        sample_out = numpy.zeros((1,) * out.ndim, out.dtype)
    try:
        dtype = numpy.einsum(*samples, out=sample_out, optimize=optimize, **options).dtype
    except TypeError:
        raise LeftToHost("NumPy judges this cast, whose rule may depend on the extents") from None

    terms, output = _parse(arguments, arrays)
    extents = _extents(terms)
    shape = tuple(extents[label] for label in output)
    if len(terms) == 1 and len(output) == len(extents) and out is None:
        return terms[0].view(output)
    leave_small(math.prod(shape), *arrays)
    if out is not None:
        dtype = numpy.dtype(options.get("dtype") or numpy.result_type(dtype, *(x.dtype for x in arrays)))
    order = _order(options.get("order"), terms, output, extents)
    long = [tuple({x: n for x, n in zip(t.labels, t.array.shape, strict=True) if n > 1}) for t in terms]
    terms = [_Term(as_dtype(t.view(labels), dtype), labels) for t, labels in zip(terms, long, strict=True)]
    working = numpy.dtype(numpy.float32) if dtype == numpy.float16 and len(terms) != 2 else dtype
    result = _contract_all(terms, tuple(output[axis] for axis in order), extents, working).view(output)
    if out is not None:
        return deliver(numpy.broadcast_to(as_dtype(result, dtype), out.shape), out)
    return recording.copy(result, dense(dtype, shape, order))


@implements(numpy.einsum_path, always=True, scalar=False)
def einsum_path(*arguments: Any, **options: Any) -> Any:
    return numpy.einsum_path(*map(metadata_of, _with_lists(arguments)[0]), **options)
