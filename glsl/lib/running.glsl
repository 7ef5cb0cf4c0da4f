// What keeps regrouped running totals and products true to a walk from left to right.

// `settle_<ufunc>_T(earlier, later, x)` is `earlier`, moved as little as it takes for the step to `later` to go
// the way that the term `x` does.
#pragma types(T: f32 f64)
T settle_add_T(T earlier, T later, T x) {
    bool falls = less_T(later, earlier), rises = less_T(earlier, later);
    return (size_word_T(x) == 0u ? falls || rises : signbit_T(x) ? rises : falls) ? later : earlier;
}

T settle_multiply_T(T earlier, T later, T x) {
    T a = absolute_T(earlier), b = absolute_T(later);
    bool falls = less_T(b, a), rises = less_T(a, b);
    uint size = size_word_T(x), one = top_word_T(constant_T(1.0));
    return (size == one ? falls || rises : size < one ? rises : falls) ? copysign_T(later, earlier) : earlier;
}

// These functions are not monotone in their last bit, so a second scan, by `rise`, removes the falls.
T settle_hypot_T(T earlier, T later, T x) { return size_word_T(x) == 0u ? later : earlier; }
T settle_logaddexp_T(T earlier, T later, T x) { return isinf_T(x) && signbit_T(x) ? later : earlier; }
#define settle_logaddexp2_T settle_logaddexp_T
// Unlike `maximum`, it lets hypot's infinity follow a NaN.
T rise_T(T a, T b) { return less_T(b, a) ? a : b; }

#pragma types(T,U: c64,f32 c128,f64)
T settle_add_T(T earlier, T later, T x) {
    return T(settle_add_U(earlier.re, later.re, x.re), settle_add_U(earlier.im, later.im, x.im));
}

T settle_multiply_T(T earlier, T later, T x) {
    bool is_one = size_word_U(x.im) == 0u && equal_U(x.re, constant_U(1.0));
    return is_one && isfinite_T(later) ? later : earlier;
}

// A product with float32's digits that underflows and overflows where the narrower type does.
#pragma types(T: f16 h16)
f32 multiply_within_T(f32 a, f32 b) {
    f32 wide = multiply_f32(a, b), narrow = cast_T_f32(cast_f32_T(wide));
    return size_word_f32(narrow) - 1u < INFINITY_WORD_f32 - 1u ? wide : narrow;
}

// A `product` stands for some factors in their order. It is `digits` times 2^`exponent`, where `digits` is
// from 1 to 2 unless a factor is 0, infinite or NaN. `low` and `high` are the least and the greatest level that
// its prefixes reach, a level being log2 of a size, rounded down, in units of 2^-LEVEL_BITS.
// A number times these factors underflows below the level `range.x`, and overflows from `range.y` on. Only the
// first of the two counts, so `low` and `high` stop moving once they are as far apart as those.
#pragma types()
#define LEVEL_BITS 18
// Further than any range is wide.
#define MAX_PRODUCT_EXPONENT 4096

int level_of_fraction(float size, int bits) {
    return clamp(int(log2(size) * float(1 << LEVEL_BITS)), 0, (bits << LEVEL_BITS) - 1);
}

#pragma types(T: f32 f64 c64 c128)
struct product_T { T digits; int exponent; int low; int high; };

#pragma types(T,U,V: f32,23,127 f64,20,1023)
#define factor_word_T size_word_T
#define enlarge_factor_T enlarge_T
#define scale_factor_T ldexp_T_i32
#define overflow_factor_T(digits) multiply_T(digits, from_top_word_T(INFINITY_WORD_T))
#define underflow_factor_T(digits) multiply_T(digits, zero_T())
int exponent_of_word_T(uint word) { return int(word >> U) - V; }
float fraction_of_word_T(uint word) { return from_bits_f32(word << 23 - U & 0x7fffffu | 0x3f800000u); }
int level_of_digits_T(T digits) { return level_of_fraction(fraction_of_word_T(top_word_T(digits)), 1); }

// `x` is not subnormal.
T digits_of_T(T x, inout int exponent) {
    uint field = top_word_T(x) & INFINITY_WORD_T;
    exponent += exponent_of_word_T(field);
    return field - 1u < INFINITY_WORD_T - 1u ? with_top_word_T(x, top_word_T(x) ^ field | uint(V) << U) : x;
}

