// A fused elementwise kernel whose operands run along different axes, as in a + b.T. A workgroup takes a
// tile WIDTH invocations wide, so that along either axis it uses whole cache sectors.
layout(local_size_x = 256) in;

#define HEIGHT (256u / WIDTH)

void main() {
    uint across = uint((extent(0) + WIDTH - 1u) / WIDTH), down = uint((extent(1) + HEIGHT - 1u) / HEIGHT);
    INDEX column = INDEX(group_index() % across) * WIDTH + gl_LocalInvocationID.x % WIDTH;
    INDEX row = INDEX(group_index() / across % down) * HEIGHT + gl_LocalInvocationID.x / WIDTH;
    INDEX plane = group_index() / across / down;
    if (column >= extent(0) || row >= extent(1) || plane >= extent(2)) return;
BODY
}
