// Folds ranges of the middle axis of VALUES (type U) into INITIAL (type T), from left to right, by STEP.
// With LEVELS, BLOCKS holds the totals of each 16 rows, then of each 256, and so on, and a range is walked
// in the longest aligned blocks that fit, so no invocation takes more than 30 steps a level.
// With a RANGE, they are the products, in type V, of glsl/lib/running.glsl.
layout(local_size_x = 256) in;

#define VALUES 0
#define INITIAL 1
#define STARTS 2
#define STOPS 3
#define BLOCKS 4
#define RESULT 5

void main() {
    uint n = parameter(1), columns = parameter(2), ranges = parameter(3), planes = parameter(4);
    uint place = group_index() * 256u + gl_LocalInvocationID.x;
    if (place >= parameter(0)) return;
    uint column = place % columns, range = place / columns % ranges, plane = place / columns / ranges;
    uint at = load32(STARTS, parameter(7) + range), stop = min(n, load32(STOPS, parameter(8) + range));
    T total = load_T(INITIAL, parameter(6) + place);
    while (at < stop) {
        uint level = LEVELS ? uint(findLSB(at | 1u << findMSB(stop - at))) / 4u : 0u;
        uint row = plane * (n >> 4u * level) + (at >> 4u * level);
        [[unroll]] for (uint below = 1u; below < 7u; below++) row += below < level ? planes * (n >> 4u * below) : 0u;
        uint index = row * columns + column;
        #ifdef RANGE
        if (level == 0u) {
            U x = load_U(VALUES, parameter(5) + index);
            total = STEP;
        } else {
            total = cast_V_T(times_product_V(cast_T_V(total), load_product_V(BLOCKS, index), RANGE));
        }
        #else
        U x;
        if (level == 0u) x = load_U(VALUES, parameter(5) + index);
        else x = load_U(BLOCKS, parameter(9) + index);
        total = STEP;
        #endif
        at += 1u << 4u * level;
    }
    store_T(RESULT, place, total);
}
