// Turns the counts of a radix pass into running totals over each row's spans. A workgroup takes four digits.
layout(local_size_x = 256) in;

#define FLAGS 0
#define COUNTS 1

void main() {
    uint rows = parameter(0), spans = parameter(1), quads = parameter(2);
    uint row = group_index() / quads, base = row * spans * quads + group_index() % quads;
    if (row >= rows || load32(FLAGS, 0u) == 0u) return;
    uint first = local_index() * ITEMS;
    uvec4 sums[ITEMS], sum = uvec4(0u);
    [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
        if (first + i < spans) sum += load128(COUNTS, base + (first + i) * quads);
        sums[i] = sum;
    }
    uvec4 before = counts_before_uvec4(sum);
    [[unroll]] for (uint i = 0u; i < ITEMS; i++) {
        if (first + i < spans) store128(COUNTS, base + (first + i) * quads, before + sums[i]);
    }
}
