// Running totals, in type T, along the rows of a dense matrix of type U.
// A tile holds several whole rows, or a piece of one. A long row is cut into parts of several tiles, and
// each part but the first starts from its entry in CARRIES. No identity is combined in, so -0 stays -0.
layout(local_size_x = 256) in;

#define SOURCE 0
#define CARRIES 1
#define RESULT 2
#define TILE (256u * ITEMS)

// An invocation scans ITEMS neighbours. That number is odd, which spreads them over the banks.
shared T tile[TILE];
shared T tails[256];

void main() {
    uint rows = parameter(0), n = parameter(1), parts = parameter(2), part_length = parameter(3);
    uint offset = parameter(4), rows_in_tile = parameter(6), thread = gl_LocalInvocationID.x;
    uint row = group_index() / parts * rows_in_tile, part = group_index() % parts;
    if (row >= rows) return;

    T carry = cast_u32_T(0u);
    if (part > 0u) carry = load_T(CARRIES, parameter(5) + row * (parts - 1u) + part - 1u);
    uint stop = min(n, (part + 1u) * part_length);
    for (uint start = part * part_length; start < stop; start += TILE) {
        uint width = min(TILE, stop - start), count = width * min(rows_in_tile, rows - row);
        uint base = row * n + start;
        T values[ITEMS];
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            values[k] = cast_U_T(load_U(SOURCE, offset + base + min(thread + 256u * k, count - 1u)));
        }
        barrier();
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) tile[thread + 256u * k] = values[k];
        barrier();

        uint first = thread * ITEMS, first_column = first % width, column = first_column;
        T tail = tile[first];
        if (thread == 0u && start > 0u) tail = COMBINE(carry, tail);
        values[0] = tail;
        [[unroll]] for (uint k = 1u; k < ITEMS; k++) {
            column = column + 1u == width ? 0u : column + 1u;
            T next = tile[first + k], joined = COMBINE(tail, next);
            values[k] = tail = column == 0u ? next : joined;
        }

        // The invocation in which the row of this one's last element starts.
        uint leader = (first + ITEMS - 1u - column) / ITEMS;
        tails[thread] = tail;
        barrier();
        for (uint gap = 1u; gap < 256u && gap * ITEMS < width + ITEMS; gap *= 2u) {
            if (thread >= leader + gap) tail = COMBINE(tails[thread - gap], tail);
            barrier();
            tails[thread] = tail;
            barrier();
        }

        T before = tails[max(thread, 1u) - 1u];
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            T joined = COMBINE(before, values[k]);
            tile[first + k] = first_column > 0u && first_column + k < width ? joined : values[k];
        }
        barrier();
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            uint at = thread + 256u * k;
            if (at < count) store_T(RESULT, base + at, tile[at]);
        }
        carry = tile[TILE - 1u];
    }
}
