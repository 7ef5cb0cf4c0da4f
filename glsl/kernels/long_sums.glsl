// Exact sums by key, as the long sums of glsl/lib/totals.glsl, with KEYS and VALUES as in bins.glsl.
// Four neighbouring invocations add the pieces of one term. Those lie in one 32-byte cell, so a GPU can serve
// their atomics as one access, where the two passes of bins.glsl take more than four for a float64.
layout(local_size_x = 256) in;

#define KEYS 0
#define VALUES 1
#define ANCHOR 2
#define TOTALS 3
#define ITEMS 4u

void main() {
    uint count = parameter(0), bins = parameter(1), width = WIDE ? parameter(2) : 1u;
    uint anchor = load32(ANCHOR, parameter(3)), piece = gl_LocalInvocationID.x % 4u;
    if (anchor == 0u) return;

    uint first = group_index() * 64u * ITEMS + gl_LocalInvocationID.x / 4u, cells[ITEMS], old[ITEMS];
    uvec2 terms[ITEMS];
    [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
        uint at = min(first + 64u * k, count - 1u), row = at / width, column = at - row * width;
        uint key = cast_V_u32(load_V(KEYS, parameter(4) + row * parameter(5)));
        T x = cast_U_T(load_U(VALUES, parameter(6) + row * parameter(7) + column * parameter(8)));
        terms[k] = long_sum_piece(to_bits_f64(cast_T_f64(x)), anchor, piece);
        cells[k] = 8u * (key * width + column);
        if (first + 64u * k >= count || key >= bins) terms[k].y = 0u;
    }
    [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
        old[k] = 0u;
        if (terms[k].y != 0u) old[k] = atomicAdd(word_at(TOTALS, cells[k] + terms[k].x), terms[k].y);
    }
    // A word that overflows has lost 2^32, which the next one makes up for. The last cannot overflow.
    [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
        uint word = terms[k].x, part = terms[k].y, before = old[k];
        while (word < 7u && int((before ^ before + part) & (part ^ before + part)) < 0) {
            part = uint((int(part) < 0 ? -1 : 1) << 32 - LONG_SUM_BITS);
            word++;
            before = atomicAdd(word_at(TOTALS, cells[k] + word), part);
        }
    }
}
