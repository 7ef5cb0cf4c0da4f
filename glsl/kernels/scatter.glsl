// Copies each row of VALUES to as many elements into TARGET as MOVES (type V) says. With OWNED, only the
// rows that are their own OWNERS are copied; without, rows that go to one place must be equal.
// Each axis, fastest first, has an extent, a step in the target and in the values, and 1 if it counts rows.
layout(local_size_x = 256) in;

#define MOVES 0
#define VALUES 1
#define OWNERS 2
#define TARGET 3

void main() {
    uint rest = group_index() * 256u + gl_LocalInvocationID.x;
    if (rest >= parameter(0)) return;
    uint to = parameter(1), from = parameter(2), row = 0u;
    [[unroll]] for (int axis = 0; axis < AXES; axis++) {
        uint at = axis == AXES - 1 ? rest : rest % parameter(6 + 4 * axis);
        rest /= parameter(6 + 4 * axis);
        to += at * parameter(7 + 4 * axis);
        from += at * parameter(8 + 4 * axis);
        row += at * parameter(9 + 4 * axis);
    }
    #if OWNED
    if (load32(OWNERS, row) != row) return;
    #endif
    to = min(to + cast_V_u32(load_V(MOVES, parameter(3) + row * parameter(4))), parameter(5));

    #if BITS < 32 && !NARROW_STORAGE
    // The library's narrow store flips bits, which two writers of one element would undo.
    uint shift = to % (32u / BITS) * BITS, bits = LOAD(VALUES, from) << shift;
    atomicAnd(word_at(TARGET, to / (32u / BITS)), bits | ~((1u << BITS) - 1u << shift));
    atomicOr(word_at(TARGET, to / (32u / BITS)), bits);
    #else
    STORE(TARGET, to, LOAD(VALUES, from));
    #endif
}
