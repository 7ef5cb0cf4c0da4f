// Zeroes a buffer, 16 bytes an invocation.
layout(local_size_x = 256) in;

void main() {
    uint at = group_index() * 256u + gl_LocalInvocationID.x;
    if (at < parameter(0)) store128(0, at, uvec4(0u));
}
