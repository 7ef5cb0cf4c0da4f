// As lu_panel.glsl, for a panel that one workgroup holds in its registers: ROWS rows in each invocation.
// Rows are not swapped. Each remembers its place, and is written there at the end. The columns move round by
// one at each step, so that all steps are the same code, which is then fetched once.
layout(local_size_x = 256) in;

#define at(row, column) (origin + (column) * pitch + (row))
#define PLACE_BITS 13
#define LAST_PLACE ((1u << PLACE_BITS) - 1u)

shared uint winners[WIDTH];
shared T upper[WIDTH];

// The greatest is the pivot, which is then within a part in 256 of the largest element.
uint bid(T x, uint place) {
    uint size = size_word_f64(pivot_size_T(x));
    return max(size >> PLACE_BITS - 1, min(size, 1u)) << PLACE_BITS | LAST_PLACE - place;
}

void main() {
    uint rows = parameter(1), pitch = parameter(3), start = parameter(4), width = parameter(5);
    uint thread = local_index(), origin = group_index() * parameter(2) + start * (pitch + 1u);
    if (group_index() >= parameter(0)) return;
    T x[ROWS][WIDTH];
    uint places[ROWS];
    UNROLLED(r, ROWS) {
        places[r] = thread + 256u * r;
        UNROLLED(l, WIDTH) x[r][l] = load_T(0, at(min(places[r], rows - 1u), min(l, width - 1u)));
    }
    if (thread < WIDTH) winners[thread] = parameter(7) != 0u && thread < width ? 0u : LAST_PLACE - thread;
    barrier();

    T zero = cast_u32_T(0u);
    [[dont_unroll]] for (uint j = 0u; j < WIDTH; j++) {
        if (parameter(7) != 0u && j < width) {
            uint best = 0u;
            UNROLLED(r, ROWS) best = max(best, places[r] - j < rows - j ? bid(x[r][0], places[r]) : 0u);
            [[unroll]] for (uint gap = 1u; gap < uint(SUBGROUP_SIZE); gap *= 2u) best = max(best, exchange_u32(best, gap));
            if (thread % uint(max(SUBGROUP_SIZE, 1)) == 0u) atomicMax(winners[j], best);
        }
        barrier();
        uint pivot = ~winners[j] & LAST_PLACE;
        UNROLLED(r, ROWS) {
            if (places[r] == pivot) UNROLLED(l, WIDTH) upper[l] = x[r][l];
            places[r] = places[r] == pivot ? j : places[r] == j ? pivot : places[r];
        }
        barrier();
        Divisor_T divisor = divisor_T(upper[0]);
        T row[WIDTH];
        UNROLLED(l, WIDTH) row[l] = upper[l];
        UNROLLED(l, WIDTH) row[l] = j + l < width ? row[l] : zero;
        UNROLLED(r, ROWS) {
            bool is_below = places[r] > j && j < width;
            T first = x[r][0], factor = quotient_T(first, divisor);
            if (is_below) first = factor;
            else factor = zero;
            UNROLLED(l, WIDTH - 1u) x[r][l] = multiply_add_T(times_real_T(factor, constant_f64(-1.0)), row[l + 1u], x[r][l + 1u]);
            x[r][WIDTH - 1u] = first;
        }
    }

    UNROLLED(r, ROWS) UNROLLED(l, WIDTH) if (places[r] < rows && l < width) store_T(0, at(places[r], l), x[r][l]);
    if (thread < width) store_T(0, at(thread, parameter(6) - start), cast_u32_T(start + (~winners[thread] & LAST_PLACE)));
}
