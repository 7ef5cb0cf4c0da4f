// The positions of the true elements of a dense mask, in two launches. With COUNTING, each workgroup
// counts those in its part. Without, it sums the counts before its own, and writes its positions from there.
layout(local_size_x = 256) in;

#define MASK 0
#define COUNTS 1
#define RESULT 2
#define TILE 2048u

shared uint found[TILE];

// The sum of `x` over earlier invocations, and over all of them.
uvec2 sums(uint x) {
    uvec2 result = uvec2(0u, x);
    [[unroll]] for (uint gap = 1u; gap < 256u; gap *= 2u) {
        uint other = exchange_u32(result.y, gap);
        result += uvec2((local_index() & gap) != 0u ? other : 0u, other);
    }
    return result;
}

// A bit for each of the eight elements from `first` on. Any byte but 0 is true.
uint flags_at(uint first, uint stop) {
    if (first >= stop) return 0u;
    uvec2 bytes = load64(MASK, parameter(3) + first / 8u);
    bytes = ((bytes & 0x7f7f7f7fu) + 0x7f7f7f7fu | bytes) >> 7 & 0x01010101u;
    bytes = bytes * 0x10204080u >> 28;
    return (bytes.x | bytes.y << 4) & (1u << min(8u, stop - first)) - 1u;
}

void main() {
    uint part = group_index(), thread = local_index();
    uint start = part * parameter(1), stop = min(parameter(0), start + parameter(1)), own = 0u;
    #if COUNTING
    for (; start < stop; start += TILE) own += uint(bitCount(flags_at(start + 8u * thread, stop)));
    own = sums(own).y;
    if (thread == 0u) store32(COUNTS, part, own);
    #else
    if (load32(COUNTS, part) == 0u) return;
    for (uint earlier = thread; earlier < part; earlier += 256u) own += load32(COUNTS, earlier);
    uint written = sums(own).y;
    for (; start < stop; start += TILE) {
        uint first = start + 8u * thread, flags = flags_at(first, stop);
        uvec2 place = sums(uint(bitCount(flags)));
        [[unroll]] for (uint k = 0u; k < 8u; k++) {
            if ((flags >> k & 1u) != 0u) found[place.x++] = first + k;
        }
        barrier();
        for (uint k = thread; k < place.y && written + k < parameter(2); k += 256u) {
            store32(RESULT, written + k, found[k]);
        }
        written += place.y;
    }
    #endif
}
