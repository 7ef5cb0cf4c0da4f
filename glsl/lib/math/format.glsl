// What the maths functions need to know about the two formats, and short names for their arithmetic.

// The top word holds the sign, the exponent and FRACTION_BITS of the fraction.
#define FRACTION_BITS_f32 23
#define FRACTION_BITS_f64 20
#define PRECISION_f32 24
#define PRECISION_f64 53
#define BIAS_f32 127
#define BIAS_f64 1023

#define bottom_word_f32(x) to_bits_f32(x)
#define bottom_word_f64(x) to_bits_f64(x)[0]

// negative_T changes a bit, which takes an instruction; in arithmetic, this one is free.
#define opposite_f32(x) (-(x))
#if FLOAT64
#define opposite_f64(x) (-(x))
#else
#define opposite_f64 negative_f64
#endif

// To and from float32 for positive numbers that are normal in both, truncating. The casts cost more.
#define narrowed_f32(x) (x)
#define widened_f32(x) (x)
#define REBIAS ((BIAS_f64 - BIAS_f32) << FRACTION_BITS_f64)
f32 narrowed_f64(f64 x) { return from_bits_f32(words_left(to_bits_f64(x) - uvec2(0u, REBIAS), 3).y); }
f64 widened_f64(f32 x) {
    return from_bits_f64(words_right(uvec2(0u, to_bits_f32(x)), 3) + uvec2(0u, REBIAS));
}

// Whether |x| < limit, for a normal limit, of which only the top word counts. A NaN is not.
bool below_f32(f32 x, f32 limit) { return abs(x) < limit; }
bool below_f64(f64 x, f64 limit) { return (top_word_f64(x) & ~SIGN_BIT) < top_word_f64(limit); }

#pragma types(T: f32 f64)
#define plus_T quick_add_T
#define minus_T quick_subtract_T
#define times_T quick_multiply_T
#define over_T quick_divide_T
#define mad_T multiply_add_T
#define two_to_T normal_power_of_two_T

#define ZERO_T constant_T(0.0)
#define HALF_T constant_T(0.5)
#define ONE_T constant_T(1.0)
#define TWO_T constant_T(2.0)
#define INF_T from_top_word_T(INFINITY_WORD_T)
#define NOT_A_NUMBER_T from_top_word_T(NAN_WORD_T)
// Below this, x * x is lost beside 1.
#define SMALL_T two_to_T(-(PRECISION_T + 1) / 2)

bool vanishes_T(T x) { return size_word_T(x) == 0u; }
int binade_T(T x) { return int(top_word_T(x) << 1 >> (FRACTION_BITS_T + 1)) - BIAS_T; }

// x * 2^k, where both that and x are normal.
T shifted_T(T x, int k) { return with_top_word_T(x, top_word_T(x) + (uint(k) << FRACTION_BITS_T)); }

// Whether 2^low <= x < 2^high, in one comparison.
bool between_T(T x, int low, int high) {
    return top_word_T(x) - top_word_T(two_to_T(low)) < uint(high - low) << FRACTION_BITS_T;
}

bool positive_normal_T(T x) { return between_T(x, 1 - BIAS_T, BIAS_T + 1); }

// The sign is moved as a bit, so subnormals and zeros come through on any device.
T flipped_T(T x, uint sign_word) { return with_top_word_T(x, top_word_T(x) ^ (sign_word & SIGN_BIT)); }
T times_sign_T(T x, T source) { return flipped_T(x, top_word_T(source)); }
T negated_if_T(T x, bool condition) { return condition ? negative_T(x) : x; }

// A subnormal as a normal number times 2^k.
T lifted_T(T x, out int k) {
    k = -64;
    return enlarge_T(x);
}

// A finite x > 0 as a number in [1, 2) times 2^k.
T significand_T(T x, out int k) {
    k = 0;
    if (zero_or_subnormal_T(x)) x = lifted_T(x, k);
    k += binade_T(x);
    return shifted_T(x, -binade_T(x));
}

// The whole number nearest x * factor, also as an int (modulo 2^22, if it is larger).
T nearest_whole_T(T x, T factor, out int k) {
    T sum = mad_T(x, factor, ROUNDER_T);
    k = int(bottom_word_T(sum) - bottom_word_T(ROUNDER_T));
    return minus_T(sum, ROUNDER_T);
}
