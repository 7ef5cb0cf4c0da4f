// Sorts rows that fit in shared memory, as many to a workgroup as do, by merging runs of doubling width.
// A key stays with its invocation, which finds its place in each merged run by searching the other half.
layout(local_size_x = 256) in;

#define SOURCE 0
#define RESULT 1

shared U keys[256u * ITEMS];

// Searches of wide runs step by multiples of the number of banks, so places are spread over those.
#define key_at(e) keys[ITEMS > 4u ? (e) ^ ((e) >> 4 ^ (e) >> 8) & 15u : (e)]

void main() {
    uint rows = parameter(0), n = parameter(1), row_step = parameter(3), step = parameter(4);
    uint per_group = 256u * ITEMS / n, first_row = group_index() * per_group;
    if (first_row >= rows) return;
    uint count = min(per_group, rows - first_row) * n, base = parameter(2) + first_row * row_step;
    uint thread = gl_LocalInvocationID.x;

    // Invocations past the end shadow the last element.
    U key[ITEMS];
    uint start[ITEMS], place[ITEMS];
    [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
        uint e = min(thread + 256u * i, count - 1u), row = e / n;
        start[i] = row * n;
        place[i] = e - start[i];
        U bits = LOAD(SOURCE, base + row * row_step + place[i] * step);
        key[i] = sort_key_T(bits);
    }

    for (uint width = 1u; width < n; width <<= 1) {
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
            if (thread + 256u * i < count) key_at(start[i] + place[i]) = key[i];
        }
        barrier();
        uint passed[ITEMS];
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) passed[i] = 0u;
        for (uint jump = width; jump > 0u; jump >>= 1) {
            [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
                uint tried = passed[i] + jump, at = ((place[i] ^ width) & -width) + tried - 1u;
                U other = key_at(start[i] + min(at, n - 1u));
                // Of equal keys, those of the first half go first.
                bool before = (place[i] & width) == 0u ? key_less_U(other, key[i]) : !key_less_U(key[i], other);
                if (before && tried <= width && at < n) passed[i] = tried;
            }
        }
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) place[i] = (place[i] & ~width) + passed[i];
        barrier();
    }

    // Each place learns where its element came from, so that neighbours write neighbours.
    [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
        uint e = thread + 256u * i;
        if (e < count) key_at(start[i] + place[i]).x = e - start[i];
    }
    barrier();
    for (uint e = thread; e < count; e += 256u) {
        uint origin = key_at(e).x;
        #if INDICES
        store64(RESULT, first_row * n + e, uvec2(origin, 0u));
        #else
        U bits = LOAD(SOURCE, base + e / n * row_step + origin * step);
        STORE(RESULT, first_row * n + e, bits);
        #endif
    }
}
