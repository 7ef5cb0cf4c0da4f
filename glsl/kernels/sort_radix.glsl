// The steps of a stable radix sort of each row. A pass counts the digits and then, after sort_offsets, moves
// the elements. A row is cut into tiles, and a span is a run of tiles that one workgroup counts.
// With PIVOTS, an element's digit is its place among its row's pivots, and the one pass partitions the row.
//
// A sort of wide keys may be COARSE. It maps them, in order, to evened keys that are spread about evenly, by a
// table from sort_cells. It passes over only as many of their digits as tell most elements apart, and leaves the
// rest to sort_refine. A full sort is launched after it, and returns at once unless that could not finish.
layout(local_size_x = 256) in;

#define SOURCE 0
#define GUIDE 1  // the pivots, the cells, or the bits in which keys differ
#define SPARE 2  // two halves, which passes write in turn
#define TILE_COUNTS 3  // for each tile and digit, how many the earlier tiles of the span have
#define SPAN_COUNTS 4
#define FLAGS 5  // whether this pass is needed, the full sort is, the coarse one is; the bits that keys share
#define KNOWN_DIGITS 6  // a byte for each element, as the invocations of a tile hold them
#define SPARE_INDICES 7
#define RESULT 8

#define RADIX (1u << DIGIT_BITS)
#define TILE (256u * ITEMS)
#define DIGIT_WORDS ((ITEMS + 3u) / 4u)
#define digit_word(tile, k) (((row * tiles + (tile)) * DIGIT_WORDS + (k)) * 256u + thread)
// A team of 32 invocations takes a run of the tile, 32 elements at a time.
#define first_of(tile) ((tile) * TILE + thread / 32u * 32u * ITEMS + thread % 32u)
#define rows parameter(0)
#define n parameter(1)
#define tiles parameter(5)
#define span_tiles parameter(6)
#define spans parameter(7)
#define scanned (parameter(8) != 0u)
#define follows_coarse (parameter(11) != 0u)
#define pass parameter(12)
#define is_first (pass == 0u)

bool is_last;
uint shift, shared_bits, first_cell, read_half, written_half;

#if STEP == 0 && PIVOTS
U pivots[PIVOTS];
#endif

// Returns whether this pass is needed. A digit that all keys share needs none.
bool prepare(uint row) {
    uint digits = ~0u >> (32u - DIGITS);
    #if COARSE
    uvec4 flags = load128(FLAGS, 0u);
    if (flags.z == 0u) return false;
    digits <<= 32u / DIGIT_BITS - DIGITS;
    shared_bits = flags.w;
    first_cell = row << CELL_BITS;
    #elif SKIPS
    digits = max(differing_digits(load64(GUIDE, parameter(9)), DIGIT_BITS), 1u);
    #endif
    #if STEP == 0 && PIVOTS
    [[unroll]] for (uint k = 0u; k < PIVOTS; k++) {
        U bits = LOAD(GUIDE, parameter(9) + row * parameter(10) + min(k, parameter(10) - 1u));
        pivots[k] = sort_key_T(bits);
    }
    #endif
    if (follows_coarse && load32(FLAGS, 1u) == 0u) return false;
    for (uint p = 0u; p < pass; p++) digits &= digits - 1u;
    shift = findLSB(digits) * DIGIT_BITS;
    is_last = bitCount(digits) == 1 && COARSE == 0;
    written_half = (pass % 2u * rows + row) * n;
    read_half = ((pass + 1u) % 2u * rows + row) * n;
    return digits != 0u;
}

// Places past the end of the row repeat its last element.
#define FETCH(bits, row, first, gap) \
    if (is_first) { \
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) { \
            bits[i] = LOAD(SOURCE, parameter(2) + row * parameter(3) + min(first + gap * i, n - 1u) * parameter(4)); \
        } \
    } else { \
        [[unroll]] for (uint i = 0u; i < ITEMS; i++) bits[i] = LOAD_WORDS(SPARE, read_half + min(first + gap * i, n - 1u)); \
    }

#if STEP == 0

uint digit_of(U bits) {
    U key = sort_key_T(bits);
    #if PIVOTS
    uint digit = 0u;
    [[unroll]] for (uint k = 0u; k < PIVOTS; k++) {
        digit += uint(key_less_U(pivots[k], key)) + uint(!key_less_U(key, pivots[k]));
    }
    return digit;
    #elif COARSE
    uvec2 cell = key_cell(top_key_U(key), shared_bits);
    return (evened_key(cell, load64(GUIDE, first_cell + cell.y)) >> shift) % RADIX;
    #else
    return key_bits_U(key, shift) % RADIX;
    #endif
}

shared uint counts[RADIX];

void main() {
    uint row = group_index() / spans, span = group_index() % spans, thread = local_index();
    if (row >= rows) return;
    bool is_needed = prepare(row);
    if (group_index() == 0u && thread == 0u) store32(FLAGS, 0u, uint(is_needed));
    if (!is_needed) return;
    if (thread < RADIX) counts[thread] = 0u;
    for (uint tile = span * span_tiles; tile < min(tiles, (span + 1u) * span_tiles); tile++) {
        uint first = first_of(tile), digits[ITEMS], words[DIGIT_WORDS];
        U bits[ITEMS];
        FETCH(bits, row, first, 32u)
        UNROLLED(i, ITEMS) digits[i] = digit_of(bits[i]);
        UNROLLED(k, DIGIT_WORDS) words[k] = 0u;
        UNROLLED(i, ITEMS) words[i / 4u] |= (first + 32u * i < n ? digits[i] : RADIX - 1u) << i % 4u * 8u;
        UNROLLED(k, DIGIT_WORDS) store32(KNOWN_DIGITS, digit_word(tile, k), words[k]);
        if (thread < RADIX) store32(TILE_COUNTS, (row * tiles + tile) * RADIX + thread, counts[thread]);
        barrier();
        UNROLLED(i, ITEMS) if (first + 32u * i < n) atomicAdd(counts[digits[i]], 1u);
        barrier();
    }
    if (thread < RADIX) store32(SPAN_COUNTS, group_index() * RADIX + thread, counts[thread]);
}

