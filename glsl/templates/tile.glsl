// A fused elementwise kernel whose operands run along different axes, as in a + b.T. A workgroup takes a
// tile WIDTH invocations wide, so that along either axis it uses whole cache sectors.
layout(local_size_x = 256) in;

#define HEIGHT (256u / WIDTH)

void main() {
    uint across = (parameter(0) + WIDTH - 1u) / WIDTH, down = (parameter(1) + HEIGHT - 1u) / HEIGHT;
    uint column = group_index() % across * WIDTH + gl_LocalInvocationID.x % WIDTH;
    uint row = group_index() / across % down * HEIGHT + gl_LocalInvocationID.x / WIDTH;
    uint plane = group_index() / across / down;
    if (column >= parameter(0) || row >= parameter(1) || plane >= parameter(2)) return;
BODY
}
