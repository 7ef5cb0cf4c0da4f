// The rest of a radix select: starts it, and finds each target's next byte from the counts. A workgroup
// takes a row. The row's state is a quad for each target (the bytes found so far, the rank among the
// candidates, how many have been gathered), then one for the row (how many bits are unknown, and whether
// some target has too many candidates to gather).
layout(local_size_x = 256) in;

#define RANKS 0
#define STATE 1
#define COUNTS 2

shared uvec4 before[MAX_TARGETS + 1u];
shared uint crowded;

void main() {
    uint n = parameter(1), targets = parameter(2), capacity = parameter(3), key_bits = parameter(4);
    uint row = group_index(), thread = local_index(), state = row * (targets + 1u);
    if (row >= parameter(0)) return;

    if (key_bits != 0u) {
        if (thread < targets) {
            uint rank = load32(RANKS, parameter(5) + row * parameter(6) + thread * parameter(7));
            store128(STATE, state + thread, uvec4(0u, 0u, min(rank, n - 1u), 0u));
        }
        if (thread == targets) store128(STATE, state + targets, uvec4(key_bits, 1u, 0u, 0u));
    } else {
        if (thread <= targets) before[thread] = load128(STATE, state + thread);
        if (thread == 0u) crowded = 0u;
        barrier();
        if (before[targets].y == 0u) return;
        uint unknown = before[targets].x - 8u;
        for (uint t = 0u; t < targets; t++) {
            uint first = 0u;
            while (before[first].xy != before[t].xy) first++;
            uint count = load32(COUNTS, (row * targets + first) * 256u + thread);
            uint rank = before[t].z - counts_before_uint(count);
            if (rank < count) {
                store128(STATE, state + t, uvec4(before[t].xy | key_from_byte(thread, unknown), rank, 0u));
                if (count > capacity) atomicOr(crowded, 1u);
            }
        }
        barrier();
        if (thread == 0u) store128(STATE, state + targets, uvec4(unknown, crowded, 0u, 0u));
    }
    for (uint t = 0u; t < targets; t++) store32(COUNTS, (row * targets + t) * 256u + thread, 0u);
}
