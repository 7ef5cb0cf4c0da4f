// What the factorisations need in order to treat real and complex numbers alike.

f64 real_part_f64(f64 x) { return x; }
f64 imaginary_part_f64(f64 x) { return constant_f64(0.0); }
f64 times_real_f64(f64 a, f64 b) { return quick_multiply_f64(a, b); }
f64 squared_size_f64(f64 x) { return quick_multiply_f64(x, x); }
f64 pivot_size_f64(f64 x) { return absolute_f64(x); }

f64 real_part_c128(c128 z) { return z.re; }
f64 imaginary_part_c128(c128 z) { return z.im; }
c128 times_c128(c128 a, c128 b) { return multiply_add_c128(a, b, cast_f64_c128(constant_f64(0.0))); }
c128 times_real_c128(c128 z, f64 x) { return c128(times_f64(z.re, x), times_f64(z.im, x)); }
f64 squared_size_c128(c128 z) { return multiply_add_f64(z.re, z.re, times_f64(z.im, z.im)); }
// LAPACK's measure, so that the pivots are its own.
f64 pivot_size_c128(c128 z) { return quick_add_f64(absolute_f64(z.re), absolute_f64(z.im)); }

#define UNROLLED(i, count) [[unroll]] for (uint i = 0u; i < (count); i++)
