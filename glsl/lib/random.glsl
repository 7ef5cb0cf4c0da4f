// Random numbers: the parts of PCG64, and draws that depend only on a key and the element's index.

uvec2 random_wide(uint a, uint b, uvec2 c) {
    #if INT64
    return to_bits_u64(u64(a) * u64(b) + from_bits_u64(c));
    #else
    return words_add(words_product32(a, b), c);
    #endif
}

// a * b + c, modulo 2^128.
uvec4 multiply_add_words4(uvec4 a, uvec4 b, uvec4 c) {
    uvec2 low = random_wide(a.x, b.x, uvec2(c.x, 0u));
    uvec2 first = random_wide(a.y, b.x, words_add(uvec2(low.y, 0u), uvec2(c.y, 0u)));
    uvec2 second = random_wide(a.x, b.y, uvec2(first.x, 0u));
    uvec2 high = random_wide(a.z, b.x, random_wide(a.x, b.z, random_wide(a.y, b.y, c.zw)));
    high.y += a.x * b.w + a.y * b.z + a.z * b.y + a.w * b.x;
    return uvec4(low.x, second.x, words_add(words_add(high, uvec2(first.y, 0u)), uvec2(second.y, 0u)));
}

// The halves of the state are folded together, and its top six bits say how far that is rotated.
uvec2 pcg64_output(uvec4 state) {
    uvec2 folded = state.xy ^ state.zw;
    uint turn = state.w >> 26 & 31u;
    folded = mix(folded, folded.yx, bvec2(int(state.w) < 0));
    return folded >> turn | folded.yx << 1 << 31u - turn;
}

// In [0, 1), from the top bits.
f32 random_fraction_f32(uvec2 bits) { return float(bits.y >> 8) * two_to_f32(-24); }
f64 random_fraction_f64(uvec2 bits) {
    return times_f64(cast_u64_f64(from_bits_u64(words_right(bits, 11))), two_to_f64(-53));
}

// One element's own sequence. The counter holds the element, how many blocks it has taken, and more of the key.
struct RandomSequence { uvec2 key; uvec4 counter; };

RandomSequence random_sequence(u64 key, u64 rest, uint element) {
    return RandomSequence(to_bits_u64(key), uvec4(element, 0u, to_bits_u64(rest)));
}

// Philox-4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
uvec4 random_block(inout RandomSequence sequence) {
    uvec4 x = sequence.counter;
    uvec2 key = sequence.key;
    sequence.counter.y++;
    [[unroll]] for (int k = 0; k < 10; k++) {
        uvec2 a = random_wide(0xd2511f53u, x.x, uvec2(0u)), b = random_wide(0xcd9e8d57u, x.z, uvec2(0u));
        x = uvec4(b.y ^ x.y ^ key.x, b.x, a.y ^ x.w ^ key.y, a.x);
        key += uvec2(0x9e3779b9u, 0xbb67ae85u);
    }
    return x;
}

// From 0 to `most`. 128 bits scaled down leave a bias of 2^-64 at worst.
u64 random_integer(RandomSequence sequence, u64 most) {
    uvec4 bits = random_block(sequence);
    uvec4 low = words4_add(words_product(bits.xy, to_bits_u64(most)), uvec4(bits.xy, 0u, 0u));
    uvec4 high = words4_add(words_product(bits.zw, to_bits_u64(most)), uvec4(bits.zw, 0u, 0u));
    return from_bits_u64(words4_add(high, uvec4(low.zw, 0u, 0u)).zw);
}

// Below `count`, by Lemire's method, where few draws are under `threshold`: 2^64 modulo the count.
u64 random_small_integer(RandomSequence sequence, u64 count, u64 threshold) {
    uvec4 scaled = words_product(random_block(sequence).xy, to_bits_u64(count));
    if (!words_less(scaled.xy, to_bits_u64(threshold))) return from_bits_u64(scaled.zw);
    return random_integer(sequence, subtract_u64(count, cast_u32_u64(1u)));
}

