// The start of each scan kernel. The source, of type U, is dense, with the axes (planes, n, columns), and its middle
// axis is cut into parts. A kernel stores the RUNNING totals in type T, or each part's total as a V, or, where one part
// is LAST, a whole product. V is T, or for a PRODUCT that of glsl/lib/running.glsl. No identity is combined in,
// so -0 stays -0.
//
// Rounding is monotone. So the total at the end of each run of ITEMS terms is nested from the right, as in
// a + (b + (c + run)), where each carry is exactly the carry before it joined with all that was nested inside that.
// A run of zeros then leaves it alone, and one of a single sign moves it only that way. The totals inside a run
// go on from the end of the run before, and are then made to SETTLE with its own end.
layout(local_size_x = 256) in;

#define SOURCE 0
#define CARRIES 1
#define RESULT 2

#define PLANES parameter(0)
#define LENGTH parameter(1)
#define COLUMNS parameter(2)
#define PARTS parameter(3)
#define PART_LENGTH parameter(4)
#define SOURCE_OFFSET parameter(5)
#define CARRIES_OFFSET parameter(6)
#define CARRIED_PARTS parameter(7)
#define LEVELS parameter(8)
#define LEVEL_SHIFT parameter(9)
#define own_parameter(k) parameter(10 + (k))

#define load_term(i) cast_U_T(load_U(SOURCE, SOURCE_OFFSET + (i)))

T terms[ITEMS];
T totals[ITEMS];

#if PRODUCT
#define JOIN(a, b) join_products_T(a, b, RANGE)
#define VALUE(total) value_of_product_T(total, RANGE)
#define NO_TERMS V(cast_u32_T(1u), 0, 0, 0)
// NEST gives the digits and the exponent of JOIN, ALONE, for less. Every 32 products need a TIDY.
#define ALONE(total) V(total.digits, total.exponent, 0, 0)
#define NEST(a, b) V(multiply_T(a.digits, b.digits), a.exponent + b.exponent, 0, 0)
#define TIDY tidy_product_T

V total_of_run(uint count) {
    T one = cast_u32_T(1u), product;
    if (count < ITEMS) {
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) if (k >= count) terms[k] = one;
    }
    uint least = factor_word_T(one), greatest = least;
    [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
        totals[k] = product = k == 0u ? terms[k] : multiply_T(product, terms[k]);
        least = min(least, factor_word_T(product));
        greatest = max(greatest, factor_word_T(product));
    }
    bool has_zero = false;
    if (least == 0u) {
        least = factor_word_T(one);
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            has_zero = has_zero || factor_word_T(terms[k]) == 0u;
            if (!has_zero) least = min(least, factor_word_T(totals[k]));
        }
    }
    V total = V(product, 0, level_of_word_T(least), level_of_word_T(greatest));
    int floor_level = total.high - (RANGE.y - RANGE.x);
    // Most runs stay in range by themselves.
    if (is_normal_word_T(least) && is_normal_word_T(greatest) && total.low >= floor_level) {
        total.digits = digits_of_T(product, total.exponent);
        if (has_zero) total.low = floor_level;
        return total;
    }
    total = NO_TERMS;
    // Turning the terms round keeps them in registers, with one copy of this code.
    [[dont_unroll]] for (uint turn = 0u; turn < ITEMS; turn++) {
        T term = terms[0];
        total = JOIN(total, single_product_T(term, RANGE));
        [[unroll]] for (uint k = 1u; k < ITEMS; k++) terms[k - 1u] = terms[k];
        terms[ITEMS - 1u] = term;
    }
    return total;
}
#else
#define JOIN COMBINE
#define NEST COMBINE
#define NO_TERMS cast_u32_T(0u)
#define VALUE(total) (total)
#define ALONE VALUE
#define TIDY VALUE

V total_of_run(uint count) {
    // A long run is nested in two halves, which rounds less.
    const uint middle = ITEMS > 8u ? ITEMS / 2u : ITEMS;
    [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
        totals[k] = k == 0u || k == middle ? terms[k] : COMBINE(totals[max(k, 1u) - 1u], terms[k]);
    }
    [[unroll]] for (uint k = middle; k < ITEMS; k++) totals[k] = COMBINE(totals[middle - 1u], totals[k]);
    return totals[ITEMS - 1u];
}
#endif

// Follows `total_of_run`. The first run of an axis has nothing `before` it, and the last need not meet `after`.
void fill_run(T before, T after, bool is_first, bool is_last) {
    T earlier = before;
    [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
        #if PRODUCT
        T joined = COMBINE(before, terms[k]);
        totals[k] = before = is_first && k == 0u ? terms[k] : joined;
        #else
        T joined = COMBINE(before, totals[k]);
        if (!is_first) totals[k] = joined;
        #endif
    }
    #if PRODUCT
    // A subnormal `before` has lost digits, so rounding up could outlast a product that goes in order.
    bool ends_here = factor_word_T(earlier) != 0u && (factor_word_T(after) == 0u || isnan_T(after));
    if (ends_here && !is_first && isfinite_T(earlier)) {
        bool is_gone = false;
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            is_gone = is_gone || underflows_T(earlier, terms[k], RANGE);
            if (is_gone) totals[k] = multiply_T(underflow_factor_T(earlier), terms[k]);
            earlier = totals[k];
        }
    }
    #endif
    #ifdef SETTLE
    if (is_last) return;
    totals[ITEMS - 1u] = after;
    [[unroll]] for (uint k = ITEMS - 1u; k > 0u; k--) {
        T settled = SETTLE(totals[k - 1u], totals[k], terms[k]);
        if (to_bits_T(settled) == to_bits_T(totals[k - 1u]) || k == 1u && is_first) break;
        totals[k - 1u] = settled;
    }
    #endif
}

// Nests a total inside the carries of its part; see scan_carries.glsl. If `is_empty`, gives the carries alone.
V carried(V total, bool is_empty, bool with_levels, uint plane, uint part, uint column) {
    uint base = CARRIES_OFFSET, count = CARRIED_PARTS, mask = (1u << LEVEL_SHIFT) - 1u;
    for (uint level = 0u; level < LEVELS; level++) {
        if ((part & mask) != 0u) {
            V carry = load_V(CARRIES, base + (plane * count + part - 1u) * COLUMNS + column);
            V joined = with_levels ? JOIN(carry, total) : NEST(carry, total);
            total = is_empty ? carry : joined;
            is_empty = false;
        }
        base += PLANES * count * COLUMNS;
        count = (count + mask) >> LEVEL_SHIFT;
        part >>= LEVEL_SHIFT;
    }
    return total;
}

#if LAST
#define store_total(at, total) store_T(RESULT, at, times_product_T(INITIAL, total, RANGE))
#elif RUNNING
#define store_total(at, total)
#else
#define store_total(at, total) store_V(RESULT, at, total)
#endif
