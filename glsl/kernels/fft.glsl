// One pass of a Fourier transform of complex type T, whose parts are U. kernels/fft/passes.py plans the passes.
//
// A transform is a product of passes in Stockham's order, so that nothing is permuted afterwards. A pass sees
// it as COLUMNS interleaved lines, and a workgroup transforms a few lines. SPAN is the product of the lengths
// of the earlier passes. The transform is always the forward one: to invert, conjugate before and after.

#define INPUT 0
#define ROOTS 1
#define BEFORE 2
#define AFTER 3
#define OUTPUT 4

// Both arrays are (outer, position, inner), and the output is dense.
#define LINE_COUNT parameter(0)
#define INNER parameter(1)
#define COLUMNS parameter(2)
#define SPAN parameter(3)
#define WHOLE parameter(4)
// Input past this position is zero, and output past that one is dropped.
#define AVAILABLE parameter(5)
#define WANTED parameter(6)
// Sign bits, set to conjugate.
#define INPUT_SIGN parameter(7)
#define OUTPUT_SIGN parameter(8)
#define OFFSET parameter(9)
#define OUTER_STEP parameter(10)
#define STEP parameter(11)
#define INNER_STEP parameter(12)
#define real_f32(k) from_bits_f32(parameter(k))
#define real_f64(k) from_bits_f64(uvec2(parameter(k), parameter((k) + 1)))
#define SCALE real_U(13)
// A quarter turn over the order of the roots: those between passes, and those that fold a real transform.
#define PASS_ANGLE real_U(15)
#define FOLD_ANGLE real_U(17)

// What the elements of an array are, for SOURCE and SINK.
#define COMPLEX 0
#define REAL 1
#define PAIRS 2   // reals, two to an element
#define HALF 3    // half of a Hermitian spectrum
#define FOLDED 4  // half of the Hermitian spectrum of twice as many reals

#if KIND == 0
#define SOURCE parameter(19)
#define SINK parameter(20)
#define MULTIPLIES_BEFORE (parameter(21) != 0u)
#define MULTIPLIES_AFTER (parameter(22) != 0u)
#define TWIDDLES (SPAN > 1u)
#define PADS true
#define TRUNCATES true
#endif

#define NOTHING T(ZERO_U, ZERO_U)

