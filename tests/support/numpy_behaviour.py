"""Behaviour of NumPy 2 that a replacement has to reproduce.

Every ``case_*`` function takes the array module as ``np`` and returns one value
or a flat tuple of values. The expected result is whatever NumPy gives: the same
dtype and shape, equal integers, booleans and strings, and floats within a few
ulp, with NaN (of either sign), infinity and the sign of zero in the same places.

A name ending in ``_exact`` must match bit for bit (such a case returns no NaN).
A name ending in ``_raises`` must raise the same exception type as NumPy, before
the function returns. ``host`` is always NumPy itself.
"""

import copy
import numbers
import pickle

import numpy as host

N = 100_003  # long, and a multiple of no block size
INF = float("inf")
NAN = float("nan")


def _wide(np, values, dtype):
    """The values, repeated to length N."""
    return np.array(host.resize(host.array(values, dtype=dtype), N))


def _pairs(np, left, right, dtype):
    """Two arrays of length N that hold every pairing of left with right."""
    return (
        _wide(np, [x for x in left for _ in right], dtype),
        _wide(np, [y for _ in left for y in right], dtype),
    )


def _ints(np, shape, modulus, salt=0, dtype="int64"):
    """Scrambled whole numbers in [0, modulus)."""
    k = host.arange(host.prod(shape), dtype="int64") + 7919 * salt + 1
    mixed = (k * 48271 % 2147483647) ** 2 % 2147483629
    return np.array((mixed % modulus).astype(dtype).reshape(shape))


def _reals(np, shape, dtype, salt=0):
    """Scrambled floats between 1 and 2 that use the whole mantissa."""
    return np.array((1 + _ints(host, shape, 999983, salt) / 999983).astype(dtype))


# Order of reads and writes


