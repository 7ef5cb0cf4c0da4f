// C = A B, or C -= A B, for a batch of matrices of type T. A and B have any strides; C's rows are dense.
// A workgroup makes one tile of C. It walks K in slices, each staged in shared memory while the one before
// is multiplied. K may be split: each part then goes to a C of its own.
//
// With HALVES = 0, each of DOWN by ACROSS invocations keeps ROWS by COLUMNS sums. Otherwise each of DOWN by
// ACROSS subgroups keeps that many cooperative matrices, and an element is staged as HALVES float16 numbers:
// itself, or the two parts of a scaled float32.
//
// Memory moves in quads of 16 bytes, which hold RUN elements. A "line" is a row of A or a column of B.
#if HALVES
#pragma use_vulkan_memory_model
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define SIDE 16u
#define THREADS (DOWN * ACROSS * 32u)
#define thread local_index()
#else
#define SIDE 1u
#define THREADS (DOWN * ACROSS)
#define thread gl_LocalInvocationID.x
#endif
layout(local_size_x = THREADS) in;

#define A 0
#define B 1
#define GUARD_A 2
#define GUARD_B 3
#define LINES(X) (SIDE * (X == A ? DOWN * ROWS : ACROSS * COLUMNS))
#define ALONG_K(X) (X == A ? ALONG_K_A : ALONG_K_B)
#define ALIGNED(X) (X == A ? ALIGNED_A : ALIGNED_B)

#if RUN == 8
#define fetch_element(quad, c, X, at) quad[c / 2u] |= load16(X, at) << c % 2u * 16u
#elif RUN == 4
#define element(quad, c) quad[c]
#define set_element(quad, c, bits) quad[c] = bits
#define fetch_element(quad, c, X, at) quad[c] = load32(X, at)
#elif RUN == 2
#define element(quad, c) uvec2(quad[2u * (c)], quad[2u * (c) + 1u])
#define set_element(quad, c, bits) { uvec2 two = bits; quad[2u * (c)] = two.x; quad[2u * (c) + 1u] = two.y; }
#define fetch_element(quad, c, X, at) set_element(quad, c, load64(X, at))
#else
#define element(quad, c) quad
#define set_element(quad, c, bits) quad = bits
#define fetch_element(quad, c, X, at) quad = load128(X, at)
#endif

// Neighbouring invocations fetch neighbours in memory, whichever axis that is.
#define QUADS(X) (LINES(X) * DEPTH / RUN)
#define FETCHES(X) ((QUADS(X) + THREADS - 1u) / THREADS)
#define ABREAST(X) ((ALONG_K(X) ? DEPTH : LINES(X)) / RUN)
#define fast(X) (thread % ABREAST(X))
#define slow(X, f) (thread % min(QUADS(X), THREADS) / ABREAST(X) + f * (THREADS / ABREAST(X)))
#define line_of(X, f) (ALONG_K(X) ? slow(X, f) : fast(X) * RUN)
#define depth_of(X, f) (ALONG_K(X) ? fast(X) * RUN : slow(X, f))
#define stages_quads(X) (QUADS(X) >= THREADS || thread < QUADS(X))

#define lines(X) parameter(X)
#define line_step(X) parameter(12 + X)
#define depth_step(X) parameter(15 + X)
// Sums that went straight to memory would be copied, in every slice, to the registers that a store wants.
#define hidden_zero parameter(17)
uint base[3], first[2], plane;
uvec4 fetched[2][FETCHES(A) > FETCHES(B) ? FETCHES(A) : FETCHES(B)];

// A may be the windows of a convolution, whose addresses also jump at fixed periods of the line and of K.
#if WINDOWS
uint walked;
#define window(X, line, depth) (X == A ? window_jumps(WINDOWS, 0, line) + window_jumps(WINDOWS, 1, walked + depth) : 0u)
#define WALK(X) if (X == A) walked += DEPTH;
#else
#define window(X, line, depth) 0u
#define WALK(X)
#endif