// Nothing writes these buffers meanwhile, and a driver that is told so may cache them and load early.
#if ADDRESSES
layout(buffer_reference, std430, buffer_reference_align = 4) readonly restrict buffer Fixed32 { uint bits; };
layout(buffer_reference, std430, buffer_reference_align = 8) readonly restrict buffer Fixed64 { uvec2 bits; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly restrict buffer Fixed128 { uvec4 bits; };
#define read_f32(b, i) from_bits_f32(Fixed32(address_of(b, i, 4u)).bits)
#define read_f64(b, i) from_bits_f64(Fixed64(address_of(b, i, 8u)).bits)
#define read_c64(b, i) from_bits_c64(Fixed64(address_of(b, i, 8u)).bits)
#define read_c128(b, i) from_bits_c128(Fixed128(address_of(b, i, 16u)).bits)
#else
#define read_U load_U
#define read_T load_T
#endif

U either(U a, U b, bool second) { return second ? b : a; }

T product(T a, T b) {
    return T(mad_U(a.re, b.re, opposite_U(times_U(a.im, b.im))), mad_U(a.re, b.im, times_U(a.im, b.re)));
}

// exp(-2 pi i turn / order), for turn < order. A table this long would cost more to read.
T root(uint turn, uint order, U angle) {
    int quadrant = int(float(turn) * (4.0 / float(order)) + 0.5);
    U r = times_U(cast_i32_U(int(4u * turn - uint(quadrant) * order)), angle), z = times_U(r, r);
    U sine = mad_U(times_U(r, z), sin_polynomial_U(z), r), cosine = mad_U(z, cos_polynomial_U(z), ONE_U);
    return T(in_quadrant_U(sine, cosine, quadrant + 1), in_quadrant_U(sine, cosine, quadrant + 2));
}

// From elements k and WHOLE - k of the spectrum of pairs to twice element k of that of the reals, or back.
T fold(T a, T b, uint k, bool back) {
    T w = root(k, 2u * WHOLE, FOLD_ANGLE);
    T odd = product(T(minus_U(a.re, b.re), plus_U(a.im, b.im)), T(w.im, back ? w.re : opposite_U(w.re)));
    return T(plus_U(plus_U(a.re, b.re), odd.re), plus_U(minus_U(a.im, b.im), odd.im));
}

struct Line { bool exists; uint column; uint phase; uint source; uint first; uint sink; };

Line locate(uint index, uint size) {
    Line line;
    line.exists = index < LINE_COUNT;
    index = min(index, LINE_COUNT - 1u);
    uint inner = index % INNER, outer = index / INNER / COLUMNS;
    line.column = index / INNER % COLUMNS;
    line.phase = TWIDDLES ? line.column % SPAN : 0u;
    line.source = OFFSET + outer * OUTER_STEP + inner * INNER_STEP;
    line.first = (line.column - line.phase) * size + line.phase;
    line.sink = outer * WANTED * INNER + inner;
    return line;
}

// These do not branch, so that an invocation's loads are all under way at once.
U real_at(Line line, uint at) {
    U x = read_U(INPUT, line.source + (PADS ? min(at, AVAILABLE - 1u) : at) * STEP);
    return either(x, ZERO_U, PADS && at >= AVAILABLE);
}

T complex_at(Line line, uint at) {
    T z = read_T(INPUT, line.source + (PADS ? min(at, AVAILABLE - 1u) : at) * STEP);
    return T(either(z.re, ZERO_U, PADS && at >= AVAILABLE), either(z.im, ZERO_U, PADS && at >= AVAILABLE));
}

T fetch(Line line, uint k) {
    uint at = line.column + k * COLUMNS;
    T z = NOTHING;
    if (SOURCE == COMPLEX) {
        z = complex_at(line, at);
    } else if (SOURCE == REAL) {
        z.re = real_at(line, at);
    } else if (SOURCE == HALF) {
        bool mirrored = 2u * at > WHOLE && at < WHOLE;
        z = complex_at(line, mirrored ? WHOLE - at : at);
        z.im = either(flipped_U(z.im, uint(mirrored) << 31), ZERO_U, at == 0u || 2u * at == WHOLE);
    }
    #if KIND != 0
    if (SOURCE == PAIRS) z = T(real_at(line, 2u * at), real_at(line, 2u * at + 1u));
    if (SOURCE == FOLDED) {
        T a = complex_at(line, at), b = complex_at(line, WHOLE - at);
        z = fold(T(a.re, either(a.im, ZERO_U, at == 0u)), T(b.re, either(b.im, ZERO_U, at == 0u)), at, true);
    }
    #endif
    if (MULTIPLIES_BEFORE) z = product(z, read_T(BEFORE, min(at, WHOLE - 1u)));
    return T(z.re, flipped_U(z.im, INPUT_SIGN));
}

T twiddled(Line line, uint k, uint size, T z) {
    return TWIDDLES ? product(z, root(k * line.phase, SPAN * size, PASS_ANGLE)) : z;
}

void put(Line line, uint at, T z) {
    if (TRUNCATES && at >= WANTED) return;
    // Adding zero keeps conjugation from making zeros negative.
    z = T(times_U(z.re, SCALE), mad_U(z.im, flipped_U(SCALE, OUTPUT_SIGN), zero_U()));
    if (MULTIPLIES_AFTER) z = product(z, read_T(AFTER, at));
    if (SINK == HALF && (at == 0u || 2u * at == WHOLE)) z.im = ZERO_U;
    if (SINK == FOLDED && (at == 0u || at == WHOLE)) z.im = ZERO_U;
    if (SINK == REAL) {
        store_U(OUTPUT, line.sink + at * INNER, z.re);
    } else if (SINK == PAIRS) {
        store_U(OUTPUT, line.sink + 2u * at * INNER, z.re);
        store_U(OUTPUT, line.sink + (2u * at + 1u) * INNER, z.im);
    } else {
        store_T(OUTPUT, line.sink + at * INNER, z);
    }
}

#if KIND == 0
// Any length, a prime factor at a time, with each element summed on its own. It compiles once and is small.
layout(local_size_x = 256) in;

#define LENGTH parameter(23)
#define LINES parameter(24)
#define EACH_ELEMENT for (uint e = gl_LocalInvocationID.x; e < LINES * LENGTH; e += 256u)

shared T tile[2u * CAPACITY];

void main() {
    uint first = group_index() * LINES, from = 0u;
    EACH_ELEMENT {
        Line line = locate(first + e % LINES, LENGTH);
        tile[e] = twiddled(line, e / LINES, LENGTH, fetch(line, e / LINES));
    }
    barrier();
    for (uint span = 1u, radix = 2u; span < LENGTH; span *= radix) {
        while (LENGTH / span % radix != 0u) radix++;
        uint order = span * radix, gap = LENGTH / radix * LINES, spacing = LENGTH / order;
        EACH_ELEMENT {
            uint k = e / LINES, at = from + (k / order * span + k % span) * LINES + e % LINES;
            T total = tile[at];
            for (uint j = 1u; j < radix; j++) {
                total = multiply_add_T(tile[at + j * gap], read_T(ROOTS, j * k % order * spacing), total);
            }
            tile[CAPACITY - from + e] = total;
        }
        from = CAPACITY - from;
        barrier();
    }
    EACH_ELEMENT {
        Line line = locate(first + e % LINES, LENGTH);
        if (line.exists) put(line, line.first + e / LINES * SPAN, tile[from + e]);
    }
}

#elif KIND == 1
// One length. A team of invocations holds a line in registers, and between stages trades it through shared
// memory: the real parts and then the imaginary ones, so that twice as much fits.
layout(local_size_x = TEAM * LINES) in;

shared U tile[LINES * PITCH];
uint slot, member;

// Neighbouring invocations take neighbours in memory, whether those are across the lines or along one.
void arrange(bool across) {
    slot = across ? gl_LocalInvocationID.x % LINES : gl_LocalInvocationID.x / TEAM;
    member = across ? gl_LocalInvocationID.x / LINES : gl_LocalInvocationID.x % TEAM;
}

// ELEMENTS are variables and not an array, which NVIDIA's compiler may leave in memory. So a stage has a macro
// `each(DO)` that gives DO every variable, as element `j` of the member's butterfly `i`. A member with no
// butterfly left in the last round repeats another's, and stores nothing.
#define OWNS ((i + 1u) * TEAM <= LENGTH / radix || member + i * TEAM < LENGTH / radix)
#define BUTTERFLY (OWNS ? member + i * TEAM : LENGTH / radix - 1u)
#define POSITION (BUTTERFLY + j * (LENGTH / radix))

// Each run of elements that a stage has combined is followed by `pad` unused ones, to spread them over the banks.
#define WRITTEN tile[slot * PITCH + BUTTERFLY / span * (span * radix + pad) + BUTTERFLY % span + j * span]
#define READ tile[slot * PITCH + BUTTERFLY + BUTTERFLY / span * pad + j * (LENGTH / radix / span * (span + pad))]
#define MIRRORED tile[slot * PITCH + (POSITION == 0u ? 0u : LENGTH - POSITION)]

#define FETCH(z) z = fetch(line, POSITION);
#define TWIDDLE_PASS(z) z = twiddled(line, POSITION, LENGTH, z);
#define WRITE_RE(z) if (OWNS) WRITTEN = z.re;
#define WRITE_IM(z) if (OWNS) WRITTEN = z.im;
#define READ_RE(z) z.re = READ;
#define READ_IM(z) z.im = READ;
#define TWIDDLE_STAGE(z) if (j > 0u) z = product(z, read_T(ROOTS, j * span + BUTTERFLY % span));
#define MIRROR_RE(z) mirror_##z.re = MIRRORED;
#define UNFOLD(z) z = fold(z, T(mirror_##z.re, MIRRORED), POSITION, false);
#define PUT(z) if (OWNS) put(line, line.first + POSITION * SPAN, z);

#define SCATTER(each, DO, length_before) { \
    const uint span = length_before; \
    arrange(span == 1u ? ACROSS_INPUT : ACROSS_OUTPUT); \
    each(DO) \
    barrier(); \
    arrange(ACROSS_OUTPUT); \
}

