// What the factorisations need in order to treat real and complex numbers alike.

f64 real_part_f64(f64 x) { return x; }
f64 imaginary_part_f64(f64 x) { return constant_f64(0.0); }
f64 with_real_part_f64(f64 x, f64 part) { return part; }
f64 times_real_f64(f64 a, f64 b) { return quick_multiply_f64(a, b); }
f64 squared_size_f64(f64 x) { return quick_multiply_f64(x, x); }
f64 pivot_size_f64(f64 x) { return absolute_f64(x); }

f64 real_part_c128(c128 z) { return z.re; }
f64 imaginary_part_c128(c128 z) { return z.im; }
c128 with_real_part_c128(c128 z, f64 part) { return c128(part, z.im); }
c128 times_c128(c128 a, c128 b) { return multiply_add_c128(a, b, cast_f64_c128(constant_f64(0.0))); }
c128 times_real_c128(c128 z, f64 x) { return c128(times_f64(z.re, x), times_f64(z.im, x)); }
f64 squared_size_c128(c128 z) { return multiply_add_f64(z.re, z.re, times_f64(z.im, z.im)); }
// LAPACK's measure, so that the pivots are its own.
f64 pivot_size_c128(c128 z) { return quick_add_f64(absolute_f64(z.re), absolute_f64(z.im)); }

#define UNROLLED(i, count) [[unroll]] for (uint i = 0u; i < (count); i++)

// The power of two that brings a size near 1, where squares neither overflow nor vanish. Beside an infinity
// or a NaN the others must not vanish, or it would not spread to them.
f64 unit_scale(f64 largest) {
    return two_to_f64(isfinite_f64(largest) ? clamp(-binade_f64(largest), -1022, 1022) : 0);
}
f64 inverse_scale(f64 scale) { return two_to_f64(-binade_f64(scale)); }

// Householder's reflection of a column that starts with `alpha`, and whose other squares add up to `below`,
// with LAPACK's signs. It gives the new first element; the others times `scale` are the reflection's vector.
#pragma types(T: f64 c128)
T reflection_T(T alpha, f64 below, out T tau, out T scale) {
    tau = scale = cast_u32_T(0u);
    f64 total = add_f64(below, squared_size_T(alpha));
    bool is_done = logical_not_f64(below) && logical_not_f64(imaginary_part_T(alpha));
    // Columns start with a size near 1. What is left of one may be too small to square, and to matter.
    if (is_done || less_f64(total, constant_f64(1e-280))) return alpha;
    T beta = cast_f64_T(copysign_f64(sqrt_f64(total), negative_f64(real_part_T(alpha))));
    T gap = subtract_T(alpha, beta);
    tau = divide_T(negative_T(gap), beta);
    scale = divide_T(cast_u32_T(1u), gap);
    return beta;
}

// For dividing many numbers by one. Scaled near 1, it has an inverse. Under a pivot of zero there are only zeros.
struct Divisor_T { f64 scale; T value; T inverse; };

Divisor_T divisor_T(T x) {
    if (logical_not_T(x)) x = cast_u32_T(1u);
    f64 scale = unit_scale(pivot_size_T(x));
    x = times_real_T(x, scale);
    return Divisor_T(scale, x, divide_T(cast_u32_T(1u), x));
}

// The correction makes equal numbers give exactly 1.
T quotient_T(T x, Divisor_T by) {
    x = times_real_T(x, by.scale);
    T rough = times_T(x, by.inverse), better = multiply_add_T(multiply_add_T(negative_T(rough), by.value, x), by.inverse, rough);
    return isnan_T(better) ? rough : better;
}
