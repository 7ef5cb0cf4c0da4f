"""Operands, references and error measures for the maths library. scripts/accuracy.py uses them too."""

import itertools

import mpmath
import numpy
import pytest
import scipy.special
from support.shaders import masked_device, run_kernel

from gpuarray.runtime.devices import get_device

REAL_BOUND, COMPLEX_BOUND = 2, 4
ELEMENTARY = """exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh
    arcsinh arccosh arctanh power""".split()
SPECIAL = ["erf", "erfc", "expit"]
REAL = [*ELEMENTARY, "cbrt", "hypot", "arctan2", "logaddexp", "logaddexp2", *SPECIAL]
COMPLEX = [*ELEMENTARY, "sqrt", "absolute", "sign"]
WIDER = {"e": "d", "f": "d", "d": "g", "F": "D", "D": "G"}


def ufunc(name):
    return getattr(scipy.special if name in SPECIAL else numpy._core.umath, name)


def suffix(dtype):
    return f"{dtype.kind}{8 * dtype.itemsize}"


def evaluate(expressions, dtypes, operands, device=None):
    """Each GLSL expression in a, b and c, over the operands, in one kernel."""
    count = len(operands[0])
    lines = [
        f"{suffix(x.dtype)} {'abc'[k]} = load_{suffix(x.dtype)}({k}, i);" for k, x in enumerate(operands)
    ]
    # The results share one buffer, in slices that are aligned for any type.
    room = 16 * count
    for k, (expression, dtype) in enumerate(zip(expressions, dtypes, strict=True)):
        start = f"{k}u * parameter(0) * {16 // dtype.itemsize}u"
        lines.append(f"{suffix(dtype)} r{k} = {expression};")
        lines.append(f"store_{suffix(dtype)}({len(operands)}, {start} + i, r{k});")
    kernel = f"""layout(local_size_x = 256) in;
    void main() {{
        uint i = gl_GlobalInvocationID.x;
        if (i >= parameter(0)) return;
        {" ".join(lines)}
    }}"""
    space = numpy.zeros((len(dtypes), room), "uint8")
    space = run_kernel(device or get_device(), kernel, [*operands, space], count, (count,))[-1]
    return [row.view(dtype)[:count] for row, dtype in zip(space, dtypes, strict=True)]


def call(name, operands):
    return f"{name}_{suffix(operands[0].dtype)}({', '.join('abc'[: len(operands)])})"


def on_device(name, operands, device=None):
    dtype = on_host(name, [x[:1] for x in operands]).dtype
    return evaluate([call(name, operands)], [dtype], operands, device)[0]


@numpy.errstate(all="ignore")
def on_host(name, operands):
    return ufunc(name)(*operands)


def special_values(dtype):
    info = numpy.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 3, info.max, numpy.inf]
    parts = numpy.array([*sizes, *(-x for x in map(float, sizes)), numpy.nan], info.dtype)
    return parts if info.dtype == dtype else join(*combinations(parts, 2))


def combinations(values, count):
    return [grid.ravel() for grid in numpy.meshgrid(*[values] * count)]


def join(real, imag):
    return numpy.stack([real, imag], axis=1).view(real.dtype.char.upper())[:, 0]


@numpy.errstate(all="ignore")
def reals(rng, dtype, count):
    """Finite numbers of every size, and many where functions are hard or change their method."""
    info, n = numpy.finfo(dtype), count // 8
    limit = -numpy.log(float(info.smallest_subnormal))
    nudge = rng.choice([-1, 1], n) * 2.0 ** rng.uniform(-info.nmant - 1, -1, n)
    parts = [
        2.0 ** rng.uniform(info.minexp - info.nmant, info.maxexp - 1e-3, n),
        2.0 ** rng.uniform(-info.nmant - 4, info.nmant + 4, n),
        rng.uniform(0, 1, n),
        rng.uniform(0, 2.5, n),
        rng.uniform(0, 30, n),
        rng.uniform(0, 1.45 * limit, n),
        1 + nudge,
        numpy.rint(2.0 ** rng.uniform(0, info.nmant - 3, n)) * (numpy.pi / 2),
    ]
    return rng.permutation(numpy.concatenate(parts) * rng.choice([-1, 1], 8 * n)).astype(dtype)


