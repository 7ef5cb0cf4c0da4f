// arcsin, arccos, arctan and arctan2. Each is a multiple of pi/4 and an odd series in at most 1/2.

#pragma types(T: f32 f64)
T plus_eighth_turns_T(T head, T tail, T eighths) {
    return plus_T(mad_T(eighths, QUARTER_PI_HEAD_T, head), mad_T(eighths, QUARTER_PI_TAIL_T, tail));
}

// arcsin(|x|) below 1/2; from there on, arccos(|x|), which is 2 arcsin(sqrt((1 - |x|) / 2)).
pair_T arcsin_reduced_T(T x) {
    T size = absolute_T(x), z = times_T(x, x);
    if (!below_T(x, HALF_T)) {
        z = mad_T(size, constant_T(-0.5), HALF_T);
        size = signbit_T(z) ? NOT_A_NUMBER_T : times_T(root_T(z), TWO_T);
    }
    return pair_T(size, times_T(times_T(size, z), arcsin_polynomial_T(z)));
}

T arcsin_T(T x) {
    pair_T angle = arcsin_reduced_T(x);
    pair_T rest = ordered_sum_T(HALF_PI_HIGH_T, opposite_T(angle.hi));
    rest.lo = plus_T(rest.lo, minus_T(HALF_PI_LOW_T, angle.lo));
    T result = collapse_T(below_T(x, HALF_T) ? angle : rest);
    return below_T(x, SMALL_T) ? x : times_sign_T(result, x);
}

T arccos_T(T x) {
    pair_T angle = arcsin_reduced_T(x);
    bool middle = below_T(x, HALF_T), falls = middle != signbit_T(x);
    T eighths = middle ? TWO_T : signbit_T(x) ? constant_T(4.0) : ZERO_T;
    return plus_eighth_turns_T(negated_if_T(angle.hi, falls), negated_if_T(angle.lo, falls), eighths);
}

// The angle of (x, |y|) is eighths * pi/4 + arctan(rise / run), where run is the sum of a pair.
struct octant_T { T rise; pair_T run; T eighths; };

octant_T octant_of_T(T y, T x) {
    T a = absolute_T(y), b = absolute_T(x);
    bool steep = below_T(b, a);
    T small = steep ? b : a, large = steep ? a : b;
    bool diagonal = below_T(large, plus_T(small, small));
    int eighths = diagonal ? 1 : steep ? 2 : 0;
    T rise = diagonal ? minus_T(small, large) : small;
    return octant_T(
        negated_if_T(rise, steep != signbit_T(x)),
        ordered_sum_T(large, diagonal ? small : ZERO_T),
        cast_i32_T(signbit_T(x) ? 4 - eighths : eighths));
}

// For |y|, where the point is moderate.
T moderate_arctan2_T(T y, T x) {
    octant_T octant = octant_of_T(y, x);
    T t = ratio_T(octant.rise, octant.run.hi), z = times_T(t, t);
    return plus_eighth_turns_T(t, times_T(times_T(t, z), arctan_polynomial_T(z)), octant.eighths);
}

// The same with about six more bits, and y's sign.
pair_T wide_arctan2_T(T y, T x) {
    octant_T octant = octant_of_T(y, x);
    pair_T t = pair_normalized_T(pair_divide_T(pair_T(octant.rise, ZERO_T), octant.run));
    pair_T z = pair_multiply_T(t, t), quarter = pair_T(HALF_PI_HIGH_T, HALF_PI_LOW_T);
    pair_T series = wide_series_T(t, z, constant_T(-1.0), wide_arctan_polynomial_T(collapse_T(z)));
    pair_T turn = pair_times_T(quarter, times_T(octant.eighths, HALF_T));
    pair_T angle = pair_normalized_T(pair_add_T(turn, series));
    return pair_T(times_sign_T(angle.hi, y), times_sign_T(angle.lo, y));
}

T arctan_T(T x) {
    T result = moderate_arctan2_T(below_T(x, two_to_T(64)) ? x : two_to_T(64), ONE_T);
    return below_T(x, SMALL_T) || isnan_T(x) ? x : times_sign_T(result, x);
}

T arctan2_T(T y, T x) {
    // Where the angle is this small, the quotient is all there is to it, and may be subnormal.
    bool flat_angle = binade_T(x) - binade_T(y) > PRECISION_T + 8 && !signbit_T(x);
    if (flat_angle || !moderate_T(y, x)) {
        if (isnan_T(x) || isnan_T(y)) return NOT_A_NUMBER_T;
        if (flat_angle) return divide_T(y, x);
        if (isinf_T(x) || isinf_T(y)) {
            x = times_sign_T(isinf_T(x) ? ONE_T : ZERO_T, x);
            y = times_sign_T(isinf_T(y) ? ONE_T : ZERO_T, y);
        } else if (vanishes_T(y)) {
            x = times_sign_T(ONE_T, x);
        } else {
            make_moderate_T(y, x);
        }
    }
    return copysign_T(moderate_arctan2_T(y, x), y);
}
