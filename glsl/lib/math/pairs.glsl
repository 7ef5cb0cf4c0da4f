// Numbers of about twice the precision, as an unevaluated sum. Nothing here may overflow or underflow.

#pragma types(T: f32 f64)
struct pair_T { T hi; T lo; };

T collapse_T(pair_T a) { return plus_T(a.hi, a.lo); }

// The exact sum, where a is zero or has no bits below b's last.
pair_T ordered_sum_T(T a, T b) {
    T sum = plus_T(a, b);
    return pair_T(sum, minus_T(b, minus_T(sum, a)));
}

pair_T exact_sum_T(T a, T b) {
    T sum = plus_T(a, b), part = minus_T(sum, a);
    return pair_T(sum, plus_T(minus_T(a, minus_T(sum, part)), minus_T(b, part)));
}

pair_T exact_product_T(T a, T b) {
    T product = times_T(a, b);
    return pair_T(product, product_error_T(a, b, product));
}

// c - a * b without the product's rounding. Unlike fma_T, it pays for no special values.
T residual_T(T c, T a, T b) {
    #if FUSED_FMA || PRECISION_T == 53 && !FLOAT64
    return mad_T(opposite_T(a), b, c);
    #else
    pair_T product = exact_product_T(a, b), sum = exact_sum_T(c, opposite_T(product.hi));
    return plus_T(sum.hi, minus_T(sum.lo, product.lo));
    #endif
}

pair_T pair_normalized_T(pair_T a) { return ordered_sum_T(a.hi, a.lo); }

pair_T pair_plus_T(pair_T a, T b) {
    pair_T sum = exact_sum_T(a.hi, b);
    return pair_T(sum.hi, plus_T(sum.lo, a.lo));
}

pair_T pair_add_T(pair_T a, pair_T b) { return pair_plus_T(pair_T(a.hi, plus_T(a.lo, b.lo)), b.hi); }

pair_T pair_times_T(pair_T a, T b) {
    pair_T product = exact_product_T(a.hi, b);
    return pair_T(product.hi, mad_T(a.lo, b, product.lo));
}

pair_T pair_multiply_T(pair_T a, pair_T b) {
    pair_T product = pair_times_T(a, b.hi);
    return pair_T(product.hi, mad_T(a.hi, b.lo, product.lo));
}

// For b > 0. The remainder makes up for the inverse's error.
pair_T pair_divide_T(pair_T a, pair_T b) {
    T inverse = rough_inverse_T(b.hi), quotient = times_T(a.hi, inverse);
    T remainder = plus_T(residual_T(a.hi, quotient, b.hi), a.lo);
    return pair_T(quotient, times_T(mad_T(opposite_T(quotient), b.lo, remainder), inverse));
}

// For a > 0.
pair_T pair_sqrt_T(pair_T a) {
    T root = quick_sqrt_T(a.hi), remainder = plus_T(residual_T(a.hi, root, root), a.lo);
    return pair_T(root, times_T(remainder, rough_inverse_T(plus_T(root, root))));
}

// x + x^3 * p(x^2), the form of most odd functions near zero.
#define odd_series_T(polynomial, x) mad_T(times_T(x, times_T(x, x)), polynomial(times_T(x, x)), x)
#pragma types()

// 1 / x to a few ULP, for x > 0. Asked to round to even, NVIDIA makes every float32 division a long one.
f32 rough_inverse_f32(f32 x) { return inversesqrt(x) * inversesqrt(x); }
f64 rough_inverse_f64(f64 x) { return over_f64(ONE_f64, x); }

// Division by b > 0 and square root, to half an ULP or a hair more, far from the ends of the range.
f32 ratio_f32(f32 a, f32 b) {
    f32 inverse = rough_inverse_f32(b), quotient = a * inverse;
    return fma(residual_f32(a, quotient, b), inverse, quotient);
}

f32 root_f32(f32 x) {
    f32 inverse = inversesqrt(max(x, 1e-37)), root = x * inverse;
    return fma(residual_f32(x, root, root), 0.5 * inverse, root);
}

#define ratio_f64 divide_f64
#define root_f64 sqrt_f64
