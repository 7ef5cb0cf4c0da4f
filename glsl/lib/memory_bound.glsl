// Raw access to buffers that are bound. An index counts units of the access's size.
#if !ADDRESSES

// Kompute binds storage buffers only. This one holds the words of a whole recording, and a push constant
// says where this launch's start.
layout(push_constant) uniform Launch { uint first_quad; } launch_constants;
layout(set = 0, binding = 0, std430) readonly restrict buffer Parameters { uvec4 words[]; } parameters;
#define parameter_word(k) parameters.words[launch_constants.first_quad + uint((k) >> 2)][(k) & 3]

// A whole slab is bound, once for each size of access. The buffer's address is its offset in the slab:
// a multiple of 16, which is read once, before `main`.
#define DECLARE_BUFFER(b, slot) \
    layout(set = 0, binding = slot, std430) buffer Bound32_##b { uint bound32_##b[]; }; \
    layout(set = 0, binding = slot, std430) buffer Bound64_##b { uvec2 bound64_##b[]; }; \
    layout(set = 0, binding = slot, std430) buffer Bound128_##b { uvec4 bound128_##b[]; }; \
    uint bound_quad_##b = parameter_word(2 * b) >> 4;

// One macro more than seems needed, so that `b` is expanded before it is pasted.
#define bound_element(view, b, i, per_quad) view##b[bound_quad_##b * per_quad + uint(i)]

// The word itself, for atomics.
#define word_at(b, i) bound_element(bound32_, b, i, 4u)

#define load32(b, i) word_at(b, i)
#define load64(b, i) bound_element(bound64_, b, i, 2u)
#define load128(b, i) bound_element(bound128_, b, i, 1u)
#define store32(b, i, x) load32(b, i) = (x)
#define store64(b, i, x) load64(b, i) = (x)
#define store128(b, i, x) load128(b, i) = (x)

#endif
