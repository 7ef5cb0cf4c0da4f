// sin, cos and tan. x is cut into quadrant * pi/2 + r, with |r| at most a little over pi/4.

// Up to here, three floats hold enough of pi/2.
#define NEAR_ANGLE_f32 constant_f32(65536.0)
#define NEAR_ANGLE_f64 constant_f64(1e12)

// A normal x is this whole number (low word, high word) times 2^(binade - PRECISION + 1).
uvec2 whole_significand_f32(f32 x) { return uvec2(to_bits_f32(x) & 0x7fffffu | 0x800000u, 0u); }
uvec2 whole_significand_f64(f64 x) { return to_bits_f64(x) & uvec2(~0u, 0xfffffu) | uvec2(0u, 0x100000u); }

// The 32 bits that start `offset` bits into the first word.
uint bits_across(uint first, uint second, int offset) { return words_left(uvec2(second, first), offset).y; }

// One step of a long multiplication, from the lowest word up, that keeps the four latest words.
void multiply_next_word(inout uvec4 product, inout uvec2 carry, uvec2 factor, uint word) {
    uvec2 low = words_add(words_product32(word, factor.x), uvec2(carry.x, 0u));
    carry = words_add(words_add(words_product32(word, factor.y), uvec2(carry.y, 0u)), uvec2(low.y, 0u));
    product = uvec4(low.x, product.xyz);
}

#pragma types(T: f32 f64)
// Payne and Hanek's reduction of |x|: an integer product with those bits of 2/pi that matter modulo 4.
pair_T reduce_far_angle_T(T x, out int quadrant) {
    int start = binade_T(x) - PRECISION_T + 31, row = start >> 7;
    uvec4 a = two_over_pi_row_T(row), b = two_over_pi_row_T(row + 1), c = two_over_pi_row_T(row + 2);
    bvec4 skip = bvec4((start & 64) != 0);
    a = mix(a, uvec4(a.zw, b.xy), skip);
    b = mix(b, uvec4(b.zw, c.xy), skip);
    skip = bvec4((start & 32) != 0);
    a = mix(a, uvec4(a.yzw, b.x), skip);
    b = mix(b, b.yzww, skip);
    uvec2 significand = whole_significand_T(x), carry = uvec2(0u);
    uvec4 turns = uvec4(0u);  // two whole bits, then the fraction; x is the top word
    // A loop would count against lavapipe's limit even where this branch is not taken.
    if (PRECISION_T > 32) {
        multiply_next_word(turns, carry, significand, bits_across(b.z, 0u, start & 31));
        multiply_next_word(turns, carry, significand, bits_across(b.y, b.z, start & 31));
        multiply_next_word(turns, carry, significand, bits_across(b.x, b.y, start & 31));
    }
    multiply_next_word(turns, carry, significand, bits_across(a.w, b.x, start & 31));
    multiply_next_word(turns, carry, significand, bits_across(a.z, a.w, start & 31));
    multiply_next_word(turns, carry, significand, bits_across(a.y, a.z, start & 31));
    multiply_next_word(turns, carry, significand, bits_across(a.x, a.y, start & 31));
    quadrant = int((turns.x + 0x20000000u) >> 30);
    turns.x -= uint(quadrant) << 30;
    bool negative = int(turns.x) < 0;
    if (negative) turns = ~turns;
    // No float comes within 2^-62 of a quarter turn, so one of the first two words has a bit set.
    int skipped = turns.x == 0u ? 32 : 0;
    if (turns.x == 0u) turns.xyz = turns.yzw;
    int zeros = 31 - findMSB(turns.x);
    uint high = bits_across(turns.x, turns.y, zeros), low = bits_across(turns.y, turns.z, zeros);
    uvec2 r = words_product(uvec2(low, high), QUARTER_PI_BITS).zw;
    T scale = negated_if_T(two_to_T(-29 - skipped - zeros), negative);
    T rest = mad_T(cast_u32_T(r.x), two_to_T(-32), cast_u32_T(r.y & 0xffu));
    return ordered_sum_T(times_T(cast_u32_T(r.y & ~0xffu), scale), times_T(rest, scale));
}

