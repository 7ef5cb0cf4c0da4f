// Logarithms. x is cut into 2^k * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
// `base` is the literal 2, 10 or BASE_E.

#define BASE_E 0

// log(1 + f) - f + extra. A division halves float64's polynomial, and would not pay in float32.
f32 log_tail_f32(f32 f, f32 extra) { return fma(f * f, log_polynomial_f32(f), extra); }

f64 log_tail_f64(f64 f, f64 extra) {
    f64 s = over_f64(f, plus_f64(f, TWO_f64)), z = times_f64(s, s);
    return mad_f64(s, mad_f64(z, log_polynomial_f64(z), opposite_f64(f)), extra);
}

#pragma types(T: f32 f64)
// f for a normal x > 0, whose k is added to the one given.
T log_reduce_T(T x, inout int k) {
    int shift = int(top_word_T(x) - top_word_T(constant_T(0.70710678))) >> FRACTION_BITS_T;
    k += shift;
    return minus_T(shifted_T(x, -shift), ONE_T);
}

// (k * log(2) + log(1 + f) + extra) / log(base). The leading products are exact.
T log_reduced_T(T f, int k, T extra, int base) {
    T whole = cast_i32_T(k);
    if (base == BASE_E) extra = mad_T(whole, LN2_TAIL_T, extra);
    T tail = log_tail_T(f, extra);
    if (base == BASE_E) return mad_T(whole, LN2_HEAD_T, plus_T(f, tail));
    if (base == 2) return plus_T(whole, plus_T(f, mad_T(f, LOG2_E_LESS_ONE_T, times_T(tail, LOG2_E_T))));
    tail = mad_T(f, LOG10_E_LESS_HALF_T, mad_T(tail, LOG10_E_T, times_T(whole, LOG10_2_TAIL_T)));
    return mad_T(whole, LOG10_2_HEAD_T, mad_T(f, HALF_T, tail));
}

T logarithm_T(T x, int base) {
    int k = 0;
    if (!positive_normal_T(x)) {
        if (vanishes_T(x)) return negative_T(INF_T);
        if (signbit_T(x)) return NOT_A_NUMBER_T;
        if (!isfinite_T(x)) return x;
        x = lifted_T(x, k);
    }
    T f = log_reduce_T(x, k);
    return log_reduced_T(f, k, ZERO_T, base);
}

T log_T(T x) { return logarithm_T(x, BASE_E); }
T log2_T(T x) { return logarithm_T(x, 2); }
T log10_T(T x) { return logarithm_T(x, 10); }

// The logarithm of x * 2^k, for a normal x > 0.
T log_of_pair_T(pair_T x, int k, int base) {
    T f = log_reduce_T(x.hi, k);
    return log_reduced_T(f, k, times_T(x.lo, rough_inverse_T(x.hi)), base);
}

// For a finite x > -1.
T log1p_of_pair_T(pair_T x, int base) {
    int k = 0;
    pair_T sum = ordered_sum_T(ONE_T, x.hi);
    T f = log_reduce_T(sum.hi, k);
    T lost = k == 0 ? x.lo : plus_T(sum.lo, x.lo);
    return log_reduced_T(k == 0 ? x.hi : f, k, times_T(lost, rough_inverse_T(sum.hi)), base);
}

T log1p_T(T x) {
    if (below_T(x, two_to_T(-PRECISION_T))) return x;
    if (below_T(x, signbit_T(x) ? ONE_T : INF_T)) return log1p_of_pair_T(pair_T(x, ZERO_T), BASE_E);
    return equal_T(x, constant_T(-1.0)) ? negative_T(INF_T) : signbit_T(x) ? NOT_A_NUMBER_T : x;
}

// x + sign * x^3 / 3 + x^5 * p, where z is x^2: the series of arctanh and arctan, their first terms in pairs.
pair_T wide_series_T(pair_T x, pair_T z, T sign, T p) {
    pair_T factor = ordered_sum_T(times_T(sign, THIRD_HIGH_T), mad_T(z.hi, p, times_T(sign, THIRD_LOW_T)));
    pair_T tail = pair_multiply_T(pair_multiply_T(x, z), factor), sum = ordered_sum_T(x.hi, tail.hi);
    return pair_T(sum.hi, plus_T(sum.lo, plus_T(x.lo, tail.lo)));
}

// log(x * 2^k) with a dozen more bits, for a normal x > 0: log(1 + f) is 2 arctanh(f / (2 + f)).
pair_T wide_log_T(T x, int k) {
    T f = log_reduce_T(x, k), whole = cast_i32_T(k);
    pair_T s = pair_divide_T(pair_T(f, ZERO_T), ordered_sum_T(TWO_T, f)), z = pair_multiply_T(s, s);
    pair_T series = wide_series_T(s, z, ONE_T, wide_log_polynomial_T(collapse_T(z)));
    pair_T sum = ordered_sum_T(times_T(whole, LN2_HEAD_T), plus_T(series.hi, series.hi));
    return ordered_sum_T(sum.hi, mad_T(whole, LN2_TAIL_T, mad_T(series.lo, TWO_T, sum.lo)));
}

// The larger operand, plus log(1 + base^-distance).
T log_of_sum_T(T a, T b, int base) {
    bool ordered = greater_T(a, b);
    T larger = ordered ? a : b;
    pair_T distance = exact_sum_T(ordered ? b : a, opposite_T(larger));
    if (!below_T(distance.hi, FAR_LOG_T)) return isnan_T(a) ? a : vanishes_T(larger) ? ZERO_T : larger;
    if (base == 2) distance = pair_multiply_T(distance, LN2_PAIR_T);
    int k;
    pair_T e = pair_normalized_T(exp_pair_T(distance, k));
    // Below 2^-60 the logarithm is linear, so the rest of the scale can wait.
    T scale = two_to_T(max(k, -60));
    T excess = log1p_of_pair_T(pair_T(times_T(e.hi, scale), times_T(e.lo, scale)), base);
    if (k >= -60) return plus_T(larger, excess);
    return add_T(larger, ldexp_T_i32(excess, k + 60));
}

T logaddexp_T(T a, T b) { return log_of_sum_T(a, b, BASE_E); }
T logaddexp2_T(T a, T b) { return log_of_sum_T(a, b, 2); }
