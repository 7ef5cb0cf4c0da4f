// Follows scan_runs.glsl. CARRIES holds levels of totals, one after another, each with the source's three axes.
// An invocation joins one part of a level, in order, into an entry of the next level, or the LAST result.
// With CARRYING it leaves the running totals in their place, so that an entry is the carry of the one after it.

void main() {
    uint walker = group_index() * 256u + gl_LocalInvocationID.x;
    uint column = walker % COLUMNS, part = walker / COLUMNS % PARTS, plane = walker / COLUMNS / PARTS;
    if (plane >= PLANES) return;

    uint base = CARRIES_OFFSET + plane * LENGTH * COLUMNS + column;
    uint first = part * PART_LENGTH, stop = min(LENGTH, first + PART_LENGTH);
    V total, entries[ITEMS];
    for (uint start = first; start < stop; start += ITEMS) {
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            entries[k] = load_V(CARRIES, base + min(start + k, stop - 1u) * COLUMNS);
        }
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            if (start + k < stop) {
                total = start + k == first ? entries[k] : JOIN(total, entries[k]);
                #if CARRYING
                store_V(CARRIES, base + (start + k) * COLUMNS, total);
                #endif
            }
        }
    }
    #if LAST
    store_total(walker, total);
    #else
    store_V(CARRIES, CARRIES_OFFSET + PLANES * LENGTH * COLUMNS + walker, total);
    #endif
}
