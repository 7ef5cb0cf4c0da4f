// For each value, how many elements of its sorted row are less than it or, from the right, not greater.
// A search starts among every `gap`th key of the row, in shared memory, and ends between two of those.
layout(local_size_x = 256) in;

#define SORTED 0
#define VALUES 1
#define RESULT 2

#define n parameter(1)
#define per_row parameter(6)
#define gap parameter(11)
#define rounds parameter(12)

shared U samples[ROOM];

U key_at(uint row, uint place) {
    U bits = LOAD(SORTED, parameter(2) + row * parameter(3) + min(place, n - 1u) * parameter(4));
    return sort_key_T(bits);
}

bool goes_before(U other, U key) { return parameter(10) != 0u ? !key_less_U(key, other) : key_less_U(other, key); }

// Each answer is one of `count` from `found` on. All take the same steps, so that their loads overlap.
#define NARROW(count, is_before) \
    for (uint left = count; left > 1u; left -= left / 2u) { \
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) { \
            uint tried = found[i] + left / 2u - 1u; \
            if (is_before) found[i] = tried + 1u; \
        } \
    }

void main() {
    uint thread = gl_LocalInvocationID.x, total = parameter(0) * per_row, sampled = n / gap;
    for (uint s = thread; s < sampled; s += 256u) samples[s] = key_at(0u, (s + 1u) * gap - 1u);
    barrier();
    for (uint r = 0u; r < rounds; r++) {
        uint first = (group_index() * rounds + r) * 256u * ITEMS + thread;
        U key[ITEMS];
        uint row[ITEMS], found[ITEMS];
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
            uint e = min(first + 256u * i, total - 1u);
            row[i] = parameter(0) > 1u ? e / per_row : 0u;
            U bits = LOAD(VALUES, parameter(7) + row[i] * parameter(8) + (e - row[i] * per_row) * parameter(9));
            key[i] = sort_key_T(bits);
            found[i] = 0u;
        }
        NARROW(sampled + 1u, goes_before(samples[tried], key[i]))
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) found[i] *= gap;
        NARROW(gap, goes_before(key_at(row[i], tried), key[i]))
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
            if (first + 256u * i < total) store64(RESULT, first + 256u * i, uvec2(min(found[i], n), 0u));
        }
    }
}
