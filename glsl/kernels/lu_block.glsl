// As substitute.glsl, for a triangle of up to 256 rows. An invocation takes a row of SHARE columns.
// INSIDE is for the other columns of a block, one of whose panels has the triangle: those before it only take
// the swaps, and those after it are brought up to date in all their rows.
// MIRRORED is for a Hermitian matrix, and also writes the factors under the triangle.
layout(local_size_x = 256) in;

#define INSIDE 0
#define LOWER 1
#define MIRRORED 2
#define UPPER 3

#define at(row, column) (origin + (column) * pitch + (row))
#define AHEAD 8u
#define ROWS 4u

shared uint pivots[256];
shared T known[2][SHARE], solved[KIND == INSIDE ? 256 : 1], moved[KIND == INSIDE ? 256 : 1];

void main() {
    uint columns = parameter(1), pitch = parameter(3), start = parameter(4), width = parameter(5);
    uint parts = (columns + SHARE - 1u) / SHARE, matrix = group_index() / parts, first = group_index() % parts * SHARE;
    if (matrix >= parameter(0)) return;
    uint origin = matrix * parameter(2) + start * (pitch + 1u), thread = gl_LocalInvocationID.x;
    uint row = min(thread, width - 1u), own[SHARE];
    UNROLLED(c, SHARE) own[c] = parameter(7) + min(first + c, columns - 1u) - start;
    bool is_before = KIND == INSIDE && int(own[0]) < 0;
    if (KIND == INSIDE && !is_before) own[0] += width;

    #define column_of(step) (KIND == UPPER ? width - 1u - (step) : (step))
    T next[AHEAD], diagonal = load_T(0, at(row, row));
    UNROLLED(k, AHEAD) next[k] = load_T(0, at(row, column_of(min(k, width - 1u))));

    // What ends in this row, and in its pivot's, is found by undoing the swaps.
    uvec2 from = uvec2(row);
    if (KIND <= LOWER) {
        pivots[thread] = from.y = cast_T_u32(load_T(0, at(row, parameter(6) - start))) - start;
        barrier();
        if (thread < width) for (uint stop = width; stop - 1u < width; stop -= AHEAD) UNROLLED(k, AHEAD) {
            uvec2 j = uvec2(stop - 1u - k), pivot = k < stop ? uvec2(pivots[j.x % 256u]) : j;
            from = mix(mix(from, j, equal(from, pivot)), pivot, equal(from, j));
        }
    }
    bool moves = KIND <= LOWER && thread < width && pivots[thread] >= width;
    T x[SHARE], far[SHARE];
    UNROLLED(c, SHARE) {
        x[c] = load_T(0, at(from.x, own[c]));
        if (moves) far[c] = load_T(0, at(from.y, own[c]));
    }
    Divisor_T divisor = divisor_T(diagonal);
    memoryBarrierBuffer();
    barrier();
    if (moves && (KIND != INSIDE || is_before)) UNROLLED(c, SHARE) store_T(0, at(pivots[thread], own[c]), far[c]);

    for (uint done = 0u; done < width && !is_before; done += AHEAD) {
        T factors[AHEAD] = next;
        UNROLLED(k, AHEAD) next[k] = load_T(0, at(row, column_of(min(done + AHEAD + k, width - 1u))));
        UNROLLED(k, AHEAD) if (done + k < width) {
            uint j = column_of(done + k);
            if (thread == j) UNROLLED(c, SHARE) known[k % 2u][c] = x[c] = KIND == UPPER ? quotient_T(x[c], divisor) : x[c];
            barrier();
            if (thread < width && (KIND == UPPER ? thread < j : thread > j)) {
                UNROLLED(c, SHARE) x[c] = multiply_add_T(negative_T(factors[k]), known[k % 2u][c], x[c]);
            }
        }
    }
    if (thread < width) UNROLLED(c, SHARE) {
        store_T(0, at(row, own[c]), x[c]);
        if (KIND == MIRRORED) store_T(0, at(own[c], row), conjugate_T(quotient_T(x[c], divisor)));
    }

    #if KIND == INSIDE
    if (is_before) return;
    solved[thread] = thread < width ? negative_T(x[0]) : cast_u32_T(0u);
    if (!moves) pivots[thread] = 0u;
    moved[thread] = far[0];
    barrier();
    uint rows = parameter(8);
    for (uint top = width + thread; top < rows; top += 256u * ROWS) {
        T values[ROWS], sums[ROWS];
        UNROLLED(r, ROWS) {
            values[r] = load_T(0, at(min(top + 256u * r, rows - 1u), own[0]));
            sums[r] = cast_u32_T(0u);
        }
        for (uint done = 0u; done < width; done += AHEAD) {
            T factors[AHEAD][ROWS];
            REPEAT(k, AHEAD) REPEAT(r, ROWS) {
                factors[k][r] = load_T(0, at(min(top + 256u * r, rows - 1u), min(done + k, width - 1u)));
            }
            REPEAT(k, AHEAD) REPEAT(r, ROWS) {
                sums[r] = multiply_add_T(factors[k][r], solved[done + k], sums[r]);
                if (pivots[done + k] == top + 256u * r) values[r] = moved[done + k];
            }
        }
        UNROLLED(r, ROWS) if (top + 256u * r < rows) store_T(0, at(top + 256u * r, own[0]), add_T(values[r], sums[r]));
    }
    #endif
}
