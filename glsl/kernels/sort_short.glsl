// Sorts rows of up to a tile, as many to a workgroup as fit, by a bitonic network. An invocation holds ITEMS
// neighbouring places. What is sorted is 64 bits: part of a key, over the 12 of its element's index.
// Where two wide keys that agree in that part prove to be out of order, a pass for each 40 bits follows.
layout(local_size_x = 256) in;

#define SOURCE 0
#define RESULT 1

#define TILE (256u * ITEMS)
#define rows parameter(0)
#define n parameter(1)
// A row has 2^levels places.
#define levels parameter(5)
#define last_place ((1u << levels) - 1u)
#define row_of(slot) (group_index() * (TILE >> levels) + ((slot) >> levels))
#define fetch(slot, index) LOAD(SOURCE, parameter(2) + min(row_of(slot), rows - 1u) * parameter(3) + min(index, n - 1u) * parameter(4))
#define TIED 0x1000u

shared uint words[TILE];
shared bool is_unfinished;
#define word_of(slot) words[(slot) ^ (slot) >> 5 & 31u]

uvec2 held[ITEMS];

void order(inout uvec2 a, inout uvec2 b) {
    bvec2 swaps = bvec2(key_less_uvec2(b, a));
    uvec2 first = mix(a, b, swaps);
    b = mix(b, a, swaps);
    a = first;
}

#define ORDER_EACH(mask, half_) UNROLLED(i, ITEMS) if ((i & (half_)) == 0u) order(held[i], held[i ^ (mask)]);

// Against the invocation at local_index() ^ mask. The one without the bit `upper` keeps the lesser of each pair.
void order_across(uint mask, uint upper) {
    uint thread = local_index();
    uvec2 others[ITEMS];
    #if SUBGROUP_SIZE
    if (mask < uint(SUBGROUP_SIZE)) UNROLLED(i, ITEMS) others[i] = subgroupShuffleXor(held[i], mask);
    else
    #endif
    UNROLLED(part, 2u) {
        barrier();
        UNROLLED(i, ITEMS) words[256u * i + thread] = held[i][part];
        barrier();
        UNROLLED(i, ITEMS) others[i][part] = words[256u * i + (thread ^ mask)];
    }
    UNROLLED(i, ITEMS) held[i] = mix(held[i], others[i], bvec2(key_less_uvec2(others[i], held[i]) == ((thread & upper) == 0u)));
}

void sort_held() {
    UNROLLED(level, ITEM_LEVELS) if (level < levels) {
        ORDER_EACH((2u << level) - 1u, 1u << level)
        UNROLLED(down, level) ORDER_EACH(1u << level - down - 1u, 1u << level - down - 1u)
    }
    for (uint upper = 1u; upper * ITEMS <= last_place; upper *= 2u) {
        // Two runs are merged by first comparing one with the other's mirror image.
        bvec2 reverses = bvec2((local_index() & upper) != 0u);
        UNROLLED(i, ITEMS / 2u) {
            uvec2 first = held[i];
            held[i] = mix(first, held[ITEMS - 1u - i], reverses);
            held[ITEMS - 1u - i] = mix(held[ITEMS - 1u - i], first, reverses);
        }
        for (uint bit = upper; bit > 0u; bit /= 2u) order_across(bit == upper ? 2u * bit - 1u : bit, bit);
        UNROLLED(down, ITEM_LEVELS) ORDER_EACH(ITEMS / 2u >> down, ITEMS / 2u >> down)
    }
}

// Bits 40 * digit and up, as the top 40.
uvec2 digit_of(U key, uint digit) {
    uvec4 w = key_words_U(key);
    uvec2 bits = digit == 0u ? w.xy : digit == 1u ? w.yz : digit == 2u ? w.zw : uvec2(w.w, 0u);
    return words_left(words_right(bits, 8 * int(digit)), 24);
}

void main() {
    uint thread = local_index(), team = last_place / ITEMS + 1u;
    if (row_of(0u) >= rows) return;
    // At first any order within a row will do, so neighbours read neighbours.
    UNROLLED(i, ITEMS) {
        uint index = thread % team + team * i & last_place;
        U bits = fetch(thread * ITEMS + i, index);
        uvec2 key = index < n ? leading_key_T(bits) : uvec2(~0u);
        held[i] = uvec2(key.x & ~0xfffu | index, key.y);
    }
    if (thread == 0u) is_unfinished = false;

    for (uint digit = 0u;; digit++) {
        sort_held();
        barrier();
        // The last of an invocation's places may be tied with the next, for all that it knows.
        UNROLLED(i, ITEMS) {
            uvec2 difference = held[i] ^ held[min(i + 1u, ITEMS - 1u)];
            word_of(thread * ITEMS + i) = held[i].x & 0xfffu | ((difference.x >> 12 | difference.y) == 0u ? TIED : 0u);
        }
        barrier();
        if (digit == DIGITS) break;
        if (digit == 0u) {
            for (uint slot = thread * ITEMS; slot < (thread + 1u) * ITEMS; slot++) {
                if ((word_of(slot) & TIED) == 0u || (slot & last_place) + 1u >= n) continue;
                U own = fetch(slot, word_of(slot) & 0xfffu), next = fetch(slot, word_of(slot + 1u) & 0xfffu);
                if (key_less_U(sort_key_T(next), sort_key_T(own))) is_unfinished = true;
            }
            barrier();
            if (!is_unfinished) break;
        }
        UNROLLED(i, ITEMS) {
            uint slot = thread * ITEMS + i, index = held[i].x & 0xfffu;
            U bits = fetch(slot, index);
            uvec2 key = index < n ? digit_of(sort_key_T(bits), digit) : uvec2(0xff000000u, ~0u);
            held[i] = key | uvec2((slot & last_place) << 12 | index, 0u);
        }
    }

    U sorted[ITEMS];
    UNROLLED(i, ITEMS) {
        uint slot = thread + 256u * i, index = word_of(slot) & 0xfffu;
        #if INDICES
        sorted[i].x = index;
        #else
        sorted[i] = fetch(slot, index);
        #endif
    }
    UNROLLED(i, ITEMS) {
        uint slot = thread + 256u * i, at = row_of(slot) * n + (slot & last_place);
        if (row_of(slot) >= rows || (slot & last_place) >= n) continue;
        #if INDICES
        store64(RESULT, at, uvec2(sorted[i].x, 0u));
        #else
        STORE(RESULT, at, sorted[i]);
        #endif
    }
}
