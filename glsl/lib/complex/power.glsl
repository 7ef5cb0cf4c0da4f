// Complex moduli, roots and powers.

#define float_power_c128 power_c128

#pragma types(T,U: c64,f32 c128,f64)
#define NOT_A_NUMBER_T T(NOT_A_NUMBER_U, NOT_A_NUMBER_U)

U absolute_T(T z) { return hypot_U(z.re, z.im); }

T sign_T(T z) {
    T scaled = z;
    if (!moderate_U(z.re, z.im)) {
        if (isinf_U(z.re)) return isinf_U(z.im) ? NOT_A_NUMBER_T : T(times_sign_U(ONE_U, z.re), ZERO_U);
        if (isinf_U(z.im)) return T(ZERO_U, times_sign_U(ONE_U, z.im));
        if (vanishes_T(z)) return T(ZERO_U, ZERO_U);
        make_moderate_U(scaled.re, scaled.im);
    }
    U size = moderate_hypot_U(scaled.re, scaled.im);
    return T(divide_U(scaled.re, size), divide_U(scaled.im, size));
}

T sqrt_T(T z) {
    int k = 0;
    U x = absolute_U(z.re), y = z.im;
    if (!moderate_U(x, y)) {
        if (isinf_U(y)) return T(INF_U, y);
        if (isinf_U(x)) {
            U rest = isnan_U(y) ? y : ZERO_U;
            return signbit_U(z.re) ? T(rest, copysign_U(x, y)) : T(x, copysign_U(rest, y));
        }
        if (isnan_T(z)) return NOT_A_NUMBER_T;
        if (vanishes_T(z)) return T(ZERO_U, y);
        k = make_moderate_U(x, y);
    }
    U large = shifted_U(root_U(times_U(plus_U(x, moderate_hypot_U(x, y)), HALF_U)), k / 2);
    U small = divide_U(absolute_U(z.im), plus_U(large, large));
    return signbit_U(z.re) ? T(small, times_sign_U(large, z.im)) : T(large, times_sign_U(small, z.im));
}

T unfused_product_T(T a, T b) {
    return T(subtract_U(multiply_U(a.re, b.re), multiply_U(a.im, b.im)),
             add_U(multiply_U(a.re, b.im), multiply_U(a.im, b.re)));
}

// power(z, n) for |n| < 100, by the same products as in NumPy, so that the results are the same.
T whole_power_T(T z, int n) {
    if (n == 0) return T(ONE_U, ZERO_U);
    if (vanishes_T(z)) return n > 0 ? T(ZERO_U, ZERO_U) : NOT_A_NUMBER_T;
    T one = T(ONE_U, zero_U()), result = one;
    bool started = n < 0 || n > 3;
    for (int rest = abs(n); rest != 0; rest >>= 1) {
        if ((rest & 1) != 0) {
            result = started ? unfused_product_T(result, z) : z;
            started = true;
        }
        z = unfused_product_T(z, z);
    }
    return n < 0 ? divide_T(one, result) : result;
}

// A part of an infinite factor as 1 or 0, or a NaN part of a finite one as 0.
U direction_U(U x, bool infinite) {
    return infinite || isnan_U(x) ? copysign_U(isinf_U(x) ? ONE_U : ZERO_U, x) : x;
}

// C's product, which is infinite whenever a factor is.
T product_with_infinities_T(T a, T b) {
    T product = unfused_product_T(a, b);
    if (!isnan_U(product.re) || !isnan_U(product.im) || !isinf_T(a) && !isinf_T(b)) return product;
    product = unfused_product_T(T(direction_U(a.re, isinf_T(a)), direction_U(a.im, isinf_T(a))),
                                T(direction_U(b.re, isinf_T(b)), direction_U(b.im, isinf_T(b))));
    return T(infinite_multiple_U(product.re), infinite_multiple_U(product.im));
}

// a * x + b * y, or `plain` where pairs fail: at zero, whose sign they lose, and at the ends of the range.
pair_U wide_dot_U(pair_U a, U x, pair_U b, U y, U plain) {
    pair_U sum = pair_add_U(pair_times_U(a, x), pair_times_U(b, y));
    sum = exact_sum_U(sum.hi, sum.lo);
    return between_U(absolute_U(sum.hi), -ROOM_U, ROOM_U) ? sum : pair_U(plain, ZERO_U);
}

T power_T(T a, T b) {
    int n;
    bool whole = equal_U(nearest_whole_U(b.re, ONE_U, n), b.re) && vanishes_U(b.im);
    if (whole && below_U(b.re, constant_U(100.0))) return whole_power_T(a, n);
    if (vanishes_T(a)) return greater_U(b.re, ZERO_U) ? T(ZERO_U, ZERO_U) : NOT_A_NUMBER_T;
    U x = a.re, y = a.im;
    int k = 0;
    if (isinf_T(a) && !isnan_T(a)) {
        x = direction_U(x, true);
        y = direction_U(y, true);
    } else if (!moderate_U(x, y)) {
        k = make_moderate_U(x, y);
    }
    pair_U norm = squared_modulus_U(x, y), angle = wide_arctan2_U(y, x);
    pair_U size = pair_plus_U(wide_log_U(norm.hi, 2 * k), over_U(norm.lo, norm.hi));
    size = pair_U(times_U(size.hi, HALF_U), times_U(size.lo, HALF_U));
    if (!isfinite_T(a)) size.hi = isinf_T(a) ? INF_U : NOT_A_NUMBER_U;
    if (isnan_T(a)) angle.hi = NOT_A_NUMBER_U;
    T plain = product_with_infinities_T(b, T(size.hi, angle.hi));
    return exp_of_pairs_T(wide_dot_U(size, b.re, angle, negative_U(b.im), plain.re),
                          wide_dot_U(size, b.im, angle, b.re, plain.im));
}