// r for |x|, or NaN. Where the second part is not used, the compiler drops half of the work.
pair_T reduce_angle_T(T x, out int quadrant) {
    T size = absolute_T(x), whole = nearest_whole_T(size, TWO_OVER_PI_T, quadrant);
    T first = residual_T(size, whole, HALF_PI_HIGH_T);
    T r = mad_T(whole, opposite_T(HALF_PI_LOWEST_T), residual_T(first, whole, HALF_PI_LOW_T));
    pair_T step = exact_product_T(whole, opposite_T(HALF_PI_LOW_T)), second = ordered_sum_T(first, step.hi);
    T lost = mad_T(whole, opposite_T(HALF_PI_LOWEST_T), plus_T(second.lo, step.lo));
    pair_T result = pair_T(r, plus_T(minus_T(second.hi, r), lost));
    if (!below_T(x, NEAR_ANGLE_T)) {
        result = reduce_far_angle_T(x, quadrant);
        if (!isfinite_T(x)) result.hi = NOT_A_NUMBER_T;
    }
    return result;
}

// sin(quadrant * pi/2 + r), given the sine and cosine of r.
T in_quadrant_T(T sine, T cosine, int quadrant) {
    return flipped_T((quadrant & 1) == 0 ? sine : cosine, uint(quadrant) << 30);
}

T turned_sin_T(T x, int turn) {
    int quadrant;
    T r = reduce_angle_T(x, quadrant).hi, z = times_T(r, r);
    T cosine = mad_T(z, cos_polynomial_T(z), ONE_T);
    return in_quadrant_T(odd_series_T(sin_polynomial_T, r), cosine, quadrant + turn);
}

T sin_T(T x) {
    T result = times_sign_T(turned_sin_T(x, 0), x);
    return below_T(x, SMALL_T) ? x : result;
}

T cos_T(T x) { return turned_sin_T(x, 1); }

T tan_T(T x) {
    int quadrant;
    pair_T r = reduce_angle_T(x, quadrant);
    T z = times_T(r.hi, r.hi);
    pair_T t = ordered_sum_T(r.hi, mad_T(times_T(r.hi, z), tan_polynomial_T(z), mad_T(r.lo, z, r.lo)));
    pair_T size = pair_T(absolute_T(t.hi), times_sign_T(t.lo, t.hi));
    T cotangent = times_sign_T(collapse_T(pair_divide_T(pair_T(ONE_T, ZERO_T), size)), t.hi);
    T result = (quadrant & 1) == 0 ? t.hi : opposite_T(cotangent);
    return below_T(x, SMALL_T) ? x : times_sign_T(result, x);
}

struct circular_T { T sine; T cosine; T cosine_less_one; };

// What the complex functions need of an angle, each to about an ULP.
circular_T circular_of_pair_T(pair_T x) {
    int quadrant;
    pair_T r = reduce_angle_T(x.hi, quadrant);
    if (below_T(x.hi, NEAR_ANGLE_T)) r = exact_sum_T(r.hi, plus_T(r.lo, times_sign_T(x.lo, x.hi)));
    T z = times_T(r.hi, r.hi);
    T sine = plus_T(r.hi, mad_T(times_T(r.hi, z), sin_polynomial_T(z), r.lo));
    T drop = mad_T(z, cos_polynomial_T(z), times_T(r.hi, opposite_T(r.lo))), cosine = plus_T(ONE_T, drop);
    circular_T result;
    result.sine = below_T(x.hi, SMALL_T) ? x.hi : times_sign_T(in_quadrant_T(sine, cosine, quadrant), x.hi);
    result.cosine = in_quadrant_T(sine, cosine, quadrant + 1);
    result.cosine_less_one = (quadrant & 3) == 0 ? drop : minus_T(result.cosine, ONE_T);
    return result;
}