// Lines past the edge repeat the last one. Only the first slice is short, so the others test no index.
#define FETCH(X, wanted, otherwise) UNROLLED(f, FETCHES(X)) { \
    uint line = first[X] + line_of(X, f), depth = depth_of(X, f), last = lines(X) - 1u; \
    uvec4 quad = RUN == 8 && !ALIGNED(X) ? uvec4(0u) : otherwise; \
    if (ALIGNED(X)) { \
        line = min(line, ALONG_K(X) ? last : last / RUN * RUN); \
        uint at = ALONG_K(X) ? line * line_step(X) + depth : line + depth * depth_step(X); \
        if (wanted) quad = load128(X, (base[X] + at + window(X, line, depth)) / RUN); \
    } else UNROLLED(c, RUN) { \
        if (wanted) fetch_element(quad, c, X, base[X] + min(line, last) * line_step(X) + depth * depth_step(X)); \
        if (ALONG_K(X)) depth++; else line++; \
    } \
    fetched[X][f] = quad; \
} \
base[X] += DEPTH * depth_step(X); \
WALK(X)

// Rows of cells are a quad longer than they need be, which spreads them over the banks.
#if HALVES
// A row runs the way the operand does. It has a cell for each quad's high halves, then those for the low.
#define PITCH(X) (HALVES * (ABREAST(X) + 1u))
#define CELLS(X) (PITCH(X) * (ALONG_K(X) ? LINES(X) : DEPTH))
#else
#define PITCH(X) (LINES(X) / RUN + 1u)
#define CELLS(X) (PITCH(X) * DEPTH)
#endif
#define cell(X, row, column) (stage * (CELLS(A) + CELLS(B)) + X * CELLS(A) + (row) * PITCH(X) + (column))
#define STAGED_CELLS (STAGES * (CELLS(A) + CELLS(B)))
#if HALVES
// In the end each subgroup passes its sums through a strip of 16 rows.
#define STRIP_PITCH (HALVES * (4u * COLUMNS + 2u))
#define STRIP_CELLS (DOWN * ACROSS * 16u * STRIP_PITCH)
#endif
#if HALVES == 2
shared uvec2 cells[STAGED_CELLS > STRIP_CELLS ? STAGED_CELLS : STRIP_CELLS];
#elif HALVES
shared uvec4 cells[STAGED_CELLS > STRIP_CELLS ? STAGED_CELLS : STRIP_CELLS];
#elif DOUBLES
// NVIDIA's compiler would copy each double that is put together from two words.
shared dvec2 cells[STAGED_CELLS];
#define Cell dvec2
#define cell_of(quad) dvec2(from_bits_f64(quad.xy), from_bits_f64(quad.zw))
#if RUN == 2
#define value_in(cell, c) cell[c]
#define set_in(cell, c, bits) cell[c] = from_bits_f64(bits)
#else
#define value_in(cell, c) T(cell.x, cell.y)
#define set_in(cell, c, bits) cell = cell_of(bits)
#endif
#else
shared uvec4 cells[STAGED_CELLS];
#define Cell uvec4
#define cell_of(quad) quad
#define value_in(cell, c) from_bits_T(element(cell, c))
#define set_in set_element
#endif

// Stores these quads of C, or as much of them as lies inside. An epilogue does its own storing, after all its
// loads, so that they are in flight together.
void put(uint rows[PUTS], uint columns[PUTS], U values[PUTS * SUM_RUN]) {
    #ifdef EPILOGUE
    #define ITEMS (SUM_RUN / LANES)
    #define result(lane) values[lane]
    #define row_of(k) min(rows[k / ITEMS], lines(A) - 1u)
    #define item_of(k) (min(columns[k / ITEMS] + k % ITEMS, lines(B) - 1u) / LANES)
    #define is_inside(k) (rows[k / ITEMS] < lines(A) && columns[k / ITEMS] + k % ITEMS < lines(B))
    EPILOGUE
    #else
    UNROLLED(k, PUTS) if (rows[k] < lines(A) && columns[k] < lines(B)) {
        uint at = base[2] + rows[k] * line_step(2) + columns[k];
        #if ALIGNED_C && HALVES
        uvec4 quad;
        UNROLLED(c, 4u) quad[c] = floatBitsToUint(values[4u * k + c]);
        store128(OUTPUT, at / 4u, quad);
        #elif ALIGNED_C
        uvec4 quad;
        UNROLLED(c, RUN) set_element(quad, c, to_bits_U(values[k * RUN + c]));
        store128(OUTPUT, at / RUN, quad);
        #else
        UNROLLED(c, SUM_RUN) if (columns[k] + c < lines(B)) store_U(OUTPUT, at + c, values[k * SUM_RUN + c]);
        #endif
    }
    #endif
}

