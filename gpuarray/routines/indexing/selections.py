"""What is done to `a[mask]` over all rows, with no wait and no compaction: see `core/selections.py`.

Each function gives NotImplemented to have the call made in the usual way, on resolved arrays.
"""

import itertools
from typing import Any

import numpy
from numpy import ndarray

from ...core.array import GPUArray
from ...core.base import covers_storage, current_node, is_addressable, is_writeable, tape_for
from ...core.constructors import snapshot
from ...core.context import composing
from ...core.errors import STRICT, error_mode
from ...core.operators import OPERATORS
from ...core.selections import Rows, Thunk, is_same, select_rows, selection_of
from ...dispatch import SELECTION_RULES, route
from ...trace.dtypes import GLSL_TYPES, SCALARS
from ...trace.table import UFUNCS, identity
from .advanced import spread_mask
from .masks import is_dense

# A longer chain is resolved, which bounds what its thunk holds.
MAX_DEPTH = 48

_BASIC = frozenset((int, slice, type(None), type(...)))
_OPERATORS = {
    method: form
    for method, (ufunc, form) in OPERATORS.items()
    if ufunc.__name__ in UFUNCS and ufunc.nout == 1
}
# With their numbers of arguments; more would be `out`.
_FUNCTIONS = {numpy.where: 3, numpy.clip: 3, ndarray.clip: 3, ndarray.astype: 2, ndarray.copy: 1}
_EXTREMES = {"max": numpy.maximum, "amax": numpy.maximum, "min": numpy.minimum, "amin": numpy.minimum}
_REDUCTIONS = {
    getattr(owner, name): name
    for owner in (numpy, ndarray)
    for name in ("sum", "mean", "var", "std", "any", "all", *_EXTREMES)
    if hasattr(owner, name)
}


def _is_on_device(value: Any) -> bool:
    return type(value) is GPUArray and current_node(value) is not None and is_addressable(value)


def _rows(a: Any, key: Any) -> tuple[GPUArray, GPUArray] | None:
    """For a key that starts with a mask and goes on with basic items: the mask, and a view of all rows."""
    mask, rest = (key[0], key[1:]) if type(key) is tuple and key else (key, ())
    if type(mask) is not GPUArray or mask._layout.type != "b8":
        return None
    if not (_is_on_device(a) and _is_on_device(mask)) or tape_for(mask) is not tape_for(a):
        return None
    shape = mask._layout.shape
    if (
        not shape
        or shape != a._layout.shape[: len(shape)]
        or (rest and not _BASIC.issuperset(map(type, rest)))
    ):
        return None
    view = a[(*[slice(None)] * len(shape), *rest)] if rest else a
    return (mask, view) if view._layout.size else None


def _compact(a: GPUArray, key: Any) -> GPUArray:
    return route(ndarray.__getitem__, "__getitem__", (a, key), {})


def _has_plain_rows(mask: GPUArray, view: GPUArray) -> bool:
    """Whether results over all rows will have the memory order of those over the selected ones."""
    axes = zip(view.shape[mask.ndim :], view.strides[mask.ndim :], strict=True)
    strides = [abs(stride) for extent, stride in axes if extent > 1]
    return all(outer > inner > 0 for outer, inner in itertools.pairwise(strides))


def _read(a: GPUArray, key: Any) -> Any:
    found = _rows(a, key)
    if found is None or not _has_plain_rows(*found) or not is_dense(*found):
        return NotImplemented
    mask, source = snapshot(found[0]), snapshot(a)
    key = (mask, *key[1:]) if type(key) is tuple else mask
    return select_rows(mask, source if found[1] is a else snapshot(found[1]), Thunk(_compact, source, key))


