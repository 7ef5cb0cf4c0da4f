// Loops of bool and the integers.

#pragma types(T: add logical_or bitwise_or maximum)
b8 T_b8(b8 a, b8 b) { return a || b; }
#pragma types(T: multiply logical_and bitwise_and minimum)
b8 T_b8(b8 a, b8 b) { return a && b; }
#pragma types(T: not_equal logical_xor bitwise_xor)
b8 T_b8(b8 a, b8 b) { return a != b; }
#pragma types()
b8 invert_b8(b8 a) { return !a; }
b8 absolute_b8(b8 a) { return a; }

#pragma types(T,U: i8,8 u8,8 i16,16 u16,16 i32,32 u32,32 i64,64 u64,64)
T add_T(T a, T b) { return cast_T_T(a + b); }
T subtract_T(T a, T b) { return cast_T_T(a - b); }
T multiply_T(T a, T b) { return cast_T_T(a * b); }
T negative_T(T a) { return cast_T_T(-a); }
T absolute_T(T a) { return a < T(0) ? negative_T(a) : a; }
T invert_T(T a) { return cast_T_T(~a); }
T bitwise_and_T(T a, T b) { return a & b; }
T bitwise_or_T(T a, T b) { return a | b; }
T bitwise_xor_T(T a, T b) { return a ^ b; }
T left_shift_T(T a, T b) { return b >= T(0) && b < T(U) ? cast_T_T(a << b) : T(0); }
T right_shift_T(T a, T b) { return b >= T(0) && b < T(U) ? a >> b : a < T(0) ? ~T(0) : T(0); }
T maximum_T(T a, T b) { return max(a, b); }
T minimum_T(T a, T b) { return min(a, b); }

#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64)
T multiply_add_T(T a, T b, T c) { return add_T(multiply_T(a, b), c); }

#pragma types(T: i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64)
b8 less_T(T a, T b) { return a < b; }
b8 less_equal_T(T a, T b) { return a <= b; }
b8 not_equal_T(T a, T b) { return !equal_T(a, b); }
b8 logical_and_T(T a, T b) { return cast_T_b8(a) && cast_T_b8(b); }
b8 logical_or_T(T a, T b) { return cast_T_b8(a) || cast_T_b8(b); }
b8 logical_xor_T(T a, T b) { return cast_T_b8(a) != cast_T_b8(b); }
#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64)
b8 equal_T(T a, T b) { return a == b; }
b8 greater_T(T a, T b) { return less_T(b, a); }
b8 greater_equal_T(T a, T b) { return less_equal_T(b, a); }
b8 logical_not_T(T a) { return !cast_T_b8(a); }
#pragma types()
b8 less_b8(b8 a, b8 b) { return !a && b; }
b8 less_equal_b8(b8 a, b8 b) { return !a || b; }

u64 multiply_high_u64(u64 a, u64 b) {
    u64 mask = u64(0xffffffffu), first = (a >> 32) * (b & mask) + ((a & mask) * (b & mask) >> 32);
    return (a >> 32) * (b >> 32) + (first >> 32) + (((a & mask) * (b >> 32) + (first & mask)) >> 32);
}