def case_result_ignores_later_write(np):
    """A result holds the values its operands had when it was written down."""
    a = np.arange(N)
    first = a * 3 + 1
    total = a.sum()
    a[: N // 2] = -5
    second = a * 3 + 1
    a += 100
    return first, total, second, a


def case_writes_pass_through_views(np):
    """Slices, reshapes and transposes all write to the one base array."""
    base = np.zeros(120_000, dtype="int32")
    grid = base.reshape(300, 400)
    corner = grid.T[5::7, 10:200:3]
    before = grid + 1
    corner += 9
    grid[17] = np.arange(400)
    base[::11] -= 2
    return base, corner, before


def case_view_of_computed_result_is_shared(np):
    """A view of a fresh result aliases that result and not its operand."""
    a = np.arange(N)
    b = a + 0
    tail = b[3:]
    tail[::2] = -1
    b[-1] = 77
    return a, b, tail


def case_equal_expressions_are_separate_arrays(np):
    """Two arrays made by the same expression do not share memory."""
    a = np.arange(N)
    p, q = a * 2, a * 2
    y, z = np.zeros(N), np.zeros(N)
    p[0] = 5
    y += 1
    return p, q, y, z


def case_overlapping_shifted_update(np):
    """An in-place operation on overlapping slices reads only the old values."""
    a, b, c = (_ints(np, N, 1000, salt) for salt in range(3))
    a[1:] += a[:-1]
    b[:-1] -= b[1:]
    c[2:] = c[:-2]
    return a, b, c


def case_update_with_own_transpose(np):
    """Adding a matrix's transpose to it in place gives a symmetric matrix."""
    m = _ints(np, (331, 331), 1000)
    m += m.T
    return m, bool((m == m.T).all())


def case_stencil_written_onto_its_input_exact(np):
    """The right side of a slice assignment is complete before any store."""
    u = _ints(np, (257, 263), 64, dtype="float64")
    for _ in range(6):
        u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    return u


def case_scratch_array_filled_in_pieces(np):
    """A local array filled slice by slice is whole when it is then reduced."""

    def blend(source, target):
        scratch = np.empty((200, 200, 4), dtype="int64")
        for k in range(4):
            scratch[:, :, k] = source[k : k + 200, 3 - k : 203 - k]
        target[...] = (scratch * np.arange(1, 5)).sum(axis=2)

    result = np.zeros((200, 200))
    blend(_ints(np, (203, 203), 50), result)
    return result


def case_host_operand_changed_afterwards(np):
    """Changing an operand after use does not change what was made from it."""
    h = host.arange(N)
    total = np.ones(N, dtype="int64") + h
    copied = np.array(h)
    stored = np.zeros(N, dtype="int64")
    stored[:] = h
    h[:] = -1
    return total, copied, stored


def case_asarray_aliases_and_array_copies(np):
    """asarray returns its argument; array, copy and astype make new storage."""
    a = np.arange(N)
    same, new, copied, cast = np.asarray(a), np.array(a), a.copy(), a.astype(a.dtype)
    a[0] = 42
    return same is a, same, new, copied, cast, a.astype(a.dtype, copy=False) is a


def case_write_to_host_asarray_is_never_lost(np):
    """A write to NumPy's asarray of an array either reaches it or is refused."""
    a = np.zeros(N) + 1
    try:
        host.asarray(a)[2] = 4
    except ValueError:
        a[2] = 4
    return a


def case_out_and_where_exact(np):
    """out= is returned and keeps its old values where the mask is false."""
    a = _ints(np, N, 100, dtype="float64")
    b = _ints(np, N, 3, salt=1, dtype="float64")
    out = np.full(N, -7.0)
    returned = np.divide(a, b, out=out, where=b != 0)
    strided = np.zeros(2 * N)
    np.add(a, b, out=strided[1::2])
    return returned is out, out, strided


def case_mutating_functions_reach_the_base(np):
    """Functions that work in place on a view change the base array."""
    m = _ints(np, (300, 300), 1000)
    earlier = m * 2
    np.fill_diagonal(m[10:, :-10], -1)
    m[5].sort()
    np.putmask(m[7], m[7] > 500, 0)
    np.copyto(m[:, 2], 8)
    m.flat[::1001] = 3
    return m, earlier


# Layout


def case_negative_strides(np):
    """Reversed views work as operands and as targets."""
    a = _ints(np, (301, 303), 1000)
    target = np.zeros_like(a)
    target[::-1, ::-1] += 3 * a[::-1] - a[:, ::-1]
    return target, a[250:3:-7, ::-2] + 1, a[::-1].cumsum(axis=0)


def case_fortran_order(np):
    """Fortran order survives arithmetic and steers ravel and reshape."""
    f = np.asfortranarray(_ints(np, (300, 211), 1000))
    g = f * 2
    return (
        g.flags.f_contiguous,
        g.flags.c_contiguous,
        g.strides[1],
        g.ravel(order="K"),
        g.ravel(),
        g.reshape((211, 300), order="F"),
    )


def case_where_with_transposed_condition(np):
    """where pairs elements by index whatever the layout of each operand."""
    mask = (_ints(np, (310, 290), 2) == 1).T
    values = _ints(np, (290, 620), 1000, salt=1)[:, ::2]
    return np.where(mask, values, np.arange(310))


def case_write_to_broadcast_view_raises(np):
    """The result of broadcast_to is read-only."""
    view = np.broadcast_to(np.arange(4.0), (N, 4))
    view += 1


def case_twelve_dimensions(np):
    """Broadcasting and reducing work on twelve permuted axes."""
    a = _ints(np, (2, 3) * 6, 100)
    b = _ints(np, (1, 2) * 6, 100, salt=1)
    c = a.transpose(11, 0, 9, 2, 7, 4, 5, 6, 3, 8, 1, 10) * b
    return c, c.sum(axis=(0, 5, 11))


def case_empty_arrays(np):
    """Empty arrays keep their shapes and reduce to the identity."""
    e = np.zeros((0, 5), dtype="float32")
    return (
        e * 2 + np.ones(5),
        e.sum(),
        e.prod(axis=0),
        e.max(axis=1),
        (e > 0).all(),
        e.T @ e,
        np.sort(e, axis=0),
        np.concatenate([e, np.ones((1, 5), dtype="float32")]),
    )


def case_max_of_empty_raises(np):
    """A maximum over no elements is a ValueError."""
    np.zeros((0, 3)).max(axis=0)


def case_shape_mismatch_raises(np):
    """Shapes that do not broadcast fail at once, even if the result is unused."""
    np.ones((N, 2)) + np.ones(3)


# Scalars


def case_reductions_act_as_python_numbers(np):
    """A reduction can be hashed, formatted, and used as a count or a bound."""
    a = _ints(np, N, 7)
    top = a.max()
    half = np.full(N, 0.5).mean()
    return (
        hash(top) == hash(6),
        {6: "found"}[top],
        len(range(top)),
        "abcdefgh"[top],
        f"{top:03d} {half:.3f} {half}",
        round(half * 5),
        a[:top],
        np.zeros(top),
    )


def case_reductions_have_scalar_types(np):
    """Full reductions and single elements are scalars and not arrays."""
    a = np.ones(N)
    return (
        isinstance(a.sum(), float),
        isinstance(a[3], np.floating),
        isinstance(a.argmax(), numbers.Integral),
        isinstance(a.sum(), np.ndarray),
        np.isscalar(a.mean()),
        isinstance(a + 1, np.ndarray),
    )


def case_scalars_are_never_aliased(np):
    """An element or a sum is a value: += rebinds it and later writes miss it."""
    a = np.arange(N)
    s = a.sum()
    kept = s
    s += 1
    element = a[5]
    element += 1000
    a[0], a[1] = a[1], a[0]
    return s, kept, element, a


def case_truth_of_long_array_raises(np):
    """An array of several elements has no truth value."""
    bool(np.arange(N) > 3)


# Promotion and casts


def case_python_scalars_are_weak(np):
    """Python numbers adopt the array's dtype; NumPy scalars keep their own."""
    f = _wide(np, [1, 2, 3], "float32")
    u = _wide(np, [1, 200, 255], "uint8")
    return (
        f * 0.1,
        f * np.float64(0.1),
        f + np.array(1.0),
        f + 1j,
        u + 100,
        u + np.int64(100),
        u * 0.5,
        u > -1,
        u == 456,
    )


def case_mixed_dtype_promotion(np):
    """Every pair of dtypes adds and divides to NumPy's result type."""
    names = ["bool", "int8", "uint8", "int32", "int64", "uint64", "float16", "float32"]
    arrays = [np.array([1, 3, 100]).astype(name) for name in names]
    return tuple(r for x in arrays for y in arrays for r in (x + y, x / y))


def case_python_int_out_of_range_raises(np):
    """A Python integer that the array's dtype cannot hold is an OverflowError."""
    np.ones(N, dtype="uint8") + 300


def case_inplace_float_into_int_raises(np):
    """An in-place operation may not cast float to integer."""
    a = np.arange(N)
    a *= 1.5


def case_float_to_int_truncates(np):
    """A float within range is cast to an integer by dropping the fraction."""
    small = _wide(np, [-127.9, -1.5, -0.99, -0.0, 0.5, 2.999, 127.9], "float32")
    large = _wide(np, [2.0**31, -(2.0**40) - 0.75, 2.0**62, -(2.0**63)], "float64")
    unsigned = _wide(np, [0.9, 2.0**31 + 0.5, 2.0**32 - 1], "float64")
    return (
        small.astype("int8"),
        small.astype("int32"),
        large.astype("int64"),
        unsigned.astype("uint32"),
        (unsigned * 2.0**32).astype("uint64"),
    )


def case_float16_rounds_each_step_exact(np):
    """Every float16 operation rounds to float16 before the next one."""
    a, b = _reals(np, N, "float16"), _reals(np, N, "float16", salt=1)
    with np.errstate(all="ignore"):
        return (a * b + a) / b, (a + 2048) - 2048, (a * 60000) / 60000


# Integers


def case_integer_overflow_wraps(np):
    """Integer arithmetic wraps at the dtype's width, also inside an expression."""
    results = []
    for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"):
        info = host.iinfo(name)
        a = _wide(np, [info.min, info.min + 1, 0, 77, info.max - 1, info.max], name)
        results += [(a + 100) // 2, a * a, abs(a), -a, a + 1 > a]
    return tuple(results)


def case_integer_division_floors(np):
    """// floors, % follows the divisor's sign and fmod follows the dividend's."""
    results = []
    for name in ("int8", "int32", "int64"):
        a, b = _pairs(np, [-128, -9, -1, 0, 1, 9, 127], [-128, -4, -3, 1, 3, 4], name)
        results += [a // b, a % b, np.fmod(a, b), a // -2, a % 8]
    return tuple(results)


def case_integer_division_by_zero(np):
    """Integer // and % by zero give zero; true division gives inf or NaN."""
    a, b = _pairs(np, [-5, 0, 5], [0, 2], "int32")
    with np.errstate(all="ignore"):
        return a // b, a % b, a / b, a.astype("uint64") // 0


def case_shifts(np):
    """Right shifts keep the sign, and a count beyond the width shifts all out."""
    results = []
    for name, bits in (("int8", 8), ("int32", 32), ("int64", 64)):
        a, n = _pairs(np, [-100, -1, 0, 1, 100], [0, 1, bits - 1, bits, bits + 3], name)
        results += [a << n, a >> n]
    return tuple(results)


def case_int64_beyond_float_precision(np):
    """64-bit integers above 2**53 keep every digit."""
    a = np.arange(N) + (2**60 + 1)
    return a // 3, a % 1000003, a.max(), a.argmax(), a.sum(), a == 2**60 + 2, np.diff(a)


def case_small_integers_accumulate_wide(np):
    """Sums and running sums of booleans and narrow integers use 64 bits."""
    mask = _ints(np, N, 3) > 0
    u = _ints(np, N, 256, dtype="uint8")
    i = np.full(N, 2**31 - 1, dtype="int32")
    return mask.sum(), mask.cumsum(), u.sum(), u.cumsum(), u.mean(), i.sum()


def case_integer_to_negative_power_raises(np):
    """One negative exponent among integers is a ValueError."""
    exponent = np.ones(N, dtype="int64")
    exponent[-1] = -1
    np.arange(N) ** exponent


# Floats


def case_products_are_rounded_before_adding_exact(np):
    """a*b + c rounds twice, so equal products cancel to zero."""
    results = []
    for name in ("float32", "float64"):
        a, b, c = (_reals(np, N, name, salt) for salt in range(3))
        twin = _reals(np, N, name, 0)
        results += [a * b - twin * b, a * b + c, a**2 - twin**2, a * b - c * c]
    return tuple(results)


def case_compensated_sum_exact(np):
    """The correction term of a Kahan sum is not simplified away."""
    total = np.full(N, 1e6, dtype="float32")
    lost = np.zeros(N, dtype="float32")
    term = _reals(np, N, "float32") * 0.01
    for _ in range(20):
        adjusted = term - lost
        new = total + adjusted
        lost = (new - total) - adjusted
        total = new
    return total, lost


def case_division_and_sqrt_round_correctly_exact(np):
    """Division and square root are correctly rounded, by a constant too."""
    results = []
    for name in ("float32", "float64"):
        a, b = _reals(np, N, name), _reals(np, N, name, salt=1)
        results += [a / b, a / 3, np.sqrt(a), 1 / np.sqrt(b)]
    return tuple(results)


def case_float_floor_division_exact(np):
    """Float // and % come from the exact remainder and not from floor(a / b)."""
    results = []
    for name in ("float32", "float64"):
        a, b = _pairs(np, [-7.7, -1.0, 0.0, 1.0, 6.0, 2500.3], [0.1, -0.1, 0.7, -3.0], name)
        results += [a // b, a % b, np.fmod(a, b)]
    return tuple(results)


def case_signed_zero_exact(np):
    """Arithmetic gives zero the sign that IEEE 754 prescribes."""
    results = []
    for name in ("float32", "float64"):
        z = _wide(np, [0.0, -0.0], name)
        with np.errstate(all="ignore"):
            results += [-z, z + 0.0, 0.0 - z, z * 0.0, z * -0.0, abs(z), np.sqrt(z), 1 / z]
        results += [np.signbit(z), np.copysign(3, z)]
    return tuple(results)


def case_subnormals_exact(np):
    """Subnormal numbers are neither read as zero nor flushed to it."""
    results = []
    for name in ("float32", "float64"):
        info = host.finfo(name)
        a = _wide(np, [info.smallest_subnormal, info.tiny, -info.tiny, info.tiny / 8], name)
        with np.errstate(all="ignore"):
            results += [a * 0.25, a + a, a * 2.0**40, a != 0]
    return tuple(results)


def case_rounding_ties_go_to_even_exact(np):
    """rint and round send halves to the even neighbour and keep a minus zero."""
    values = [-2.5, -1.5, -0.5, -0.2, 0.49999997, 0.5, 1.5, 2.5, 8388609.0, 1e30]
    results = []
    for name in ("float32", "float64"):
        a = _wide(np, values, name)
        results += [np.rint(a), np.round(a), np.floor(a), np.ceil(a), np.trunc(a)]
    return tuple(results)


def case_trig_of_huge_arguments(np):
    """sin and cos stay accurate however large the argument is."""
    single = _wide(np, [1e-20, 100.0, 54321.0, -3e6, 7e9, 1e20, 3e38], "float32")
    double = _wide(np, [1e-200, host.pi, 54321.0, -7e9, 1e15, 1e22, 1e300], "float64")
    return np.sin(single), np.cos(single), np.sin(double), np.cos(double)


def case_exp_and_log_edges(np):
    """exp and log are accurate up to overflow and right at special values."""
    results = []
    for name, limit, huge in (("float32", 88.5, 3e38), ("float64", 709.5, 1e308)):
        x = _wide(np, [-INF, -2000, 2 - limit, -0.0, 1e-9, 1, limit, limit + 1, INF, NAN], name)
        y = _wide(np, [-1, -0.0, 0, 1e-30, 0.999999, 1, 1.000001, huge, INF, NAN], name)
        with np.errstate(all="ignore"):
            results += [np.exp(x), np.log(y), np.log2(y), np.log10(y)]
    return tuple(results)


def case_expm1_and_log1p_near_zero(np):
    """expm1 and log1p keep full relative accuracy for tiny arguments."""
    results = []
    for name in ("float32", "float64"):
        x = _wide(np, [-2, -1, -1e-5, -1e-20, -0.0, 0, 1e-30, 1e-9, 0.3, 50, INF], name)
        with np.errstate(all="ignore"):
            results += [np.expm1(x), np.log1p(x)]
    return tuple(results)


def case_power_of_negative_base(np):
    """A negative base has a real power exactly when the exponent is whole."""
    results = []
    for name in ("float32", "float64"):
        a, b = _pairs(np, [-7.5, -2, -1, 0, 3], [-3, -2, 0, 0.5, 1, 2, 3, 21], name)
        with np.errstate(all="ignore"):
            results += [a**b, a**3, a**-2, (-1.0) ** b]
    return tuple(results)


def case_tanh_saturates(np):
    """tanh is plus or minus one for large arguments and x for tiny ones."""
    values = [-INF, -1e30, -400, -50, -1e-12, -0.0, 1e-4, 0.6, 12, 95, 800, INF, NAN]
    return np.tanh(_wide(np, values, "float32")), np.tanh(_wide(np, values, "float64"))


def case_nan_in_elementwise_functions(np):
    """maximum, clip and sign pass NaN on, fmax skips it, and it equals nothing."""
    a, b = _pairs(np, [NAN, -INF, -2, 3], [NAN, 1, INF], "float32")
    return (
        np.maximum(a, b),
        np.minimum(a, b),
        np.fmax(a, b),
        np.clip(a, -1, 1),
        np.sign(a),
        a != a,
        ~(a < b),
        a >= b,
    )


def case_nan_in_reductions(np):
    """max and min return NaN, and argmax and argmin point at the first one."""
    a = _reals(np, N, "float32")
    a[60_001] = NAN
    a[90_000] = NAN
    m = a[:100_000].reshape(250, 400)
    return a.max(), a.min(), a.argmax(), a.argmin(), np.nanmax(a), m.max(axis=0), m.argmin(axis=1)


def case_nan_in_sort_and_unique(np):
    """NaN of either sign sorts last, and unique keeps only one."""
    a = _wide(np, [3, NAN, -INF, 1, -NAN, INF, -2, 1], "float64")
    values, counts = np.unique(a, return_counts=True)
    return np.sort(a), np.argsort(a, kind="stable"), values, counts


def case_sum_of_ten_million_float32(np):
    """A long float32 sum or mean does not drift as a running total would."""
    a = (np.arange(10_000_000, dtype="int32") % 1000).astype("float32") * 0.001 + 0.1
    return a.sum(), a.mean()


def case_errstate_divide_raises(np):
    """Division by zero raises inside an errstate block that asks for it."""
    with np.errstate(divide="raise"):
        np.ones(N) / np.arange(N)


def case_complex_division_does_not_overflow(np):
    """Complex division and abs work where squaring a part would overflow."""
    results = []
    for name, big in (("complex64", 1e30), ("complex128", 1e250)):
        a = _wide(np, [complex(big, 2 * big), complex(3 / big, 1 / big), 1 + 7j], name)
        b = _wide(np, [complex(3 * big, big), complex(1 / big, 2 / big), 2 - 1j], name)
        results += [a / b, abs(a)]
    return tuple(results)


def case_complex_branch_cuts(np):
    """The sign of a zero imaginary part picks the side of the negative axis."""
    values = [complex(-9, 0.0), complex(-9, -0.0), complex(-0.25, -0.0), complex(4, -0.0)]
    results = []
    for name in ("complex64", "complex128"):
        z = _wide(np, values, name)
        results += [np.sqrt(z), np.log(z), np.angle(z)]
    return tuple(results)


# Indexing and sorting


def case_index_array_out_of_bounds_raises(np):
    """One index past the end, among many good ones, is an IndexError."""
    np.arange(N)[np.arange(N) + 1]


def case_repeated_indices_last_write_wins(np):
    """With repeated indices = keeps the last value and += adds only once."""
    index = _ints(np, N, 97)
    a, b = np.zeros(100, dtype="int64"), np.zeros(100, dtype="int64")
    a[index] = np.arange(N)
    b[index] += 1
    return a, b


def case_add_at_counts_every_repeat_exact(np):
    """add.at and bincount take in each occurrence of an index."""
    index = _ints(np, N, 97)
    weights = _ints(np, N, 16, salt=1, dtype="float64")
    sums, counts = np.zeros(97), np.zeros(97, dtype="uint8")
    np.add.at(sums, index - 97, weights)
    np.add.at(counts, index, 1)
    return sums, counts, np.bincount(index), np.bincount(index, weights)


def case_boolean_masks(np):
    """A mask selects a copy in row-major order and assigns in that order."""
    m = _ints(np, (310, 320), 100).T
    mask = m > 60
    picked = m[mask]
    m[mask] = np.arange(picked.size)
    return picked, m, m[m < 0], *np.nonzero(mask)


def case_ties_keep_their_order(np):
    """A stable sort keeps equal keys in order and argmax takes the first."""
    keys = _ints(np, N, 11) - 5
    rows = keys[:100_000].reshape(100, 1000)
    return (
        np.argsort(keys, kind="stable"),
        np.argsort(rows, axis=0, stable=True),
        keys.argmax(),
        rows.argmin(axis=1),
    )


# Long programs


def case_chain_of_5000_operations(np):
    """Thousands of dependent operations may run before anything is read."""
    a = np.arange(20_011, dtype="uint32")
    for step in range(2500):
        a = a * 3 + step
    return a


def case_expression_with_100_inputs(np):
    """One expression may read a hundred different arrays."""
    arrays = [_ints(np, 20_011, 1000, salt, "int32") for salt in range(100)]
    return sum(x * (k + 1) for k, x in enumerate(arrays))


def case_seventeen_million_elements(np):
    """Every element of an array longer than 2**24 is computed."""
    a = np.arange(2**24 + 300_001, dtype="int32") ^ 5
    return a.sum(), a.argmax(), a[-300:], a[::100_003]


# Python around the arrays


def case_seeded_legacy_random_stream_exact(np):
    """A seed fixes the numbers, which are drawn in the order of the calls."""
    np.random.seed(2024)
    first = np.random.rand(N)
    np.random.rand(17)
    second = np.random.randint(0, 1000, size=N)
    deck = np.arange(1000)
    np.random.shuffle(deck)
    return second, deck, first


def case_pickle_and_deepcopy(np):
    """Pickles and copies hold the values of that moment and are independent."""
    a = (np.arange(N, dtype="int32") * 2)[::-3]
    data, deep, shallow = pickle.dumps(a), copy.deepcopy({"a": a})["a"], copy.copy(a)
    a[:] = 0
    restored = pickle.loads(data)
    restored += 1
    return restored, deep, shallow, a


def case_array_from_lists_of_arrays(np):
    """array accepts nested lists that mix arrays, reductions and numbers."""
    a, b = np.arange(N, dtype="int16"), np.ones(N, dtype="float32")
    return (
        np.array([a, b * 2]),
        np.array([[0, b.sum()], [a[3], 2.5]]),
        np.array([a[:2], [7, 8], host.array([1, 2])]),
    )


def case_host_functions_and_operands_mix(np):
    """NumPy's own functions, arrays and plain lists combine with the array."""
    a = np.arange(N) * 2
    h = host.ones(N, dtype="int64")
    h += a
    return (
        host.asarray(a),
        h,
        host.arange(N) - a,
        host.concatenate([a, h]),
        host.int8(3) * a,
        a[:3] + [1, 2, 3],
        np.square([1, 2, 3]),
    )