#pragma types(T,U,V: c64,f32,126 c128,f64,1022)
uint factor_word_T(T z) { return max(size_word_U(z.re), size_word_U(z.im)); }
T enlarge_factor_T(T z) { return T(enlarge_U(z.re), enlarge_U(z.im)); }
T scale_factor_T(T z, int n) { return T(ldexp_U_i32(z.re, n), ldexp_U_i32(z.im, n)); }
// Within two more factors, an infinite part makes both parts NaN.
#define overflow_factor_T(digits) T(from_top_word_U(NAN_WORD_U), from_top_word_U(NAN_WORD_U))
#define underflow_factor_T(digits) multiply_T(digits, T(zero_U(), zero_U()))
int level_of_digits_T(T digits) {
    float re = cast_U_f32(digits.re), im = cast_U_f32(digits.im);
    return level_of_fraction(re * re + im * im, 6) >> 1;
}

T digits_of_T(T z, inout int exponent) {
    int shift = clamp(exponent_of_word_U(factor_word_T(z)), -V, V);
    exponent += shift;
    U scale = normal_power_of_two_U(-shift);
    return T(multiply_U(z.re, scale), multiply_U(z.im, scale));
}

#pragma types(T,U,V: f32,f32,8u f64,f64,4u c64,f32,4u c128,f64,2u)
// In memory, 32 bytes.
product_T with_levels_T(T digits, uvec4 words) { return product_T(digits, int(words.x), int(words.y), int(words.z)); }
uvec4 levels_of_T(product_T p) { return uvec4(p.exponent, p.low, p.high, 0); }
#define load_product_T(b, i) with_levels_T(load_T(b, (i) * V), load128(b, (i) * 2u + 1u))
#define store_product_T(b, i, p) { store_T(b, (i) * V, (p).digits); store128(b, (i) * 2u + 1u, levels_of_T(p)); }

bool is_normal_word_T(uint word) { return word < INFINITY_WORD_U && (word & INFINITY_WORD_U) != 0u; }
int level_of_word_T(uint word) {
    return (exponent_of_word_U(word) << LEVEL_BITS) + level_of_fraction(fraction_of_word_U(word), 1);
}
int level_of_product_T(product_T p) { return (p.exponent << LEVEL_BITS) + level_of_digits_T(p.digits); }

// Whether `a * b` is under the least number before it is rounded.
bool underflows_T(T a, T b, ivec2 range) {
    return exponent_of_word_U(factor_word_T(multiply_T(enlarge_factor_T(a), b))) - 64 < range.x >> LEVEL_BITS;
}

product_T single_product_T(T x, ivec2 range) {
    uint word = factor_word_T(x);
    bool is_small = (word & INFINITY_WORD_U) == 0u;
    int exponent = is_small ? -64 : 0, width = range.y - range.x;
    T digits = digits_of_T(is_small ? enlarge_factor_T(x) : x, exponent);
    int level = clamp(level_of_product_T(product_T(digits, exponent, 0, 0)), -width, width);
    level = word == 0u ? -width : word >= INFINITY_WORD_U ? width : level;
    return product_T(digits, exponent, min(level, 0), max(level, 0));
}

product_T tidy_product_T(product_T p) {
    p.digits = digits_of_T(p.digits, p.exponent);
    p.exponent = clamp(p.exponent, -MAX_PRODUCT_EXPONENT, MAX_PRODUCT_EXPONENT);
    return p;
}

product_T join_products_T(product_T a, product_T b, ivec2 range) {
    int level = level_of_product_T(a), width = range.y - range.x;
    int low = clamp(level + b.low, a.high - width, a.low), high = clamp(level + b.high, a.high, a.low + width);
    return tidy_product_T(product_T(multiply_T(a.digits, b.digits), a.exponent + b.exponent, low, high));
}

// The digits say whether an infinite factor came after an underflow, or a zero after an overflow.
T value_of_product_T(product_T p, ivec2 range) {
    if (p.low < range.x) return underflow_factor_T(p.digits);
    return p.high >= range.y ? overflow_factor_T(p.digits) : scale_factor_T(p.digits, p.exponent);
}

T times_product_T(T x, product_T p, ivec2 range) {
    return value_of_product_T(join_products_T(single_product_T(x, range), p, range), range);
}
