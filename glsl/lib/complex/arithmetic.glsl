// The complex loops that round as NumPy's do, step for step.

// A fused float32 instruction may flush subnormals. Near them, two roundings are the lesser evil.
#if FUSED_FMA
f32 unflushed_fma_f32(f32 a, f32 b, f32 c) {
    f32 product = multiply_f32(a, b);
    return min(min(abs(a), abs(b)), abs(product)) < 1e-30 ? add_f32(product, c) : fma_f32(a, b, c);
}
#else
#define unflushed_fma_f32 fma_f32
#endif
#define unflushed_fma_f64 fma_f64

#pragma types(T,U: c64,f32 c128,f64)
T make_complex_U(U re, U im) { return T(re, im); }
U real_T(T z) { return z.re; }
U imag_T(T z) { return z.im; }

T positive_T(T z) { return z; }
T negative_T(T z) { return T(negative_U(z.re), negative_U(z.im)); }
T conjugate_T(T z) { return T(z.re, negative_U(z.im)); }
T times_i_T(T z) { return T(negative_U(z.im), z.re); }
T over_i_T(T z) { return T(z.im, negative_U(z.re)); }
T rint_T(T z) { return T(rint_U(z.re), rint_U(z.im)); }
T add_T(T a, T b) { return T(add_U(a.re, b.re), add_U(a.im, b.im)); }
T subtract_T(T a, T b) { return T(subtract_U(a.re, b.re), subtract_U(a.im, b.im)); }

// NumPy fuses these products on every processor that can.
T multiply_T(T a, T b) {
    return T(unflushed_fma_U(a.re, b.re, negative_U(multiply_U(a.im, b.im))),
             unflushed_fma_U(a.re, b.im, multiply_U(a.im, b.re)));
}

T square_T(T z) { return multiply_T(z, z); }

T multiply_add_T(T a, T b, T c) {
    return T(mad_U(a.re, b.re, mad_U(opposite_U(a.im), b.im, c.re)),
             mad_U(a.re, b.im, mad_U(a.im, b.re, c.im)));
}

// Smith's method: dividing through by b's larger part squares nothing.
T divide_T(T a, T b) {
    bool wide = greater_equal_U(absolute_U(b.re), absolute_U(b.im));
    U large = wide ? b.re : b.im, small = wide ? b.im : b.re, slope = divide_U(small, large);
    U scale = divide_U(ONE_U, add_U(large, multiply_U(small, slope)));
    U re = add_U(wide ? a.re : a.im, multiply_U(wide ? a.im : a.re, slope));
    U product = multiply_U(wide ? a.re : a.im, slope);
    U im = subtract_U(wide ? a.im : product, wide ? product : a.re);
    if (vanishes_T(b)) return T(infinite_multiple_U(a.re), infinite_multiple_U(a.im));
    return T(multiply_U(re, scale), multiply_U(im, scale));
}

U infinite_multiple_U(U x) { return vanishes_U(x) || isnan_U(x) ? NOT_A_NUMBER_U : times_sign_U(INF_U, x); }

T reciprocal_T(T z) {
    bool wide = greater_equal_U(absolute_U(z.re), absolute_U(z.im));
    U large = wide ? z.re : z.im, small = wide ? z.im : z.re, slope = divide_U(small, large);
    U size = add_U(large, multiply_U(small, slope));
    return T(divide_U(wide ? ONE_U : slope, size), negative_U(divide_U(wide ? slope : ONE_U, size)));
}

bool vanishes_T(T z) { return vanishes_U(z.re) && vanishes_U(z.im); }
b8 isnan_T(T z) { return isnan_U(z.re) || isnan_U(z.im); }
b8 isinf_T(T z) { return isinf_U(z.re) || isinf_U(z.im); }
b8 isfinite_T(T z) { return isfinite_U(z.re) && isfinite_U(z.im); }

b8 logical_not_T(T z) { return vanishes_T(z); }
b8 logical_and_T(T a, T b) { return !vanishes_T(a) && !vanishes_T(b); }
b8 logical_or_T(T a, T b) { return !vanishes_T(a) || !vanishes_T(b); }
b8 logical_xor_T(T a, T b) { return vanishes_T(a) != vanishes_T(b); }

// The order is that of the real parts, then of the imaginary ones.
b8 equal_T(T a, T b) { return equal_U(a.re, b.re) && equal_U(a.im, b.im); }
b8 not_equal_T(T a, T b) { return !equal_T(a, b); }
bool precedes_T(T a, T b) { return equal_U(a.re, b.re) ? less_U(a.im, b.im) : less_U(a.re, b.re); }
b8 less_T(T a, T b) { return precedes_T(a, b) && !isnan_U(a.im) && !isnan_U(b.im); }
b8 less_equal_T(T a, T b) { return less_T(a, b) || equal_T(a, b); }
b8 greater_T(T a, T b) { return less_T(b, a); }
b8 greater_equal_T(T a, T b) { return less_equal_T(b, a); }

T maximum_T(T a, T b) { return isnan_T(a) || greater_equal_T(a, b) ? a : b; }
T minimum_T(T a, T b) { return isnan_T(a) || less_equal_T(a, b) ? a : b; }
T fmax_T(T a, T b) { return isnan_T(b) || greater_equal_T(a, b) ? a : b; }
T fmin_T(T a, T b) { return isnan_T(b) || less_equal_T(a, b) ? a : b; }

T clip_T(T z, T low, T high) {
    z = isnan_T(z) || precedes_T(low, z) ? z : low;
    return isnan_T(z) || precedes_T(z, high) ? z : high;
}
