// Whether a float32 operand may be split for the matrix units; docs/products.md derives the limits.
// The first launch measures pieces of lines, and the FINAL one joins each line's pieces and fills in the guard.
// In both, a TEAM of invocations shares the items of a line, and each reads RUN neighbours at a time.
//
// A guard's first quad has the most terms that a line lacks, the most binades that one lacks, and what the
// two operands together may lack of each. The bits of each line's largest size follow.
layout(local_size_x = 256) in;

#define SOURCE 0
#define GUARD 1
#define PIECES 2
#define line_count parameter(0)
#define item_count parameter(1)
#define piece_count parameter(2)
#define piece_length parameter(3)

#define TEAMS (256u / TEAM)
#define MEMBER_STEP (ALONG_K ? 1u : TEAMS)
#define OWN_LINES (ALONG_K ? 1u : RUN)
#define OWN_ITEMS (ALONG_K ? RUN : 1u)
#define LOADS (FINAL == 1 || RUN > 1u ? 4u : 8u)
#if WINDOWS
#define jumps(axis, i) window_jumps(WINDOWS, axis, i)
#else
#define jumps(axis, i) 0u
#endif

// Of the largest size, the number of terms, the sum of their exponents, and the sum of their squares.
uvec4 join_measures(uvec4 a, uvec4 b) {
    return uvec4(max(a.x, b.x), a.yz + b.yz, floatBitsToUint(uintBitsToFloat(a.w) + uintBitsToFloat(b.w)));
}

uvec4 measure_of(uint bits) {
    uint size = bits & 0x7fffffffu, exponent = size >> 23;
    return uvec4(size, min(exponent, 1u), exponent, floatBitsToUint(uintBitsToFloat(bits) * uintBitsToFloat(bits)));
}

#if FINAL
shared uint most[2];

void keep(bool is_keeper, uint number, uint piece, uvec4 total) {
    uint own = local_index(), k = parameter(6), spread = parameter(7);
    if (own < 2u) most[own] = 0u;
    barrier();
    if (is_keeper) {
        store32(GUARD, 4u + number, total.x);
        uint top = total.x >> 23;
        float largest = uintBitsToFloat(total.x);
        bool usable = top >= LOWEST && top <= HIGHEST && uintBitsToFloat(total.w) >= MIN_ENERGY * largest * largest;
        // A line of zeros gives exact zeros, so it lacks nothing; one that cannot be split lacks all.
        uint missing = total.x == 0u ? 0u : usable ? k - total.y : k;
        atomicMax(most[0], missing);
        atomicMax(most[1], spread * missing + top * total.y - total.z);
    }
    barrier();
    if (own < 2u) atomicMax(word_at(GUARD, own), most[own]);
}
#else
void keep(bool is_keeper, uint number, uint piece, uvec4 total) {
    if (is_keeper) store128(PIECES, piece * line_count + number, total);
    if (is_keeper && number + piece == 0u) store128(GUARD, 0u, uvec4(0u, 0u, parameter(6), parameter(7)));
}
#endif

void main() {
    uint blocks = (line_count + TEAMS * OWN_LINES - 1u) / (TEAMS * OWN_LINES), piece = group_index() / blocks;
    if (piece >= piece_count) return;
    uint member = local_index() / MEMBER_STEP % TEAM;
    uint number = (group_index() % blocks * TEAMS + local_index() / (ALONG_K ? TEAM : 1u) % TEAMS) * OWN_LINES;

    uint rest = min(number, line_count - OWN_LINES), start = parameter(4) + jumps(0, rest);
    UNROLLED(axis, AXES - 1u) {
        start += rest % parameter(8 + 2 * axis) * parameter(9 + 2 * axis);
        rest /= parameter(8 + 2 * axis);
    }
    start += rest * parameter(7 + 2 * AXES);

    uvec4 totals[OWN_LINES];
    UNROLLED(line, OWN_LINES) totals[line] = uvec4(0u);
    uint stop = min(item_count, (piece + 1u) * piece_length), apart = TEAM * OWN_ITEMS;
    for (uint first = piece * piece_length + member * OWN_ITEMS; first < stop; first += LOADS * apart) {
        uvec4 loaded[LOADS];
        UNROLLED(j, LOADS) {
            uint item = first + j * apart, at = start + item * parameter(5) + jumps(1, item);
            loaded[j] = uvec4(0u);
            if (item < stop) loaded[j] = FINAL == 1 || RUN > 1u ? load128(SOURCE, at / RUN) : uvec4(load32(SOURCE, at));
        }
        UNROLLED(j, LOADS) UNROLLED(c, RUN) {
            totals[c % OWN_LINES] = join_measures(totals[c % OWN_LINES], FINAL == 1 ? loaded[j] : measure_of(loaded[j][c]));
        }
    }
    UNROLLED(line, OWN_LINES) {
        uvec4 total = totals[line];
        [[unroll]] for (uint gap = 1u; gap < TEAM; gap *= 2u) {
            total = join_measures(total, exchange_bits_uvec4(total, gap * MEMBER_STEP));
        }
        keep(member == 0u && number < line_count, number + line, piece, total);
    }
}
