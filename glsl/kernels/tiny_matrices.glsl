// Factorises a stack of matrices of type U that fit in registers, an invocation each, in type T. A matrix's
// results follow one another. Where it has none, the first is a NaN with its sign set.
layout(local_size_x = GROUP) in;

#define SOLVE 0
#define INVERT 1
#define PIVOTS 2
#define CHOLESKY 3
#define QR 4
#define EIGEN 5
#define SINGULAR 6

#define MATRICES 0
#define SIDES 1
#define RESULT 2
#define MAX_SWEEPS 30
#define ZERO cast_u32_T(0u)
#define EACH(rows, columns) REPEAT(i, rows) REPEAT(j, columns)

// `b` holds right-hand sides, or vectors.
T a[ROWS][COLUMNS], b[ROWS][max(EXTRA, 1u)];
bool failed = false;

// Matrices pass through shared memory, so that neighbouring invocations move neighbours. PITCH is odd.
shared T tile[GROUP * PITCH];
#define own(k) tile[gl_LocalInvocationID.x * PITCH + (k)]
#define EACH_MOVED(size, statement) \
    REPEAT(k, size) { \
        uint e = k * GROUP + gl_LocalInvocationID.x, slot = e / (size), place = e % (size); \
        uint matrix = group_index() * GROUP + slot; \
        statement; \
    }
#define moved tile[slot * PITCH + place]

#define element(columns, at) (parameter(at) + min(matrix, parameter(0) - 1u) * parameter(at + 1) \
    + place / columns * parameter(at + 2) + place % columns * parameter(at + 3))
#define FETCH(target, source, columns, at) \
    EACH_MOVED(ROWS * columns, target[k / columns][k % columns] = cast_U_T(load_U(source, element(columns, at)))) \
    EACH_MOVED(ROWS * columns, moved = target[k / columns][k % columns]) \
    barrier(); \
    EACH(ROWS, columns) target[i][j] = own(i * columns + j); \
    barrier();

T marked(T x) {
    if (!failed && !isnan_f64(real_part_T(x))) return x;
    return with_real_part_T(x, from_top_word_f64(NAN_WORD_f64 | uint(failed) << 31));
}

#define PUT(rows, columns, at, value) \
    EACH(rows, columns) own(i * (columns) + j) = at + i + j == 0u ? marked(value) : value; \
    barrier(); \
    EACH_MOVED((rows) * (columns), if (matrix < parameter(0)) store_T(RESULT, matrix * LENGTH + at + place, moved)) \
    barrier();

void swap(inout T x, inout T y, bool really) {
    T first = x;
    x = really ? y : x;
    y = really ? first : y;
}

#if METHOD <= PIVOTS
void factorise() {
    bool is_odd = false;
    Divisor_T divisors[ROWS];
    REPEAT(j, ROWS) {
        uint pivot = j;
        f64 best = pivot_size_T(a[j][j]);
        REPEAT(i, ROWS) if (i > j && less_f64(best, pivot_size_T(a[i][j]))) {
            best = pivot_size_T(a[i][j]);
            pivot = i;
        }
        is_odd = is_odd != (pivot != j);
        REPEAT(i, ROWS) if (i > j) {
            REPEAT(l, ROWS) if (l >= j) swap(a[j][l], a[i][l], pivot == i);
            REPEAT(l, EXTRA) swap(b[j][l], b[i][l], pivot == i);
        }
        divisors[j] = divisor_T(a[j][j]);
        REPEAT(i, ROWS) if (i > j) {
            T factor = negative_T(quotient_T(a[i][j], divisors[j]));
            REPEAT(l, ROWS) if (l > j) a[i][l] = multiply_add_T(factor, a[j][l], a[i][l]);
            REPEAT(l, EXTRA) b[i][l] = multiply_add_T(factor, b[j][l], b[i][l]);
        }
    }
    #if METHOD == PIVOTS
    PUT(1u, ROWS, 0u, (j == 0u && is_odd ? negative_T(a[j][j]) : a[j][j]))
    #else
    EACH(ROWS, EXTRA) {
        uint row = ROWS - 1u - i;
        failed = failed || logical_not_T(a[row][row]);
        REPEAT(l, ROWS) if (l > row) b[row][j] = multiply_add_T(negative_T(a[row][l]), b[l][j], b[row][j]);
        b[row][j] = quotient_T(b[row][j], divisors[row]);
    }
    PUT(ROWS, EXTRA, 0u, b[i][j])
    #endif
}

