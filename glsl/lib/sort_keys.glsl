// Sort keys: unsigned words, the lowest first, that are in NumPy's order of the values whose bits they come from.
// They never pass through a float instruction, which might flush a subnormal.

// `total_key` tells the two zeros apart, so that `from_total_key` undoes it. All NaNs have the one last key.
#pragma types(T: u8 u16 u32 u64)
#define total_key_T(bits) (bits)
#define from_total_key_T(key) (key)
#pragma types(T,U: i8,0x80u i16,0x8000u i32,0x80000000u)
#define total_key_T(bits) ((bits) ^ U)
#define from_total_key_T(key) ((key) ^ U)
#pragma types(T,U,V: f16,0x8000u,0x7c00u f32,0x80000000u,0x7f800000u)
uint total_key_T(uint bits) {
    return (bits & (U - 1u)) > V ? U + (U - 1u) : bits ^ (bits >= U ? U + (U - 1u) : U);
}
uint from_total_key_T(uint key) { return key ^ (key >= U ? U : U + (U - 1u)); }
uint sort_key_T(uint bits) { return total_key_T(bits == U ? 0u : bits); }
#pragma types()

#define total_key_b8(bits) min(bits, 1u)
#define from_total_key_b8(key) (key)
#define total_key_i64(bits) ((bits) ^ uvec2(0u, 0x80000000u))
#define from_total_key_i64(key) total_key_i64(key)

uvec2 total_key_f64(uvec2 bits) {
    uint flip = uint(int(bits.y) >> 31);
    uint nan = (bits.y & 0x7fffffffu | min(bits.x, 1u)) > 0x7ff00000u ? ~0u : 0u;
    return bits ^ uvec2(flip, flip | 0x80000000u) | nan;
}
uvec2 from_total_key_f64(uvec2 key) { return key.y >= 0x80000000u ? key ^ uvec2(0u, 0x80000000u) : ~key; }

// Values that compare equal have one `sort_key`, which is what makes a sort stable.
#pragma types(T: b8 i8 i16 i32 i64 u8 u16 u32 u64)
#define sort_key_T(bits) total_key_T(bits)
#pragma types()
uvec2 sort_key_f64(uvec2 bits) {
    return total_key_f64(uvec2(bits.x, bits == uvec2(0u, 0x80000000u) ? 0u : bits.y));
}

// A number whose imaginary part alone is NaN goes after those with none, and before those whose real part is.
uvec2 sort_key_c64(uvec2 bits) {
    uint re = sort_key_f32(bits.x), im = sort_key_f32(bits.y);
    return im == ~0u && re != ~0u ? uvec2(re, ~1u) : uvec2(im, re);
}
uvec4 sort_key_c128(uvec4 bits) {
    uvec2 re = sort_key_f64(bits.xy), im = sort_key_f64(bits.zw);
    return im.y == ~0u && re.y != ~0u ? uvec4(re, ~1u, ~0u) : uvec4(im, re);
}

// 64 bits that never fall as the key rises, and whose top ones tell most values apart.
#pragma types(T: b8 i8 i16 i32 u8 u16 u32 f16 f32)
#define leading_key_T(bits) uvec2(0u, sort_key_T(bits))
#pragma types(T: i64 u64)
#define leading_key_T(bits) total_key_f64(to_bits_f64(cast_T_f64(from_bits_T(bits))))
#pragma types()
#define leading_key_f64 sort_key_f64
#define leading_key_c64 sort_key_c64
#define leading_key_c128(bits) sort_key_c128(bits).zw

#define key_words_uint(key) uvec4(key, 0u, 0u, 0u)
#define key_words_uvec2(key) uvec4(key, 0u, 0u)
#define key_words_uvec4(key) (key)

