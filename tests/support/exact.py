"""Compares the library's exact functions with NumPy, many to a kernel, on each kind of device."""

import dataclasses
import functools
import itertools

import numpy
from numpy._core import umath
from support.shaders import masked_device, run_kernel

from gpuarray.runtime.compiler.linker import Library
from gpuarray.runtime.compiler.probe import FLAGS
from gpuarray.runtime.devices import Device, get_device

INTEGERS = ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")
FLOATS = ("f16", "f32", "f64")
DTYPES = {
    name: numpy.dtype(f"{name[0]}{int(name[1:]) // 8}") for name in ("b8", *INTEGERS, *FLOATS, "c64", "c128")
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
# Ufuncs whose float loops are only approximate.
APPROXIMATE = """arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt cos cosh exp exp2 expm1
    float_power hypot log log10 log1p log2 logaddexp logaddexp2 power sin sinh tan tanh"""

# lavapipe keeps subnormals, so there these stand in for the instructions of a device that does not.
FLUSHING = """
f32 flushed(f32 a) { return zero_or_subnormal_f32(a) ? copysign_f32(zero_f32(), a) : a; }
f32 quick_add_f32(f32 a, f32 b) { return flushed(flushed(a) + flushed(b)); }
f32 quick_multiply_f32(f32 a, f32 b) { return flushed(flushed(a) * flushed(b)); }
f32 quick_divide_f32(f32 a, f32 b) { return step_outward_f32(a / b, int(to_bits_f32(b) % 5u) - 2); }
"""


@functools.cache
def device(kind):
    """A kind is "native", features to mask, or "careless", which fails as much of the probe as it can."""
    default = get_device()
    if kind != "careless":
        return default if kind == "native" else masked_device(*kind.split(","))
    careless = Device(default.name, default.adapter)
    # Without this control, NVIDIA really does flush and divide inexactly.
    careless.capabilities = dataclasses.replace(default.capabilities, rounds_to_even=())
    shaders = careless.stream.shaders
    if default.kind == "software":
        shaders.library = Library(shaders.library.flags | dict.fromkeys(FLAGS, False))
        shaders.library._definitions.update(shaders.library._parse(FLUSHING))
    return careless


def exact_loops():
    """Each exact output of each NumPy loop on real types: (function, ufunc, output, input types)."""
    loops = {}
    for ufunc in vars(umath).values():
        if not isinstance(ufunc, numpy.ufunc) or ufunc.signature or ufunc.__name__.startswith("_"):
            continue
        for codes in ufunc.types:
            if not set(codes) <= set("?bBhHiIlLqQefd->"):
                continue
            types = tuple(NAMES[numpy.dtype(code)] for code in codes[: ufunc.nin])
            if types[0] in FLOATS and ufunc.__name__ in APPROXIMATE.split():
                continue
            for output in range(ufunc.nout):
                name = ufunc.__name__ + str(output) * (ufunc.nout > 1)
                loops["_".join([name, *dict.fromkeys(types)])] = ufunc, output, types
    return [(function, *loop) for function, loop in loops.items()]


def edges(name):
    dtype = DTYPES[name]
    if name == "b8":
        return numpy.array([False, True])
    if dtype.kind in "iu":
        powers = [2**k + step for k in (0, 1, 3, 4, 5, 6, 7, 15, 24, 31, 32, 53, 63) for step in (-1, 0, 1)]
        ties = [2**60 + 2**36, 2**60 + 2**36 + 1, 2**63 + 2**39 + 1, 2**63 + 2**10 + 1, 2049, 65519, 65520]
        values = [sign * value % 2**64 for value in powers + ties for sign in (1, -1)]
        return numpy.unique(numpy.array(values, numpy.uint64).astype(dtype))
    info = numpy.finfo(dtype)
    eps, tiny, least = float(info.eps), float(info.tiny), float(info.smallest_subnormal)
    sizes = [
        0,
        least,
        2 * least,
        3 * least,
        tiny / 2,
        tiny - least,
        tiny,
        tiny + least,
        tiny / eps,
        tiny**0.5,
    ]
    sizes += [
        eps / 2,
        0.1,
        0.5 - eps / 4,
        0.5,
        0.5 + eps / 2,
        1 - eps / 2,
        1,
        1 + eps,
        1.5,
        2 - eps,
        2,
        2.5,
        3,
    ]
    sizes += [6, 0.5 / eps + 0.5, 1 / eps - 0.5, 1 / eps + 1, 2 / eps, info.max**0.5, info.max / 2, info.max]
    sizes = numpy.array([*sizes, numpy.inf, numpy.nan], dtype)
    return numpy.concatenate([sizes, -sizes])


def sample(name, count, rng):
    """A third each of random bits, of numbers with few digits, and of everyday sizes."""
    dtype = DTYPES[name]
    if name == "b8":
        return rng.random(count) < 0.5
    bits = rng.integers(0, 2**64, count, numpy.uint64).astype(f"u{dtype.itemsize}")
    values, kind = bits.view(dtype), rng.integers(0, 3, count)
    shifts = rng.integers(0, 8 * dtype.itemsize, count)
    if dtype.kind != "f":
        small = rng.integers(-70, 70, count).astype(dtype)
        return numpy.choose(kind, [values, values >> shifts.astype(dtype), small])
    shifts = (shifts % numpy.finfo(dtype).nmant).astype(bits.dtype)
    everyday = numpy.ldexp(rng.standard_normal(count), rng.integers(-6, 12, count)).astype(dtype)
    short = numpy.where(rng.random(count) < 0.5, bits, everyday.view(bits.dtype)) >> shifts << shifts
    return numpy.choose(kind, [values, short.view(dtype), everyday])


def operands(types, count=20_000, seed=0):
    """Every pair of edge values, then random ones, a part of them related so as to cancel or underflow."""
    rng = numpy.random.default_rng(seed)
    pairs = numpy.meshgrid(*map(edges, types[:2]))
    columns = [x.ravel() for x in pairs] + [rng.choice(edges(name), pairs[0].size) for name in types[2:]]
    random = [sample(name, count, rng) for name in types]
    if len(types) > 1 and types[0] == types[1] and types[0] in FLOATS:
        a, b, part = random[0], random[1], count // 8
        info, unsigned = numpy.finfo(a.dtype), f"u{a.itemsize}"
        b[:part] = (a[:part].view(unsigned) ^ sample(f"u{info.bits}", part, rng) >> 7).view(a.dtype)
        low = numpy.ldexp(
            rng.standard_normal(4 * part), info.minexp + rng.integers(-info.nmant, 40, 4 * part)
        )
        with numpy.errstate(all="ignore"):
            b[: part // 2] *= -1
            a[part : 2 * part], b[part : 2 * part] = low[:part], low[part : 2 * part]
            b[2 * part : 3 * part] = low[2 * part : 3 * part] / a[2 * part : 3 * part]
            a[3 * part : 4 * part] = low[3 * part :] * b[3 * part : 4 * part]
    return [numpy.concatenate(both) for both in zip(columns, random, strict=True)]


def evaluate(kind, arrays, expressions):
    """The values of (GLSL expression, type name) pairs, where the arrays' elements are a, b, c..."""
    count, target = len(arrays[0]), len(arrays)
    lines = ["uint i = group_index() * 256u + gl_LocalInvocationID.x;", "if (i >= parameter(0)) return;"]
    for k, array in enumerate(arrays):
        lines.append(f"{NAMES[array.dtype]} {'abcdefgh'[k]} = load_{NAMES[array.dtype]}({k}, i);")
    # Whole words, in rows that start on 16 bytes.
    padded, sizes = count + -count % 4, [max(DTYPES[name].itemsize, 4) for _, name in expressions]
    starts = [0, *itertools.accumulate(sizes)]
    for (text, name), start, size in zip(expressions, starts, sizes, strict=False):
        index = f"parameter(1) * {start // 4}u / {size // 4}u + i"
        lines.append(f"store{8 * size}({target}, {index}, to_bits_{name}({text}));")
    kernel = "layout(local_size_x = 256) in;\nvoid main() {\n" + "\n".join(lines) + "\n}"
    out = numpy.zeros(starts[-1] * padded, numpy.uint8)
    out = run_kernel(device(kind), kernel, [*arrays, out], count, (count, padded))[-1]
    results = []
    for (_, name), start, size in zip(expressions, starts, sizes, strict=False):
        row, dtype = out[start * padded :][: size * count], DTYPES[name]
        results.append(
            (row if size == dtype.itemsize else row.view("u4").astype(f"u{dtype.itemsize}")).view(dtype)
        )
    return results


def differs(got, want):
    if want.dtype.kind == "c":
        return differs(got.real, want.real) | differs(got.imag, want.imag)
    unsigned = f"u{want.itemsize}"
    return (got.view(unsigned) != want.view(unsigned)) & ~((got != got) & (want != want))


def check(kind, arrays, cases):
    """`cases` maps an expression to its values, masked where any will do. All NaNs count as one."""
    expressions = [(text, NAMES[want.dtype]) for text, want in cases.items()]
    faults = []
    for (text, want), got in zip(cases.items(), evaluate(kind, arrays, expressions), strict=True):
        with numpy.errstate(invalid="ignore"):
            wrong = numpy.flatnonzero(differs(got, numpy.ma.getdata(want)) & ~numpy.ma.getmaskarray(want))
        for k in wrong[:2]:
            given = ", ".join(repr(array[k].item()) for array in arrays)
            faults.append(f"{text} of {given} is {got[k]!r}, not {want[k]!r} ({len(wrong)} wrong)")
    assert not faults, "\n".join(faults)


def loop_cases(types, arrays):
    """The cases of all loops whose inputs are the first of these types."""
    cases = {}
    for function, ufunc, output, inputs in exact_loops():
        if inputs != types[: ufunc.nin] or len(set(inputs)) != len(set(types)):
            continue
        given, free = arrays[: ufunc.nin], False
        with numpy.errstate(all="ignore"):
            if ufunc is numpy.power:
                free = given[1] < 0
                given = [given[0], numpy.where(free, 0, given[1])]
            want = ufunc(*given)[output] if ufunc.nout > 1 else ufunc(*given)
            if want.dtype.kind == "f":
                free = _left_to_the_processor(ufunc.__name__, given, want)
        cases[f"{function}({', '.join('abc'[: ufunc.nin])})"] = numpy.ma.array(want, mask=free)
    return cases


def _left_to_the_processor(name, given, want):
    """Where NumPy's answer changes with its version, its vector instructions or an element's position."""
    if name not in ("maximum", "minimum", "fmax", "fmin", "clip", "nextafter"):
        return False
    zeros = [(x == 0) & (numpy.signbit(x) == sign) for sign in (False, True) for x in given]
    free = (want == 0) & numpy.any(zeros[: len(given)], axis=0) & numpy.any(zeros[len(given) :], axis=0)
    if name == "nextafter":
        return free & (want.dtype == numpy.float16)
    if name in ("fmax", "fmin"):  # C's, which NumPy may call, lets a signalling NaN through
        return free | numpy.isnan(want) & (numpy.isnan(given[0]) != numpy.isnan(given[1]))
    return free
