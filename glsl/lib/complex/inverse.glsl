// The complex inverse circular and hyperbolic functions, from their values in the first quadrant.

#pragma types(T,U: c64,f32 c128,f64)
// Below NEGLIGIBLE, a square is lost beside any distance from 1. Its inverse is as far the other way.
#define NEGLIGIBLE_U (-PRECISION_U * 7 / 4)

// For arcsin(x + iy) = u + iv, with x and y not negative: x / tan(u), and v.
// As in Hull, Fairgrieve and Tang's method, cosh(v) is the mean distance from -1 and 1, and its differences
// from 1 and from x are formed without cancellation.
T elliptic_T(U x, U y) {
    if (!below_U(x, two_to_U(30)) || !below_U(y, two_to_U(30))) {
        U v = plus_U(log_modulus_U(x, y, BASE_E), LN2_HIGH_U);
        return T(vanishes_U(x) ? ONE_U : y, v);
    }
    U far = plus_U(x, ONE_U), near = absolute_U(minus_U(x, ONE_U)), square = times_U(y, y);
    bool inside = below_U(x, ONE_U), on_axis = below_U(y, two_to_U(NEGLIGIBLE_U));
    if (on_axis && vanishes_U(near)) return T(sqrt_U(y), sqrt_U(y));
    U bulge = times_U(plus_U(ratio_U(square, plus_U(moderate_hypot_U(far, y), far)),
                             ratio_U(square, plus_U(moderate_hypot_U(near, y), near))), HALF_U);
    U past_one = inside ? bulge : plus_U(bulge, near), past_x = inside ? plus_U(bulge, near) : bulge;
    U run = root_U(mad_U(past_x, past_x, times_U(past_x, plus_U(x, x))));
    U sinh_v = root_U(mad_U(past_one, past_one, plus_U(past_one, past_one)));
    // Where y^2 may have underflowed, run * sinh(v) = y * cosh(v) gives the small one from the other.
    if (on_axis && inside) return T(run, divide_U(y, run));
    if (on_axis) run = multiply_U(y, ratio_U(x, sinh_v));
    return T(run, log1p_of_pair_U(exact_sum_U(past_one, sinh_v), BASE_E));
}

T arcsin_T(T z) {
    T parts = elliptic_T(absolute_U(z.re), absolute_U(z.im));
    return T(arctan2_U(z.re, parts.re), copysign_U(parts.im, z.im));
}

T arccosh_T(T z) {
    T parts = elliptic_T(absolute_U(z.re), absolute_U(z.im));
    return T(parts.im, copysign_U(arctan2_U(parts.re, z.re), z.im));
}

T arccos_T(T z) {
    T w = arccosh_T(z);
    return T(absolute_U(w.im), negative_U(copysign_U(w.re, z.im)));
}

T arcsinh_T(T z) {
    T w = arcsin_T(T(z.im, z.re));
    return T(w.im, w.re);
}

// log1p(4x / ((1 - x)^2 + y^2)) / 4 + i arctan2(2y, 1 - x^2 - y^2) / 2.
T arctanh_T(T z) {
    U x = absolute_U(z.re), y = absolute_U(z.im), re, im;
    if (isnan_T(z)) {
        re = isinf_T(z) || vanishes_U(x) ? ZERO_U : NOT_A_NUMBER_U;
        im = isinf_U(y) ? HALF_PI_HIGH_U : NOT_A_NUMBER_U;
    } else if (!below_U(x, two_to_U(30)) || !below_U(y, two_to_U(30))) {
        int k = make_moderate_U(x, y);
        U norm = mad_U(x, x, times_U(y, y));
        re = isinf_T(z) ? ZERO_U : ldexp_U_i32(divide_U(x, norm), -k);
        U lean = k > 100 ? ZERO_U : times_U(over_U(y, norm), two_to_U(-k));
        im = plus_U(HALF_PI_HIGH_U, minus_U(HALF_PI_LOW_U, lean));
    } else if (equal_U(x, ONE_U) && below_U(y, two_to_U(NEGLIGIBLE_U))) {
        re = times_U(minus_U(LN2_HIGH_U, log_U(y)), HALF_U);
        im = vanishes_U(y) ? ZERO_U : times_U(HALF_PI_HIGH_U, HALF_U);
    } else {
        pair_U near = ordered_sum_U(ONE_U, negative_U(x));
        pair_U distance = pair_normalized_U(pair_add_U(pair_multiply_U(near, near), exact_product_U(y, y)));
        pair_U excess = pair_divide_U(pair_U(times_U(x, constant_U(4.0)), ZERO_U), distance);
        re = below_U(x, two_to_U(NEGLIGIBLE_U)) && below_U(excess.hi, two_to_U(-PRECISION_U))
            ? divide_U(x, distance.hi)
            : times_U(log1p_of_pair_U(excess, BASE_E), constant_U(0.25));
        U inside = negative_U(collapse_U(pair_plus_U(squared_modulus_U(x, y), constant_U(-1.0))));
        im = multiply_U(arctan2_U(add_U(y, y), vanishes_U(inside) ? ZERO_U : inside), HALF_U);
    }
    return T(copysign_U(re, z.re), copysign_U(im, z.im));
}

T arctan_T(T z) {
    T w = arctanh_T(T(z.im, z.re));
    return T(w.im, w.re);
}
