// Complex exponentials and logarithms, and the circular and hyperbolic functions. Special values follow
// annex G of C99, as NumPy's do.

#pragma types(T,U: c64,f32 c128,f64)
// a * b * 2^k, where either factor may be tiny. A zero factor wins over a NaN.
U scaled_product_U(U a, U b, int k) {
    if (vanishes_U(a) || vanishes_U(b))
        return times_sign_U(times_sign_U(ZERO_U, isnan_U(a) ? ONE_U : a), isnan_U(b) ? ONE_U : b);
    int first, second;
    U size = times_U(significand_U(absolute_U(a), first), significand_U(absolute_U(b), second));
    if (isnan_U(a) || isnan_U(b)) return NOT_A_NUMBER_U;
    return times_sign_U(times_sign_U(ldexp_U_i32(size, k + first + second), a), b);
}

// (a * b, c * d) * 2^k, for factors below 4.
T scaled_products_T(U a, U b, U c, U d, int k) {
    T z = T(times_U(a, b), times_U(c, d));
    if (abs(k) < 60 && between_U(absolute_U(z.re), -60, 4) && between_U(absolute_U(z.im), -60, 4))
        return T(shifted_U(z.re, k), shifted_U(z.im, k));
    return T(scaled_product_U(a, b, k), scaled_product_U(c, d, k));
}

// Beyond FAR_LOG, exponents all give the same results.
U limited_U(U x) { return below_U(x, FAR_LOG_U) || isnan_U(x) ? x : times_sign_U(FAR_LOG_U, x); }

T exp_of_pairs_T(pair_U x, pair_U y) {
    if (isinf_U(x.hi) && !isfinite_U(y.hi))
        return signbit_U(x.hi) ? T(ZERO_U, isnan_U(y.hi) ? ZERO_U : times_sign_U(ZERO_U, y.hi))
                               : T(x.hi, NOT_A_NUMBER_U);
    int k;
    U size = collapse_U(exp_pair_U(pair_U(limited_U(x.hi), below_U(x.hi, FAR_LOG_U) ? x.lo : ZERO_U), k));
    circular_U angle = circular_of_pair_U(y);
    return scaled_products_T(size, angle.cosine, size, angle.sine, k);
}

T exp_T(T z) { return exp_of_pairs_T(pair_U(z.re, ZERO_U), pair_U(z.im, ZERO_U)); }

pair_U times_ln2_U(U x) { return pair_U(multiply_U(x, LN2_HIGH_U), pair_times_U(LN2_PAIR_U, x).lo); }
T exp2_T(T z) { return exp_of_pairs_T(times_ln2_U(z.re), times_ln2_U(z.im)); }

// NumPy's formula, whose special values are not those of exp.
T expm1_T(T z) {
    circular_U angle = circular_of_pair_U(pair_U(z.im, ZERO_U));
    U re = subtract_U(multiply_U(expm1_U(z.re), angle.cosine), absolute_U(angle.cosine_less_one));
    return T(re, multiply_U(exp_U(z.re), angle.sine));
}

pair_U squared_modulus_U(U x, U y) {
    return pair_normalized_U(pair_add_U(exact_product_U(x, x), exact_product_U(y, y)));
}

U log_modulus_U(U x, U y, int base) {
    int k = 0;
    if (!moderate_U(x, y)) {
        if (isinf_U(x) || isinf_U(y)) return INF_U;
        if (isnan_U(x) || isnan_U(y)) return NOT_A_NUMBER_U;
        if (vanishes_U(x) && vanishes_U(y)) return negative_U(INF_U);
        k = make_moderate_U(x, y);
    }
    return times_U(log_of_pair_U(squared_modulus_U(x, y), 2 * k, base), HALF_U);
}

T log_T(T z) { return T(log_modulus_U(z.re, z.im, BASE_E), arctan2_U(z.im, z.re)); }
T log2_T(T z) { return T(log_modulus_U(z.re, z.im, 2), multiply_U(arctan2_U(z.im, z.re), LOG2_E_U)); }
T log10_T(T z) { return T(log_modulus_U(z.re, z.im, 10), multiply_U(arctan2_U(z.im, z.re), LOG10_E_U)); }

// The logarithm of the rounded 1 + z, corrected to first order for what the rounding lost.
T log1p_T(T z) {
    pair_U x = ordered_sum_U(ONE_U, z.re);
    T result = log_T(T(x.hi, z.im));
    if (vanishes_U(z.re)) return result;
    if (below_U(z.re, two_to_U(-ROOM_U))) return T(add_U(result.re, z.re), result.im);
    if (vanishes_U(x.lo) || !below_U(z.re, two_to_U(PRECISION_U)) || !moderate_U(x.hi, z.im)) return result;
    U share = over_U(x.lo, mad_U(x.hi, x.hi, times_U(z.im, z.im)));
    U im = subtract_U(result.im, times_U(share, z.im));
    return T(mad_U(share, x.hi, result.re), copysign_U(im, z.im));
}

hyperbolic_U signed_hyperbolic_of_U(U x) {
    hyperbolic_U h = hyperbolic_of_U(limited_U(x));
    h.sine = below_U(x, SMALL_U) ? add_U(x, x) : times_sign_U(h.sine, x);
    return h;
}

// sinh(z), or cosh(z) if `even`.
T sinh_or_cosh_T(T z, bool even) {
    if (isinf_U(z.re) && !isfinite_U(z.im)) return T(INF_U, NOT_A_NUMBER_U);
    if (even && vanishes_U(z.re) && !isfinite_U(z.im)) return T(NOT_A_NUMBER_U, ZERO_U);
    hyperbolic_U h = signed_hyperbolic_of_U(z.re);
    circular_U angle = circular_of_pair_U(pair_U(z.im, ZERO_U));
    U first = even ? h.cosine : h.sine, second = even ? h.sine : h.cosine;
    return scaled_products_T(first, angle.cosine, second, angle.sine, h.k);
}

T sinh_T(T z) { return sinh_or_cosh_T(z, false); }
T cosh_T(T z) { return sinh_or_cosh_T(z, true); }

// (sinh(x) cosh(x) + i sin(y) cos(y)) / (sinh(x)^2 + cos(y)^2), in which nothing cancels.
T tanh_T(T z) {
    if (isinf_U(z.re) && !isfinite_U(z.im))
        return T(times_sign_U(ONE_U, z.re), isnan_U(z.im) ? ZERO_U : times_sign_U(ZERO_U, z.im));
    hyperbolic_U h = signed_hyperbolic_of_U(z.re);
    circular_U angle = circular_of_pair_U(pair_U(z.im, ZERO_U));
    pair_U norm = squared_modulus_U(h.sine, times_U(angle.cosine, two_to_U(-clamp(h.k, -1, 40))));
    U across = collapse_U(pair_divide_U(pair_U(h.cosine, ZERO_U), norm));
    U along = collapse_U(pair_divide_U(pair_U(angle.cosine, ZERO_U), norm));
    U re = below_U(z.re, constant_U(20.0)) || isnan_T(z) || isinf_U(z.im)
        ? scaled_product_U(h.sine, across, 0)
        : times_sign_U(ONE_U, z.re);
    return T(re, scaled_product_U(angle.sine, along, -2 * h.k));
}

T sin_T(T z) {
    T w = over_i_T(sinh_T(times_i_T(z)));
    return T(w.re, isnan_U(w.re) && isinf_U(w.im) ? INF_U : w.im);
}

T cos_T(T z) { return cosh_T(times_i_T(z)); }
T tan_T(T z) { return over_i_T(tanh_T(times_i_T(z))); }
