// Solves with a triangle of up to WIDTH rows on a matrix's diagonal, for later columns of the same matrix.
// An invocation takes a column. The lower triangle has ones on its diagonal, and its pivots' swaps come first.
layout(local_size_x = 64) in;

#define at(row, column) (origin + (column) * pitch + (row))

void main() {
    uint columns = parameter(1), pitch = parameter(3), start = parameter(4), width = parameter(5);
    uint number = group_index() * 64u + gl_LocalInvocationID.x;
    if (number >= parameter(0) * columns) return;
    uint origin = number / columns * parameter(2) + start * (pitch + 1u);
    uint own = parameter(7) + number % columns - start;

    #if LOWER
    for (uint j = 0u; j < width; j++) {
        uint pivot = cast_T_u32(load_T(0, at(j, parameter(6) - start))) - start;
        if (pivot == j) continue;
        T a = load_T(0, at(j, own)), b = load_T(0, at(pivot, own));
        store_T(0, at(j, own), b);
        store_T(0, at(pivot, own), a);
    }
    #endif
    T x[WIDTH], known = load_T(0, at(LOWER == 1 ? 0u : width - 1u, own));
    UNROLLED(l, WIDTH) x[l] = load_T(0, at(min(l, width - 1u), own));
    for (uint step = 0u; step < width; step++) {
        uint j = LOWER == 1 ? step : width - 1u - step;
        T column[WIDTH];
        UNROLLED(l, WIDTH) column[l] = load_T(0, at(min(l, width - 1u), j));
        #if !LOWER
        known = divide_T(known, load_T(0, at(j, j)));
        #endif
        store_T(0, at(j, own), known);
        T factor = negative_T(known);
        UNROLLED(l, WIDTH) {
            x[l] = multiply_add_T(column[l], factor, x[l]);
            if (l == (LOWER == 1 ? j + 1u : j - 1u)) known = x[l];
        }
    }
}
