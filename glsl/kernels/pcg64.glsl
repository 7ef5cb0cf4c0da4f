// NumPy's draws of type T from a PCG64 generator, in parallel. kernels/random/pcg64.py launches them.
//
// The generator's output is a sequence of units of BITS bits. An attempt starts at a unit, may consume the next
// few, and gives a value or is rejected. Where attempts can be rejected, MARK finds the units that give values,
// RANK counts them, and WRITE puts each value in its place.
layout(local_size_x = 256) in;

#define MARK 0
#define RANK 1
#define WRITE 2
#define PATCH 3

#define UNIFORM 0
#define INTEGER 1
#define NORMAL 2

// The jumps, then the ziggurat.
#define TABLES 0
// A header, the tails, each marking workgroup's count, then a mask and a count for each 32 units.
#define PLAN 1
#define OUTPUT 2
#define LAST_WORD 0u
#define DOUBT_WORD 1u
#define TAILS_WORD 2u

#define COUNT parameter(0)
#define MASKS_EACH parameter(1)
#define GROUPS parameter(2)
#define MAX_TAILS parameter(3)
#define GROUPS_AT (4u + 4u * MAX_TAILS)
#define MASKS_AT parameter(4)
#define pair(k) uvec2(parameter(k), parameter((k) + 1))
#define FIRST_STATE uvec4(pair(5), pair(7))
#define INCREMENT uvec4(pair(9), pair(11))
// A generator may hold back half of an output. That stands in for the first output's upper half.
#define SKIPPED (parameter(13) * (32u / BITS))
#define HELD_BACK parameter(14)
// A value is START + SPREAD * draw. For integers SPREAD is the greatest step from START.
#define START pair(15)
#define SPREAD pair(17)
#define THRESHOLD pair(19)

#define PER_OUTPUT (64u / BITS)
#define MAX_TAIL_TRIES 15u
#define real_f32(bits) from_bits_f32((bits).x)
#define real_f64(bits) from_bits_f64(bits)
#define ziggurat(column, layer) load64(TABLES, 4096u + 256u * (column) + (layer))
#define limit(layer) ziggurat(0u, layer)
#define width(layer) ziggurat(1u, layer)
#define height(layer) real_T(ziggurat(2u, layer))

// A jump multiplies the state by its first number, and adds the increment times its second.
#define jump(place, digit, half_) load128(TABLES, 2u * (256u * (place) + (digit)) + (half_))
#define jump_addend(place, digit) multiply_add_words4(jump(place, digit, 1u), INCREMENT, uvec4(0u))

uvec4 jumped(uvec4 state, uint steps) {
    for (uint place = 0u; steps != 0u; place++, steps >>= 8) {
        state = multiply_add_words4(jump(place, steps & 255u, 0u), state, jump_addend(place, steps & 255u));
    }
    return state;
}

uvec2 unit_of(uvec4 state, uint position) {
    uvec2 bits = pcg64_output(state);
    if (BITS == 64u) return bits;
    if (position < PER_OUTPUT && SKIPPED != 0u) bits.y = HELD_BACK;
    uint shift = position % PER_OUTPUT * BITS;
    return uvec2((shift < 32u ? bits.x : bits.y) >> (shift & 31u) & ~0u >> (32u - min(BITS, 32u)), 0u);
}

#define fraction_f32(unit) random_fraction_f32(uvec2(0u, (unit).x))
#define fraction_f64(unit) random_fraction_f64(unit)
#define magnitude(unit) (BITS == 64u ? words_right(unit, 9) & uvec2(~0u, 0xfffffu) : uvec2((unit).x >> 9, 0u))
#define top(number) (BITS == 64u ? (number).y : (number).x)
#define whole_f32(number) float((number).x)
#define whole_f64(number) cast_u64_f64(from_bits_u64(number))

// Lemire's method: a unit times the number of values has the value above, and below what decides rejection.
uvec4 scaled(uvec2 unit) {
    if (BITS == 64u) return words4_add(words_product(unit, SPREAD), uvec4(unit, 0u, 0u));
    uvec2 both = words_add(words_product32(unit.x, SPREAD.x), unit);
    return uvec4(both.x & ~0u >> (32u - min(BITS, 32u)), 0u, words_right(both, int(min(BITS, 32u))));
}

