// ml_dtypes' bfloat16, named h16: the high half of a float32. Its loops work in float32 and round once.

#define h16 float
h16 from_bits_h16(uint bits) { return from_bits_f32(bits << 16); }
uint to_bits_h16(h16 x) { return to_bits_f32(x) >> 16; }
#define load_h16(b, i) from_bits_h16(load16(b, i))
#define store_h16(b, i, x) store16(b, i, to_bits_h16(x))

h16 cast_f32_h16(f32 x) {
    uint size = size_word_f32(x);
    uint rounded = size > INFINITY_WORD_f32 ? NAN_WORD_f32 : size + 0x7fffu + (size >> 16 & 1u) & 0xffff0000u;
    return copysign_f32(from_bits_f32(rounded), x);
}

// The digits that a step on the way would round away become one sticky bit, so that only the last step rounds.
h16 cast_f64_h16(f64 x) {
    uvec2 bits = to_bits_f64(x);
    uint low = bits.y & 0x1fu | uint(bits.x != 0u);
    return cast_f32_h16(cast_f64_f32(from_bits_f64(uvec2(0u, (bits.y | low + 0x1fu & 0x20u) & ~0x1fu))));
}

#pragma types(T: i64 u64)
h16 cast_T_h16(T x) {
    uvec2 bits = to_bits_T(x);
    b8 is_long = bits.y + (below_zero_T(x) ? 0x200000u : 0u) >= 0x200000u;
    if (is_long) bits.x = (bits.x | (bits.x & 0x7ffu) + 0x7ffu) & ~0x7ffu;
    return cast_f64_h16(cast_T_f64(from_bits_T(bits)));
}

#pragma types(T,U: b8,f32 i8,f32 i16,f32 u8,f32 u16,f32 f16,f32 c64,f32 i32,f64 u32,f64 c128,f64)
h16 cast_T_h16(T x) { return cast_U_h16(cast_T_U(x)); }
#pragma types(U: b8 i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64 c64 c128)
#define cast_h16_U cast_f32_U
#pragma types()
h16 cast_h16_h16(h16 x) { return x; }

#pragma types(T: negative positive conjugate absolute fabs copysign signbit isnan isinf isfinite floor ceil \
    trunc rint sign heaviside maximum minimum fmax fmin less less_equal greater greater_equal equal not_equal \
    logical_not logical_and logical_or logical_xor argmax_rank argmin_rank)
#define T_h16 T_f32

#pragma types(T: square sqrt reciprocal deg2rad rad2deg exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan \
    arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh)
h16 T_h16(h16 x) { return cast_f32_h16(T_f32(x)); }

#pragma types(T: add subtract multiply divide fmod remainder floor_divide logaddexp logaddexp2 hypot power \
    arctan2)
h16 T_h16(h16 a, h16 b) { return cast_f32_h16(T_f32(a, b)); }
