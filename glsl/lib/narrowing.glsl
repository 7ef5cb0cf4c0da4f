// The precision tuner's conversions. `largest` is the highest `finite_exponent` among the terms of a sum.

// The biased exponent. Infinities and NaN stay what they are under any scale, so they have no say in it.
int finite_exponent(f32 x) {
    uint size = size_word_f32(x);
    return size < INFINITY_WORD_f32 ? int(size >> 23) : 0;
}

// The largest term comes to lie from 2^14 to 2^15.
f32 scale_for_half(f32 x, int largest) { return ldexp_f32_i32(x, 141 - largest); }

f32 unscale_sum(f32 sum, int first_largest, int second_largest) {
    return ldexp_f32_i32(sum, first_largest + second_largest - 282);
}

// To nearest, ties to even. What would round to infinity is rounded down instead.
f32 round_to_bfloat16(f32 x) {
    return size_word_f32(x) - 0x7f7f0000u < 0x10000u ? from_bits_h16(to_bits_h16(x)) : cast_f32_h16(x);
}

// Whether float16 has room for all eight bits of the scaled bfloat16: the last must be worth 2^-24 or more.
b8 bfloat16_fits_half(f32 x, int largest) {
    return size_word_f32(x) - 1u >= INFINITY_WORD_f32 - 1u || max(finite_exponent(x), 1) >= largest - 31;
}
