// As lu_panel.glsl, for a panel that one workgroup holds in its registers: ROWS rows in each invocation.
// Rows are not swapped. Each remembers its place, and is written there at the end.
layout(local_size_x = 256) in;

#define at(row, column) (origin + (column) * pitch + (row))
#define PLACE_BITS 13
#define LAST_PLACE ((1u << PLACE_BITS) - 1u)

shared uint winners[WIDTH];
shared T upper[2][WIDTH];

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
    if (thread < WIDTH) winners[thread] = LAST_PLACE - thread & uint(parameter(7) != 0u) - 1u;
    barrier();

    UNROLLED(j, WIDTH) if (j < width) {
        if (parameter(7) != 0u) {
            uint best = 0u;
            UNROLLED(r, ROWS) if (places[r] - j < rows - j) best = max(best, bid(x[r][j], places[r]));
            [[unroll]] for (uint gap = 1u; gap < uint(SUBGROUP_SIZE); gap *= 2u) best = max(best, exchange_u32(best, gap));
            if (thread % uint(max(SUBGROUP_SIZE, 1)) == 0u) atomicMax(winners[j], best);
            barrier();
        }
        uint pivot = ~winners[j] & LAST_PLACE;
        UNROLLED(r, ROWS) {
            if (places[r] == pivot) UNROLLED(l, WIDTH) if (l >= j) upper[j % 2u][l] = x[r][l];
            places[r] = places[r] == pivot ? j : places[r] == j ? pivot : places[r];
        }
        barrier();
        // Under a pivot of zero there are only zeros. Scaled near 1, any other has an inverse.
        T divisor = logical_not_T(upper[j % 2u][j]) ? cast_u32_T(1u) : upper[j % 2u][j];
        f64 scale = unit_scale(pivot_size_T(divisor));
        divisor = times_real_T(divisor, scale);
        T inverse = divide_T(cast_u32_T(1u), divisor);
        UNROLLED(r, ROWS) if (places[r] > j) {
            // The correction makes the factor of an equal row exactly 1.
            T own = times_real_T(x[r][j], scale), factor = times_T(own, inverse);
            x[r][j] = multiply_add_T(multiply_add_T(negative_T(factor), divisor, own), inverse, factor);
            UNROLLED(l, WIDTH) if (l > j) x[r][l] = multiply_add_T(negative_T(x[r][j]), upper[j % 2u][l], x[r][l]);
        }
    }

    UNROLLED(r, ROWS) UNROLLED(l, WIDTH) if (places[r] < rows && l < width) store_T(0, at(places[r], l), x[r][l]);
    if (thread < width) store_T(0, at(thread, parameter(6) - start), cast_u32_T(start + (~winners[thread] & LAST_PLACE)));
}
