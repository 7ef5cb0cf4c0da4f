// The integer operations that depend on how a type is held. `quotient` and the `shifted` pair take only
// valid divisors and counts.

#pragma types(T: i8 i16 i32 i64 u8 u16 u32 u64)
T add_T(T a, T b) { return cast_T_T(a + b); }
T subtract_T(T a, T b) { return cast_T_T(a - b); }
T multiply_T(T a, T b) { return cast_T_T(a * b); }
T negative_T(T a) { return subtract_T(T(0), a); }
T invert_T(T a) { return cast_T_T(~a); }
T bitwise_and_T(T a, T b) { return a & b; }
T bitwise_or_T(T a, T b) { return a | b; }
T bitwise_xor_T(T a, T b) { return a ^ b; }
T shifted_left_T(T a, int n) { return cast_T_T(a << n); }
T shifted_right_T(T a, int n) { return a >> n; }
T maximum_T(T a, T b) { return max(a, b); }
T minimum_T(T a, T b) { return min(a, b); }

#pragma types(T: u8 u16 u32)
T quotient_T(T a, T b) { return a / b; }
u8 bitwise_count_T(T a) { return u8(bitCount(a)); }
#pragma types()

// No GPU divides 64-bit integers in hardware, and most that programs divide are small. The drivers' own
// routine is not used: see `divide_wide_index`.
u64 quotient_u64(u64 a, u64 b) {
    uvec2 x = to_bits_u64(a), y = to_bits_u64(b);
    if ((x.y | y.y) == 0u) return cast_u32_u64(x.x / y.x);
    return from_bits_u64(words_divide(x, y));
}

u8 bitwise_count_u64(u64 a) {
    ivec2 counts = bitCount(to_bits_u64(a));
    return u8(counts.x + counts.y);
}

u64 multiply_high_u64(u64 a, u64 b) {
    return from_bits_u64(words_product(to_bits_u64(a), to_bits_u64(b)).zw);
}

#if !INT64
#pragma types(T: i64 u64)
#define add_T words_add
#define subtract_T words_subtract
#define multiply_T words_multiply
#define shifted_left_T words_left
b8 less_equal_T(T a, T b) { return !less_T(b, a); }
T maximum_T(T a, T b) { return mix(a, b, bvec2(less_T(a, b))); }
T minimum_T(T a, T b) { return mix(a, b, bvec2(less_T(b, a))); }
#pragma types()

#define less_u64 words_less
b8 less_i64(i64 a, i64 b) { return mix(int(a.y) < int(b.y), a.x < b.x, a.y == b.y); }

#define shifted_right_u64 words_right
i64 shifted_right_i64(i64 a, int n) {
    uint fill = uint(int(a.y) >> 31);
    return words_right(a ^ fill, n) ^ fill;
}
#endif