// Where a shuffle of `count` elements puts this one. Feistel rounds shuffle a rectangle of 2^bits columns, whose
// rows are a few more than needed, and are repeated for an element that lands in those.
uint random_place(RandomSequence sequence, uint count, uint bits) {
    uvec4 key = uvec4(sequence.key, sequence.counter.zw);
    uint place = min(sequence.counter.x, count - 1u), rows = (count >> bits) + 2u;
    do {
        uint row = place >> bits, column = place - (row << bits);
        [[unroll]] for (uint k = 0u; k < 16u; k++) {
            uint hash = ((k % 2u == 0u ? row : column) + key[k % 4u] + k * 0x9e3779b9u) * 0xd2511f53u;
            hash = (hash ^ hash >> 15 ^ key[(k + 1u + k / 4u % 3u) % 4u]) * 0xcd9e8d57u;
            if (k % 2u == 0u) column ^= hash >> 32u - bits;
            else row += random_wide(hash, rows, uvec2(0u)).y;
            if (k % 2u == 1u) row = min(row, row - rows);
        }
        place = row << bits | column;
    } while (place >= count);
    return place;
}

// The chance that a try of Marsaglia and Tsang's is accepted, to within 2^-12.
float random_gamma_chance(float d, float w) {
    float series = w * w * w * w * (w * (w * (w * (w * (w / 9.0 - 0.125) + 1.0 / 7.0) - 1.0 / 6.0) + 0.2) - 0.25);
    return exp(3.0 * d * (abs(w) < 0.25 ? series : log(1.0 + w) - w * (1.0 - w * (0.5 - w / 3.0))));
}

// A block makes two numbers, as the parts of a complex one.
#pragma types(T,U: f32,c64 f64,c128)
U random_uniforms_T(RandomSequence sequence) {
    uvec4 bits = random_block(sequence);
    return U(random_fraction_T(bits.xy), random_fraction_T(bits.zw));
}

T random_one_T(U both, uint which) { return (which & 1u) == 0u ? both.re : both.im; }

// Never 0 or infinite. All 64 bits count in the tail, which so reaches as far in float32.
T random_exponential_of_T(uvec2 bits) {
    T x = times_T(cast_u64_T(from_bits_u64(bits | uvec2(1u, 0u))), two_to_T(-64));
    int k = 0;
    T f = log_reduce_T(less_T(x, ONE_T) ? x : step_outward_T(ONE_T, -1), k);
    return opposite_T(log_reduced_T(f, k, ZERO_T, BASE_E));
}

U random_exponentials_T(RandomSequence sequence) {
    uvec4 bits = random_block(sequence);
    return U(random_exponential_of_T(bits.xy), random_exponential_of_T(bits.zw));
}

// Box and Muller's method gives two. The angle is at most an eighth of a turn, so it needs no reduction.
U random_normals_of_T(uvec4 bits) {
    T r = times_T(minus_T(random_fraction_T(bits.zw), HALF_T), constant_T(1.5707963267948966)), z = times_T(r, r);
    T sine = mad_T(times_T(r, z), sin_polynomial_T(z), r), cosine = mad_T(z, cos_polynomial_T(z), ONE_T);
    T radius = flipped_T(quick_sqrt_T(times_T(TWO_T, random_exponential_of_T(bits.xy))), bits.z << 31);
    bool swaps = (bits.z & 2u) != 0u;
    return U(times_T(radius, swaps ? sine : cosine), times_T(radius, swaps ? cosine : sine));
}

U random_normals_T(RandomSequence sequence) { return random_normals_of_T(random_block(sequence)); }

// Marsaglia and Tsang's method (2000), for a shape of 1 or more. Nineteen tries in twenty succeed. A block
// serves two, with the first 10 bits of each one's uniform number, and those nearly always decide.
T random_large_gamma_T(inout RandomSequence sequence, T shape) {
    T d = minus_T(shape, constant_T(0.3333333333333333)), three = constant_T(3.0), w;
    T c = over_T(ONE_T, times_T(three, quick_sqrt_T(d)));
    float rough_d = narrowed_T(less_T(d, two_to_T(100)) ? d : two_to_T(100));
    U both;
    uint spare;
    for (int k = 0; k < 64; k++, spare >>= 10) {
        if ((k & 1) == 0) {
            uvec4 bits = random_block(sequence);
            spare = (bits.x & 0x7ffu) << 9 | bits.z >> 2 & 0x1ffu;
            both = random_normals_of_T(uvec4(bits.x & ~0x7ffu | 0x400u, bits.yzw));
        }
        T x = random_one_T(both, uint(k));
        w = times_T(c, x);
        if (!less_T(opposite_T(ONE_T), w)) continue;
        float lead = 1024.0 * random_gamma_chance(rough_d, cast_T_f32(w)) - float(spare & 1023u);
        if (lead > 1.25) break;
        if (lead < -0.25) continue;
        T growth = times_T(w, mad_T(plus_T(w, three), w, three));
        T level = mad_T(d, mad_T(three, log1p_T(w), opposite_T(growth)), times_T(times_T(x, x), HALF_T));
        uvec2 rest = random_block(sequence).xy;
        if (less_T(opposite_T(level), random_exponential_of_T(uvec2(rest.x, spare << 22 | rest.y >> 10)))) break;
    }
    w = plus_T(ONE_T, w);
    return times_T(times_T(d, w), times_T(w, w));
}

