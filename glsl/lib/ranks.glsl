// A rank is a value's sort key together with its place, made so that the largest rank is the one that argmax
// or argmin asks for: NaN beats everything, and of equal values the earliest wins.
#define r128 uvec4
#define from_bits_r128(bits) (bits)
#define to_bits_r128(rank) (rank)
#define exchange_r128(rank, mask) uvec4(exchange_bits_uvec2((rank).xy, mask), exchange_bits_uint((rank).z, mask), 0u)
#define place_r128(rank) int(~(rank).z)

r128 maximum_r128(r128 a, r128 b) {
    return (a.xy == b.xy ? a.z < b.z : key_less_uvec2(a.xy, b.xy)) ? uvec4(b.xyz, 0u) : uvec4(a.xyz, 0u);
}

#pragma types(T: b8 i8 u8 i16 u16 i32 u32 f16 f32)
r128 argmax_rank_T(T x, int place) { return uvec4(sort_key_T(to_bits_T(x)), 0u, ~uint(place), 0u); }
r128 argmin_rank_T(T x, int place) {
    return uvec4(isnan_T(x) ? ~0u : ~sort_key_T(to_bits_T(x)), 0u, ~uint(place), 0u);
}

#pragma types(T: i64 u64 f64)
r128 argmax_rank_T(T x, int place) { return uvec4(sort_key_T(to_bits_T(x)), ~uint(place), 0u); }
r128 argmin_rank_T(T x, int place) {
    return uvec4(isnan_T(x) ? uvec2(~0u) : ~sort_key_T(to_bits_T(x)), ~uint(place), 0u);
}
