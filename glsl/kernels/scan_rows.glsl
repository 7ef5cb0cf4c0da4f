// Follows scan_runs.glsl, for one column. A tile holds several whole rows, or a piece of one, and a part is several
// tiles. A row has a team of invocations, with a run each. ITEMS is odd, which spreads the runs over the banks.
#define TILE (256u * ITEMS)

// An invocation also hands on its totals through its run's places.
shared T tile[TILE];
#if PRODUCT
shared int levels[3][128];
#endif

// Among each `2 * gap` invocations, the total of the last one in the first half.
V total_of_half(V total, uint gap) {
    uint thread = local_index(), giver = thread & ~(2u * gap - 1u) | gap - 1u;
    #if SUBGROUP_SIZE
    if (gap < uint(SUBGROUP_SIZE)) {
        uint lane = giver % uint(SUBGROUP_SIZE);
        #if PRODUCT
        ivec3 words = subgroupShuffle(ivec3(total.exponent, total.low, total.high), lane);
        return V(from_bits_T(subgroupShuffle(to_bits_T(total.digits), lane)), words.x, words.y, words.z);
        #else
        return from_bits_T(subgroupShuffle(to_bits_T(total), lane));
        #endif
    }
    #endif
    #if PRODUCT
    uint at = giver / 2u;
    // Only a giver to a single neighbour shares its place in `levels` with a later one.
    if (gap == 2u) barrier();
    if (thread == giver) {
        tile[giver * ITEMS] = total.digits;
        levels[0][at] = total.exponent, levels[1][at] = total.low, levels[2][at] = total.high;
    }
    barrier();
    return V(tile[giver * ITEMS], levels[0][at], levels[1][at], levels[2][at]);
    #else
    if (thread == giver) tile[giver * ITEMS] = total;
    barrier();
    return tile[giver * ITEMS];
    #endif
}

// Each row starts with a team's first run.
#define place_in_tile(at) ((at) + divide_index(at, own_parameter(1), 0u) * own_parameter(2))

void main() {
    uint team_shift = own_parameter(0), team = 1u << team_shift, rows_in_tile = 256u >> team_shift;
    uint thread = local_index(), member = thread & team - 1u;
    uint row = group_index() / PARTS * rows_in_tile, part = group_index() % PARTS;
    if (row >= PLANES) return;

    uint first = part * PART_LENGTH, stop = min(LENGTH, first + PART_LENGTH);
    T before = cast_u32_T(0u);
    V carry;
    #if RUNNING
    if (part > 0u && thread == 0u) before = carried(carry, true, row, part, 0u);
    #endif
    for (uint start = first; start < stop; start += TILE) {
        uint width = min(TILE, stop - start), count = width * min(rows_in_tile, PLANES - row);
        uint base = row * LENGTH + start, left = width - min(width, member * ITEMS);
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) terms[k] = load_term(base + min(thread + 256u * k, count - 1u));
        barrier();
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            uint at = thread + 256u * k;
            if (at < count) tile[place_in_tile(at)] = terms[k];
        }
        barrier();
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) terms[k] = tile[thread * ITEMS + k];

        // Sklansky's scan, which nests from the right.
        V total = total_of_run(left);
        for (uint gap = 1u; gap < team; gap *= 2u) {
            V earlier = total_of_half(total, gap);
            if ((thread & gap) != 0u) total = JOIN(earlier, total);
        }
        if (start > first) total = JOIN(carry, total);
        #if RUNNING
        bool goes_on = start + TILE < stop;
        if (goes_on) carry = total_of_half(total, 256u);
        T after = carried(total, false, row, part, 0u);
        tile[thread * ITEMS + ITEMS - 1u] = after;
        barrier();
        if (member > 0u) before = tile[thread * ITEMS - 1u];
        fill_run(before, after, start + member == 0u, start + (member + 1u) * ITEMS >= LENGTH);
        before = tile[TILE - 1u];
        barrier();
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) tile[thread * ITEMS + k] = totals[k];
        barrier();
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            uint at = thread + 256u * k;
            if (at < count) store_T(RESULT, base + at, tile[place_in_tile(at)]);
        }
        #else
        carry = total;
        #endif
    }
    row += thread >> team_shift;
    if (member == team - 1u && row < PLANES) store_total(row * PARTS + part, carry);
}
