// The bytes of an unsigned integer, in the other order.

u8 byteswap_u8(u8 x) { return x; }
u16 byteswap_u16(u16 x) { return x >> 8 | (x & 0xffu) << 8; }
u32 byteswap_u32(u32 x) { return byteswap_u16(x >> 16) | byteswap_u16(x & 0xffffu) << 16; }
u64 byteswap_u64(u64 x) {
    uvec2 words = to_bits_u64(x);
    return from_bits_u64(uvec2(byteswap_u32(words.y), byteswap_u32(words.x)));
}
