// Unsigned numbers of two and four 32-bit words, lowest first, on every device.

uvec2 words_add(uvec2 a, uvec2 b) {
    uint carry, low = uaddCarry(a.x, b.x, carry);
    return uvec2(low, a.y + b.y + carry);
}

uvec2 words_subtract(uvec2 a, uvec2 b) {
    uint borrow, low = usubBorrow(a.x, b.x, borrow);
    return uvec2(low, a.y - b.y - borrow);
}

uvec2 words_negate_if(bool negate, uvec2 a) { return mix(a, words_subtract(uvec2(0u), a), bvec2(negate)); }
bool words_less(uvec2 a, uvec2 b) { return mix(a.y < b.y, a.x < b.x, a.y == b.y); }
uvec2 words_extend(int a) { return uvec2(a, a >> 31); }

// Zero has more than any exponent can make up for, which saves the floats a test.
int words_leading_zeros(uvec2 a) {
    uint word = mix(a.y, a.x, a.y == 0u);
    return mix(mix(31, 63, a.y == 0u) - findMSB(word), 1 << 14, word == 0u);
}

uvec2 words_product32(uint a, uint b) {
    uvec2 product;
    umulExtended(a, b, product.y, product.x);
    return product;
}

uvec2 words_multiply(uvec2 a, uvec2 b) {
    return words_product32(a.x, b.x) + uvec2(0u, a.x * b.y + a.y * b.x);
}

uvec4 words_product(uvec2 a, uvec2 b) {
    uvec2 low = words_product32(a.x, b.x);
    uvec2 first = words_add(words_product32(a.y, b.x), uvec2(low.y, 0u));
    uvec2 second = words_add(words_product32(a.x, b.y), uvec2(first.x, 0u));
    uvec2 high = words_add(words_add(words_product32(a.y, b.y), uvec2(first.y, 0u)), uvec2(second.y, 0u));
    return uvec4(low.x, second.x, high);
}

// Shifts are by 0 to 63. Bits cross between words in two steps, because a shift by 32 is undefined.
uvec2 words_left(uvec2 a, int n) {
    a = mix(a, uvec2(0u, a.x), bvec2(n >= 32));
    n &= 31;
    return uvec2(a.x << n, a.y << n | a.x >> 1 >> 31 - n);
}

uvec2 words_right(uvec2 a, int n) {
    a = mix(a, uvec2(a.y, 0u), bvec2(n >= 32));
    n &= 31;
    return uvec2(a.x >> n | a.y << 1 << 31 - n, a.y >> n);
}

// A sticky shift sets the lowest bit if it drops any, which is all that rounding needs to know of them.
uvec2 words_right_sticky(uvec2 a, int n) {
    n = min(n, 63);
    uint dropped = mix(0u, a.x, n >= 32) | mix(a.x, a.y, n >= 32) << 1 << 31 - (n & 31);
    return words_right(a, n) | uvec2(dropped != 0u, 0u);
}

uvec4 words4_right_sticky(uvec4 a, int n) {
    n = min(n, 127);
    uint dropped = mix(0u, a.x | a.y, n >= 64);
    a = mix(a, uvec4(a.zw, 0u, 0u), bvec4(n >= 64));
    dropped |= mix(0u, a.x, (n & 32) != 0);
    a = mix(a, uvec4(a.yzw, 0u), bvec4((n & 32) != 0));
    n &= 31;
    dropped |= a.x << 1 << 31 - n;
    return a >> n | uvec4(a.yzw, 0u) << 1 << 31 - n | uvec4(dropped != 0u, 0u, 0u, 0u);
}

uvec4 words4_add(uvec4 a, uvec4 b) {
    uvec2 low = words_add(a.xy, b.xy);
    return uvec4(low, words_add(words_add(a.zw, b.zw), uvec2(words_less(low, a.xy), 0u)));
}

float words_estimate(uvec2 a) { return float(a.y) * 4294967296.0 + float(a.x); }

// Takes more off an estimate than its roundings and a 2.5 ULP division can have added.
#define UNDERESTIMATE (1.0 - 1.0 / 1048576.0)

// Each round takes 19 more bits of the quotient out of `a`, never too many. `b` is not zero.
uvec2 words_divide(uvec2 a, uvec2 b) {
    float inverse = UNDERESTIMATE / words_estimate(b);
    uvec2 quotient = uvec2(0u);
    [[unroll]] for (int k = 0; k < 4; k++) {
        float estimate = words_estimate(a) * inverse;
        uint high = k < 2 ? uint(estimate * (1.0 / 4294967296.0)) : 0u;
        uvec2 part = uvec2(uint(estimate - float(high) * 4294967296.0), high);
        quotient = words_add(quotient, part);
        a = words_subtract(a, words_multiply(part, b));
    }
    return words_add(quotient, uvec2(!words_less(a, b), 0u));
}
