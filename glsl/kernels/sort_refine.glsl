// Ends a coarse sort; see sort_radix.glsl. In each short run of elements that the passes could not tell apart,
// an element counts those that are on the wrong side of it. A long run that is out of order calls for a full sort.
layout(local_size_x = 256) in;

#define CELLS 0
#define SPARE 1
#define SPARE_INDICES 2
#define FLAGS 3
#define RESULT 4

#define MAX_RUN 64u
// The elements that a workgroup holds. It places all but MAX_RUN at each end.
#define HELD (256u * ITEMS)

shared U keys[HELD];
shared uint runs[HELD];

void main() {
    uint n = parameter(1), tiles = parameter(2), row = group_index() / tiles, thread = gl_LocalInvocationID.x;
    uvec4 flags = load128(FLAGS, 0u);
    if (row >= parameter(0) || flags.z == 0u) return;
    uint first = group_index() % tiles * (HELD - 2u * MAX_RUN) - MAX_RUN + thread, base = parameter(3) + row * n;
    U bits[ITEMS];
    uint index[ITEMS];
    UNROLLED(i, ITEMS) {
        bits[i] = LOAD_WORDS(SPARE, base + min(first + 256u * i, n - 1u));
        if (INDICES == 1) index[i] = load32(SPARE_INDICES, base + min(first + 256u * i, n - 1u));
    }
    UNROLLED(i, ITEMS) {
        U key = keys[thread + 256u * i] = sort_key_T(bits[i]);
        uvec2 cell = key_cell(top_key_U(key), flags.w);
        uint run = evened_key(cell, load64(CELLS, row << CELL_BITS | cell.y)) >> parameter(4);
        runs[thread + 256u * i] = first + 256u * i < n ? run : ~0u;
    }
    barrier();

    UNROLLED(i, ITEMS) {
        uint own = thread + 256u * i, place = first + 256u * i;
        if (own - MAX_RUN >= HELD - 2u * MAX_RUN || place >= n) continue;
        U key = keys[own];
        uint run = runs[own], low = own, high = own, moved = place;
        bool is_long = runs[own - MAX_RUN] == run || runs[own + MAX_RUN] == run;
        if (!is_long) {
            while (runs[--low] == run) moved -= uint(key_less_U(key, keys[low]));
            while (runs[++high] == run) moved += uint(key_less_U(keys[high], key));
        }
        if (!is_long && high - low <= MAX_RUN + 1u) place = moved;
        else if (runs[own + 1u] == run && key_less_U(keys[own + 1u], key) && flags.y == 0u) store32(FLAGS, 1u, 1u);
        #if INDICES
        store64(RESULT, row * n + place, uvec2(index[i], 0u));
        #else
        STORE(RESULT, row * n + place, bits[i]);
        #endif
    }
}
