// IEEE 754 arithmetic on integers, correctly rounded. It is the float64 of devices that have none, and
// stands in wherever a hardware instruction is inexact or flushes.
//
// Every call is inlined, so the code is kept short. It selects with `mix`, which drivers compile quickly, and
// branches only around what is both long and rare.

// digits * 2^exponent, with the sign in SIGN_BIT. The lowest digit may be sticky.
struct Unpacked { uint sign; int exponent; uvec2 digits; };

// A normal number's leading digit lands on bit 61, which leaves room for a carry and a sign.
Unpacked soft_fields_f32(f32 a) {
    uint word = to_bits_f32(a), size = word & ~SIGN_BIT;
    int field = max(int(size >> 23), 1);
    return Unpacked(word & SIGN_BIT, field - 188, uvec2(0u, size - uint(field - 1 << 23) << 6));
}

Unpacked soft_fields_f64(f64 a) {
    uvec2 bits = to_bits_f64(a);
    uint size = bits.y & ~SIGN_BIT;
    int field = max(int(size >> 20), 1);
    uvec2 digits = uvec2(bits.x, size - uint(field - 1 << 20));
    return Unpacked(bits.y & SIGN_BIT, field - 1084, words_left(digits, 9));
}

// Rounding takes any digits, once the exponent is at least this.
#define SOFT_LOWEST_f32 (-189)
#define SOFT_LOWEST_f64 (-1085)

// The leading digit adds one to the exponent field, and so does a carry out of the rounding.
f32 soft_pack_f32(Unpacked a) {
    int room = a.exponent - SOFT_LOWEST_f32, shift = min(words_leading_zeros(a.digits), room);
    uvec2 digits = words_left(a.digits, shift);
    uint up = uint((digits.y & 0xffu | uint(digits.x != 0u)) + (digits.y >> 8 & 1u) > 0x80u);
    uint bits = (digits.y >> 8) + uint(room - shift << 23) + up;
    return from_bits_f32(mix(bits, INFINITY_WORD_f32, room - shift >= 254) | a.sign);
}

f64 soft_pack_f64(Unpacked a) {
    int room = a.exponent - SOFT_LOWEST_f64, shift = min(words_leading_zeros(a.digits), room);
    uvec2 digits = words_left(a.digits, shift), bits = words_right(digits, 11);
    bits = words_add(bits, uvec2((digits.x & 0x7ffu) + (bits.x & 1u) > 0x400u, room - shift << 20));
    bits = mix(bits, uvec2(0u, INFINITY_WORD_f64), bvec2(room - shift >= 2046));
    return from_bits_f64(uvec2(bits.x, bits.y | a.sign));
}

// Long division by up to 18 bits. A digit may be one too small, so `rest` stays below twice the divisor.
uint soft_divide_step(inout uvec2 rest, uvec2 divisor, int bits) {
    uint digit = uint(float(rest.y) * (UNDERESTIMATE / float(divisor.y)) * float(1 << bits));
    rest = words_subtract(words_left(rest, bits), words_multiply(uvec2(digit, 0u), divisor));
    return digit;
}

// Makes up for a last digit that was one too small.
uvec2 soft_divide_finish(inout uvec2 rest, uvec2 divisor) {
    bool exact = words_less(rest, divisor);
    rest = mix(words_subtract(rest, divisor), rest, bvec2(exact));
    return uvec2(!exact, 0u);
}

uvec2 soft_with_sticky(uvec2 digits, uvec2 rest) {
    return words_left(digits, 1) | uvec2((rest.x | rest.y) != 0u, 0u);
}

#pragma types(T: f32 f64)
// Subnormals are normalised too, and zero gets an exponent below all others.
Unpacked soft_unpack_T(T a) {
    Unpacked x = soft_fields_T(a);
    int shift = words_leading_zeros(x.digits) - 2;
    return Unpacked(x.sign, x.exponent - shift, words_left(x.digits, shift));
}

T soft_round_T(Unpacked a) {
    int exponent = max(a.exponent, SOFT_LOWEST_T);
    return soft_pack_T(Unpacked(a.sign, exponent, words_right_sticky(a.digits, exponent - a.exponent)));
}

// The same for `a` with two more words of digits below its own.
T soft_round_long_T(Unpacked a, uvec2 below) {
    [[dont_flatten]] if (any(bvec2(a.digits.y < 1u << 24, a.exponent < SOFT_LOWEST_T))) {
        int regained = min(min(words_leading_zeros(a.digits), 64), a.exponent - SOFT_LOWEST_T);
        a.digits = words4_right_sticky(uvec4(below, a.digits), 64 - regained).xy;
        a.exponent -= regained;
    } else {
        a.digits.x |= uint((below.x | below.y) != 0u);
    }
    return soft_pack_T(a);
}

// An outcome that the digits do not decide is a signed size word; a smaller one than infinity's means none.
uint soft_outcome_T(T a) { return size_word_T(a) | top_word_T(a) & SIGN_BIT; }

