// Starts a coarse sort; see sort_radix.glsl. A workgroup samples a row, and gives each cell of keys a part of
// the evened keys that is in proportion to its samples, and one more.
layout(local_size_x = 256) in;

#define SOURCE 0
#define GUIDE 1
#define FLAGS 2
#define CELLS 3

#define EACH ((1u << CELL_BITS) / 256u)
#define BATCH 16u

shared uint counts[256u * EACH];

void main() {
    uint row = group_index(), thread = local_index(), n = parameter(1), samples = parameter(6);
    if (row >= parameter(0)) return;
    uvec2 differing = SKIPS == 1 ? load64(GUIDE, parameter(5)) : uvec2(~0u);
    uint shared_bits = uint(differing.y != 0u ? 31 - findMSB(differing.y) : 63 - findMSB(differing.x | 1u));
    bool pays = SKIPS == 0 || bitCount(differing_digits(differing, DIGIT_BITS)) > parameter(7) + 1u;
    if (row == 0u && thread == 0u) store128(FLAGS, 0u, uvec4(0u, !pays, pays, shared_bits));
    if (!pays) return;

    UNROLLED(i, EACH) counts[thread + 256u * i] = 1u;
    barrier();
    uint gap = n / samples;
    for (uint first = thread; first < samples; first += 256u * BATCH) {
        U bits[BATCH];
        UNROLLED(i, BATCH) {
            // Anywhere in its gap, or the samples might fall in step with the row.
            uint number = min(first + 256u * i, samples - 1u);
            uint place = number * gap + words_product32(number * number * 0x9e3779b9u, gap).y;
            bits[i] = LOAD(SOURCE, parameter(2) + row * parameter(3) + place * parameter(4));
        }
        UNROLLED(i, BATCH) if (first + 256u * i < samples) {
            atomicAdd(counts[key_cell(top_key_U(sort_key_T(bits[i])), shared_bits).y], 1u);
        }
    }
    barrier();
    uint unit = ~0u / (samples + 256u * EACH), own = 0u;
    UNROLLED(i, EACH) own += counts[thread * EACH + i];
    uint before = counts_before_uint(own);
    UNROLLED(i, EACH) {
        own = counts[thread * EACH + i];
        store64(CELLS, (row * 256u + thread) * EACH + i, uvec2(before, own) * unit);
        before += own;
    }
}
