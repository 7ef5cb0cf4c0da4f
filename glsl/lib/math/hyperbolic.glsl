// The hyperbolic functions and their inverses.

#pragma types(T: f32 f64)
// sinh(|x|) and cosh(x), each divided by 2^k. They are only good within FAR_LOG.
struct hyperbolic_T { T sine; T cosine; int k; };

hyperbolic_T hyperbolic_of_T(T x) {
    int k;
    T size = absolute_T(x);
    pair_T e = pair_normalized_T(exp_pair_T(pair_T(size, ZERO_T), k));
    T inverse = ratio_T(two_to_T(-2 * clamp(k, 0, 32)), e.hi);
    T sine = plus_T(e.hi, minus_T(e.lo, inverse));
    if (below_T(x, ONE_T)) sine = times_T(odd_series_T(sinh_polynomial_T, size), two_to_T(1 - k));
    return hyperbolic_T(sine, plus_T(e.hi, plus_T(e.lo, inverse)), k - 1);
}

T sinh_T(T x) {
    hyperbolic_T h = hyperbolic_of_T(x);
    return below_T(x, SMALL_T) ? x : times_sign_T(exp_scale_T(h.sine, h.k, absolute_T(x)), x);
}

T cosh_T(T x) {
    hyperbolic_T h = hyperbolic_of_T(x);
    return exp_scale_T(h.cosine, h.k, absolute_T(x));
}

T tanh_T(T x) {
    T series = below_T(x, SMALL_T) ? x : odd_series_T(tanh_polynomial_T, x);
    int k;
    T size = below_T(x, constant_T(20.0)) ? absolute_T(x) : constant_T(20.0);
    T p = exp_split_T(plus_T(size, size), k);
    T result = times_sign_T(minus_T(ONE_T, ratio_T(TWO_T, plus_T(shifted_T(p, k), ONE_T))), x);
    return below_T(x, constant_T(0.75)) || isnan_T(x) ? series : result;
}

// log(x + sqrt(x^2 + offset)) for a finite x > 0, where the root is not zero.
T log_with_root_T(T x, T offset) {
    pair_T sum = pair_plus_T(pair_sqrt_T(pair_normalized_T(pair_plus_T(exact_product_T(x, x), offset))), x);
    bool large = !below_T(x, two_to_T(32));
    return log_of_pair_T(large ? pair_T(x, ZERO_T) : sum, int(large), BASE_E);
}

T arcsinh_T(T x) {
    T result = times_sign_T(log_with_root_T(absolute_T(x), ONE_T), x);
    return below_T(x, SMALL_T) || !isfinite_T(x) ? x : result;
}

T arccosh_T(T x) {
    T result = log_with_root_T(x, constant_T(-1.0));
    if (!greater_T(x, ONE_T)) return equal_T(x, ONE_T) ? ZERO_T : NOT_A_NUMBER_T;
    return isinf_T(x) ? x : result;
}

T arctanh_T(T x) {
    T size = absolute_T(x);
    pair_T quotient = pair_divide_T(ordered_sum_T(ONE_T, size), ordered_sum_T(ONE_T, opposite_T(size)));
    T result = times_T(log_of_pair_T(quotient, 0, BASE_E), HALF_T);
    if (!below_T(x, ONE_T)) result = equal_T(size, ONE_T) ? INF_T : NOT_A_NUMBER_T;
    return below_T(x, SMALL_T) ? x : times_sign_T(result, x);
}
