// Gaussian elimination of up to WIDTH columns of each matrix, from the diagonal down.
// A team of invocations takes a matrix, whose columns are dense. Each row belongs to one of them, so all
// that they tell each other passes through shared memory.
layout(local_size_x = 256) in;

#define at(row, column) (origin + (column) * pitch + (row))

shared f64 sizes[256];
shared uint places[256];
// A team's first two slots hold the pivot's row and the diagonal's.
shared T exchanged[WIDTH][256];

void main() {
    uint team = parameter(1), pitch = parameter(3), start = parameter(4), width = parameter(5);
    uint thread = gl_LocalInvocationID.x, lane = thread % team, leader = thread - lane;
    uint matrix = group_index() * (256u / team) + thread / team;
    uint origin = matrix * parameter(2) + start * (pitch + 1u), rows = matrix < parameter(0) ? pitch - start : 0u;
    bool pivots = parameter(7) != 0u;

    f64 best = constant_f64(-1.0);
    uint place = 0u;
    #define CONSIDER(row, x) { f64 size = pivot_size_T(x); if (less_f64(best, size)) { best = size; place = row; } }
    for (uint row = lane; row < rows; row += team) CONSIDER(row, load_T(0, at(row, 0u)))

    for (uint j = 0u; j < width; j++) {
        sizes[thread] = best;
        places[thread] = place;
        barrier();
        for (uint reach = pivots ? team / 2u : 0u; reach > 0u; reach /= 2u) {
            if (lane < reach) {
                f64 size = sizes[thread + reach];
                uint row = places[thread + reach];
                if (less_f64(best, size) || equal_f64(best, size) && row < place) {
                    sizes[thread] = best = size;
                    places[thread] = place = row;
                }
            }
            barrier();
        }
        uint pivot = pivots ? places[leader] : j;
        bool has_pivot = rows > 0u && pivot % team == lane, has_diagonal = rows > 0u && j % team == lane;
        T x[WIDTH], upper[WIDTH], divisor = cast_u32_T(0u);
        UNROLLED(l, WIDTH) x[l] = upper[l] = divisor;
        UNROLLED(l, WIDTH) if (l < width) {
            if (has_pivot) upper[l] = load_T(0, at(pivot, l));
            if (has_diagonal) x[l] = load_T(0, at(j, l));
        }
        if (has_pivot) UNROLLED(l, WIDTH) exchanged[l][leader] = upper[l];
        if (has_diagonal) UNROLLED(l, WIDTH) exchanged[l][leader + 1u] = x[l];
        barrier();
        divisor = exchanged[j][leader];
        UNROLLED(l, WIDTH) {
            upper[l] = exchanged[l][leader];
            if (l < width && has_pivot) store_T(0, at(pivot, l), exchanged[l][leader + 1u]);
            if (l < width && has_diagonal) store_T(0, at(j, l), upper[l]);
        }
        if (has_diagonal) store_T(0, at(j, parameter(6) - start), cast_u32_T(start + pivot));
        // Under a pivot of zero there are only zeros.
        if (logical_not_T(divisor)) divisor = cast_u32_T(1u);

        best = constant_f64(-1.0);
        place = j + 1u;
        for (uint row = j + 1u + (lane - j - 1u) % team; row < rows; row += team) {
            T factor = load_T(0, at(row, j)), next = divisor;
            UNROLLED(l, WIDTH) if (l > j && l < width) x[l] = load_T(0, at(row, l));
            factor = divide_T(factor, divisor);
            store_T(0, at(row, j), factor);
            factor = negative_T(factor);
            UNROLLED(l, WIDTH) if (l > j && l < width) {
                x[l] = multiply_add_T(factor, upper[l], x[l]);
                store_T(0, at(row, l), x[l]);
                if (l == j + 1u) next = x[l];
            }
            CONSIDER(row, next)
        }
    }
}
