// astype between all types.

#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64; U: i32 u32 i64 u64 f32 f64 b8)
U cast_T_U(T x) { return U(x); }
#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64; U: i8 i16 u8 u16)
U cast_T_U(T x) { return from_bits_U(uint(cast_T_i32(x))); }
#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64)
f16 cast_T_f16(T x) { return cast_f32_f16(cast_T_f32(x)); }
#pragma types(T: f16 f32 f64)
b8 cast_T_b8(T x) { return !equal_T(x, T(0)); }
#pragma types()

f16 cast_f32_f16(f32 x) {
    uint bits = to_bits_f32(x), size = bits & 0x7fffffffu;
    uint rounded = (size + 0xfffu + (size >> 13 & 1u)) & ~0x1fffu;
    if (size < 0x38800000u) rounded = to_bits_f32(abs(x) + 0.5 - 0.5);
    if (size >= 0x477ff000u) rounded = size > 0x7f800000u ? max(size & ~0x1fffu, 0x7f802000u) : 0x7f800000u;
    return from_bits_f32(rounded | (bits & 0x80000000u));
}

#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64; U,V: c64,f32 c128,f64)
U cast_T_U(T x) { return U(cast_T_V(x), constant_V(0.0)); }
#pragma types(T,V: c64,f32 c128,f64; U: i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64)
U cast_T_U(T z) { return cast_V_U(z.re); }
#pragma types(T,V: c64,f32 c128,f64)
b8 cast_T_b8(T z) { return cast_V_b8(z.re) || cast_V_b8(z.im); }
c64 cast_T_c64(T z) { return c64(cast_V_f32(z.re), cast_V_f32(z.im)); }
c128 cast_T_c128(T z) { return c128(cast_V_f64(z.re), cast_V_f64(z.im)); }