#elif METHOD == CHOLESKY
void factorise() {
    REPEAT(j, ROWS) {
        failed = failed || less_equal_f64(real_part_T(a[j][j]), ZERO_f64);
        f64 root = sqrt_f64(real_part_T(a[j][j])), inverse = divide_f64(ONE_f64, root);
        a[j][j] = cast_f64_T(root);
        REPEAT(i, ROWS) if (i > j) {
            a[i][j] = times_real_T(a[i][j], inverse);
            REPEAT(l, ROWS) if (l > j && l <= i) {
                a[i][l] = multiply_add_T(negative_T(a[i][j]), conjugate_T(a[l][j]), a[i][l]);
            }
        }
    }
    PUT(ROWS, ROWS, 0u, (UPPER ? i > j ? ZERO : a[j][i] : i < j ? ZERO : a[i][j]))
}

#else
#define STEPS min(ROWS, COLUMNS)
#define REFLECT(x, column, factor) { \
    T product = x[j][column]; \
    REPEAT(i, ROWS) if (i > j) product = multiply_add_T(conjugate_T(a[i][j]), x[i][column], product); \
    product = negative_T(times_T(factor, product)); \
    x[j][column] = add_T(x[j][column], product); \
    REPEAT(i, ROWS) if (i > j) x[i][column] = multiply_add_T(a[i][j], product, x[i][column]); \
}

// Leaves R on and above the diagonal of `a`, and Q in `b`.
void triangulate() {
    T taus[STEPS];
    REPEAT(j, STEPS) {
        f64 below = ZERO_f64;
        REPEAT(i, ROWS) if (i > j) below = add_f64(below, squared_size_T(a[i][j]));
        T scale;
        a[j][j] = reflection_T(a[j][j], below, taus[j], scale);
        REPEAT(i, ROWS) if (i > j) a[i][j] = times_T(a[i][j], scale);
        REPEAT(l, COLUMNS) if (l > j) REFLECT(a, l, conjugate_T(taus[j]))
    }
    EACH(ROWS, EXTRA) b[i][j] = cast_b8_T(i == j);
    REPEAT(step, STEPS) {
        uint j = STEPS - 1u - step;
        REPEAT(l, EXTRA) if (l >= j) REFLECT(b, l, taus[j])
    }
}

// The top word of the largest part, or more for what is not finite.
uint size_word(T x) { return max(size_word_f64(real_part_T(x)), size_word_f64(imaginary_part_T(x))); }

#if METHOD == QR
void factorise() {
    f64 scales[COLUMNS];
    REPEAT(j, COLUMNS) {
        uint largest = 0u;
        REPEAT(i, ROWS) largest = max(largest, size_word(a[i][j]));
        scales[j] = unit_scale(from_top_word_f64(largest));
        REPEAT(i, ROWS) a[i][j] = times_real_T(a[i][j], scales[j]);
    }
    triangulate();
    PUT(max(EXTRA, STEPS), COLUMNS, 0u, (i > j ? ZERO : times_real_T(a[i][j], inverse_scale(scales[j]))))
    #if VECTORS
    PUT(ROWS, EXTRA, EXTRA * COLUMNS, b[i][j])
    #endif
}

#else
// Jacobi's rotations, of rows and columns for EIGEN and of columns alone for SINGULAR. Their product is in `b`.
f64 cosine;
T sine;

// The instruction may be good to single precision only.
f64 inverse_root(f64 x) {
    f64 y = inversesqrt(x), error = fma(-x * y, y, 1.0lf);
    return fma(y * error, fma(error, 0.375lf, 0.5lf), y);
}

// Finds the rotation that makes a Hermitian matrix of order 2 diagonal. It gives how far the diagonal moves.
f64 aim(f64 first, f64 second, T corner) {
    f64 gap = 0.5lf * (second - first), square = squared_size_T(corner);
    f64 ratio = 0.5lf * inverse_root(fma(gap, gap, square)), squared = fma(abs(gap), ratio, 0.5lf);
    f64 secant = inverse_root(squared), share = copysign_f64(ratio * secant, gap);
    cosine = squared * secant;
    f64 excess = 0.5lf * fma(-square * share, share, fma(-cosine, cosine, 1.0lf));
    cosine = fma(cosine, excess, cosine);
    sine = times_real_T(corner, fma(share, excess, share));
    return square * share * secant;
}