def _write(a: GPUArray, key: Any, value: Any) -> Any:
    found, rows = _rows(a, key), selection_of(value)
    if found is None or rows is None or not is_same(found[0], rows.mask):
        return NotImplemented
    mask, view = found
    if rows.whole._layout.shape != view._layout.shape or not view.flags.writeable:
        return NotImplemented
    return route(numpy.copyto, "copyto", (view, rows.whole, "unsafe", spread_mask(mask, view)), {})


def _elementwise(run: Any, args: tuple[Any, ...], first: Rows, in_place: bool) -> Any:
    mask, rank = first.mask, len(first.whole._layout.shape)
    wholes, operands = [], []
    for arg in args:
        if rows := selection_of(arg):
            if (
                not is_same(rows.mask, mask)
                or len(rows.whole._layout.shape) != rank
                or rows.thunk.depth >= MAX_DEPTH
            ):
                return NotImplemented
            wholes.append(rows.whole)
            operands.append(rows.thunk)
            continue
        if type(arg) is GPUArray and arg.ndim <= rank - mask.ndim and arg.dtype in GLSL_TYPES:
            arg = arg.copy("K")  # it is the same for every row
        elif type(arg) not in SCALARS and arg is not None and not _is_numeric_dtype(arg):
            return NotImplemented
        wholes.append(arg)
        operands.append(arg)
    if in_place:
        if not (selection_of(args[0]) and is_writeable(args[0])):
            return NotImplemented
        wholes[0] = snapshot(wholes[0]) if covers_storage(wholes[0]) else wholes[0].copy("K")
    try:
        whole = run(*wholes)
    except Exception:
        # The fault may be in a row that is not selected, or else in the shapes, which the message names.
        return NotImplemented
    if not _is_on_device(whole):
        return NotImplemented
    return select_rows(mask, whole, Thunk(run, *operands), args[0] if in_place else None)


def _is_numeric_dtype(value: Any) -> bool:
    return isinstance(value, type | numpy.dtype) and numpy.dtype(value) in GLSL_TYPES


def _reduce(name: str, rows: Rows, /, axis: Any = None, *more: Any, **options: Any) -> Any:
    mask, whole = rows.mask, rows.whole
    if more or options or not (axis is None or (type(axis) is int and axis == 0)):
        return NotImplemented
    axes = tuple(range(whole.ndim if axis is None else mask.ndim))
    is_scalar = len(axes) == whole.ndim
    if name in _EXTREMES:
        if not is_scalar or whole.dtype.kind not in "biuf":
            return NotImplemented
        options["initial"] = identity(_EXTREMES[name], whole.dtype)
    result = getattr(numpy, name)(whole, axes, where=spread_mask(mask, whole), **options)
    # No row may have been selected, for which NumPy has an error or a warning.
    return NotImplemented if is_scalar and (result != result or result == options.get("initial")) else result


def over_all_rows(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if composing.get() or error_mode() == STRICT:
        return NotImplemented
    if function is ndarray.__getitem__:
        return _read(*args)
    for arg in args:
        if first := selection_of(arg):
            break
    else:
        return NotImplemented
    if isinstance(function, numpy.ufunc):
        is_plain = len(args) == function.nin and function.nout == 1 and function.__name__ in UFUNCS
    else:
        is_plain = function in _OPERATORS or len(args) == _FUNCTIONS.get(function)
    with first.mask.device.lock:
        if is_plain and not kwargs:
            is_method = getattr(function, "__objclass__", None) is ndarray
            run = getattr(GPUArray, function.__name__) if is_method else function
            return _elementwise(run, args, first, _OPERATORS.get(function) == "i")
        if function is ndarray.__setitem__:
            return _write(*args)
        if function in _REDUCTIONS and selection_of(args[0]):
            return _reduce(_REDUCTIONS[function], first, *args[1:], **kwargs)
    return NotImplemented


for _function in (
    numpy.ufunc,
    ndarray.__getitem__,
    ndarray.__setitem__,
    *_OPERATORS,
    *_FUNCTIONS,
    *_REDUCTIONS,
):
    SELECTION_RULES[_function] = over_all_rows