#else

shared uint counts[8][RADIX];
shared uint targets[RADIX];
shared U ordered[TILE];
shared uint spots[TILE];

#if SUBGROUP_SIZE != 32
shared uint holders[8][RADIX];
#endif

// How many earlier elements of the team's run have this digit. The last lane that has it updates the count.
uint rank_in_team(uint digit, uint team, uint lane) {
    #if SUBGROUP_SIZE == 32
    uint peers = ~0u, before = 0u;
    [[unroll]] for (uint b = 0u; b < DIGIT_BITS; b++) {
        bool set = (digit & 1u << b) != 0u;
        uint votes = subgroupBallot(set).x;
        peers &= set ? votes : ~votes;
    }
    if (peers >> lane == 1u) before = atomicAdd(counts[team][digit], bitCount(peers));
    before = subgroupShuffle(before, findMSB(peers));
    #else
    atomicOr(holders[team][digit], 1u << lane);
    barrier();
    uint peers = holders[team][digit], before = counts[team][digit];
    barrier();
    if (peers >> lane == 1u) {
        counts[team][digit] = before + bitCount(peers);
        holders[team][digit] = 0u;
    }
    barrier();
    #endif
    return before + bitCount(peers & ((1u << lane) - 1u));
}

// How many of this digit the row has before a span, and in all.
uvec2 counted(uint row, uint span, uint digit) {
    uint base = row * spans * RADIX + digit;
    uvec2 sums = uvec2(0u);
    if (scanned) {
        if (span > 0u) sums.x = load32(SPAN_COUNTS, base + (span - 1u) * RADIX);
        sums.y = load32(SPAN_COUNTS, base + (spans - 1u) * RADIX);
    } else {
        for (uint s = 0u; s < spans; s++) sums += uvec2(s < span, 1u) * load32(SPAN_COUNTS, base + s * RADIX);
    }
    return sums;
}

void main() {
    uint row = group_index() / tiles, tile = group_index() % tiles;
    if (row >= rows || !prepare(row)) return;
    uint thread = local_index(), team = thread / 32u, lane = thread % 32u;
    uint first = first_of(tile), count = min(TILE, n - tile * TILE), words[DIGIT_WORDS];
    UNROLLED(k, DIGIT_WORDS) words[k] = load32(KNOWN_DIGITS, digit_word(tile, k));
    #define digit(i) (words[(i) / 4u] >> (i) % 4u * 8u & 255u)

    uvec2 in_row = uvec2(0u);
    if (thread < RADIX) {
        in_row = counted(row, tile / span_tiles, thread);
        in_row.x += load32(TILE_COUNTS, group_index() * RADIX + thread);
        [[unroll]] for (uint t = 0u; t < 8u; t++) {
            counts[t][thread] = 0u;
            #if SUBGROUP_SIZE != 32
            holders[t][thread] = 0u;
            #endif
        }
    }
    barrier();
    uint place[ITEMS];
    UNROLLED(i, ITEMS) place[i] = rank_in_team(digit(i), team, lane);
    barrier();
    U bits[ITEMS];
    FETCH(bits, row, first, 32u)

    uint in_tile = 0u;
    if (thread < RADIX) {
        [[unroll]] for (uint t = 0u; t < 8u; t++) in_tile += counts[t][thread];
    }
    uvec2 starts = counts_before_uvec2(uvec2(in_tile, in_row.y));
    if (thread < RADIX) {
        targets[thread] = starts.y + in_row.x - starts.x;
        [[unroll]] for (uint t = 0u; t < 8u; t++) {
            uint own = counts[t][thread];
            counts[t][thread] = starts.x;
            starts.x += own;
        }
    }
    barrier();

    // The tile is put in order first, so that each digit's elements are written as one run.
    [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
        place[i] += counts[team][digit(i)];
        ordered[place[i]] = bits[i];
        spots[place[i]] = targets[digit(i)] + place[i];
    }
    #if INDICES
    uint index[ITEMS];
    [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
        index[i] = first + 32u * i;
        if (!is_first) index[i] = load32(SPARE_INDICES, read_half + min(index[i], n - 1u));
    }
    #endif
    barrier();
    [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
        uint e = thread + 256u * i;
        U moved = ordered[e];
        uint at = spots[e];
        if (e < count && !is_last) STORE_WORDS(SPARE, written_half + at, moved);
        #if !INDICES
        if (e < count && is_last) STORE(RESULT, row * n + at, moved);
        #endif
    }
    #if INDICES
    barrier();
    [[unroll]] for (uint i = 0u; i < ITEMS; i++) ordered[place[i]].x = index[i];
    barrier();
    [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
        uint e = thread + 256u * i, moved = ordered[e].x;
        if (e < count && !is_last) store32(SPARE_INDICES, written_half + spots[e], moved);
        if (e < count && is_last) store64(RESULT, row * n + spots[e], uvec2(moved, 0u));
    }
    #endif
}

#endif
