// One reflection of those that make a matrix bidiagonal or tridiagonal; kernels/linalg/condensing.py has the plan.
// A workgroup takes ROWS rows of the matrix or of its adjoint. It applies the last two reflections to them, and
// multiplies them by the vector of this one, which follows from the line that the launch before it left.
layout(local_size_x = 256) in;

#define WORK 0
#define ROWS 4u
#define AHEAD 3u

#define n parameter(1)
#define first parameter(2)
#define top parameter(3)
// Rows of the work matrix, where each of these starts.
#define MATRIX parameter(4)
#define LINE parameter(5)
#define NEXT_LINE parameter(6)
#define VECTOR(age) parameter(7 + age)
#define PRODUCT(age) parameter(10 + age)
#define at(row, column) (origin + (row) * n + (column))

T total(T x) {
    [[unroll]] for (uint gap = 1u; gap < 256u; gap *= 2u) x = add_T(x, exchange_T(x, gap));
    return x;
}

void main() {
    uint parts = max((n - top + ROWS - 1u) / ROWS, 1u), matrix = group_index() / parts, part = group_index() % parts;
    if (matrix >= parameter(0)) return;
    uint origin = matrix * parameter(13), thread = local_index(), rows[ROWS];
    T zero = cast_u32_T(0u), products[ROWS], vectors[ROWS], sums[ROWS], leading[ROWS];
    T alpha = first < n ? load_T(WORK, at(LINE, first)) : zero;
    UNROLLED(r, ROWS) {
        rows[r] = top + part * ROWS + r;
        products[r] = negative_T(load_T(WORK, at(PRODUCT(2), min(rows[r], n - 1u))));
        vectors[r] = negative_T(load_T(WORK, at(VECTOR(1), min(rows[r], n - 1u))));
        sums[r] = leading[r] = zero;
    }
    f64 below = ZERO_f64;
    for (uint start = first + thread; start < n; start += 256u * AHEAD) {
        T line[AHEAD], vector[AHEAD], product[AHEAD], x[AHEAD][ROWS];
        REPEAT(k, AHEAD) {
            uint j = min(start + 256u * k, n - 1u);
            line[k] = load_T(WORK, at(LINE, j));
            vector[k] = conjugate_T(load_T(WORK, at(VECTOR(2), j)));
            product[k] = conjugate_T(load_T(WORK, at(PRODUCT(1), j)));
            REPEAT(r, ROWS) x[k][r] = load_T(WORK, at(MATRIX + min(rows[r], n - 1u), j));
        }
        REPEAT(k, AHEAD) {
            uint j = start + 256u * k;
            if (j == first || j >= n) line[k] = zero;
            below = add_f64(below, squared_size_T(line[k]));
            REPEAT(r, ROWS) {
                T own = multiply_add_T(products[r], vector[k], multiply_add_T(vectors[r], product[k], x[k][r]));
                if (rows[r] < n && j < n) store_T(WORK, at(MATRIX + rows[r], j), own);
                if (j == first) leading[r] = own;
                sums[r] = multiply_add_T(own, line[k], sums[r]);
            }
        }
    }
    T tau, scale, beta = reflection_T(alpha, real_part_T(total(cast_f64_T(below))), tau, scale);
    UNROLLED(r, ROWS) {
        T product = times_T(tau, multiply_add_T(scale, total(sums[r]), leading[r]));
        if (thread == 0u && rows[r] < n) {
            store_T(WORK, at(PRODUCT(0), rows[r]), product);
            store_T(WORK, at(NEXT_LINE, rows[r]), subtract_T(leading[r], product));
        }
    }
    for (uint j = first + part * 256u + thread; j < n; j += parts * 256u) {
        store_T(WORK, at(VECTOR(0), j), (j == first ? cast_u32_T(1u) : times_T(scale, load_T(WORK, at(LINE, j)))));
    }
    if (part == 0u && thread == 0u) {
        store_T(WORK, origin + parameter(14), (parameter(15) != 0u ? load_T(WORK, at(LINE, first - 1u)) : zero));
        store_T(WORK, origin + parameter(14) + 1u, times_T(beta, beta));
    }
}
