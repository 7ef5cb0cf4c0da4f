// Powers and roots.

// The second part of a pair stays normal while the first is within 2^-ROOM and 2^ROOM.
#define ROOM_f32 96
#define ROOM_f64 960

#define float_power_f64 power_f64

#pragma types(T: f32 f64)
T power_T(T x, T y) {
    int k = 0;
    T size = x;
    bool plain = positive_normal_T(x) && below_T(y, two_to_T(ROOM_T)), negated = false;
    if (!plain) {
        // Adding `units` leaves a number whose last bit is worth 1.
        T units = below_T(y, two_to_T(PRECISION_T - 1)) ? two_to_T(PRECISION_T - 1) : ZERO_T;
        T rounded = plus_T(absolute_T(y), units);
        bool whole = equal_T(minus_T(rounded, units), absolute_T(y));
        bool odd = whole && below_T(y, two_to_T(PRECISION_T)) && (bottom_word_T(rounded) & 1u) != 0u;
        negated = signbit_T(x) && odd;
        size = absolute_T(x);
        if (vanishes_T(y) || equal_T(x, ONE_T)) return ONE_T;
        if (isnan_T(x) || isnan_T(y)) return NOT_A_NUMBER_T;
        bool extreme = vanishes_T(x) || isinf_T(x);
        if (signbit_T(x) && !whole && !extreme) return NOT_A_NUMBER_T;
        if (equal_T(size, ONE_T)) return negated_if_T(ONE_T, negated);
        if (extreme || !below_T(y, two_to_T(ROOM_T)))
            return negated_if_T(below_T(x, ONE_T) == signbit_T(y) ? INF_T : ZERO_T, negated);
        if (!positive_normal_T(size)) size = lifted_T(size, k);
    }
    return negated_if_T(exp_of_pair_T(pair_times_T(wide_log_T(size, k), y)), negated);
}

// x^n from x^(n / 2), or from x^2 while n < 4. The callers have no loops, which lavapipe would not unroll.
pair_T power_step_T(pair_T p, T x, int n) {
    if (n >= 4) p = pair_multiply_T(p, p);
    return n >= 2 && (n & 1) != 0 ? pair_times_T(p, x) : p;
}

// power(x, n) for a literal n, |n| < 64.
T whole_power_T(T x, int n) {
    if (n == 0) return ONE_T;
    if (n == 1) return x;
    if (n == 2) return multiply_T(x, x);
    if (n == -1) return divide_T(ONE_T, x);
    if (n == 3) return multiply_T(multiply_T(x, x), x);
    int count = abs(n), k = 0;
    T size = absolute_T(x);
    bool plain = between_T(size, -ROOM_T / count, ROOM_T / count);
    if (!plain) size = significand_T(size, k);
    pair_T p = exact_product_T(size, size);
    p = power_step_T(power_step_T(power_step_T(p, size, count >> 4), size, count >> 3), size, count >> 2);
    p = power_step_T(power_step_T(p, size, count >> 1), size, count);
    T result = collapse_T(n < 0 ? pair_divide_T(pair_T(ONE_T, ZERO_T), p) : p);
    if (!plain) result = power_scale_T(result, k * n, x, n);
    return (n & 1) != 0 ? times_sign_T(result, x) : result;
}

// p * 2^k, or the size of x to a power of n's sign where x is zero or not finite.
T power_scale_T(T p, int k, T x, int n) {
    if (vanishes_T(x) || isinf_T(x)) return vanishes_T(x) == (n < 0) ? INF_T : ZERO_T;
    return isnan_T(x) ? x : ldexp_T_i32(p, k);
}

// power(x, n / 2) for a literal odd n, |n| <= 7. It takes the power of a float32 guess at 1 / sqrt(x), and
// corrects that by a series in the guess's error, which needs no square root or division of type T.
T half_power_T(T x, int n) {
    int k = 0, reach = min(120, 2 * ROOM_T / (abs(n) + 1)), steps = abs(n + 1) / 2;
    T size = x;
    bool plain = between_T(x, -reach, reach);
    if (!plain) {
        size = significand_T(absolute_T(x), k);
        size = shifted_T(size, k & 1);
    }
    T guess = widened_T(inversesqrt(narrowed_T(size)));
    pair_T square = exact_product_T(guess, guess);
    T error = residual_T(ONE_T, size, square.hi), factor = n < 0 ? square.hi : size;
    pair_T p = steps == 0 ? pair_T(guess, ZERO_T) : exact_product_T(guess, factor);
    if (steps >= 2) p = pair_times_T(p, factor);
    if (steps >= 3) p = pair_times_T(p, factor);
    if (steps >= 4) p = pair_times_T(p, factor);
    // The result is p * (1 - error)^-order. Only in float32 was the square rounded.
    T order = times_T(cast_i32_T(max(-n, 1)), HALF_T);
    T correction = PRECISION_T > 48
        ? times_T(error, mad_T(error, times_T(order, mad_T(order, HALF_T, HALF_T)), order))
        : mad_T(error, order, times_T(times_T(size, square.lo), constant_T(-0.5)));
    T result = plus_T(p.hi, mad_T(p.hi, correction, p.lo));
    if (plain) return result;
    if (signbit_T(x) && !vanishes_T(x) && !isinf_T(x)) return NOT_A_NUMBER_T;
    return power_scale_T(result, (k >> 1) * n, x, n);
}

T cbrt_T(T x) {
    int k;
    T size = significand_T(absolute_T(x), k);
    int third = int(uint(k + 1200) / 3u) - 400;
    size = shifted_T(size, k - 3 * third);
    // The built-ins give 20 bits, and each of Newton's steps adds 19.
    float guess = exp2(log2(narrowed_T(size)) * THIRD_HIGH_f32);
    T root = widened_T(guess), slope = widened_T(THIRD_HIGH_f32 * rough_inverse_f32(guess * guess));
    if (PRECISION_T > 39) root = mad_T(mad_T(times_T(root, root), opposite_T(root), size), slope, root);
    pair_T cube = pair_times_T(exact_product_T(root, root), root);
    root = mad_T(minus_T(minus_T(size, cube.hi), cube.lo), slope, root);
    return vanishes_T(x) || !isfinite_T(x) ? x : times_sign_T(shifted_T(root, third), x);
}

// Whether the larger of two sizes can be squared with room to spare.
bool moderate_T(T a, T b) {
    uint larger = max(top_word_T(a) & ~SIGN_BIT, top_word_T(b) & ~SIGN_BIT);
    return between_T(from_top_word_T(larger), -ROOM_T / 2 + 8, ROOM_T / 2 - 8);
}

// Makes two finite numbers, not both zero, moderate, by dividing them by 2^k for the even k returned.
int make_moderate_T(inout T a, inout T b) {
    int k = clamp(max(binade_T(a), binade_T(b)), 2 - BIAS_T, BIAS_T) & ~1;
    a = ldexp_T_i32(a, -k);
    b = ldexp_T_i32(b, -k);
    return k;
}

T moderate_hypot_T(T a, T b) { return root_T(mad_T(a, a, times_T(b, b))); }

T hypot_T(T a, T b) {
    int k = 0;
    bool plain = moderate_T(a, b);
    if (!plain) {
        if (isinf_T(a) || isinf_T(b)) return INF_T;
        k = make_moderate_T(a, b);
    }
    T result = moderate_hypot_T(a, b);
    return plain ? result : ldexp_T_i32(result, k);
}
