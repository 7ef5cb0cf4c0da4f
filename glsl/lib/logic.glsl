// Loops that follow from `less`, `less_equal`, `equal` and truth, for bool, integers and real floats.

#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64)
b8 not_equal_T(T a, T b) { return !equal_T(a, b); }
b8 greater_T(T a, T b) { return less_T(b, a); }
b8 greater_equal_T(T a, T b) { return less_equal_T(b, a); }
b8 logical_not_T(T a) { return !cast_T_b8(a); }
b8 logical_and_T(T a, T b) { return cast_T_b8(a) && cast_T_b8(b); }
b8 logical_or_T(T a, T b) { return cast_T_b8(a) || cast_T_b8(b); }
b8 logical_xor_T(T a, T b) { return cast_T_b8(a) != cast_T_b8(b); }
T positive_T(T a) { return a; }
T clip_T(T a, T low, T high) { return minimum_T(maximum_T(a, low), high); }

#pragma types(T: i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64)
b8 less_T(T a, T b) { return a < b; }
b8 less_equal_T(T a, T b) { return a <= b; }
b8 equal_T(T a, T b) { return a == b; }
T conjugate_T(T a) { return a; }
T square_T(T a) { return multiply_T(a, a); }
#define divmod0_T floor_divide_T
#define divmod1_T remainder_T

#pragma types(T: add bitwise_or maximum)
#define T_b8 logical_or_b8
#pragma types(T: multiply bitwise_and minimum)
#define T_b8 logical_and_b8
#pragma types()
#define bitwise_xor_b8 logical_xor_b8
#define invert_b8 logical_not_b8
b8 absolute_b8(b8 a) { return a; }
b8 less_b8(b8 a, b8 b) { return !a && b; }
b8 less_equal_b8(b8 a, b8 b) { return !a || b; }
b8 equal_b8(b8 a, b8 b) { return a == b; }