// A stage starts from transforms of `length`, which the last one made from those of `length_before`.
#define STAGE(last, length_before, padding, each, length, transform) { \
    const uint pad = padding, span = length; \
    if (length_before > 1u) barrier(); \
    SCATTER(last, WRITE_RE, length_before) \
    each(READ_RE) \
    barrier(); \
    SCATTER(last, WRITE_IM, length_before) \
    each(READ_IM) \
    each(TWIDDLE_STAGE) \
    transform \
}

void main() {
    T ELEMENTS;
    arrange(ACROSS_INPUT);
    Line line = locate(group_index() * LINES + slot, LENGTH);
    EACH_FIRST(FETCH)
    EACH_FIRST(TWIDDLE_PASS)
    STAGES
    if (ACROSS_INPUT != ACROSS_OUTPUT) line = locate(group_index() * LINES + slot, LENGTH);

    #if SINK == FOLDED
    const uint pad = 0u;
    barrier();
    SCATTER(EACH_LAST, WRITE_RE, LENGTH / LAST)
    EACH_LAST(MIRROR_RE)
    barrier();
    SCATTER(EACH_LAST, WRITE_IM, LENGTH / LAST)
    if (member == 0u && line.exists) put(line, LENGTH, T(times_U(TWO_U, minus_U(z0.re, z0.im)), ZERO_U));
    EACH_LAST(UNFOLD)
    #endif
    if (!line.exists) return;
    EACH_LAST(PUT)
}

#else
// The end of a real transform of several passes: a line is two elements that mirror each other.
layout(local_size_x = 256) in;

void main() {
    Line line = locate(group_index() * 256u + gl_LocalInvocationID.x, 1u);
    uint k = line.column;
    if (!line.exists) return;
    T a = complex_at(line, k), b = complex_at(line, k == 0u ? 0u : WHOLE - k);
    put(line, k, fold(a, b, k, false));
    if (2u * k != WHOLE) put(line, WHOLE - k, fold(b, a, WHOLE - k, false));
}
#endif
