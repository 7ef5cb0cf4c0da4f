// Running totals, in type T, along the middle axis of a dense array of type U. An invocation walks one
// part of one column, in order. Each part but the first starts from its entry in CARRIES.
// Or the axis is one part, and a launch goes on from the row where the launch before it stopped.
layout(local_size_x = 256) in;

#define SOURCE 0
#define CARRIES 1
#define RESULT 2
#define AHEAD 4u

void main() {
    uint planes = parameter(0), n = parameter(1), parts = parameter(2), part_length = parameter(3);
    uint offset = parameter(4), columns = parameter(6), done = parameter(7);
    uint walker = group_index() * 256u + gl_LocalInvocationID.x;
    uint column = walker % columns, part = walker / columns % parts, plane = walker / columns / parts;
    if (plane >= planes) return;

    T total = cast_u32_T(0u);
    if (part > 0u) total = load_T(CARRIES, parameter(5) + (plane * (parts - 1u) + part - 1u) * columns + column);
    uint base = plane * n * columns + column, stop = min(n, done + (part + 1u) * part_length);
    if (done > 0u) total = load_T(RESULT, base + (done - 1u) * columns);
    for (uint start = done + part * part_length; start < stop; start += AHEAD) {
        T values[AHEAD];
        [[unroll]] for (uint k = 0u; k < AHEAD; k++) {
            values[k] = cast_U_T(load_U(SOURCE, offset + base + min(start + k, stop - 1u) * columns));
        }
        [[unroll]] for (uint k = 0u; k < AHEAD; k++) {
            T joined = COMBINE(total, values[k]);
            total = start + k == 0u ? values[k] : joined;
            if (start + k < stop) store_T(RESULT, base + (start + k) * columns, total);
        }
    }
}
