// erf and erfc, as in scipy.special.

// From ERF_END on, erf rounds to 1; from ERFC_END on, erfc rounds to 0.
#define ERF_END_f32 constant_f32(4.0)
#define ERF_END_f64 constant_f64(6.0)
#define ERFC_END_f32 constant_f32(10.25)
#define ERFC_END_f64 constant_f64(27.5)

#pragma types(T: f32 f64)
T erf_T(T x) {
    if (below_T(x, ONE_T)) {
        T p = erf_polynomial_T(times_T(x, x));
        return below_T(x, two_to_T(-ROOM_T)) ? multiply_T(x, plus_T(p, ONE_T)) : mad_T(x, p, x);
    }
    int k;
    T p = exp_split_T(log_erfc_polynomial_T(minus_T(absolute_T(x), ONE_T)), k);
    return times_sign_T(below_T(x, ERF_END_T) ? minus_T(ONE_T, shifted_T(p, k)) : isnan_T(x) ? x : ONE_T, x);
}

T erfc_T(T x) {
    if (below_T(x, HALF_T)) {
        pair_T head = ordered_sum_T(ONE_T, opposite_T(x));
        return plus_T(head.hi, mad_T(opposite_T(x), erf_polynomial_T(times_T(x, x)), head.lo));
    }
    if (!below_T(x, ERFC_END_T)) return isnan_T(x) ? x : signbit_T(x) ? TWO_T : ZERO_T;
    int k;
    T size = absolute_T(x);
    T q = ratio_T(minus_T(size, constant_T(3.0)), plus_T(size, constant_T(3.0)));
    pair_T exponent = exact_product_T(size, opposite_T(size));
    pair_T e = pair_normalized_T(exp_pair_T(exponent, k));
    pair_T product = ordered_sum_T(e.hi, mad_T(e.hi, erfc_polynomial_T(q), e.lo));
    T quotient = collapse_T(pair_divide_T(product, ordered_sum_T(plus_T(size, size), ONE_T)));
    // The division by 1 + 2x takes up to five more bits off the exponent.
    T result = exp_scale_T(quotient, k, minus_T(exponent.hi, constant_T(4.0)));
    return signbit_T(x) ? minus_T(TWO_T, result) : result;
}