uint soft_product_outcome_T(T a, T b) {
    uint x = size_word_T(a), y = size_word_T(b), size = max(x, y);
    uint invalid = uint(all(bvec2(size == INFINITY_WORD_T, min(x, y) == 0u)));
    return size | invalid | (top_word_T(a) ^ top_word_T(b)) & SIGN_BIT;
}

T soft_result_T(T finite, uint outcome) {
    uint size = outcome & ~SIGN_BIT;
    T special = from_top_word_T(mix(outcome, NAN_WORD_T, size > INFINITY_WORD_T));
    return size >= INFINITY_WORD_T ? special : finite;
}

T soft_multiply_T(T a, T b) {
    Unpacked x = soft_fields_T(a), y = soft_fields_T(b);
    uvec4 digits = words_product(x.digits, y.digits);
    Unpacked upper = Unpacked(x.sign ^ y.sign, x.exponent + y.exponent + 64, digits.zw);
    T product = soft_round_long_T(upper, digits.xy);
    [[dont_flatten]] if (!all(bvec2(isfinite_T(a), isfinite_T(b)))) {
        product = soft_result_T(product, soft_product_outcome_T(a, b));
    }
    return product;
}

T soft_fma_T(T a, T b, T c) {
    Unpacked x = soft_fields_T(a), y = soft_fields_T(b), z = soft_fields_T(c);
    uvec4 product = words_product(x.digits, y.digits), addend = uvec4(0u, 0u, z.digits);
    int gap = mix(x.exponent + y.exponent + 64 - z.exponent, 0, product == uvec4(0u));
    uint sign = x.sign ^ y.sign, opposed = uint(int(sign ^ z.sign) >> 31);
    // A difference is the complement of ~first + second, or that sum and one if second is the greater.
    uvec4 second = words4_right_sticky(mix(addend, product, bvec4(gap < 0)), abs(gap));
    uvec4 sum = words4_add(mix(product, addend, bvec4(gap < 0)) ^ opposed, second);
    uint reversed = opposed & ~sum.w & SIGN_BIT;
    sum = words4_add(sum ^ uint(int(sum.w) >> 31), uvec4(reversed >> 31, 0u, 0u, 0u));
    sign = mix(mix(sign, z.sign, gap < 0) ^ reversed, sign & z.sign, sum == uvec4(0u));
    T total = soft_round_long_T(Unpacked(sign, z.exponent + max(gap, 0), sum.zw), sum.xy);
    [[dont_flatten]] if (!all(bvec3(isfinite_T(a), isfinite_T(b), isfinite_T(c)))) {
        uint first = soft_product_outcome_T(a, b), last = soft_outcome_T(c);
        uint invalid = uint((first ^ last) == SIGN_BIT);
        total = soft_result_T(total, mix(first, last, first << 1 < last << 1) | invalid);
    }
    return total;
}

T soft_ldexp_T(T a, int n) {
    Unpacked x = soft_fields_T(a);
    x.exponent += clamp(n, -4096, 4096);
    T scaled = soft_round_T(x);
    return isfinite_T(a) ? scaled : a;
}

T soft_fmod_T(T a, T b) {
    Unpacked x = soft_unpack_T(a), y = soft_unpack_T(b);
    bool valid = all(bvec2(isfinite_T(a), size_word_T(b) - 1u < INFINITY_WORD_T));
    // At most 117 rounds.
    for (int left = mix(0, x.exponent - y.exponent, valid); left > 0; left -= 18) {
        soft_divide_step(x.digits, y.digits, min(left, 18));
    }
    soft_divide_finish(x.digits, y.digits);
    T rest = soft_round_T(Unpacked(x.sign, y.exponent, x.digits));
    return valid ? (x.exponent < y.exponent ? a : rest) : from_top_word_T(NAN_WORD_T);
}

// The low 64 bits of the whole part, for sizes below 2^64.
uvec2 soft_truncate_T(T a) {
    Unpacked x = soft_fields_T(a);
    uvec2 size = words_right(words_left(x.digits, 2), clamp(2 - x.exponent, 0, 63));
    return words_negate_if(x.sign != 0u, mix(size, uvec2(0u), bvec2(x.exponent < -61)));
}

#pragma types(T,U: f32,2 f64,3)
T soft_divide_T(T a, T b) {
    Unpacked x = soft_unpack_T(a), y = soft_unpack_T(b);
    uvec2 digits = uvec2(0u);
    [[unroll]] for (int k = 0; k < U; k++) {
        digits = words_add(words_left(digits, 18), uvec2(soft_divide_step(x.digits, y.digits, 18), 0u));
    }
    digits = words_add(digits, soft_divide_finish(x.digits, y.digits));
    uint sign = x.sign ^ y.sign, above = size_word_T(a), below = size_word_T(b);
    digits = mix(soft_with_sticky(digits, x.digits), uvec2(0u), bvec2(below == INFINITY_WORD_T));
    // Dividing by zero is multiplying by infinity, and the reverse.
    below = mix(below, below ^ INFINITY_WORD_T, any(equal(uvec2(below), uvec2(0u, INFINITY_WORD_T))));
    uint outcome = soft_product_outcome_T(a, from_top_word_T(below)) & ~SIGN_BIT | sign;
    return soft_result_T(soft_round_T(Unpacked(sign, x.exponent - y.exponent - 18 * U - 1, digits)), outcome);
}
#pragma types()

