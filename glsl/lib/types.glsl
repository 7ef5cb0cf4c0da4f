// What each dtype is in a register, and its stored bits.

#define b8 bool
#pragma types(T: i8 i16 i32)
#define T int
#pragma types(T: u8 u16 u32)
#define T uint
#pragma types(T: f16 f32)
#define T float
#pragma types()

#if INT64
#define i64 int64_t
#define u64 uint64_t
#else
#define i64 uvec2
#define u64 uvec2
#endif

#if FLOAT64
#define f64 double
#else
#define f64 uvec2
#endif

struct c64 { f32 re; f32 im; };
struct c128 { f64 re; f64 im; };

#define constant_f32(x) float(x)

b8 from_bits_b8(uint bits) { return bits != 0u; }
uint to_bits_b8(b8 x) { return uint(x); }

// These also wrap a wider result into the type's range.
#pragma types(T,U: i8,8 u8,8 i16,16 u16,16)
T from_bits_T(uint bits) { return bitfieldExtract(T(bits), 0, U); }
uint to_bits_T(T x) { return bitfieldExtract(uint(x), 0, U); }

#pragma types(T: i32 u32)
#define from_bits_T(bits) T(bits)
#define to_bits_T(x) uint(x)

#pragma types(T: i64 u64)
#if INT64
#define from_bits_T(bits) T(packUint2x32(bits))
#define to_bits_T(x) unpackUint2x32(uint64_t(x))
#else
#define from_bits_T(bits) (bits)
#define to_bits_T(x) (x)
#endif
#pragma types()

#define from_bits_f32(bits) uintBitsToFloat(bits)
#define to_bits_f32(x) floatBitsToUint(x)

#if FLOAT64
#define from_bits_f64(bits) packDouble2x32(bits)
#define to_bits_f64(x) unpackDouble2x32(x)
#else
#define from_bits_f64(bits) (bits)
#define to_bits_f64(x) (x)
#endif

// The built-in conversions of float16 may flush subnormals, and round as the driver likes.
f16 from_bits_f16(uint bits) {
    uint size = bits & 0x7fffu;
    uint wide = (size << 13) + (size < 0x7c00u ? 0x38000000u : 0x70000000u);
    if (size < 0x400u) wide = to_bits_f32(from_bits_f32(0x3f000000u | size) - 0.5);
    return from_bits_f32(wide | (bits & 0x8000u) << 16);
}

uint to_bits_f16(f16 x) {
    uint bits = to_bits_f32(x), size = bits & 0x7fffffffu;
    uint narrow = (size - (size < 0x7f800000u ? 0x38000000u : 0x70000000u)) >> 13;
    if (size < 0x38800000u) narrow = to_bits_f32(abs(x) + 0.5) & 0x3ffu;
    return narrow | (bits >> 16 & 0x8000u);
}

c64 from_bits_c64(uvec2 bits) { return c64(from_bits_f32(bits.x), from_bits_f32(bits.y)); }
uvec2 to_bits_c64(c64 z) { return uvec2(to_bits_f32(z.re), to_bits_f32(z.im)); }
c128 from_bits_c128(uvec4 bits) { return c128(from_bits_f64(bits.xy), from_bits_f64(bits.zw)); }
uvec4 to_bits_c128(c128 z) { return uvec4(to_bits_f64(z.re), to_bits_f64(z.im)); }