#if !HALVES

// 32 neighbouring invocations make a patch up to 8 wide, so that they read few different cells. Those that
// read one cell lie 1 or 2 apart, which NVIDIA's shared memory serves twice as fast.
#define PATCH min(8u, ACROSS)
#define own_row(i) (thread % 2u + thread % 32u / (2u * PATCH) * 2u + thread / 32u / (ACROSS / PATCH) * (32u / PATCH) + (i) * DOWN)
#define own_column(j) (thread / 2u % PATCH + thread / 32u % (ACROSS / PATCH) * PATCH + (j) * ACROSS)
T sums[ROWS][COLUMNS];

void begin() {
    UNROLLED(i, ROWS) UNROLLED(j, COLUMNS) {
        sums[i][j] = cast_u32_T(0u);
        #if SUBTRACT
        uint row = first[A] + own_row(i / RUN) * RUN + i % RUN, column = first[B] + own_column(j / RUN) * RUN + j % RUN;
        if (row < lines(A) && column < lines(B)) sums[i][j] = load_T(OUTPUT, base[2] + row * line_step(2) + column);
        #endif
    }
}

#define STAGE(X) if (stages_quads(X)) UNROLLED(f, FETCHES(X)) { \
    uint line = line_of(X, f), depth = depth_of(X, f); \
    if (!ALONG_K(X)) cells[cell(X, depth, line / RUN)] = cell_of(fetched[X][f]); \
    else UNROLLED(c, RUN) set_in(cells[cell(X, depth + c, line / RUN)], line % RUN, element(fetched[X][f], c)); \
}

void multiply_slice(uint stage) {
    UNROLLED(d, DEPTH) {
        T a[ROWS], b[COLUMNS];
        UNROLLED(i, ROWS / RUN) {
            Cell quad = cells[cell(A, d, own_row(i))];
            UNROLLED(c, RUN) a[i * RUN + c] = AS_A(value_in(quad, c));
        }
        #if SUBTRACT
        UNROLLED(i, ROWS) a[i] = negative_T(a[i]);
        #endif
        UNROLLED(j, COLUMNS / RUN) {
            Cell quad = cells[cell(B, d, own_column(j))];
            UNROLLED(c, RUN) b[j * RUN + c] = AS_B(value_in(quad, c));
        }
        // Back and forth, so that each product shares a factor with the one before.
        UNROLLED(i, ROWS) UNROLLED(step, COLUMNS) {
            uint j = i % 2u == 0u ? step : COLUMNS - 1u - step;
            sums[i][j] = multiply_add_T(a[i], b[j], sums[i][j]);
        }
    }
}

// The turns share one copy of an epilogue's code.
#define WIDTH (COLUMNS / RUN)
#define TURNS (ROWS * WIDTH / PUTS)
void finish() {
    #ifdef EPILOGUE
    [[dont_unroll]]
    #else
    [[unroll]]
    #endif
    for (uint turn = 0u; turn < TURNS; turn++) {
        uint rows[PUTS], columns[PUTS];
        T values[PUTS * RUN];
        UNROLLED(k, PUTS) {
            uint i = (turn * PUTS + k) / WIDTH;
            rows[k] = first[A] + own_row(i / RUN) * RUN + i % RUN;
            columns[k] = first[B] + own_column((turn * PUTS + k) % WIDTH) * RUN;
        }
        UNROLLED(t, TURNS) if (t == 0u || t == turn) UNROLLED(c, PUTS * RUN) {
            uint at = t * PUTS * RUN + c;
            values[c] = from_bits_T(to_bits_T(sums[at / COLUMNS][at % COLUMNS]) ^ hidden_zero);
        }
        put(rows, columns, values);
    }
}

#else

#define Left coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA>
#define Right coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>
#define own_row(i) ((gl_SubgroupID / ACROSS * ROWS + i) * 16u)
#define own_column(j) ((gl_SubgroupID % ACROSS * COLUMNS + j) * 16u)
Sums sums[ROWS][COLUMNS];