f64 soft_add_f64(f64 a, f64 b) {
    bvec2 swap = bvec2(words_less(to_bits_f64(absolute_f64(a)), to_bits_f64(absolute_f64(b))));
    uvec2 greater = mix(to_bits_f64(a), to_bits_f64(b), swap);
    uvec2 lesser = mix(to_bits_f64(b), to_bits_f64(a), swap);
    Unpacked x = soft_fields_f64(from_bits_f64(greater)), y = soft_fields_f64(from_bits_f64(lesser));
    // A difference is the complement of ~x + y.
    uint opposed = uint(int(x.sign ^ y.sign) >> 31);
    x.digits = words_add(x.digits ^ opposed, words_right_sticky(y.digits, x.exponent - y.exponent)) ^ opposed;
    bool cancels = (greater ^ lesser) == uvec2(0u, SIGN_BIT);
    x.sign = mix(x.sign, 0u, cancels);
    f64 sum = soft_pack_f64(x), special = from_bits_f64(greater | uvec2(0u, mix(0u, NAN_WORD_f64, cancels)));
    return isfinite_f64(from_bits_f64(greater)) ? sum : special;
}

// The difference is small, so the low 64 bits of each term decide it.
f64 soft_product_error_f64(f64 a, f64 b, f64 p) {
    Unpacked x = soft_unpack_f64(a), y = soft_unpack_f64(b), z = soft_fields_f64(p);
    int exponent = x.exponent + y.exponent + 18;
    uvec2 exact = words_multiply(words_right(x.digits, 9), words_right(y.digits, 9));
    uvec2 error = words_subtract(exact, words_left(z.digits, clamp(z.exponent - exponent, 0, 63)));
    uint sign = mix((z.sign ^ error.y) & SIGN_BIT, 0u, error == uvec2(0u));
    return soft_round_f64(Unpacked(sign, exponent, words_negate_if(int(error.y) < 0, error)));
}

// Appends `bits` digits to a root from below. `square` is the radicand's low 64 bits, at `root`'s scale.
uvec2 soft_sqrt_step(uvec2 root, uvec2 square, float scale, int bits) {
    float rest = words_estimate(words_subtract(square, words_multiply(root, root)));
    return words_add(words_left(root, bits), uvec2(rest * scale, 0u));
}

f64 soft_sqrt_f64(f64 a) {
    Unpacked x = soft_unpack_f64(a);
    // A number from 1 to 4 in units of 2^-52, whose root is found in units of 2^-19, 2^-36 and 2^-53.
    int odd = x.exponent + 61 & 1;
    uvec2 square = words_right(x.digits, 9 - odd);
    float estimate = words_estimate(square) * exp2(-52.0), inverse = inversesqrt(estimate) * UNDERESTIMATE;
    uvec2 root = words_left(uvec2(estimate * inverse * exp2(19.0), 0u), 7);
    root = soft_sqrt_step(root, square, inverse * exp2(-17.0), 10);
    root = soft_sqrt_step(root, words_left(square, 20), inverse * exp2(-20.0), 17);
    uvec2 rest = words_subtract(words_left(square, 54), words_multiply(root, root));
    root = words_add(root, soft_divide_finish(rest, words_left(root, 1) | uvec2(1u, 0u)));
    f64 finite = soft_pack_f64(Unpacked(0u, (x.exponent + 61 >> 1) - 54, soft_with_sticky(root, rest)));
    uint outcome = soft_outcome_f64(a);
    return outcome << 1 == 0u ? a : soft_result_f64(finite, min(outcome, NAN_WORD_f64));
}

// Drops the fraction, after rounding the size up or to even if asked.
f64 soft_whole_f64(f64 a, bool up, bool nearest) {
    uvec2 bits = to_bits_f64(absolute_f64(a));
    uvec2 unit = words_left(uvec2(1u, 0u), clamp(1075 - int(bits.y >> 20), 0, 63));
    uvec2 fraction = words_subtract(unit, uvec2(1u, 0u));
    uvec2 half_unit = words_right(mix(unit, fraction, bvec2((bits & unit) == uvec2(0u))), 1);
    bits = words_add(bits, nearest ? half_unit : up ? fraction : uvec2(0u)) & ~fraction;
    uint size = size_word_f64(a);
    bool one = nearest ? size > 0x3fe00000u : up && size != 0u;
    bits = mix(bits, uvec2(0u, mix(0u, 0x3ff00000u, one)), bvec2(size < 0x3ff00000u));
    return copysign_f64(from_bits_f64(bits), a);
}

// An integer in the floats' order, with both zeros equal.
i64 soft_rank_f64(f64 a) {
    return from_bits_i64(words_negate_if(signbit_f64(a), to_bits_f64(absolute_f64(a))));
}
