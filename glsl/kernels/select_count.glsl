// A radix select finds the key of a given rank from its top byte down. The keys that start with the bytes
// found so far are a target's candidates. This reads a span of a row and counts the candidates by their next
// byte or, once every target has few enough, gathers them. Targets with the same candidates use the first's.
layout(local_size_x = 256) in;

#define SOURCE 0
#define STATE 1  // see select_pick
#define COUNTS 2
#define CANDIDATES 3

#define ITEMS 8u

shared uint counts[TARGETS][256];

void main() {
    uint n = parameter(1), targets = parameter(5), capacity = parameter(6);
    uint spans = parameter(7), span_length = parameter(8);
    bool gathers = parameter(9) != 0u;
    uint row = group_index() / spans, thread = gl_LocalInvocationID.x;
    if (row >= parameter(0)) return;
    uint state = row * (targets + 1u);
    uvec4 progress = load128(STATE, state + targets);
    uint unknown = progress.x;
    if (unknown == 0u || (progress.y == 0u) != gathers) return;

    U known = U(key_mask(unknown)), prefixes[TARGETS];
    [[unroll]] for (uint t = 0u; t < TARGETS; t++) {
        prefixes[t] = U(load64(STATE, 2u * (state + min(t, targets - 1u))));
        counts[t][thread] = 0u;
    }
    barrier();

    uint start = group_index() % spans * span_length, stop = min(n, start + span_length);
    uint base = parameter(2) + row * parameter(3);
    for (uint first = start + thread; first < stop; first += 256u * ITEMS) {
        U bits[ITEMS];
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
            bits[i] = LOAD(SOURCE, base + min(first + 256u * i, stop - 1u) * parameter(4));
        }
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
            U key = total_key_T(bits[i]);
            uint target = TARGETS;
            [[unroll]] for (uint t = TARGETS; t > 0u; t--) {
                if ((key & known) == prefixes[t - 1u]) target = t - 1u;
            }
            if (target < TARGETS && first + 256u * i < stop) {
                if (gathers) {
                    uint slot = atomicAdd(word_at(STATE, 4u * (state + target) + 3u), 1u);
                    STORE_WORDS(CANDIDATES, (row * targets + target) * capacity + slot, key);
                } else {
                    atomicAdd(counts[target][key_bits_U(key, unknown - 8u) & 255u], 1u);
                }
            }
        }
    }
    barrier();
    for (uint t = 0u; t < targets; t++) {
        uint count = counts[t][thread];
        if (count != 0u) atomicAdd(word_at(COUNTS, (row * targets + t) * 256u + thread), count);
    }
}
