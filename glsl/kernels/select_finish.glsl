// Ends a radix select: a workgroup finds a target's remaining bytes among its gathered candidates.
// Their order varies from run to run, but only their counts are used.
layout(local_size_x = 256) in;

#define STATE 0  // see select_pick
#define CANDIDATES 1
#define RESULT 2

shared uint counts[256];
shared uvec3 found;

void main() {
    uint targets = parameter(2), capacity = parameter(3), thread = local_index();
    uint row = group_index() / targets, state = row * (targets + 1u);
    if (row >= parameter(0)) return;
    uvec3 own = load128(STATE, state + group_index() % targets).xyz;
    uint first = 0u;
    while (load128(STATE, state + first).xy != own.xy) first++;
    uint gathered = load128(STATE, state + first).w, base = (row * targets + first) * capacity;

    for (uint unknown = load128(STATE, state + targets).x; unknown > 0u; unknown -= 8u) {
        counts[thread] = 0u;
        barrier();
        for (uint e = thread; e < gathered; e += 256u) {
            U key = LOAD_WORDS(CANDIDATES, base + e);
            if ((key & U(key_mask(unknown))) == U(own.xy)) atomicAdd(counts[key_bits_U(key, unknown - 8u) & 255u], 1u);
        }
        barrier();
        uint count = counts[thread], rank = own.z - counts_before_uint(count);
        if (rank < count) found = uvec3(own.xy | key_from_byte(thread, unknown - 8u), rank);
        barrier();
        own = found;
    }
    U bits = from_total_key_T(U(own.xy));
    if (thread == 0u) STORE(RESULT, group_index(), bits);
}
