// One pass of a Fourier transform of complex type T, whose parts are U. kernels/fft.py plans the passes.
//
// A transform is a product of passes in Stockham's order, so that nothing is permuted afterwards. A pass sees
// it as COLUMNS interleaved lines, and a workgroup transforms a few lines. SPAN is the product of the lengths
// of the earlier passes. The transform is always the forward one: to invert, exchange the real and imaginary
// parts before and after.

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
#define SWAPS_INPUT (parameter(7) != 0u)
#define SWAPS_OUTPUT (parameter(8) != 0u)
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
#endif

#define NOTHING T(ZERO_U, ZERO_U)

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
    U x = load_U(INPUT, line.source + min(at, AVAILABLE - 1u) * STEP);
    return at < AVAILABLE ? x : ZERO_U;
}

T complex_at(Line line, uint at) {
    T z = load_T(INPUT, line.source + min(at, AVAILABLE - 1u) * STEP);
    return T(at < AVAILABLE ? z.re : ZERO_U, at < AVAILABLE ? z.im : ZERO_U);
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
        z.im = at == 0u || 2u * at == WHOLE ? ZERO_U : negated_if_U(z.im, mirrored);
    }
    #if KIND != 0
    if (SOURCE == PAIRS) z = T(real_at(line, 2u * at), real_at(line, 2u * at + 1u));
    if (SOURCE == FOLDED) {
        T a = complex_at(line, at), b = complex_at(line, WHOLE - at);
        z = fold(T(a.re, at == 0u ? ZERO_U : a.im), T(b.re, at == 0u ? ZERO_U : b.im), at, true);
    }
    #endif
    if (MULTIPLIES_BEFORE) z = product(z, load_T(BEFORE, min(at, WHOLE - 1u)));
    return T(SWAPS_INPUT ? z.im : z.re, SWAPS_INPUT ? z.re : z.im);
}

T twiddled(Line line, uint k, uint size, T z) {
    return TWIDDLES ? product(z, root(k * line.phase, SPAN * size, PASS_ANGLE)) : z;
}

void put(Line line, uint at, T z) {
    if (!line.exists || (SINK == PAIRS ? 2u * at : at) >= WANTED) return;
    z = T(times_U(SWAPS_OUTPUT ? z.im : z.re, SCALE), times_U(SWAPS_OUTPUT ? z.re : z.im, SCALE));
    if (MULTIPLIES_AFTER) z = product(z, load_T(AFTER, at));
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
                total = multiply_add_T(tile[at + j * gap], load_T(ROOTS, j * k % order * spacing), total);
            }
            tile[CAPACITY - from + e] = total;
        }
        from = CAPACITY - from;
        barrier();
    }
    EACH_ELEMENT {
        Line line = locate(first + e % LINES, LENGTH);
        put(line, line.first + e / LINES * SPAN, tile[from + e]);
    }
}

#elif KIND == 1
// One length. A team of invocations holds a line in registers, and between stages trades it through shared
// memory: the real parts and then the imaginary ones, so that twice as much fits.
layout(local_size_x = TEAM * LINES) in;

shared U tile[LINES * PITCH];
U re[ELEMENTS], im[ELEMENTS];
uint slot, member;

// Neighbouring invocations take neighbours in memory, whether those are across the lines or along one.
void arrange(bool across) {
    slot = across ? gl_LocalInvocationID.x % LINES : gl_LocalInvocationID.x / TEAM;
    member = across ? gl_LocalInvocationID.x / LINES : gl_LocalInvocationID.x % TEAM;
}

// A member with no butterfly left in the last round repeats another's, and stores nothing.
#define EACH_BUTTERFLY(radix) [[unroll]] for (uint i = 0u; i < (LENGTH / radix + TEAM - 1u) / TEAM; i++)
#define EACH(radix) EACH_BUTTERFLY(radix) [[unroll]] for (uint j = 0u; j < radix; j++)
#define owns(radix) ((i + 1u) * TEAM <= LENGTH / radix || member + i * TEAM < LENGTH / radix)
#define butterfly(radix) (owns(radix) ? member + i * TEAM : LENGTH / radix - 1u)
#define position(radix) (butterfly(radix) + j * (LENGTH / radix))
#define held(radix) T(re[i * radix + j], im[i * radix + j])
#define hold(radix, value) { T z = value; re[i * radix + j] = z.re; im[i * radix + j] = z.im; }

// Each run of `span * radix` elements is followed by `pad` unused ones, which spreads them over the banks.
#define SCATTER(part, radix, span, pad) \
    arrange(span == 1u ? ACROSS_INPUT : ACROSS_OUTPUT); \
    EACH(radix) if (owns(radix)) { \
        uint b = butterfly(radix); \
        tile[slot * PITCH + b / span * (span * radix + pad) + b % span + j * span] = part[i * radix + j]; \
    } \
    barrier(); \
    arrange(ACROSS_OUTPUT);

#define TRADE(part, last, span, pad, radix) \
    SCATTER(part, last, span, pad) \
    EACH(radix) { \
        uint b = butterfly(radix), run = span * last; \
        part[i * radix + j] = tile[slot * PITCH + b + b / run * pad + j * (LENGTH / radix / run * (run + pad))]; \
    }

// The stage after one of radix `last`, which came after `span`.
#define STAGE(last, span, pad, radix, transform) \
    if (span > 1u) barrier(); \
    TRADE(re, last, span, pad, radix) \
    barrier(); \
    TRADE(im, last, span, pad, radix) \
    EACH(radix) if (j > 0u) { \
        hold(radix, product(held(radix), load_T(ROOTS, j * span * last + butterfly(radix) % (span * last)))) \
    } \
    EACH_BUTTERFLY(radix) transform(i * radix)

void main() {
    arrange(ACROSS_INPUT);
    Line line = locate(group_index() * LINES + slot, LENGTH);
    EACH(FIRST) hold(FIRST, fetch(line, position(FIRST)))
    EACH(FIRST) hold(FIRST, twiddled(line, position(FIRST), LENGTH, held(FIRST)))
    EACH_BUTTERFLY(FIRST) FIRST_TRANSFORM(i * FIRST)
    STAGES
    if (ACROSS_INPUT != ACROSS_OUTPUT) line = locate(group_index() * LINES + slot, LENGTH);

    #if SINK == FOLDED
    #define opposite_element tile[slot * PITCH + (position(LAST) == 0u ? 0u : LENGTH - position(LAST))]
    U others[ELEMENTS];
    barrier();
    SCATTER(re, LAST, (LENGTH / LAST), 0u)
    EACH(LAST) others[i * LAST + j] = opposite_element;
    barrier();
    SCATTER(im, LAST, (LENGTH / LAST), 0u)
    if (member == 0u) put(line, LENGTH, T(times_U(TWO_U, minus_U(re[0], im[0])), ZERO_U));
    EACH(LAST) hold(LAST, fold(held(LAST), T(others[i * LAST + j], opposite_element), position(LAST), false))
    #endif
    EACH(LAST) if (owns(LAST)) put(line, line.first + position(LAST) * SPAN, held(LAST));
}

#else
// The end of a real transform of several passes: a line is two elements that mirror each other.
layout(local_size_x = 256) in;

void main() {
    Line line = locate(group_index() * 256u + gl_LocalInvocationID.x, 1u);
    uint k = line.column;
    T a = complex_at(line, k), b = complex_at(line, k == 0u ? 0u : WHOLE - k);
    put(line, k, fold(a, b, k, false));
    if (2u * k != WHOLE) put(line, WHOLE - k, fold(b, a, WHOLE - k, false));
}
#endif