@numpy.errstate(all="ignore")
def samples(name, dtype, count, seed=0):
    rng, info = numpy.random.default_rng(seed), numpy.finfo(dtype)

    def partner(x):
        """Half independent of x, and half of about its size."""
        near = (x * rng.uniform(-3, 3, len(x))).astype(x.dtype).clip(-info.max, info.max)
        return numpy.where(rng.random(len(x)) < 0.5, near, reals(rng, x.dtype, count))

    x = reals(rng, info.dtype, count)
    if info.dtype != dtype:
        y, swap = partner(x), rng.random(len(x)) < 0.5
        z = join(numpy.where(swap, x, y), numpy.where(swap, y, x))
        if name == "exp2":  # y * log(2) is held to twice the precision, not to hundreds of bits
            z.imag = numpy.fmod(z.imag, 2.0 ** (info.nmant // 2))
        if name == "expm1":  # as in NumPy, both parts overflow when exp(x) does
            z.real = numpy.minimum(z.real, numpy.log(info.max) - 0.01)
        if name == "power":  # the same goes for the exponent times log(z)
            goal = rng.uniform(0, 32, len(z)) * numpy.exp(1j * rng.uniform(0, 7, len(z)))
            return [z, (goal / numpy.log(z.astype("D"))).astype(dtype)]
        return [z] if ufunc(name).nin == 1 else [z, join(partner(x), partner(y))]
    if name == "power":
        y = rng.uniform(-1.2, 1.05, len(x)) * info.maxexp / numpy.log2(abs(x).astype("d"))
        y = numpy.where(rng.random(len(x)) < 0.5, y, partner(x))
        return [x, numpy.where(x < 0, numpy.rint(y), y).astype(dtype)]
    return [x] if ufunc(name).nin == 1 else [x, partner(x)]


def _complex_log1p(z):
    w = numpy.where(abs(z) < 0.5, 2 * numpy.arctanh(z / (2 + z)), numpy.log(1 + z))
    return join(w.real, numpy.copysign(w.imag, z.imag))


EXACT = {
    "exp2": lambda x: mpmath.power(2, x),
    "log2": lambda x: mpmath.log(x, 2),
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "logaddexp": lambda a, b: max(a, b) + mpmath.log1p(mpmath.exp(-abs(a - b))),
    "logaddexp2": lambda a, b: max(a, b) + mpmath.log1p(mpmath.power(2, -abs(a - b))) / mpmath.ln2,
    "arctan2": mpmath.atan2,
    "absolute": abs,
    "erfc": lambda x: mpmath.erfc(min(max(x, -40), 40)),
    "expit": lambda x: 1 / (1 + mpmath.exp(-x)),
}


@numpy.errstate(all="ignore")
def exact(name, operands):
    """mpmath's values, rounded to the widest type there is."""
    function = EXACT.get(name) or getattr(mpmath, name.replace("arc", "a"))

    def widest(x):
        if mpmath.isinf(x):
            return float(x)
        fraction, exponent = mpmath.frexp(x)
        high = float(fraction)
        return numpy.ldexp(numpy.longdouble(high) + float(fraction - high), min(max(exponent, -9999), 9999))

    # Complex formulas cancel as many bits as the parts of an operand differ by.
    is_complex = operands[0].dtype.kind == "c"
    with mpmath.workprec(2400 if is_complex else 120):
        rows = zip(*(x.tolist() for x in operands), strict=True)
        values = [function(*map(mpmath.mpmathify, row)) for row in rows]
        real, imag = (numpy.array([widest(part(v)) for v in values], "g") for part in (mpmath.re, mpmath.im))
    return join(real, imag) if is_complex and name != "absolute" else real


def needs_mpmath(name, dtype):
    return name in ("erf", "erfc") and dtype == "float64"


@numpy.errstate(all="ignore")
def reference(name, operands):
    """The function in the next wider type."""
    if needs_mpmath(name, operands[0].dtype):
        return exact(name, operands)
    wide = [x.astype(WIDER[x.dtype.char]) for x in operands]
    if wide[0].dtype.kind == "c" and name == "log1p":  # NumPy's loses its digits near zero
        return _complex_log1p(*wide)
    if name == "exp2" and wide[0].dtype.kind == "c":  # and here with large parts
        return numpy.exp2(
            wide[0].real.clip(max=2 * numpy.finfo(operands[0].dtype).maxexp + 400)
        ) * _turn_by_log2(wide[0].imag)
    return on_host(name, wide)


def _turn_by_log2(y):
    """exp(1j * y * log(2)), from products that are short enough to be exact."""
    with mpmath.workprec(200):
        bits = int(mpmath.ln2 * 2**120)
    pieces = [(bits >> shift & 1023) * 2.0 ** (shift - 120) for shift in range(0, 120, 10)]
    return numpy.prod([numpy.exp(1j * (y * piece)) for piece in pieces], axis=0)


@numpy.errstate(all="ignore")
def errors(name, operands, result, true):
    """Each result's distance from the true value, in ULP of that value's modulus."""
    info = numpy.finfo(result.dtype)
    size = abs(true)
    if name.startswith("logaddexp"):  # its two terms can cancel without limit
        size = numpy.fmax(size, abs(true - numpy.maximum(*operands)))
    size = numpy.fmax(numpy.fmin(size, numpy.finfo(size.dtype).max), info.tiny)
    ulp = numpy.ldexp(size.dtype.type(1), numpy.frexp(size)[1] - 1 - info.nmant)

    def distance(got, wanted):
        rounded = wanted.astype(got.dtype)
        agree = ~numpy.isfinite(rounded) & ((got == rounded) | numpy.isnan(got) & numpy.isnan(rounded))
        return numpy.where(agree, 0, numpy.nan_to_num(abs(got - wanted), nan=numpy.inf, posinf=numpy.inf))

    return (numpy.hypot(distance(result.real, true.real), distance(result.imag, true.imag)) / ulp).astype("d")


def assert_none(wrong, *arrays):
    rows = itertools.islice(zip(*(x[wrong] for x in arrays), strict=True), 12)
    shown = "\n".join(" ".join(map(str, row)) for row in rows)
    assert not wrong.any(), f"{numpy.count_nonzero(wrong)} wrong:\n{shown}"


def parts_of(values):
    return numpy.ascontiguousarray(values).view(values.real.dtype).reshape(-1, 1 + (values.dtype.kind == "c"))


@numpy.errstate(all="ignore")
def differ_in_kind(result, expected):
    """Where a NaN, an infinity, a zero or a sign is out of place. The least subnormal is close to zero."""
    a, b = parts_of(result), parts_of(expected)
    least = numpy.finfo(a.dtype).smallest_subnormal
    alike = ((a == 0) == (b == 0)) & (numpy.isinf(a) == numpy.isinf(b)) | (abs(a - b) <= least)
    alike &= numpy.signbit(a) == numpy.signbit(b)
    return ~numpy.where(numpy.isnan(a) | numpy.isnan(b), numpy.isnan(a) & numpy.isnan(b), alike).all(axis=1)


def assert_identical(result, expected, *operands):
    """The same bits, or NaN in both."""
    a, b = parts_of(result), parts_of(expected)
    same = (a == b) & (numpy.signbit(a) == numpy.signbit(b)) | numpy.isnan(a) & numpy.isnan(b)
    assert_none(~same.all(axis=1), *operands, result, expected)


def assert_accurate(name, operands, result, true):
    bound = COMPLEX_BOUND if operands[0].dtype.kind == "c" else REAL_BOUND
    error = errors(name, operands, result, true)
    assert_none(~(error <= bound), *operands, result, true, error)


@numpy.errstate(all="ignore")
def check_function(name, dtype, device, count):
    """A function's accuracy on samples, and its values at every combination of special operands."""
    operands = samples(name, dtype, count // 50 if needs_mpmath(name, dtype) else count)
    assert_accurate(name, operands, on_device(name, operands, device), reference(name, operands))
    if name == "power" and dtype.kind == "c":
        return

    operands = combinations(special_values(dtype), len(operands))
    result, expected = on_device(name, operands, device), on_host(name, operands)
    wrong = differ_in_kind(result, expected)
    # Where NumPy overflows or underflows on the way, the true value counts.
    finite = numpy.isfinite(operands).all(axis=0) & ~numpy.isnan(expected)
    rest = [x[finite] for x in operands]
    true = reference(name, rest)
    wrong[finite] &= differ_in_kind(result[finite], true.astype(result.dtype))
    assert_none(wrong, *operands, result, expected)
    if dtype.kind == "f":
        assert_accurate(name, rest, result[finite], true)
    beside = ~finite & numpy.isfinite(parts_of(expected)).any(axis=1)
    numpy.testing.assert_allclose(
        parts_of(result[beside]), parts_of(expected[beside]), rtol=2 * numpy.finfo(dtype).eps
    )


def targets(single, in_ci=True):
    """Test parameters: a dtype, the one of twice its width, and that one on software doubles."""
    double = "complex128" if single == "complex64" else "float64"
    slow = [] if in_ci else [pytest.mark.sweep]
    return [
        pytest.param((single, False), id=single),
        pytest.param((double, False), id=double),
        pytest.param((double, True), id=f"software-{double}", marks=slow),
    ]


def by_function(names, single, in_ci):
    """Every function on every target. Software doubles take long to compile, so CI runs a few."""
    return [
        pytest.param(name, *target.values, id=f"{name}-{target.id}", marks=target.marks)
        for name in names
        for target in targets(single, name in in_ci)
    ]


def open_target(target):
    dtype, software = numpy.dtype(target[0]), target[1]
    if numpy.finfo(dtype).bits == 64:
        if numpy.finfo("longdouble").nmant == 52:
            pytest.skip("long double is too narrow to be a reference")
        if not software and not get_device().capabilities.float64:
            pytest.skip("the device has no float64 of its own")
    return dtype, masked_device("float64", "int64") if software else get_device()
