// Numbers as words that integer atomics can combine, so that the order of the updates changes no bit.

// Floats are summed in fixed point. A first pass finds the greatest `sum_scale` among the terms, and a
// second adds each one's `sum_term`, which keeps 8 (float32) or 11 bits below the greatest term's last.
// Once a term is not finite, the first two words count the infinities of each sign, and a NaN is both.

#pragma types(T,U,V: f32,23,188 f64,20,1084)
// 0 is for -0, which changes no sum.
uint sum_scale_T(T x) {
    return soft_outcome_T(x) == SIGN_BIT ? 0u : max(size_word_T(x) >> U, 1u);
}

uvec3 sum_term_T(T x, uint scale) {
    Unpacked a = soft_fields_T(x);
    bool negative = a.sign != 0u;
    if (scale == INFINITY_WORD_T >> U) {
        return uvec3(isnan_T(x) || !isfinite_T(x) && !negative, isnan_T(x) || !isfinite_T(x) && negative, 0u);
    }
    int shift = int(scale) - V - a.exponent + (U == 23 ? 32 : 0);
    uvec2 size = words_left(a.digits, 2), halves = words_right(size, clamp(shift - 1, 0, 63));
    if (shift > 0) size = shift > 64 ? uvec2(0u) : words_add(words_right(halves, 1), uvec2(halves.x & 1u, 0u));
    return uvec3(words_negate_if(negative, size), negative && size != uvec2(0u) ? ~0u : 0u);
}

// A float32 sum has two words, and `high` is not read.
T sum_result_T(uint low, uint middle, uint high, uint scale) {
    if (scale == INFINITY_WORD_T >> U) {
        return from_top_word_T(low == 0u ? INFINITY_WORD_T | SIGN_BIT : middle == 0u ? INFINITY_WORD_T : NAN_WORD_T);
    }
    if (U == 23) high = uint(int(middle) >> 31);
    bool negative = int(high) < 0;
    uvec2 size = words_negate_if(negative, uvec2(low, middle));
    if (negative) high = ~high + uint(size == uvec2(0u));
    int exponent = int(scale) - V + 62 + (U == 23 ? 32 : 0);
    return soft_round_long_T(Unpacked(negative || scale == 0u ? SIGN_BIT : 0u, exponent, uvec2(high, 0u)), size);
}

// A long sum is exact, and takes one pass, but only terms whose exponents as float64 are at most 103 below
// the greatest of all bins, the anchor. Word 0 counts the terms other than -0. Words 1 to 7 are signed digits,
// LONG_SUM_BITS apart, and the lowest stands for the last bit of a term with the least of those exponents.
#pragma types()
#define LONG_SUM_BITS 26
#define LONG_SUM_SPREAD 103u
#define LONG_SUM_MASK ((1u << LONG_SUM_BITS) - 1u)

uint long_sum_exponent(uvec2 bits) { return max(bits.y << 1 >> 21, 1u); }
uint long_sum_least(uvec2 bits) { return (bits.x | bits.y << 1) == 0u ? 2047u : long_sum_exponent(bits); }

// 0 where the terms need more.
uint long_sum_anchor(uint least, uint greatest) {
    return greatest < 2047u && greatest <= least + LONG_SUM_SPREAD ? greatest : 0u;
}

// One of the four words that a term adds to, and what it adds.
uvec2 long_sum_piece(uvec2 bits, uint anchor, uint piece) {
    if (piece == 3u) return uvec2(0u, bits != uvec2(0u, SIGN_BIT));
    uint place = min(long_sum_exponent(bits) + LONG_SUM_SPREAD - anchor, LONG_SUM_SPREAD);
    uvec2 digits = uvec2(bits.x, bits.y & 0xfffffu | uint(bits.y << 1 >> 21 != 0u) << 20);
    int shift = int(piece) * LONG_SUM_BITS - int(place % LONG_SUM_BITS);
    uint size = (shift < 0 ? digits.x << -shift : words_right(digits, shift).x) & LONG_SUM_MASK;
    return uvec2(1u + place / LONG_SUM_BITS + piece, int(bits.y) < 0 ? -size : size);
}

// Carries, so that only the last digit has a sign.
void long_sum_settle(inout uint digits[7]) {
    uint carry = 0u;
    [[unroll]] for (uint k = 0u; k < 6u; k++) {
        uint low = (digits[k] & LONG_SUM_MASK) + carry;
        carry = uint((int(digits[k]) >> LONG_SUM_BITS) + (int(low) >> LONG_SUM_BITS));
        digits[k] = low & LONG_SUM_MASK;
    }
    digits[6] += carry;
}

// Without an anchor, the first four words are those of `sum_result`.
#pragma types(T: f32 f64)
T long_sum_result_T(uvec4 low, uvec4 high, uint anchor) {
    if (anchor == 0u) return sum_result_T(low.x, low.y, low.z, low.w);
    uint digits[7] = uint[](low.y, low.z, low.w, high.x, high.y, high.z, high.w);
    long_sum_settle(digits);
    bool negative = int(digits[6]) < 0;
    [[unroll]] for (uint k = 0u; k < 7u; k++) digits[k] = negative ? -digits[k] : digits[k];
    long_sum_settle(digits);

    // Digits past the first 100 bits can only break a tie.
    uvec4 size = uvec4(digits[6], 0u, 0u, 0u);
    int exponent = int(anchor) - int(LONG_SUM_SPREAD) - 1075 + 64;
    [[unroll]] for (int k = 5; k >= 0; k--) {
        bool has_room = size.w < 16u;
        uvec4 longer = size << LONG_SUM_BITS | uvec4(digits[k], size.xyz >> 32 - LONG_SUM_BITS);
        size = has_room ? longer : size | uvec4(digits[k] != 0u, 0u, 0u, 0u);
        exponent += has_room ? 0 : LONG_SUM_BITS;
    }
    return soft_round_long_T(Unpacked(negative || low.x == 0u ? SIGN_BIT : 0u, exponent, size.zw), size.xy);
}

// An ordinal is a pair of words, compared as one unsigned number, that grows with the value. With `flip`
// all ones it falls instead. A NaN's is `nan` in both words, and 0 stands for `none`.

#pragma types(T: f32 i32 u32)
#define wide_bits_T(x) uvec2(0u, to_bits_T(x))
#define from_wide_bits_T(bits) from_bits_T((bits).y)
#pragma types(T: f64 i64 u64)
#define wide_bits_T(x) to_bits_T(x)
#define from_wide_bits_T(bits) from_bits_T(bits)

#pragma types(T,U: i32,SIGN_BIT i64,SIGN_BIT u32,0u u64,0u)
uvec2 ordinal_T(T x, uint flip, uint nan) { return wide_bits_T(x) ^ uvec2(0u, U) ^ flip; }
T from_ordinal_T(uvec2 ordinal, uint flip, T none) {
    return ordinal == uvec2(0u) ? none : from_wide_bits_T(ordinal ^ uvec2(0u, U) ^ flip);
}

#pragma types(T: f32 f64)
uvec2 ordinal_T(T x, uint flip, uint nan) {
    uvec2 bits = wide_bits_T(x);
    return isnan_T(x) ? uvec2(nan) : bits ^ (int(bits.y) < 0 ? uvec2(~0u) : uvec2(0u, SIGN_BIT)) ^ flip;
}

T from_ordinal_T(uvec2 ordinal, uint flip, T none) {
    uvec2 bits = ordinal ^ flip;
    bits ^= int(bits.y) < 0 ? uvec2(0u, SIGN_BIT) : uvec2(~0u);
    return ordinal == uvec2(0u) ? none : from_wide_bits_T(bits);
}