// The logarithm of the factor that takes a gamma of shape + 1 to one of this shape, if that is under 1.
T random_gamma_shrink_T(inout RandomSequence sequence, T shape) {
    T shrink = divide_T(opposite_T(random_exponential_of_T(random_block(sequence).xy)), shape);
    return less_T(shape, ONE_T) ? shrink : ZERO_T;
}

#define random_raised_T(shape) (less_T(shape, ONE_T) ? plus_T(shape, ONE_T) : shape)

T random_gamma_T(RandomSequence sequence, T shape) {
    T large = random_large_gamma_T(sequence, random_raised_T(shape));
    return less_T(shape, ONE_T) ? multiply_T(large, exp_T(random_gamma_shrink_T(sequence, shape))) : large;
}
#pragma types()

// Gammas of tiny shapes underflow, and their ratio does not.
f64 random_beta(RandomSequence sequence, f64 a, f64 b) {
    f64 x = random_large_gamma_f64(sequence, random_raised_f64(a));
    f64 y = random_large_gamma_f64(sequence, random_raised_f64(b));
    if (less_equal_f64(ONE_f64, a) && less_equal_f64(ONE_f64, b)) return over_f64(x, plus_f64(x, y));
    f64 shrink = minus_f64(random_gamma_shrink_f64(sequence, b), random_gamma_shrink_f64(sequence, a));
    return over_f64(x, mad_f64(y, exp_f64(shrink), x));
}

// How many of n uniform points fall below p; with n infinite, how many arrivals of a Poisson process come by
// time p. Each round draws the point expected nearest p, which leaves a problem with about the square root
// of the mean. A small mean is finished by walking up the distribution.
i64 random_count(RandomSequence sequence, f64 n, f64 p) {
    f64 found = ZERO_f64, sign = ONE_f64, mean;
    bool endless;
    for (int k = 0; k < 64; k++) {
        endless = isinf_f64(n);
        if (!endless && less_f64(HALF_f64, p)) {
            found = mad_f64(sign, n, found);
            sign = opposite_f64(sign);
            p = minus_f64(ONE_f64, p);
        }
        mean = endless ? p : times_f64(n, p);
        if (!less_f64(constant_f64(24.0), mean)) break;
        f64 rank = floor_f64(mean), point = random_large_gamma_f64(sequence, rank);
        if (!endless) {
            f64 rest = random_large_gamma_f64(sequence, plus_f64(minus_f64(n, rank), ONE_f64));
            point = over_f64(point, plus_f64(point, rest));
        }
        if (less_f64(p, point)) {
            n = minus_f64(rank, ONE_f64);
            p = over_f64(p, point);
        } else {
            found = mad_f64(sign, rank, found);
            n = minus_f64(n, rank);
            p = over_f64(minus_f64(p, point), endless ? ONE_f64 : minus_f64(ONE_f64, point));
        }
    }
    f64 chance = exp_f64(endless ? opposite_f64(p) : times_f64(n, log1p_f64(opposite_f64(p))));
    f64 odds = endless ? p : over_f64(p, minus_f64(ONE_f64, p)), count = ZERO_f64;
    f64 left = random_fraction_f64(random_block(sequence).xy);
    // Both sides carry the factorial, which spares a division.
    for (int k = 0; k < 128 && less_equal_f64(chance, left) && less_f64(count, n); k++) {
        left = minus_f64(left, chance);
        chance = times_f64(chance, endless ? odds : times_f64(odds, minus_f64(n, count)));
        count = plus_f64(count, ONE_f64);
        left = times_f64(left, count);
    }
    return cast_f64_i64(mad_f64(sign, count, found));
}
