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