// The sum of `value` over the earlier invocations, and over all.
uint sum_before(uint value, out uint total) {
    uint before = 0u;
    total = value;
    [[unroll]] for (uint gap = 1u; gap < 256u; gap *= 2u) {
        uint other = exchange_u32(total, gap);
        if ((local_index() & gap) != 0u) before += other;
        total += other;
    }
    return before;
}

#define group_count(position) load32(PLAN, GROUPS_AT + (position) / (8192u * MASKS_EACH))
#define mask_and_count(position) load64(PLAN, MASKS_AT + (position) / 32u)
#define rank_in_group(entry, position) ((entry).y + uint(bitCount((entry).x & ~(~0u << ((position) & 31u)))))

#if KIND == MARK
#if DRAW == NORMAL
shared uint limits[256];

// NumPy's exp and log1p may round otherwise. Where that could decide, the host is told to draw instead.
bool exceeds(f64 a, f64 b, int bits) {
    f64 excess = minus_f64(a, b);
    if (less_f64(absolute_f64(excess), times_f64(a, two_to_f64(-bits)))) store32(PLAN, DOUBT_WORD, 1u);
    return !signbit_f64(excess);
}

#define unit_after(ahead) unit_of(jumped(state, (ahead) / PER_OUTPUT), first + (ahead))

// Marsaglia and Tsang's test outside a layer's rectangle. It gives the number of units that it used.
uint attempt(uvec4 state, uint first, uint at, bool keeps_tail, out bool accepted) {
    uvec2 unit = unit_after(at), size = magnitude(unit);
    uint layer = unit.x & 255u;
    accepted = true;
    if (words_less(size, limit(layer))) return 1u;
    if (layer != 0u) {
        f64 x = cast_T_f64(times_T(whole_T(size), real_T(width(layer))));
        T rise = minus_T(height(layer - 1u), height(layer));
        T y = plus_T(times_T(rise, fraction_T(unit_after(at + 1u))), height(layer));
        accepted = exceeds(exp_f64(times_f64(times_f64(x, constant_f64(-0.5)), x)), cast_T_f64(y), 47);
        return 2u;
    }
    T edge = shifted_T(real_T(width(255u)), PRECISION_T - 1);
    for (uint used = 3u; used <= 2u * MAX_TAIL_TRIES + 1u; used += 2u) {
        uvec2 across = unit_after(at + used - 2u);
        T x = over_T(log1p_T(opposite_T(fraction_T(across))), edge);
        T y = absolute_T(log1p_T(opposite_T(fraction_T(unit_after(at + used - 1u)))));
        if (!exceeds(cast_T_f64(times_T(x, x)), cast_T_f64(plus_T(y, y)), PRECISION_T - 5)) {
            uint slot = keeps_tail ? atomicAdd(word_at(PLAN, TAILS_WORD), 1u) : ~0u;
            if (slot < MAX_TAILS) store128(PLAN, 1u + slot, uvec4(first + at, unit.x >> 17 & 1u, across));
            return used;
        }
    }
    store32(PLAN, DOUBT_WORD, 1u);
    return 1u;
}
#endif

void main() {
    if (group_index() >= GROUPS) return;
    uint own = (group_index() * 256u + local_index()) * MASKS_EACH, from = own, count = 0u, total;
    #if DRAW == NORMAL
    limits[local_index()] = top(limit(local_index()));
    barrier();
    // Nearly every unit starts an attempt, so a reading begun 32 units early has fallen into step by `own`.
    // It has not with a chance of 1e-20.
    from = max(own, 1u) - 1u;
    #endif
    uvec4 state = jumped(FIRST_STATE, from * (32u / PER_OUTPUT)), multiplier = jump(0u, 1u, 0u);
    uint consumed = from == 0u ? SKIPPED : 0u;
    for (uint index = from; index < own + MASKS_EACH; index++) {
        uvec4 start = state;
        uint first = 32u * index, mask = ~0u << consumed, unsure = 0u;
        for (uint eight = 0u; eight < 32u; eight += 8u) {
            [[unroll]] for (uint k = 0u; k < 8u; k++) {
                uvec2 unit = unit_of(state, first + eight + k);
                #if DRAW == NORMAL
                if (top(magnitude(unit)) >= limits[unit.x & 255u]) unsure |= 1u << eight + k;
                #else
                if (words_less(scaled(unit).xy, THRESHOLD)) mask &= ~(1u << eight + k);
                #endif
                if ((k + 1u) % PER_OUTPUT == 0u) state = multiply_add_words4(multiplier, state, INCREMENT);
            }
        }
        consumed = 0u;
        #if DRAW == NORMAL
        while ((unsure &= mask) != 0u) {
            uint at = uint(findLSB(unsure));
            bool accepted;
            uint used = attempt(start, first, at, index >= own, accepted);
            mask &= ~((~(~0u << used) ^ uint(accepted)) << at);
            unsure &= unsure - 1u;
            consumed = max(at + used, 32u) - 32u;
        }
        #endif
        if (index >= own) {
            store64(PLAN, MASKS_AT + index, uvec2(mask, count));
            count += uint(bitCount(mask));
        }
    }
    uint before = sum_before(count, total);
    for (uint index = own; index < own + MASKS_EACH; index++) {
        store64(PLAN, MASKS_AT + index, load64(PLAN, MASKS_AT + index) + uvec2(0u, before));
    }
    if (local_index() == 0u) store32(PLAN, GROUPS_AT + group_index(), total);
}

