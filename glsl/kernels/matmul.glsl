// C = A B for a batch of matrices of type T with any strides; C is dense.
// A workgroup makes a tile of 16*ROWS by 16*COLUMNS, and an invocation ROWS by COLUMNS of that.
// K may be split: each part then goes to a C of its own, as if it were one more batch axis.
layout(local_size_x = 256) in;

#define A 0
#define B 1
#define C 2
#define TILE_M (16u * ROWS)
#define TILE_N (16u * COLUMNS)
#define LOADS_A (TILE_M * DEPTH / 256u)
#define LOADS_B (TILE_N * DEPTH / 256u)

// Neighbouring invocations fetch neighbours in memory, whichever axis that is.
#define a_row(e) (A_ALONG_K ? (e) / DEPTH : (e) % TILE_M)
#define a_depth(e) (A_ALONG_K ? (e) % DEPTH : (e) / TILE_M)
#define b_column(e) (B_ALONG_K ? (e) / DEPTH : (e) % TILE_N)
#define b_depth(e) (B_ALONG_K ? (e) % DEPTH : (e) / TILE_N)
// An invocation's rows come in runs of RUN, so that it reads them from the tile at once.
#define own(lane, k, count) (((k) / min(RUN, count) * 16u + (lane)) * min(RUN, count) + (k) % min(RUN, count))

// Padded, so that writing a column does not hit one bank.
shared T tile_a[DEPTH][TILE_M + RUN];
shared T tile_b[DEPTH][TILE_N + RUN];

void main() {
    uint m = parameter(0), n = parameter(1), k = parameter(2), part_length = parameter(3), parts = parameter(4);
    uint a_row_step = parameter(6), a_depth_step = parameter(7);
    uint b_column_step = parameter(9), b_depth_step = parameter(10);
    uint across = (n + TILE_N - 1u) / TILE_N, down = (m + TILE_M - 1u) / TILE_M;
    uint group = group_index();
    if (group >= parameter(11)) return;
    uint column = group % across * TILE_N, row = group / across % down * TILE_M;
    uint matrix = group / across / down;

    uint start = matrix % parts * part_length, stop = min(k, start + part_length);
    uint a_base = parameter(5), b_base = parameter(8), rest = matrix / parts;
    [[unroll]] for (int axis = 0; axis < BATCH_AXES; axis++) {
        uint extent = parameter(12 + 3 * axis);
        a_base += rest % extent * parameter(13 + 3 * axis);
        b_base += rest % extent * parameter(14 + 3 * axis);
        rest /= extent;
    }

    uint thread = gl_LocalInvocationID.x, x = thread % 16u, y = thread / 16u;
    T zero = cast_u32_T(0u);
    T sums[ROWS][COLUMNS], next_a[LOADS_A], next_b[LOADS_B];
    [[unroll]] for (uint i = 0u; i < ROWS; i++) {
        [[unroll]] for (uint j = 0u; j < COLUMNS; j++) sums[i][j] = zero;
    }

    // The next slice is fetched while this one is multiplied. Rows past the edge repeat the last one.
    #define FETCH(depth) \
        [[unroll]] for (uint l = 0u; l < LOADS_A; l++) { \
            uint e = thread + 256u * l, at = (depth) + a_depth(e); \
            uint index = a_base + min(row + a_row(e), m - 1u) * a_row_step + at * a_depth_step; \
            next_a[l] = zero; \
            if (at < stop) next_a[l] = cast_U_T(load_U(A, index)); \
        } \
        [[unroll]] for (uint l = 0u; l < LOADS_B; l++) { \
            uint e = thread + 256u * l, at = (depth) + b_depth(e); \
            uint index = b_base + min(column + b_column(e), n - 1u) * b_column_step + at * b_depth_step; \
            next_b[l] = zero; \
            if (at < stop) next_b[l] = cast_U_T(load_U(B, index)); \
        }

    FETCH(start)
    for (uint depth = start; depth < stop; depth += DEPTH) {
        barrier();
        [[unroll]] for (uint l = 0u; l < LOADS_A; l++) {
            tile_a[a_depth(thread + 256u * l)][a_row(thread + 256u * l)] = next_a[l];
        }
        [[unroll]] for (uint l = 0u; l < LOADS_B; l++) {
            tile_b[b_depth(thread + 256u * l)][b_column(thread + 256u * l)] = next_b[l];
        }
        barrier();
        FETCH(depth + DEPTH)
        [[unroll]] for (uint d = 0u; d < DEPTH; d++) {
            T a[ROWS], b[COLUMNS];
            [[unroll]] for (uint i = 0u; i < ROWS; i++) a[i] = tile_a[d][own(y, i, ROWS)];
            [[unroll]] for (uint j = 0u; j < COLUMNS; j++) b[j] = tile_b[d][own(x, j, COLUMNS)];
            [[unroll]] for (uint i = 0u; i < ROWS; i++) {
                [[unroll]] for (uint j = 0u; j < COLUMNS; j++) sums[i][j] = multiply_add_T(a[i], b[j], sums[i][j]);
            }
        }
    }

    [[unroll]] for (uint i = 0u; i < ROWS; i++) {
        [[unroll]] for (uint j = 0u; j < COLUMNS; j++) {
            uint r = row + own(y, i, ROWS), c = column + own(x, j, COLUMNS);
            if (r < m && c < n) store_T(C, (matrix * m + r) * n + c, sums[i][j]);
        }
    }
}