#define key_less_uint(a, b) ((a) < (b))
bool key_less_uvec2(uvec2 a, uvec2 b) { return less_u64(from_bits_u64(a), from_bits_u64(b)); }
bool key_less_uvec4(uvec4 a, uvec4 b) { return a.zw == b.zw ? key_less_uvec2(a.xy, b.xy) : key_less_uvec2(a.zw, b.zw); }

// The word that holds bit number `shift`, moved down so that this bit is the lowest.
#define key_bits_uint(key, shift) ((key) >> (shift))
uint key_bits_uvec2(uvec2 key, uint shift) { return (shift < 32u ? key.x : key.y) >> (shift & 31u); }
uint key_bits_uvec4(uvec4 key, uint shift) { return key_bits_uvec2(shift < 64u ? key.xy : key.zw, shift & 63u); }

// All bits but the lowest `unknown`, and a byte moved up to bit number `shift`.
uvec2 key_mask(uint unknown) {
    return uvec2(unknown < 32u ? ~0u << unknown : 0u, unknown < 64u ? ~0u << max(unknown, 32u) - 32u : 0u);
}
uvec2 key_from_byte(uint byte, uint shift) { return uvec2(shift < 32u, shift >= 32u) * (byte << (shift & 31u)); }

// The bits of their keys that a radix sort must look at to order two values. Those that only repeat the sign
// are left out, since the pass over the sign does their work.
uvec2 folded_key(uvec2 key) { return key.y >= 0x80000000u ? key : key ^ uvec2(~0u, 0x7fffffffu); }
#pragma types(T: i64 u64 f64)
u64 differing_bits_T(T a, T b) {
    return from_bits_u64(folded_key(sort_key_T(to_bits_T(a))) ^ folded_key(sort_key_T(to_bits_T(b))));
}
#pragma types(T: i32 u32)
u64 differing_bits_T(T a, T b) {
    uvec2 first = folded_key(uvec2(0u, sort_key_T(to_bits_T(a)))), second = folded_key(uvec2(0u, sort_key_T(to_bits_T(b))));
    return from_bits_u64(uvec2(first.y ^ second.y, 0u));
}

#pragma types()
// A bit for each digit in which keys differ.
uint differing_digits(uvec2 differing, uint digit_bits) {
    uint digits = 0u;
    [[unroll]] for (uint d = 0u; d < 16u; d++) {
        if (d * digit_bits < 64u && key_bits_uvec2(differing, d * digit_bits) % (1u << digit_bits) != 0u) digits |= 1u << d;
    }
    return digits;
}

// After the bits that all keys share come those of a key's cell, and then those of its place in that. An evened
// key follows from the place, and from where the cell starts among evened keys and how many it has.
#define CELL_BITS 11
#define top_key_uvec2(key) (key)
#define top_key_uvec4(key) (key).zw
uvec2 key_cell(uvec2 key, uint shared_bits) {
    key = words_left(key, int(shared_bits));
    return uvec2(key.y << CELL_BITS | key.x >> 32 - CELL_BITS, key.y >> 32 - CELL_BITS);
}
uint evened_key(uvec2 cell, uvec2 share) { return share.x + words_product32(cell.x, share.y).y; }

// The sum of the counts of the invocations before this one. The whole workgroup must call it together.
#pragma types(T: uint uvec2 uvec4)
shared T subgroup_counts_T[8];
T counts_before_T(T count) {
    T before = T(0u);
    [[unroll]] for (uint mask = 1u; mask < (SUBGROUP_SIZE == 32 ? 32u : 256u); mask <<= 1) {
        T other = exchange_bits_T(count, mask);
        if ((local_index() & mask) != 0u) before += other;
        count += other;
    }
    #if SUBGROUP_SIZE == 32
    barrier();
    if (gl_SubgroupInvocationID == 0u) subgroup_counts_T[gl_SubgroupID] = count;
    barrier();
    [[unroll]] for (uint k = 0u; k < 7u; k++) before += k < gl_SubgroupID ? subgroup_counts_T[k] : T(0u);
    #endif
    return before;
}
