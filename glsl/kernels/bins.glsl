// One pass of integer atomics: row k of VALUES (type U, cast to T) goes into the bin that KEYS[k] (type V)
// names, and nowhere if there is no such bin. A cell is one column of one bin, and has STRIDE words. The
// pass combines TERM into WORDS of them from FIRST on; with CARRIES they are one long number.
// Where the cells fit in CAPACITY shared words, a workgroup first gathers its own totals there, in several
// copies so that its invocations seldom meet. With ANCHORED, long_sums.glsl may have done the work already.
layout(local_size_x = 256) in;

#define KEYS 0
#define VALUES 1
#define ANCHOR 2
#define TOTALS 3
// Keys alone are few bytes, so more of them are fetched at once.
#define ITEMS (CAPACITY != 0 && VALUED == 0 ? 8u : 4u)

// For TERM: a word that an earlier pass left in the cell.
#define earlier(word) load32(TOTALS, cell * STRIDE + (word))

#define total_word(k) word_at(TOTALS, cell * STRIDE + FIRST + (k))
#define COMBINE(word, term) { \
    uint carry = 0u; \
    [[unroll]] for (uint w = 0u; w < WORDS; w++) { \
        uint part = uaddCarry(term[w], carry, carry); \
        if (part != 0u) { \
            uint old = ATOMIC(word(w), part); \
            if (CARRIES && old + part < part) carry = 1u; \
        } \
    } \
}

#if CAPACITY
shared uint own[CAPACITY];
#define own_word(k) own[((k) * cells + cell) * copies + copy]
#endif

void main() {
    uint count = parameter(0), bins = parameter(1), width = WIDE ? parameter(2) : 1u;
    uint thread = gl_LocalInvocationID.x;
    uint start = group_index() * parameter(3);
    // From the end, most searches for a greatest number find that they have nothing to do.
    if (LOOKS_FIRST && start < count) start = (count - 1u) / parameter(3) * parameter(3) - start;
    uint stop = min(count, start + parameter(3));
    if (start >= count || (ANCHORED && load32(ANCHOR, parameter(10)) != 0u)) return;
    #if CAPACITY
    uint cells = bins * width, copies = parameter(4), copy = thread & copies - 1u;
    for (uint at = thread; at < WORDS * cells * copies; at += 256u) own[at] = 0u;
    barrier();
    #endif

    for (uint first = start + thread; first < stop; first += 256u * ITEMS) {
        uint keys[ITEMS], columns[ITEMS];
        T values[ITEMS];
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            uint at = min(first + 256u * k, stop - 1u), row = at / width;
            columns[k] = at - row * width;
            keys[k] = cast_V_u32(load_V(KEYS, parameter(5) + row * parameter(6)));
            #if VALUED
            values[k] = cast_U_T(load_U(VALUES, parameter(7) + row * parameter(8) + columns[k] * parameter(9)));
            #endif
        }
        uint found[ITEMS];
        UNROLLED(k, ITEMS) found[k] = LOOKS_FIRST ? load32(TOTALS, min(keys[k], bins - 1u)) : 0u;
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            uint number = first + 256u * k, cell = keys[k] * width + columns[k];
            if (number < stop && keys[k] < bins && found[k] <= number) {
                T x = values[k];
                uvec3 term = TERM;
                #if CAPACITY
                COMBINE(own_word, term)
                #else
                COMBINE(total_word, term)
                #endif
            }
        }
    }

    #if CAPACITY
    barrier();
    // Half of the copies are folded into the other half, until one is left.
    for (uint left = copies / 2u; left > 0u; left /= 2u) {
        for (uint at = thread; at < cells * left; at += 256u) {
            uint cell = at / left;
            uvec3 term = uvec3(0u);
            copy = at % left + left;
            [[unroll]] for (uint w = 0u; w < WORDS; w++) term[w] = own_word(w);
            copy -= left;
            COMBINE(own_word, term)
        }
        barrier();
    }
    copy = 0u;
    for (uint cell = thread; cell < cells; cell += 256u) {
        uvec3 term = uvec3(0u);
        [[unroll]] for (uint w = 0u; w < WORDS; w++) term[w] = own_word(w);
        COMBINE(total_word, term)
    }
    #endif
}