void rotate(inout T x, inout T y) {
    T turned = multiply_add_T(negative_T(conjugate_T(sine)), y, times_real_T(x, cosine));
    y = multiply_add_T(sine, x, times_real_T(y, cosine));
    x = turned;
}

#define EACH_PAIR REPEAT(p, COLUMNS) REPEAT(q, COLUMNS) if (p < q)
#define lower(i, j) ((i) >= (j) ? a[i][j] : conjugate_T(a[j][i]))
#define set_lower(i, j, x) if ((i) >= (j)) a[i][j] = x; else a[j][i] = conjugate_T(x)

void factorise() {
    uint largest = 0u;
    EACH(ROWS, COLUMNS) {
        if (METHOD == EIGEN && i <= j) a[i][j] = i < j ? ZERO : cast_f64_T(real_part_T(a[i][j]));
        largest = max(largest, size_word(a[i][j]));
    }
    f64 scale = unit_scale(from_top_word_f64(largest)), values[COLUMNS];
    EACH(ROWS, COLUMNS) a[i][j] = times_real_T(a[i][j], scale);
    EACH(COLUMNS, min(EXTRA, COLUMNS)) b[i][j] = cast_b8_T(i == j);
    REPEAT(j, COLUMNS) values[j] = real_part_T(a[j][j]);

    bool is_busy = true;
    for (int sweep = 0; sweep < MAX_SWEEPS && is_busy; sweep++) {
        is_busy = false;
        #if METHOD == SINGULAR
        REPEAT(j, COLUMNS) {
            values[j] = ZERO_f64;
            REPEAT(i, ROWS) values[j] += squared_size_T(a[i][j]);
        }
        #endif
        EACH_PAIR {
            T corner = METHOD == EIGEN ? conjugate_T(a[q][p]) : ZERO;
            if (METHOD == SINGULAR) REPEAT(i, ROWS) corner = multiply_add_T(conjugate_T(a[i][p]), a[i][q], corner);
            if (squared_size_T(corner) > fma(abs(values[p] * values[q]), two_to_f64(-102), two_to_f64(-240))) {
                is_busy = true;
                f64 shift = aim(values[p], values[q], corner);
                values[p] -= shift;
                values[q] += shift;
                #if METHOD == EIGEN
                a[q][p] = ZERO;
                REPEAT(i, ROWS) if (i != p && i != q) {
                    T x = lower(i, p), y = lower(i, q);
                    rotate(x, y);
                    set_lower(i, p, x);
                    set_lower(i, q, y);
                }
                #else
                REPEAT(i, ROWS) rotate(a[i][p], a[i][q]);
                #endif
                #if VECTORS
                REPEAT(i, COLUMNS) rotate(b[i][p], b[i][q]);
                #endif
            }
        }
    }
    failed = is_busy || largest >= INFINITY_WORD_f64;

    EACH_PAIR {
        f64 first = values[p];
        bool is_wrong = METHOD == EIGEN ? values[q] < first : values[q] > first;
        values[p] = is_wrong ? values[q] : first;
        values[q] = is_wrong ? first : values[q];
        #if VECTORS
        REPEAT(i, ROWS) swap(a[i][p], a[i][q], is_wrong);
        REPEAT(i, COLUMNS) swap(b[i][p], b[i][q], is_wrong);
        #endif
    }
    PUT(1u, COLUMNS, 0u, cast_f64_T((METHOD == EIGEN ? values[j] : sqrt_f64(values[j])) * inverse_scale(scale)))
    #if VECTORS
    PUT(COLUMNS, COLUMNS, COLUMNS, (METHOD == EIGEN ? b[i][j] : conjugate_T(b[j][i])))
    #if METHOD == SINGULAR
    // Dividing by the values would give the same, but no direction where a value is 0.
    triangulate();
    EACH(ROWS, COLUMNS) if (real_part_T(a[j][j]) < ZERO_f64) b[i][j] = negative_T(b[i][j]);
    PUT(ROWS, EXTRA, COLUMNS * (COLUMNS + 1u), b[i][j])
    #endif
    #endif
}
#endif
#endif

void main() {
    FETCH(a, MATRICES, COLUMNS, 1)
    #if METHOD == SOLVE
    FETCH(b, SIDES, EXTRA, 5)
    #else
    EACH(ROWS, EXTRA) b[i][j] = cast_b8_T(i == j);
    #endif
    factorise();
}
