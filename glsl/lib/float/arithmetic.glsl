// The float32 and float64 primitives: the hardware's instruction first, then what replaces it on devices
// where that is missing or wrong.

#pragma types(T: f32 f64)
T quick_add_T(T a, T b) { return a + b; }
T quick_subtract_T(T a, T b) { return a - b; }
T quick_multiply_T(T a, T b) { return a * b; }
T quick_divide_T(T a, T b) { return a / b; }
T quick_sqrt_T(T a) { return sqrt(a); }
T multiply_add_T(T a, T b, T c) { return fma(a, b, c); }
#define add_T quick_add_T
#define subtract_T quick_subtract_T
#define multiply_T quick_multiply_T
#define divide_T quick_divide_T
#define sqrt_T quick_sqrt_T
T floor_T(T a) { return floor(a); }
T ceil_T(T a) { return ceil(a); }

// Times 2^64, which makes every subnormal normal.
T enlarge_T(T a) { return quick_multiply_T(a, normal_power_of_two_T(64)); }

// The largest factor comes last, so a result that is not zero is rounded only once.
#pragma types(T,U: f32,126 f64,1022)
T ldexp_T_i32(T a, int n) {
    int last = clamp(n, -U, U), middle = clamp(n - last, -U, U), first = clamp(n - last - middle, -U, U);
    a = multiply_T(multiply_T(a, normal_power_of_two_T(first)), normal_power_of_two_T(middle));
    return multiply_T(a, normal_power_of_two_T(last));
}

#pragma types(T,U: f32,4097.0 f64,134217729.0)
#if FUSED_FMA
#define fma_T multiply_add_T
T product_error_T(T a, T b, T p) { return fma(a, b, -p); }
#else
#define fma_T soft_fma_T
// Dekker's product: halves of the digits multiply exactly.
T product_error_T(T a, T b, T p) {
    T x = a * constant_T(U), y = b * constant_T(U);
    x -= x - a;
    y -= y - b;
    return x * y - p + x * (b - y) + (a - x) * y + (a - x) * (b - y);
}
#endif
#pragma types()

f32 trunc_f32(f32 a) { return trunc(a); }
f32 rint_f32(f32 a) { return roundEven(a); }

// lavapipe's own trunc and roundEven are wrong for doubles.
f64 trunc_f64(f64 a) { return copysign_f64(floor(abs(a)), a); }
f64 rint_f64(f64 a) {
    f64 whole = normal_power_of_two_f64(52);
    return abs(a) < whole ? copysign_f64(abs(a) + whole - whole, a) : a;
}

// c - a * b, rounded once, where the two nearly cancel.
#if FUSED_FMA
f32 leftover_f32(f32 a, f32 b, f32 c) { return fma(-a, b, c); }
#else
f32 leftover_f32(f32 a, f32 b, f32 c) { return c - a * b - product_error_f32(a, b, a * b); }
#endif

#if !SUBNORMALS32
// 2^-62 with a subnormal's digits is 2^-62 more than the enlarged subnormal.
f32 enlarge_f32(f32 a) {
    f32 small = from_bits_f32(size_word_f32(a) | 0x20800000u) - from_bits_f32(0x20800000u);
    return zero_or_subnormal_f32(a) ? copysign_f32(small, a) : a * normal_power_of_two_f32(64);
}

// Flushing changes a sum only if both terms are below 2^-95. Zeros are common, and stay out of the branch.
f32 add_f32(f32 a, f32 b) {
    if ((size_word_f32(a) | size_word_f32(b)) - 1u >= 0x0fffffffu) return quick_add_f32(a, b);
    f32 sum = enlarge_f32(a) + enlarge_f32(b), least = from_bits_f32(0x20800000u);
    f32 subnormal = copysign_f32(from_bits_f32(to_bits_f32(abs(sum) + least) & 0x7fffffu), sum);
    return abs(sum) < least ? subnormal : sum * normal_power_of_two_f32(-64);
}

f32 subtract_f32(f32 a, f32 b) { return add_f32(a, negative_f32(b)); }

// Flushing changes a product only if a factor is below 2^-63.
f32 multiply_f32(f32 a, f32 b) {
    if (min(size_word_f32(a) - 1u, size_word_f32(b) - 1u) >= 0x20000000u) return quick_multiply_f32(a, b);
    return soft_multiply_f32(a, b);
}

#define ldexp_f32_i32 soft_ldexp_f32
f32 floor_f32(f32 a) { return floor(zero_or_subnormal_f32(a) ? enlarge_f32(a) : a); }
f32 ceil_f32(f32 a) { return ceil(zero_or_subnormal_f32(a) ? enlarge_f32(a) : a); }
#endif

