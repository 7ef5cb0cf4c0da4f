// exp and what is built on it. x is cut into k * log(2) + r, and exp(r) is a polynomial.

// Within NORMAL_LOG, exp(x) is normal with a bit to spare. Beyond FAR_LOG, so is no product of it.
#define NORMAL_LOG_f32 constant_f32(86.0)
#define NORMAL_LOG_f64 constant_f64(707.0)
#define FAR_LOG_f32 constant_f32(200.0)
#define FAR_LOG_f64 constant_f64(1500.0)

#pragma types(T: f32 f64)
#define LN2_PAIR_T pair_T(LN2_HIGH_T, LN2_LOW_T)

T exp_reduced_T(T r) { return mad_T(mad_T(exp_polynomial_T(r), r, ONE_T), r, ONE_T); }

// exp(x) / 2^k.
T exp_split_T(T x, out int k) {
    T whole = opposite_T(nearest_whole_T(x, LOG2_E_T, k));
    return exp_reduced_T(mad_T(whole, LN2_TAIL_T, mad_T(whole, LN2_HEAD_T, x)));
}

// The same to about a quarter of an ULP. The second part is up to a tenth of the first.
pair_T exp_pair_T(pair_T x, out int k) {
    T whole = opposite_T(nearest_whole_T(x.hi, LOG2_E_T, k));
    pair_T r = ordered_sum_T(mad_T(whole, LN2_HEAD_T, x.hi), mad_T(whole, LN2_TAIL_T, x.lo));
    pair_T head = ordered_sum_T(ONE_T, r.hi);
    T rest = mad_T(r.lo, head.hi, head.lo);
    return pair_T(head.hi, mad_T(times_T(r.hi, r.hi), exp_polynomial_T(r.hi), rest));
}

// p * 2^k, which stands for about exp(x). Only x is looked at once that is out of range.
T exp_scale_T(T p, int k, T x) {
    if (below_T(x, NORMAL_LOG_T)) return shifted_T(p, k);
    if (below_T(x, FAR_LOG_T)) return ldexp_T_i32(p, k);
    return isnan_T(x) ? x : signbit_T(x) ? ZERO_T : INF_T;
}

T exp_of_pair_T(pair_T x) {
    int k;
    T p = collapse_T(exp_pair_T(x, k));
    return exp_scale_T(p, k, x.hi);
}

T exp_T(T x) {
    int k;
    T p = exp_split_T(x, k);
    return exp_scale_T(p, k, x);
}

T exp2_T(T x) {
    int k;
    T fraction = minus_T(x, nearest_whole_T(x, ONE_T, k));
    return exp_scale_T(exp_reduced_T(times_T(fraction, LN2_HIGH_T)), k, times_T(x, LN2_HIGH_T));
}

T expm1_T(T x) {
    int k;
    pair_T e = exp_pair_T(pair_T(x, ZERO_T), k);
    T p = plus_T(minus_T(e.hi, two_to_T(-clamp(k, -64, 64))), e.lo);
    if (signbit_T(x) && !below_T(x, constant_T(40.0)) && !isnan_T(x)) return constant_T(-1.0);
    return below_T(x, two_to_T(-PRECISION_T)) ? x : exp_scale_T(p, k, x);
}

// 1 / (1 + exp(-x)), or the same times exp(x) / exp(x) where x < 0, so that nothing overflows.
T expit_T(T x) {
    int k;
    pair_T e = pair_normalized_T(exp_pair_T(pair_T(opposite_T(absolute_T(x)), ZERO_T), k));
    T scale = two_to_T(max(k, -64));
    pair_T sum = ordered_sum_T(ONE_T, times_T(e.hi, scale));
    sum.lo = mad_T(e.lo, scale, sum.lo);
    T quotient = collapse_T(pair_divide_T(signbit_T(x) ? e : pair_T(ONE_T, ZERO_T), sum));
    if (signbit_T(x)) return exp_scale_T(quotient, k, x);
    return below_T(x, NORMAL_LOG_T) ? quotient : isnan_T(x) ? x : ONE_T;
}
