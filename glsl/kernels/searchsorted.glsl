// For each value, how many elements of its sorted row are less than it or, from the right, not greater.
// A search starts among every `gap`th key of the row, in shared memory, and ends between two of those.
// There each read may go to memory, so the first few are aimed as if the keys rose evenly.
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

// About how far a key is above another.
float rise(U from, U to) {
    uvec2 low = key_words_U(from).xy, high = key_words_U(to).xy, difference = words_subtract(high, low);
    return float(difference.y) * 4294967296.0 + float(difference.x);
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
        // Each answer is one of `left` from `found` on. All take the same steps, so that their loads overlap.
        for (uint left = sampled + 1u; left > 1u; left -= left / 2u) {
            UNROLLED(i, ITEMS) if (goes_before(samples[found[i] + left / 2u - 1u], key[i])) found[i] += left / 2u;
        }

        // Now it is from `found` to `last`, and the keys just outside those are this far from the value's.
        uint last[ITEMS], aimed[ITEMS];
        vec2 distances[ITEMS];
        if (GAPS) UNROLLED(i, ITEMS) {
            distances[i] = vec2(0.0);
            aimed[i] = found[i] > 0u && found[i] < sampled ? AIMED : 0u;
            if (aimed[i] > 0u) {
                distances[i] = vec2(rise(samples[found[i] - 1u], key[i]), rise(key[i], samples[found[i]]));
            }
            found[i] *= gap;
            last[i] = min(found[i] + gap - 1u, n);
        }
        bool is_open = GAPS;
        for (uint step = 0u; is_open; step++) {
            uint tried[ITEMS];
            U other[ITEMS];
            UNROLLED(i, ITEMS) if (found[i] < last[i]) {
                uint count = last[i] - found[i];
                float across = distances[i].x + distances[i].y;
                bool is_aimed = step < aimed[i] && across > 0.0;
                tried[i] = found[i] + (is_aimed ? min(uint(distances[i].x / across * float(count)), count - 1u) : count / 2u);
                other[i] = key_at(row[i], tried[i]);
            }
            is_open = false;
            UNROLLED(i, ITEMS) if (found[i] < last[i]) {
                if (goes_before(other[i], key[i])) {
                    found[i] = tried[i] + 1u;
                    distances[i].x = rise(other[i], key[i]);
                } else {
                    last[i] = tried[i];
                    distances[i].y = rise(key[i], other[i]);
                }
                is_open = is_open || found[i] < last[i];
            }
        }
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
            if (first + 256u * i < total) store64(RESULT, first + 256u * i, uvec2(min(found[i], n), 0u));
        }
    }
}