#if HALVES == 2
// A line is scaled by the power of two that brings its largest element to between 2^14 and 2^15. The high
// half is rounded on the bits, because drivers take a conversion to float16 and back for no change.
uint matrix;
#define exponent(X, BUFFER, line) (load32(BUFFER, 4u + matrix * lines(X) + min(line, lines(X) - 1u)) >> 23)
#define scale_up(X, BUFFER, line) from_bits_f32(min(268u - exponent(X, BUFFER, line), 200u) << 23)
#define scale_down(X, BUFFER, line) from_bits_f32(max(exponent(X, BUFFER, line), 68u) - 14u << 23)
vec4 scales[2][FETCHES(A) > FETCHES(B) ? FETCHES(A) : FETCHES(B)];
#define LOAD_SCALES(X, BUFFER) UNROLLED(f, FETCHES(X)) UNROLLED(c, 4u) { \
    scales[X][f][c] = scale_up(X, BUFFER, first[X] + line_of(X, f) + (ALONG_K(X) ? 0u : c)); \
}
#define STAGE(X) if (stages_quads(X)) UNROLLED(f, FETCHES(X)) { \
    vec4 x = uintBitsToFloat(fetched[X][f]) * scales[X][ALONG_K(X) ? f : 0u]; \
    vec4 high = uintBitsToFloat(floatBitsToUint(x) + 0x1000u & 0xffffe000u); \
    x -= high; \
    cells[cell(X, slow(X, f), fast(X))] = uvec2(packHalf2x16(high.xy), packHalf2x16(high.zw)); \
    cells[cell(X, slow(X, f), fast(X) + ABREAST(X))] = uvec2(packHalf2x16(x.xy), packHalf2x16(x.zw)); \
}
#else
#define STAGE(X) if (stages_quads(X)) UNROLLED(f, FETCHES(X)) cells[cell(X, slow(X, f), fast(X))] = fetched[X][f];
#endif

void begin() {
    UNROLLED(i, ROWS) UNROLLED(j, COLUMNS) sums[i][j] = Sums(0.0);
    #if HALVES == 2
    LOAD_SCALES(A, GUARD_A)
    LOAD_SCALES(B, GUARD_B)
    #endif
}

#define LOAD(X, target, line, depth, part) coopMatLoad(target, cells, \
    (ALONG_K(X) ? cell(X, line, depth / RUN) : cell(X, depth, line / RUN)) + part * ABREAST(X), PITCH(X), \
    ALONG_K(X) == (X == A) ? gl_CooperativeMatrixLayoutRowMajor : gl_CooperativeMatrixLayoutColumnMajor)

#if HALVES == 2
#define STEPS (DEPTH / 16u)
void multiply_slice(uint stage) {
    Right b[COLUMNS][STEPS][2];
    UNROLLED(j, COLUMNS) UNROLLED(d, STEPS) UNROLLED(part, 2u) LOAD(B, b[j][d][part], own_column(j), d * 16u, part);
    UNROLLED(i, ROWS) {
        Left a[STEPS][2];
        UNROLLED(d, STEPS) UNROLLED(part, 2u) LOAD(A, a[d][part], own_row(i), d * 16u, part);
        UNROLLED(j, COLUMNS) {
            // The matrix units truncate their sums, so the running total is kept outside them.
            Sums sum = Sums(0.0);
            UNROLLED(d, STEPS) sum = coopMatMulAdd(a[d][0], b[j][d][1], coopMatMulAdd(a[d][1], b[j][d][0], sum));
            UNROLLED(d, STEPS) sum = coopMatMulAdd(a[d][0], b[j][d][0], sum);
            sums[i][j] += sum;
        }
    }
}
#else
void multiply_slice(uint stage) {
    UNROLLED(d, DEPTH / 16u) {
        Right b[COLUMNS];
        UNROLLED(j, COLUMNS) LOAD(B, b[j], own_column(j), d * 16u, 0u);
        UNROLLED(i, ROWS) {
            Left a;
            LOAD(A, a, own_row(i), d * 16u, 0u);
            UNROLLED(j, COLUMNS) sums[i][j] = coopMatMulAdd(a, b[j], sums[i][j]);
        }
    }
}
#endif