#elif KIND == RANK
// One workgroup turns the counts into ranks, and finds the last unit that is needed. With no groups, it clears.
void main() {
    if (GROUPS == 0u && local_index() == 0u) store128(PLAN, 0u, uvec4(~0u, 0u, 0u, 0u));
    uint each = (GROUPS + 255u) / 256u, first = local_index() * each, stop = min(first + each, GROUPS);
    uint count = 0u, total;
    for (uint group = first; group < stop; group++) count += load32(PLAN, GROUPS_AT + group);
    uint rank = sum_before(count, total);
    for (uint group = first; group < stop; group++) {
        uint left = COUNT - 1u - rank;
        count = load32(PLAN, GROUPS_AT + group);
        store32(PLAN, GROUPS_AT + group, rank);
        if (rank < COUNT && left < count) {
            uint position = group * 8192u * MASKS_EACH;
            for (uint gap = 4096u * MASKS_EACH; gap > 0u; gap /= 2u) {
                uvec2 entry = mask_and_count(position + gap);
                if (rank_in_group(entry, position + gap) <= left) position += gap;
            }
            store32(PLAN, LAST_WORD, position);
        }
        rank += count;
    }
}

#elif KIND == WRITE
// An invocation takes units a workgroup apart, so that neighbours write neighbours.
shared uvec2 entries[256];
#if DRAW == NORMAL
shared T widths[256];
#endif

T value_of(uvec2 unit) {
    #if DRAW == INTEGER
    return cast_u64_T(from_bits_u64(words_add(START, scaled(unit).zw)));
    #else
    #if DRAW == NORMAL
    T x = flipped_T(times_T(whole_T(magnitude(unit)), widths[unit.x & 255u]), unit.x << 23);
    #else
    T x = fraction_T(unit);
    #endif
    return plus_T(real_T(START), times_T(real_T(SPREAD), x));
    #endif
}

void main() {
    if (group_index() >= GROUPS) return;
    uint first = group_index() * 8192u, position = first + local_index();
    #if DRAW == NORMAL
    widths[local_index()] = real_T(width(local_index()));
    #endif
    if (REJECTS) {
        entries[local_index()] = mask_and_count(first + 32u * local_index()) + uvec2(0u, group_count(first));
        barrier();
    }
    uvec4 state = jumped(FIRST_STATE, position / PER_OUTPUT);
    // A jump of 256 units.
    uint place = BITS / 64u, digit = BITS == 64u ? 1u : 4u * BITS;
    uvec4 multiplier = jump(place, digit, 0u), addend = jump_addend(place, digit);
    for (uint k = 0u; k < 32u; k++, position += 256u) {
        uvec2 entry = REJECTS ? entries[position / 32u % 256u] : uvec2(~0u);
        uint rank = REJECTS ? rank_in_group(entry, position) : position - SKIPPED;
        T value = value_of(unit_of(state, position));
        if (rank < COUNT && (entry.x >> (position & 31u) & 1u) != 0u) store_T(OUTPUT, rank, value);
        state = multiply_add_words4(multiplier, state, addend);
    }
}

#else
// Buffer 0 holds the values of the tails here, as the host computed them.
void main() {
    uint slot = group_index() * 256u + local_index();
    if (slot >= min(load32(PLAN, TAILS_WORD), MAX_TAILS)) return;
    uint position = load32(PLAN, 4u + 4u * slot);
    uvec2 entry = mask_and_count(position);
    uint rank = group_count(position) + rank_in_group(entry, position);
    if (rank < COUNT) store_T(OUTPUT, rank, load_T(0, slot));
}
#endif
