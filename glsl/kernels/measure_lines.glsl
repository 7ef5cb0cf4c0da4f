// Whether a float32 operand may be split for the matrix units; docs/products.md derives the limits.
// The first launch measures pieces of each line, and the FINAL one joins them and fills in the guard.
//
// A guard's first quad has the most terms that a line lacks, the most binades that one lacks, and what the
// two operands together may lack of each. The bits of each line's largest size follow.
layout(local_size_x = 256) in;

#define PIECES (1 - FINAL)
#define GUARD (2 - FINAL)
#define line_count parameter(0)
#define line_length parameter(1)
#define piece_count parameter(2)

// Of the largest size, the number of terms, the sum of their exponents, and the sum of their squares.
uvec4 join_measures(uvec4 a, uvec4 b) {
    return uvec4(max(a.x, b.x), a.yz + b.yz, floatBitsToUint(uintBitsToFloat(a.w) + uintBitsToFloat(b.w)));
}

#if !FINAL

#define SOURCE 0
#define ROWS (256u / TEAM)
#define MEMBER_STEP (ALONG_K ? 1u : ROWS)
#if WINDOWS
#define jumps(axis, i) window_jumps(WINDOWS, axis, i)
#else
#define jumps(axis, i) 0u
#endif

void main() {
    uint blocks = (line_count + ROWS - 1u) / ROWS, piece = group_index() / blocks;
    if (piece >= piece_count) return;
    if (group_index() == 0u && local_index() == 0u) store128(GUARD, 0u, uvec4(0u, 0u, parameter(3), parameter(4)));
    uint member = local_index() / MEMBER_STEP % TEAM;
    uint number = group_index() % blocks * ROWS + local_index() / (ALONG_K ? TEAM : 1u) % ROWS;

    uint rest = min(number, line_count - 1u), start = parameter(5) + jumps(0, rest);
    UNROLLED(axis, AXES) {
        start += rest % parameter(8 + 2 * axis) * parameter(9 + 2 * axis);
        rest /= parameter(8 + 2 * axis);
    }
    uvec4 total = uvec4(0u);
    uint stop = min(line_length, (piece + 1u) * parameter(6));
    for (uint first = piece * parameter(6) + member; first < stop; first += 8u * TEAM) {
        uint sizes[8];
        UNROLLED(j, 8u) {
            uint depth = min(first + j * TEAM, stop - 1u);
            sizes[j] = load32(SOURCE, start + depth * parameter(7) + jumps(1, depth));
        }
        UNROLLED(j, 8u) {
            uint size = sizes[j] & (first + j * TEAM < stop ? 0x7fffffffu : 0u), exponent = size >> 23;
            float square = uintBitsToFloat(size) * uintBitsToFloat(size);
            total = join_measures(total, uvec4(size, min(exponent, 1u), exponent, floatBitsToUint(square)));
        }
    }
    [[unroll]] for (uint gap = 1u; gap < TEAM; gap *= 2u) {
        total = join_measures(total, exchange_bits_uvec4(total, gap * MEMBER_STEP));
    }
    if (member == 0u && number < line_count) store128(PIECES, piece * line_count + number, total);
}

#else

shared uint most[2];

void main() {
    uint own = gl_LocalInvocationID.x, number = group_index() * 256u + own;
    if (own < 2u) most[own] = 0u;
    barrier();
    if (number < line_count) {
        uvec4 total = uvec4(0u);
        for (uint piece = 0u; piece < piece_count; piece++) {
            total = join_measures(total, load128(PIECES, piece * line_count + number));
        }
        store32(GUARD, 4u + number, total.x);
        uint top = total.x >> 23;
        float largest = uintBitsToFloat(total.x);
        bool usable = top >= LOWEST && top <= HIGHEST && uintBitsToFloat(total.w) >= MIN_ENERGY * largest * largest;
        // A line of zeros gives exact zeros, so it lacks nothing; one that cannot be split lacks all.
        uint missing = total.x == 0u ? 0u : usable ? line_length - total.y : line_length;
        atomicMax(most[0], missing);
        atomicMax(most[1], parameter(3) * missing + top * total.y - total.z);
    }
    barrier();
    if (own < 2u) atomicMax(word_at(GUARD, own), most[own]);
}

#endif