// Which invocation holds which sum is the driver's secret, so they pass through shared memory.
#define WIDTH (4u * COLUMNS)
void finish() {
    uint strip = gl_SubgroupID * 16u * STRIP_PITCH, quad = gl_SubgroupInvocationID % WIDTH;
    uint column = first[B] + own_column(0u) + 4u * quad;
    #if HALVES == 2
    vec4 column_scales;
    UNROLLED(c, 4u) column_scales[c] = scale_down(B, GUARD_B, column + c);
    #endif
    barrier();
    [[dont_unroll]] for (uint i = 0u; i < ROWS; i++) {
        UNROLLED(t, ROWS) if (t == i) UNROLLED(j, COLUMNS) {
            if (HALVES == 2) sums[t][j] *= uintBitsToFloat(floatBitsToUint(1.0) ^ hidden_zero);
            coopMatStore(sums[t][j], cells, strip + j * 4u * HALVES, STRIP_PITCH, gl_CooperativeMatrixLayoutRowMajor);
        }
        subgroupBarrier();
        [[dont_unroll]] for (uint top = 0u; top < 16u; top += PUTS * 32u / WIDTH) {
            uint rows[PUTS], columns[PUTS];
            float values[4u * PUTS];
            UNROLLED(k, PUTS) {
                uint row = top + (k * 32u + gl_SubgroupInvocationID) / WIDTH, at = strip + row * STRIP_PITCH + quad * HALVES;
                rows[k] = first[A] + own_row(i) + row;
                columns[k] = column;
                #if HALVES == 2
                vec4 x = uintBitsToFloat(uvec4(cells[at], cells[at + 1u])) * scale_down(A, GUARD_A, rows[k]) * column_scales;
                #else
                vec4 x = uintBitsToFloat(cells[at]);
                #endif
                UNROLLED(c, 4u) values[4u * k + c] = x[c];
            }
            put(rows, columns, values);
        }
        subgroupBarrier();
    }
}

#endif

void main() {
    uint k = parameter(2), part_length = parameter(3), parts = parameter(4), group = group_index();
    if (group >= parameter(5)) return;
    #if GUARDED
    // See measure_lines.glsl.
    uvec4 guard = load128(GUARD_A, 0u);
    if (all(lessThanEqual(guard.xy + load64(GUARD_B, 0u), guard.zw)) != (HALVES == 2)) return;
    #endif
    // Tiles are taken in bands of 8 rows, so that those in flight share their operands in the cache.
    uint down = parameter(6), across = parameter(7), tile = group % (down * across);
    uint band = tile / (8u * across) * 8u, height = min(8u, down - band), within = tile - band * across;
    first[A] = (band + within % height) * LINES(A);
    first[B] = within / height * LINES(B);

    plane = group / (down * across);
    uint rest = plane / parts, part = plane % parts;
    uint start = min(k, part * part_length), stop = min(k, start + part_length);
    uint slices = max(1u, (stop - start + DEPTH - 1u) / DEPTH), skipped = slices * DEPTH - (stop - start);
    #if HALVES == 2
    matrix = rest;
    #endif
    #if WINDOWS
    walked = start - skipped;
    #endif
    UNROLLED(X, 2u) base[X] = parameter(9 + X) + (start - skipped) * depth_step(X);
    base[2] = parameter(11) + part * parameter(8);
    UNROLLED(axis, BATCH_AXES) {
        uint extent = parameter(18 + 4 * axis);
        UNROLLED(X, 3u) base[X] += rest % extent * parameter(19 + 4 * axis + X);
        rest /= extent;
    }

    begin();
    uint stage = 0u;
    FETCH(A, depth >= skipped, uvec4(0u))
    FETCH(B, depth >= skipped, uvec4(0u))
    STAGE(A)
    STAGE(B)
    // A barrier after the fetches keeps the compiler from putting them off. Nothing fetched outlives its turn,
    // because such values get copied between registers, which waits for them.
    do {
        uvec4 anything;
        if (STAGES == 1u) barrier();
        FETCH(A, slices > 1u, anything)
        FETCH(B, slices > 1u, anything)
        if (STAGES == 2u) barrier();
        multiply_slice(stage);
        if (STAGES == 1u) barrier();
        stage ^= STAGES - 1u;
        STAGE(A)
        STAGE(B)
    } while (--slices > 0u);
    finish();
}
