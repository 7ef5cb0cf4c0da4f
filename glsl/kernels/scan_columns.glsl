// Follows scan_runs.glsl. An invocation walks one part of one column.
// IN_ORDER, the axis is one part, and a launch goes on from the row where the launch before it stopped.

void main() {
    uint done = own_parameter(0), walker = group_index() * 256u + gl_LocalInvocationID.x;
    uint column = walker % COLUMNS, part = walker / COLUMNS % PARTS, plane = walker / COLUMNS / PARTS;
    if (plane >= PLANES) return;

    uint base = plane * LENGTH * COLUMNS + column, first = done + part * PART_LENGTH;
    uint stop = min(LENGTH, first + PART_LENGTH);
    T before = cast_u32_T(0u);
    V total = NO_TERMS;
    #if IN_ORDER && LAST
    before = INITIAL;
    #elif IN_ORDER
    if (done > 0u) before = load_T(RESULT, base + (done - 1u) * COLUMNS);
    #elif RUNNING
    if (part > 0u) before = VALUE(carried(total, true, true, plane, part, column));
    #endif
    for (uint start = first; start < stop; start += ITEMS) {
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) terms[k] = load_term(base + min(start + k, stop - 1u) * COLUMNS);
        #if IN_ORDER
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            T joined = COMBINE(before, terms[k]);
            if (start + k < stop) before = RUNNING == 1 && start + k == 0u ? terms[k] : joined;
            totals[k] = before;
        }
        #else
        V run = total_of_run(stop - start);
        total = start == first ? run : JOIN(total, run);
        #endif
        #if RUNNING && !IN_ORDER
        T after = VALUE(carried(total, false, true, plane, part, column));
        fill_run(before, after, start == 0u, start + ITEMS >= LENGTH);
        before = after;
        #endif
        #if RUNNING
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            if (start + k < stop) store_T(RESULT, base + (start + k) * COLUMNS, totals[k]);
        }
        #endif
    }
    #if IN_ORDER && LAST
    store_T(RESULT, walker, before);
    #elif !IN_ORDER
    store_total(walker, total);
    #endif
}
