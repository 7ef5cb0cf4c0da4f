// Numbers of about twice the precision, as an unevaluated sum. Nothing here may overflow or underflow.

#pragma types(T: f32 f64)
struct pair_T { T hi; T lo; };

T collapse_T(pair_T a) { return plus_T(a.hi, a.lo); }
pair_T pair_negative_T(pair_T a) { return pair_T(negative_T(a.hi), negative_T(a.lo)); }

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
    return mad_T(negative_T(a), b, c);
    #else
    pair_T product = exact_product_T(a, b), sum = exact_sum_T(c, negative_T(product.hi));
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

// The remainder makes up for whatever error the device's division has.
pair_T pair_divide_T(pair_T a, pair_T b) {
    T inverse = over_T(ONE_T, b.hi), quotient = times_T(a.hi, inverse);
    T remainder = plus_T(residual_T(a.hi, quotient, b.hi), a.lo);
    return pair_T(quotient, times_T(mad_T(negative_T(quotient), b.lo, remainder), inverse));
}

// For a > 0.
pair_T pair_sqrt_T(pair_T a) {
    T root = quick_sqrt_T(a.hi);
    return pair_T(root, over_T(plus_T(residual_T(a.hi, root, root), a.lo), plus_T(root, root)));
}

// x + x^3 * p(x^2), the form of most odd functions near zero.
#define odd_series_T(polynomial, x) mad_T(times_T(x, times_T(x, x)), polynomial(times_T(x, x)), x)
#pragma types()

// Division and square root to half an ULP or a hair more, far from the ends of the range.
f32 ratio_f32(f32 a, f32 b) {
    f32 inverse = 1.0 / b, quotient = a * inverse;
    return fma(residual_f32(a, quotient, b), inverse, quotient);
}

f32 root_f32(f32 x) {
    f32 inverse = inversesqrt(max(x, 1e-37)), root = x * inverse;
    return fma(residual_f32(x, root, root), 0.5 * inverse, root);
}

#define ratio_f64 quick_divide_f64
#define root_f64 quick_sqrt_f64
