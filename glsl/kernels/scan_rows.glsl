// Follows scan_runs.glsl, for one column. A tile holds several whole rows, or a piece of one, and a part is several
// tiles. A row has a team of invocations, with a run each. ITEMS is odd, which spreads the runs over the banks.
#define TILE (256u * ITEMS)
#define TEAM_SHIFT own_parameter(0)
#define TEAM (1u << TEAM_SHIFT)
// Each row starts with a team's first run.
#define place_in_tile(at) ((at) + divide_index(at, own_parameter(1), 0u) * own_parameter(2))
// `statement` sees each of an invocation's elements `at`, and its `place`. Full tiles spare the arithmetic.
#define FOR_TILE(count, statement) \
    if (count == TILE) { \
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) { uint at = local_index() + 256u * k, place = at; statement; } \
    } else { \
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) { \
            uint at = local_index() + 256u * k, place = place_in_tile(at); \
            if (at < count) statement; \
        } \
    }

// Totals are handed on through a run's own places, of which there are at least three if a team has two runs.
shared T tile[TILE];
#if PRODUCT
shared int levels[2][256];

void give(uint run, V total) {
    tile[run * ITEMS] = total.digits;
    tile[run * ITEMS + 1u] = cast_i32_T(total.exponent);
    if (RUNNING == 0) levels[0][run] = total.low, levels[1][run] = total.high;
}

V take(uint run) {
    V total = V(tile[run * ITEMS], cast_T_i32(tile[run * ITEMS + 1u]), 0, 0);
    if (RUNNING == 0) total.low = levels[0][run], total.high = levels[1][run];
    return total;
}
#define shuffle(total, lane) V(shuffle_T(total.digits, lane), subgroupShuffle(total.exponent, lane), 0, 0)
#else
#define give(run, total) tile[(run) * ITEMS] = total
#define take(run) tile[(run) * ITEMS]
#define shuffle shuffle_T
#endif

#if RUNNING
// Among each `2 * gap` invocations, the total of the last one in the first half. None gives twice.
V total_of_half(V total, uint gap) {
    uint giver = local_index() & ~(2u * gap - 1u) | gap - 1u;
    #if SUBGROUP_SIZE
    if (gap < uint(SUBGROUP_SIZE)) return shuffle(total, giver % uint(SUBGROUP_SIZE));
    #endif
    if (local_index() == giver) give(giver, total);
    barrier();
    return take(giver);
}

// Sklansky's scan, which nests from the right.
V scan_team(V total) {
    for (uint gap = 1u; gap < TEAM; gap *= 2u) {
        if (gap == 32u) total = TIDY(total);
        V earlier = total_of_half(total, gap);
        if ((local_index() & gap) != 0u) total = NEST(earlier, total);
    }
    return total;
}
#else
// The last total of that scan alone, for a team's last invocation.
V join_team(V total) {
    uint thread = local_index();
    if (TEAM == 1u) return total;
    give(thread, total);
    for (uint gap = 1u; gap < TEAM; gap *= 2u) {
        barrier();
        uint last = (thread + 1u) * 2u * gap - 1u;
        if (last < 256u) {
            total = JOIN(take(last - gap), take(last));
            give(last, total);
        }
    }
    barrier();
    return take(thread);
}
#endif

// `exchange_ends` gives the totals before and after a run, from those with all their carries. `start` is the
// total before the tile, for a team's first invocation, and becomes the total after it.
#if RUNNING && PRODUCT
// A fate is twice the first run in which the product leaves its range, plus 1 if it overflows.
#define NO_FATE 512
V with_fate(V total, int fate, uint runs) {
    if (fate < 2 * int(runs)) total.low = RANGE.x - 1 + (fate & 1), total.high = RANGE.y - 1 + (fate & 1);
    return total;
}

void exchange_ends(V run, V total, inout V start, out T before, out T after) {
    uint thread = local_index(), member = thread & TEAM - 1u, team = thread >> TEAM_SHIFT;
    total = TIDY(total);
    tile[thread * ITEMS + ITEMS - 1u] = total.digits;
    levels[0][thread] = total.exponent;
    levels[1][thread] = NO_FATE;
    barrier();
    if (member > 0u) start = V(tile[thread * ITEMS - 1u], levels[0][thread - 1u], 0, 0);
    V reach = JOIN(start, run);
    bool is_long_gone = start.exponent < (RANGE.x >> LEVEL_BITS) - 2 || start.exponent > (RANGE.y >> LEVEL_BITS) + 2;
    if ((reach.low < RANGE.x || reach.high >= RANGE.y) && (member == 0u || !is_long_gone)) {
        atomicMin(levels[1][team], 2 * int(member) + int(reach.low >= RANGE.x));
    }
    barrier();
    int fate = levels[1][team];
    before = VALUE(with_fate(start, fate, member));
    after = VALUE(with_fate(total, fate, member + 1u));
    start = with_fate(V(tile[TILE - 1u], levels[0][255], 0, 0), fate, 256u);
}
#elif RUNNING
void exchange_ends(V run, V total, inout V start, out T before, out T after) {
    uint thread = local_index();
    tile[thread * ITEMS + ITEMS - 1u] = after = total;
    barrier();
    before = (thread & TEAM - 1u) > 0u ? tile[thread * ITEMS - 1u] : start;
    start = tile[TILE - 1u];
}
#endif

void main() {
    uint thread = local_index(), member = thread & TEAM - 1u, rows = 256u >> TEAM_SHIFT;
    uint row = group_index() / PARTS * rows, part = group_index() % PARTS;
    if (row >= PLANES) return;
    rows = min(rows, PLANES - row);

    uint first = part * PART_LENGTH, stop = min(LENGTH, first + PART_LENGTH), base = row * LENGTH;
    FOR_TILE(min(TILE, stop - first) * rows, terms[k] = load_term(base + first + at))
    V carry = NO_TERMS, reached = NO_TERMS;
    if (RUNNING == 1 && thread == 0u) reached = carried(reached, true, true, row, part, 0u);
    for (uint start = first; start < stop; start += TILE) {
        uint width = min(TILE, stop - start), next = start + TILE;
        barrier();
        FOR_TILE(width * rows, tile[place] = terms[k])
        barrier();
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) terms[k] = tile[thread * ITEMS + k];
        V run = total_of_run(width - min(width, member * ITEMS));

        #if RUNNING
        T before = terms[0], after = before;
        if (TEAM > 1u) {
            V total = scan_team(ALONE(run));
            if (start > first) total = NEST(carry, total);
            if (next < stop) carry = TIDY(total_of_half(total, 256u));
            exchange_ends(run, carried(total, false, false, row, part, 0u), reached, before, after);
        }
        fill_run(before, after, start + member == 0u, start + (member + 1u) * ITEMS >= LENGTH);
        #endif
        if (next < stop) { FOR_TILE(min(TILE, stop - next), terms[k] = load_term(base + next + at)) }
        #if RUNNING
        barrier();
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) tile[thread * ITEMS + k] = totals[k];
        barrier();
        FOR_TILE(width * rows, store_T(RESULT, base + start + at, tile[place]))
        #else
        V total = join_team(run);
        if (member == TEAM - 1u) carry = start > first ? JOIN(carry, total) : total;
        #endif
    }
    row += thread >> TEAM_SHIFT;
    if (member == TEAM - 1u && row < PLANES) store_total(row * PARTS + part, carry);
}
