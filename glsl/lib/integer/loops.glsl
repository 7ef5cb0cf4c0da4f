// The integer loops that follow from the primitives.

#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64)
T floor_T(T a) { return a; }
T ceil_T(T a) { return a; }
T trunc_T(T a) { return a; }
b8 isnan_T(T a) { return false; }
b8 isinf_T(T a) { return false; }
b8 isfinite_T(T a) { return true; }
#define fmax_T maximum_T
#define fmin_T minimum_T
T multiply_add_T(T a, T b, T c) { return add_T(multiply_T(a, b), c); }

// U is the unsigned type of the same width, and V that width. A negative shift count is a large one.
#pragma types(T,U,V: i8,u8,8 i16,u16,16 i32,u32,32 i64,u64,64 u8,u8,8 u16,u16,16 u32,u32,32 u64,u64,64)
b8 below_zero_T(T a) { return less_T(a, T(0)); }
T absolute_T(T a) { return below_zero_T(a) ? negative_T(a) : a; }
U unsigned_size_T(T a) { return cast_T_U(absolute_T(a)); }
T sign_T(T a) { return cast_i32_T(below_zero_T(a) ? -1 : int(cast_T_b8(a))); }

T left_shift_T(T a, T n) {
    T shifted = shifted_left_T(a, cast_T_i32(n) & V - 1);
    return less_U(cast_T_U(n), cast_i32_U(V)) ? shifted : T(0);
}

T right_shift_T(T a, T n) {
    T shifted = shifted_right_T(a, cast_T_i32(n) & V - 1), fill = cast_i32_T(-int(below_zero_T(a)));
    return less_U(cast_T_U(n), cast_i32_U(V)) ? shifted : fill;
}

// NumPy divides in floating point, so zero gives what infinity casts to.
T reciprocal_T(T a) {
    if (!cast_T_b8(a)) return cast_f32_T(from_bits_f32(INFINITY_WORD_f32));
    return equal_T(absolute_T(a), cast_i32_T(1)) ? a : T(0);
}

T remainder_T(T a, T b) {
    T rest = subtract_T(a, multiply_T(floor_divide_T(a, b), b));
    return cast_T_b8(b) ? rest : b;
}

T power_T(T a, T exponent) {
    T result = cast_i32_T(1);
    for (U n = cast_T_U(exponent); cast_U_b8(n); n = shifted_right_U(n, 1)) {
        if ((cast_U_u32(n) & 1u) != 0u) result = multiply_T(result, a);
        a = square_T(a);
    }
    return result;
}

T gcd_T(T a, T b) {
    U x = unsigned_size_T(a), y = unsigned_size_T(b);
    while (cast_U_b8(y) && to_bits_u64(cast_U_u64(bitwise_or_U(x, y))).y != 0u) {
        U rest = remainder_U(x, y);
        x = y;
        y = rest;
    }
    if (!cast_U_b8(y)) return cast_U_T(x);
    // Remainders of one word are several times as quick.
    uvec2 words = uvec2(cast_U_u32(x), cast_U_u32(y));
    while (words.y != 0u) words = uvec2(words.y, words.x % words.y);
    return cast_u32_T(words.x);
}

T lcm_T(T a, T b) {
    U factor = floor_divide_U(unsigned_size_T(a), cast_T_U(gcd_T(a, b)));
    return cast_U_T(multiply_U(factor, unsigned_size_T(b)));
}

// lavapipe compares a number that was widened to 64 bits with a literal 0 wrongly.
#pragma types()
b8 below_zero_i64(i64 a) { return int(to_bits_i64(a).y) < 0; }

#pragma types(T: u8 u16 u32 u64)
T floor_divide_T(T a, T b) {
    T whole = quotient_T(a, cast_T_b8(b) ? b : cast_i32_T(1));
    return cast_T_b8(b) ? whole : b;
}

#define fmod_T remainder_T

// Signed division is undefined for some operands, so sizes are divided.
#pragma types(T,U: i8,u8 i16,u16 i32,u32 i64,u64)
u8 bitwise_count_T(T a) { return bitwise_count_U(unsigned_size_T(a)); }

T floor_divide_T(T a, T b) {
    // A negative quotient rounds down when it is the complement of (|a| - 1) / |b|.
    b8 negative = below_zero_T(a) != below_zero_T(b) && logical_and_T(a, b);
    U size = subtract_U(unsigned_size_T(a), cast_b8_U(negative));
    T whole = cast_U_T(floor_divide_U(size, unsigned_size_T(b)));
    return negative ? invert_T(whole) : whole;
}

T fmod_T(T a, T b) {
    T rest = cast_U_T(remainder_U(unsigned_size_T(a), unsigned_size_T(b)));
    return below_zero_T(a) ? negative_T(rest) : rest;
}

#pragma types(T: less less_equal not_equal)
b8 T_i64_u64(i64 a, u64 b) { return below_zero_i64(a) || T_u64(cast_i64_u64(a), b); }
#pragma types(T: greater greater_equal equal)
b8 T_i64_u64(i64 a, u64 b) { return !below_zero_i64(a) && T_u64(cast_i64_u64(a), b); }
#pragma types(T,U: less,greater less_equal,greater_equal greater,less greater_equal,less_equal equal,equal \
    not_equal,not_equal)
b8 T_u64_i64(u64 a, i64 b) { return U_i64_u64(b, a); }