#if !COMPARES_SUBNORMALS32
// Flushing matters only if `b` is tiny too. Testing it alone lets a literal or a scalar cost next to nothing.
#pragma types(T: f32)
#define comparable_T(a, b) mix(a, enlarge_T(a), abs(b) < 1e-30)
b8 less_T(T a, T b) { return comparable_T(a, b) < comparable_T(b, b); }
b8 less_equal_T(T a, T b) { return comparable_T(a, b) <= comparable_T(b, b); }
b8 greater_T(T a, T b) { return comparable_T(a, b) > comparable_T(b, b); }
b8 greater_equal_T(T a, T b) { return comparable_T(a, b) >= comparable_T(b, b); }
b8 equal_T(T a, T b) { return comparable_T(a, b) == comparable_T(b, b); }
#pragma types()
#endif

#if !EXACT_DIVIDE32
// One Newton step leaves two candidates, and the smaller residual tells which is nearer.
f32 divide_f32(f32 a, f32 b) {
    uint above = size_word_f32(a), below = size_word_f32(b);
    // From 2^-50 to 2^50 nothing below can overflow or underflow.
    if (max(mix(above, below, above == 0u) - 0x26800000u, below - 0x26800000u) >= 0x32000000u) {
        return soft_divide_f32(a, b);
    }
    f32 x = absolute_f32(a), y = absolute_f32(b), inverse = quick_divide_f32(1.0, y), quotient = x * inverse;
    quotient = fma(leftover_f32(quotient, y, x), inverse, quotient);
    f32 rest = leftover_f32(quotient, y, x), other = step_outward_f32(quotient, rest < 0.0 ? -1 : 1);
    return copysign_f32(abs(leftover_f32(other, y, x)) < abs(rest) ? other : quotient, a * b);
}
#endif

#if !EXACT_SQRT32
// After one Newton step, Tuckerman's test: a root is the nearest if `x` lies between its products with its
// two neighbours.
f32 sqrt_f32(f32 a) {
    bool small = a < 1e-18;
    f32 x = mix(a, enlarge_f32(a) * exp2(32.0), small), scale = mix(1.0, exp2(-48.0), small);
    #if !FUSED_FMA
    // An unfused product might overflow.
    x *= 0.25;
    scale *= 2.0;
    #endif
    f32 inverse = inversesqrt(x), rough = x * inverse;
    f32 root = fma(leftover_f32(rough, rough, x), 0.5 * inverse, rough), below = step_outward_f32(root, -1);
    uint first = to_bits_f32(leftover_f32(-root, below, -x)) >> 31;
    uint second = to_bits_f32(leftover_f32(-root, step_outward_f32(root, 1), -x)) >> 31;
    root = step_outward_f32(below, int(first + second)) * scale;
    return mix(mix(x, from_bits_f32(NAN_WORD_f32), x < 0.0), root, rough > 0.0);
}
#endif

#if !EXACT_DIVIDE64
#define divide_f64 soft_divide_f64
#endif
#if !EXACT_SQRT64
#define sqrt_f64 soft_sqrt_f64
#endif

#if !FLOAT64
#define quick_add_f64 soft_add_f64
#define quick_multiply_f64 soft_multiply_f64
#define quick_divide_f64 soft_divide_f64
#define quick_sqrt_f64 soft_sqrt_f64
#define multiply_add_f64 soft_fma_f64
#define fma_f64 soft_fma_f64
#define product_error_f64 soft_product_error_f64
#define ldexp_f64_i32 soft_ldexp_f64
f64 quick_subtract_f64(f64 a, f64 b) { return soft_add_f64(a, negative_f64(b)); }
f64 enlarge_f64(f64 a) { return soft_ldexp_f64(a, 64); }
f64 floor_f64(f64 a) { return soft_whole_f64(a, signbit_f64(a), false); }
f64 ceil_f64(f64 a) { return soft_whole_f64(a, !signbit_f64(a), false); }
f64 trunc_f64(f64 a) { return soft_whole_f64(a, false, false); }
f64 rint_f64(f64 a) { return soft_whole_f64(a, false, true); }
b8 isnan_f64(f64 a) { return size_word_f64(a) > INFINITY_WORD_f64; }

#pragma types(T: less less_equal equal)
b8 T_f64(f64 a, f64 b) {
    bool ordered = max(size_word_f64(a), size_word_f64(b)) <= INFINITY_WORD_f64;
    return mix(false, T_i64(soft_rank_f64(a), soft_rank_f64(b)), ordered);
}
#endif
