// Float operations done on bits, which no driver can flush or lose a NaN's sign in.

// The top word holds the sign, the exponent and the first digits.
#pragma types(T: f32)
#define top_word_T(a) to_bits_T(a)
#define from_top_word_T(word) from_bits_T(word)
#define with_top_word_T(a, word) from_bits_T(word)
#pragma types(T: f64)
#define top_word_T(a) to_bits_T(a).y
#define from_top_word_T(word) from_bits_T(uvec2(0u, word))
#define with_top_word_T(a, word) from_bits_T(uvec2(to_bits_T(a)[0], word))
#pragma types()

#define SIGN_BIT 0x80000000u
#define INFINITY_WORD_f32 0x7f800000u
#define INFINITY_WORD_f64 0x7ff00000u
#define NAN_WORD_f32 0x7fc00000u
#define NAN_WORD_f64 0x7ff80000u

// Zero, though no compiler can tell.
#define HIDDEN_ZERO uint(int(gl_NumWorkGroups.z) >> 31)

// NVIDIA's compiler sees what some masks mean, and replaces them with a float instruction that flushes.
#define hidden_word_f64 top_word_f64
#if COMPARES_SUBNORMALS32
#define hidden_word_f32 top_word_f32
#else
#define hidden_word_f32(a) (top_word_f32(a) | HIDDEN_ZERO)
#endif

// The size as one word: 0 for a zero, INFINITY_WORD for an infinity, and more for a NaN.
uint size_word_f32(f32 a) { return hidden_word_f32(a) & ~SIGN_BIT; }
uint size_word_f64(f64 a) { return top_word_f64(a) & ~SIGN_BIT | uint(to_bits_f64(a).x != 0u); }

#pragma types(T: f32 f64)
b8 signbit_T(T a) { return int(top_word_T(a)) < 0; }
T negative_T(T a) { return with_top_word_T(a, hidden_word_T(a) ^ SIGN_BIT); }
T absolute_T(T a) { return with_top_word_T(a, hidden_word_T(a) & ~SIGN_BIT); }
T copysign_T(T a, T b) { return with_top_word_T(a, hidden_word_T(a) & ~SIGN_BIT | top_word_T(b) & SIGN_BIT); }
b8 isnan_T(T a) { return isnan(a); }
b8 isinf_T(T a) { return size_word_T(a) == INFINITY_WORD_T; }
b8 isfinite_T(T a) { return (top_word_T(a) & ~SIGN_BIT) < INFINITY_WORD_T; }
b8 zero_or_subnormal_T(T a) { return (hidden_word_T(a) & INFINITY_WORD_T) == 0u; }

// U is where the exponent starts in the top word, and V the exponent field of one half.
#pragma types(T,U,V: f32,23,126 f64,20,1022)
T normal_power_of_two_T(int n) { return from_top_word_T(uint(n + V + 1) << U); }

T frexp0_T(T a) {
    T normal = zero_or_subnormal_T(a) ? enlarge_T(a) : a;
    T fraction = with_top_word_T(normal, top_word_T(normal) & ~INFINITY_WORD_T | uint(V) << U);
    return size_word_T(a) - 1u < INFINITY_WORD_T - 1u ? fraction : a;
}

i32 frexp1_T(T a) {
    T normal = zero_or_subnormal_T(a) ? enlarge_T(a) : a;
    int exponent = int((top_word_T(normal) & INFINITY_WORD_T) >> U) - (zero_or_subnormal_T(a) ? V + 64 : V);
    return size_word_T(a) - 1u < INFINITY_WORD_T - 1u ? exponent : 0;
}

#pragma types(T,U: f16,u16 f32,u32 f64,u64)
// The neighbour that is one step further from zero, or one nearer for -1.
T step_outward_T(T a, int step) {
    return from_bits_T(to_bits_U(add_U(from_bits_U(to_bits_T(a)), cast_i32_U(step))));
}

T nextafter_T(T a, T b) {
    if (isnan_T(a) || isnan_T(b)) return isnan_T(a) ? a : b;
    T start = cast_T_b8(a) ? a : copysign_T(a, b);
    return equal_T(a, b) ? b : step_outward_T(start, less_T(a, b) != signbit_T(start) ? 1 : -1);
}
