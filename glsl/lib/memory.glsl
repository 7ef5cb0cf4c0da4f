// Parameters and typed element access, on top of either kind of raw access.

// The two words of each buffer's address come first, then the number of the launch's first workgroup.
#define first_group() parameter_word(2 * BUFFER_COUNT)
#define parameter(k) parameter_word(2 * BUFFER_COUNT + 1 + (k))

#if !NARROW_STORAGE
#define load8(b, i) bitfieldExtract(load32(b, (i) >> 2), int((i) & 3u) * 8, 8)
#define load16(b, i) bitfieldExtract(load32(b, (i) >> 1), int((i) & 1u) * 16, 16)
// Other invocations may be writing the rest of the word, so only this element's bits are flipped.
#define store_field(b, word, shift, mask, x) \
    atomicXor(word_at(b, word), (atomicOr(word_at(b, word), 0u) ^ ((x) << (shift))) & ((mask) << (shift)))
#define store8(b, i, x) store_field(b, (i) >> 2, ((i) & 3u) * 8u, 0xffu, x)
#define store16(b, i, x) store_field(b, (i) >> 1, ((i) & 1u) * 16u, 0xffffu, x)
#endif

#pragma types(T,U: b8,load8 i8,load8 u8,load8 i16,load16 u16,load16 f16,load16 i32,load32 u32,load32 \
    f32,load32 i64,load64 u64,load64 f64,load64 c64,load64 c128,load128)
#define load_T(b, i) from_bits_T(U(b, i))

#pragma types(T,U: b8,store8 i8,store8 u8,store8 i16,store16 u16,store16 f16,store16 i32,store32 \
    u32,store32 f32,store32 i64,store64 u64,store64 f64,store64 c64,store64 c128,store128)
#define store_T(b, i, x) U(b, i, to_bits_T(x))
