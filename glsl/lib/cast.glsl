// astype between all types. Floats that do not fit an integer type give what NumPy gives on x86-64.

#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64; U: i32 u32 i64 u64 f32 f64)
U cast_T_U(T x) { return U(x); }
// Mesa 22 is off by one where it compares a constant with what it knows to be a widened signed integer.
#pragma types(T: i8 i16 i32)
i64 cast_T_i64(T x) { return from_bits_i64(uvec2(x, x >> 31)); }
#pragma types(T: f32 f64; U: f32 f64)
U cast_T_U(T x) { return U(x); }
#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64)
b8 cast_T_b8(T x) { return x != T(0); }
#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64; U: i8 i16 u8 u16)
U cast_T_U(T x) { return from_bits_U(uint(cast_T_i32(x))); }

#pragma types(T: f32 f64)
b8 cast_T_b8(T x) { return size_word_T(x) != 0u; }
T cast_b8_T(b8 x) { return x ? constant_T(1.0) : zero_T(); }

// lavapipe folds arithmetic on a literal zero as if there were no NaN or -0, so casts hide theirs.
T zero_T() { return from_top_word_T(HIDDEN_ZERO); }

// Floats to integers. `truncated` is undefined outside the type's range.

#pragma types(T: f32 f64; U: i32 i64)
U truncated_T_U(T x) { return U(x); }

// Choosing before converting also keeps lavapipe from cancelling this against a cast the other way.
#pragma types(T: f32 f64; U,V: i32,31 i64,63)
U cast_T_U(T x) {
    T limit = normal_power_of_two_T(V);
    return truncated_T_U(size_word_T(x) < top_word_T(limit) ? x : negative_T(limit));
}

// The upper half of an unsigned range is shifted down into the signed one.
#pragma types(T: f32 f64)
u32 cast_T_u32(T x) {
    T limit = constant_T(2147483648.0);
    b8 upper = greater_equal_T(x, limit);
    return u32(cast_T_i32(upper ? quick_subtract_T(x, limit) : x)) ^ (upper ? SIGN_BIT : 0u);
}

u64 cast_T_u64(T x) {
    T limit = constant_T(9223372036854775808.0);
    b8 upper = greater_equal_T(x, limit);
    uvec2 bits = to_bits_i64(cast_T_i64(upper ? quick_subtract_T(x, limit) : x));
    return from_bits_u64(bits ^ uvec2(0u, upper ? SIGN_BIT : 0u));
}

// float16.

#pragma types(U: b8 i32 i64 u64 f32)
#define cast_f16_U cast_f32_U
#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64)
f16 cast_T_f16(T x) { return cast_f32_f16(cast_T_f32(x)); }
#pragma types()
f16 cast_f16_f16(f16 x) { return x; }
f64 cast_f16_f64(f16 x) { return cast_f32_f64(x); }
u32 cast_f16_u32(f16 x) { return isfinite_f16(x) ? u32(int(x)) : 0u; }

// Adding a half leaves exactly the digits of a subnormal float16.
f16 cast_f32_f16(f32 x) {
    uint size = size_word_f32(x);
    uint rounded = (size + 0xfffu + (size >> 13 & 1u)) & ~0x1fffu;
    if (size < 0x38800000u) rounded = to_bits_f32(abs(x) + 0.5 - 0.5);
    if (size >= 0x477ff000u) rounded = INFINITY_WORD_f32;
    if (size > INFINITY_WORD_f32) rounded = max(size & ~0x1fffu, INFINITY_WORD_f32 + 0x2000u);
    return copysign_f32(from_bits_f32(rounded), x);
}

// The digits that float32 would round away become one sticky bit, so that only the last step rounds.
f16 cast_f64_f16(f64 x) {
    uvec2 bits = to_bits_f64(x);
    bits.x = (bits.x | (bits.x & 0x1fffffffu) + 0x1fffffffu) & ~0x1fffffffu;
    return cast_f32_f16(cast_f64_f32(from_bits_f64(bits)));
}

// Complex.

#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64; U,V: c64,f32 c128,f64)
U cast_T_U(T x) { return U(cast_T_V(x), zero_V()); }
#pragma types(T,V: c64,f32 c128,f64; U: i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64)
U cast_T_U(T z) { return cast_V_U(z.re); }
#pragma types(T,V: c64,f32 c128,f64)
b8 cast_T_b8(T z) { return cast_V_b8(z.re) || cast_V_b8(z.im); }
c64 cast_T_c64(T z) { return c64(cast_V_f32(z.re), cast_V_f32(z.im)); }
c128 cast_T_c128(T z) { return c128(cast_V_f64(z.re), cast_V_f64(z.im)); }

// Where the hardware lacks a type, or flushes.

#pragma types(T: i8 i16 i32 i64 u8 u16 u32 u64; U: f32 f64)
U soft_cast_T_U(T x) {
    b8 negative = below_zero_T(x);
    uvec2 size = words_negate_if(negative, to_bits_i64(cast_T_i64(x)));
    return soft_pack_U(Unpacked(negative ? SIGN_BIT : 0u, 0, size));
}

#pragma types(T,U: f32,f64 f64,f32)
U soft_cast_T_U(T x) {
    U special = from_top_word_U((isnan_T(x) ? NAN_WORD_U : INFINITY_WORD_U) | top_word_T(x) & SIGN_BIT);
    U rounded = soft_round_U(soft_fields_T(x));
    return isfinite_T(x) ? rounded : special;
}

#if !INT64
#pragma types(T: i8 i16 i32; U: i64 u64)
#define cast_T_U words_extend
#pragma types(T: b8 u8 u16 u32; U: i64 u64)
U cast_T_U(T x) { return U(x, 0u); }
#pragma types(T: i64 u64; U: f32 f64)
#define cast_T_U soft_cast_T_U
#pragma types(T: f32 f64)
#define truncated_T_i64 soft_truncate_T
#endif

#if !FLOAT64
#pragma types(T: i8 i16 i32 i64 u8 u16 u32 u64 f32)
#define cast_T_f64 soft_cast_T_f64
#pragma types()
#define cast_f64_f32 soft_cast_f64_f32
i32 truncated_f64_i32(f64 x) { return i32(soft_truncate_f64(x).x); }
i64 truncated_f64_i64(f64 x) { return from_bits_i64(soft_truncate_f64(x)); }
#endif

#pragma types()
#if FLOAT64 && !SUBNORMALS32
#define cast_f64_f32 soft_cast_f64_f32
#endif

#if FLOAT64 && !COMPARES_SUBNORMALS32
f64 cast_f32_f64(f32 x) {
    b8 tiny = zero_or_subnormal_f32(x);
    return f64(mix(x, enlarge_f32(x), tiny)) * normal_power_of_two_f64(tiny ? -64 : 0);
}
#endif
