// Raw access to buffers that are reached by device address. An index counts units of the access's size.
#if ADDRESSES

// A uniform block, because GPUs read those as instruction operands, with no load.
layout(set = 0, binding = 0) uniform Parameters { uvec4 words[1024]; } parameters;
#define parameter_word(k) parameters.words[(k) >> 2][(k) & 3]
#define DECLARE_BUFFER(b, slot)

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Bits32 { uint bits; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Bits64 { uvec2 bits; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Bits128 { uvec4 bits; };

// Drivers may compute an array subscript in 32 bits, so the offset is added to the address here.
#if INT64
#define advance(base, index, size) (packUint2x32(base) + uint64_t((index) + 0u) * uint64_t(size))
#else
uvec2 advance(uvec2 base, uint index, uint size) {
    uint high, low, carry;
    umulExtended(index, size, high, low);
    low = uaddCarry(base.x, low, carry);
    return uvec2(low, base.y + high + carry);
}
#endif
#define address_of(b, i, size) advance(uvec2(parameter_word(2 * (b)), parameter_word(2 * (b) + 1)), i, size)

// The word itself, for atomics.
#define word_at(b, i) Bits32(address_of(b, i, 4u)).bits

#define load32(b, i) word_at(b, i)
#define load64(b, i) Bits64(address_of(b, i, 8u)).bits
#define load128(b, i) Bits128(address_of(b, i, 16u)).bits
#define store32(b, i, x) load32(b, i) = (x)
#define store64(b, i, x) load64(b, i) = (x)
#define store128(b, i, x) load128(b, i) = (x)

#if NARROW_STORAGE
layout(buffer_reference, std430, buffer_reference_align = 1) buffer Bits8 { uint8_t bits; };
layout(buffer_reference, std430, buffer_reference_align = 2) buffer Bits16 { uint16_t bits; };
#define load8(b, i) uint(Bits8(address_of(b, i, 1u)).bits)
#define load16(b, i) uint(Bits16(address_of(b, i, 2u)).bits)
#define store8(b, i, x) Bits8(address_of(b, i, 1u)).bits = uint8_t(x)
#define store16(b, i, x) Bits16(address_of(b, i, 2u)).bits = uint16_t(x)
#endif

#endif
