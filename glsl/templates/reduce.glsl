// A fused kernel with reductions. A team of TEAM invocations walks each row, ITEMS items at a time.
// Invocations past the last row walk nothing, but stay for the workgroup's barriers.
layout(local_size_x = 256) in;

#define ROWS (256u / TEAM)
#define MEMBER_STEP (ALONG_MEMORY != 0u ? 1u : ROWS)
#define ROW_STEP (ALONG_MEMORY != 0u ? TEAM : 1u)

// With ONE_TRIP, a member takes all its items at once, and keeps their values from one pass to the next.
#define has_item(k) (((k) == 0u && ONE_TRIP == 0u) || first + stride * (k) < count)
#define item(k) (has_item(k) ? first + stride * (k) : ONE_TRIP == 0u ? first : INDEX(0u))
#define FOR_ITEMS(split) for (INDEX first = (split) * TEAM + member; first < count; first += stride * ITEMS)
// Every member ends with the team's total.
#define COMBINE_TEAM(total, combine, exchange) \
    [[unroll]] for (uint gap = 1u; gap < TEAM; gap *= 2u) total = combine(total, exchange(total, gap * MEMBER_STEP));

void main() {
    uint member = local_index() / MEMBER_STEP % TEAM;
    INDEX row = INDEX(group_index()) * ROWS + local_index() / ROW_STEP % ROWS;
    bool leads_row = row < extent(0) && member == 0u;
    INDEX count = row < extent(0) ? extent(1) : INDEX(0u);
    INDEX stride = extent(2), first = member;
    row = min(row, extent(0) - 1u);
BODY
}
