// Householder's reflections of up to WIDTH columns of each matrix, from the diagonal down, with LAPACK's signs.
// Their vectors V stay under the diagonal. They are also written out whole, beside a Z such that the product
// of the reflections is I - Z V*. Teams and rows are shared out as in lu_panel.glsl.
layout(local_size_x = 256) in;

#define at(row, column) (origin + (column) * pitch + (row))
#define VECTORS parameter(6)
#define PARTNERS parameter(7)

// Each invocation's share of the products of one column with all. The totals end in a team's first slot,
// and its second then takes the diagonal's row.
shared T sums[WIDTH][256];

void main() {
    uint team = parameter(1), pitch = parameter(3), start = parameter(4), width = parameter(5);
    uint thread = gl_LocalInvocationID.x, lane = thread % team, leader = thread - lane;
    uint matrix = group_index() * (256u / team) + thread / team;
    uint origin = matrix * parameter(2) + start * (pitch + 1u), rows = matrix < parameter(0) ? pitch - start : 0u;
    T zero = cast_u32_T(0u), one = cast_u32_T(1u);

    for (uint j = 0u; j < width; j++) {
        T x[WIDTH], weights[WIDTH];
        UNROLLED(l, WIDTH) x[l] = weights[l] = zero;
        for (uint row = j + 1u + (lane - j - 1u) % team; row < rows; row += team) {
            T own = conjugate_T(load_T(0, at(row, j)));
            UNROLLED(l, WIDTH) {
                weights[l] = multiply_add_T(own, load_T(0, at(row, min(l, width - 1u))), weights[l]);
            }
        }
        bool has_diagonal = rows > 0u && j % team == lane;
        if (has_diagonal) UNROLLED(l, WIDTH) x[l] = load_T(0, at(j, min(l, width - 1u)));
        barrier();
        UNROLLED(l, WIDTH) sums[l][thread] = weights[l];
        barrier();
        for (uint reach = team / 2u; reach > 0u; reach /= 2u) {
            if (lane < reach) UNROLLED(l, WIDTH) {
                sums[l][thread] = weights[l] = add_T(weights[l], sums[l][thread + reach]);
            }
            barrier();
        }
        if (has_diagonal) UNROLLED(l, WIDTH) sums[l][leader + 1u] = x[l];
        barrier();

        T tau, scale, beta = reflection_T(sums[j][leader + 1u], real_part_T(sums[j][leader]), tau, scale);
        // The new vector's product with each column gives what that column adds to Z's, or takes from the vector.
        UNROLLED(l, WIDTH) {
            T product = multiply_add_T(conjugate_T(scale), sums[l][leader], sums[l][leader + 1u]);
            weights[l] = negative_T(l < j ? conjugate_T(product) : times_T(conjugate_T(tau), product));
        }
        if (has_diagonal) store_T(0, at(j, parameter(8) - start), tau);

        for (uint row = lane; row < rows; row += team) {
            T v = times_T(load_T(0, at(row, j)), scale);
            UNROLLED(l, WIDTH) if (l != j && l < width) x[l] = load_T(0, at(row, l < j ? PARTNERS + l : l));
            if (row <= j) v = row == j ? one : zero;
            T z = v;
            UNROLLED(l, WIDTH) if (l != j && l < width) {
                T sum = multiply_add_T(l < j ? x[l] : v, weights[l], l < j ? z : x[l]);
                if (l < j) z = sum;
                else if (row >= j) store_T(0, at(row, l), sum);
            }
            if (row >= j) store_T(0, at(row, j), (row == j ? beta : v));
            store_T(0, at(row, VECTORS + j), v);
            store_T(0, at(row, PARTNERS + j), times_T(tau, z));
        }
    }
}
