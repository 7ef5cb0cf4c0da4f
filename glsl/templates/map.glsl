// A fused elementwise kernel. An invocation takes ITEMS items, a workgroup apart.
layout(local_size_x = 256) in;

#define has_item(k) (first + 256u * (k) < count)
#define item(k) ((k) == 0u ? first : min(first + 256u * (k), count - 1u))

void main() {
    INDEX first = INDEX(group_index()) * (256u * ITEMS) + gl_LocalInvocationID.x;
    INDEX count = extent(0);
    if (first >= count) return;
BODY
}
