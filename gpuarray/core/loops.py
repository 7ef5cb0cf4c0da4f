"""A ufunc's loops: NumPy chooses the dtypes, and glsl/lib has the code."""

import functools
import struct
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy

from ..runtime.devices import Device
from ..runtime.numpy_internals import clip_ufunc
from ..trace.dtypes import DTYPES, WEAK, DType, Unsupported, glsl_type, scalar_bytes
from ..trace.layout import Layout, result_layout
from ..trace.ops import Opcode
from ..trace.support import require
from ..trace.table import COMPLEX_COSTS, UFUNCS

# The largest whole exponent, and twice the largest half one, that become multiplications.
MAX_WHOLE_EXPONENT = 8
MAX_HALF_EXPONENT = 7

Kind = Layout | type  # of an operand: an array's layout, or a scalar's type


class Loop(NamedTuple):
    """One output of a ufunc, for given operands."""

    layout: Layout
    opcode: Opcode
    types: tuple[str, ...]
    cost: int


def _dtype(kind: Kind) -> Any:
    return kind.dtype if isinstance(kind, Layout) else kind if kind in WEAK else numpy.dtype(kind)


def _name(ufunc: numpy.ufunc) -> str:
    name = ufunc.__name__
    home = sys.modules.get("scipy.special") if name in ("erf", "erfc", "expit") else numpy
    if name not in UFUNCS or not (getattr(home, name, None) is ufunc or ufunc is clip_ufunc):
        raise Unsupported(f"the ufunc {name} has no kernel")
    return name


def resolve(
    device: Device,
    ufunc: numpy.ufunc,
    kinds: tuple[Kind, ...],
    outputs: tuple[DType | None, ...] | None = None,
    signature: Any = None,
    casting: Any = "same_kind",
    order: Any = "K",
) -> list[Loop]:
    given = (*map(_dtype, kinds), *(outputs or [None] * ufunc.nout))
    loops = _choose(device, ufunc, signature, casting, *given)
    arrays = tuple([kind for kind in kinds if type(kind) is Layout])
    return [Loop(result_layout(dtype, arrays, order), *rest) for dtype, *rest in loops]


@functools.lru_cache(4096, typed=True)
def _choose(device: Device, ufunc: numpy.ufunc, signature: Any, casting: Any, *given: Any) -> list[Any]:
    """Each output's dtype, and the other fields of its loop."""
    name = _name(ufunc)
    options = {} if signature is None else {"signature": signature}
    for dtype in given:
        if isinstance(dtype, numpy.dtype):
            glsl_type(dtype)
    dtypes = ufunc.resolve_dtypes(given, casting=casting, **options)
    types = tuple(map(glsl_type, dtypes[: ufunc.nin]))
    suffix = "_".join(dict.fromkeys(types))
    cost = COMPLEX_COSTS.get(name, 4 * UFUNCS[name]) if types[0][0] == "c" else UFUNCS[name]
    loops = []
    for k, dtype in enumerate(dtypes[ufunc.nin :]):
        opcode = Opcode(f"{name}{k if ufunc.nout > 1 else ''}", suffix)
        loops.append((dtype, opcode, types, cost))
        require(device, opcode.function)
    return loops


def power_loop(device: Device, loop: Loop, exponent: Any) -> Loop | None:
    """A loop of the base alone, for a scalar exponent that has a cheaper form than exp and log."""
    type = loop.types[0]
    if isinstance(exponent, complex | numpy.complexfloating) or not abs(exponent) <= MAX_WHOLE_EXPONENT:
        return None
    shortcuts = (
        {2: "square"} if type[0] in "iu" else {2: "square", 0.5: "sqrt", -1: "reciprocal", 1: "positive"}
    )
    if exponent in shortcuts:
        opcode, cost = Opcode(shortcuts[exponent], type), UFUNCS[shortcuts[exponent]]
    elif exponent == int(exponent):
        opcode, cost = Opcode("whole_power", type, (int(exponent),)), 12
    elif (2 * exponent) % 1 == 0 and abs(2 * exponent) <= MAX_HALF_EXPONENT:
        opcode, cost = Opcode("half_power", type, (int(2 * exponent),)), 32
    else:
        return None
    return (
        Loop(loop.layout, opcode, (type,), cost) if opcode.function in device.stream.shaders.library else None
    )


def packer(type: str) -> Callable[[Any], bytes]:
    """A quick `scalar_bytes`. Where it raises, `scalar_bytes` has NumPy's answer."""
    dtype = DTYPES[type]
    if dtype.kind == "V":
        return functools.partial(scalar_bytes, dtype=dtype)
    if dtype.kind == "c":
        pack = struct.Struct(f"=2{dtype.char.lower()}").pack
        return lambda value: pack(value.real, value.imag)
    code = {"i64": "q", "u64": "Q", "i32": "i", "u32": "I"}.get(type, dtype.char)
    return struct.Struct(f"={code}{max(0, 4 - dtype.itemsize)}x").pack
