#version 450
// The Kompute back end's copy between a host tensor and a slab. A whole shader: it is not linked.
layout(local_size_x = 256) in;

// The two offsets count units of 16 bytes.
layout(push_constant) uniform Region { uint host_start, slab_start, words, outward; };
layout(set = 0, binding = 0, std430) buffer HostQuads { uvec4 host_quads[]; };
layout(set = 0, binding = 0, std430) buffer HostWords { uint host_words[]; };
layout(set = 0, binding = 1, std430) buffer SlabQuads { uvec4 slab_quads[]; };
layout(set = 0, binding = 1, std430) buffer SlabWords { uint slab_words[]; };

void main() {
    for (uint i = gl_GlobalInvocationID.x; i < words / 4u; i += gl_NumWorkGroups.x * 256u) {
        if (outward != 0u) host_quads[host_start + i] = slab_quads[slab_start + i];
        else slab_quads[slab_start + i] = host_quads[host_start + i];
    }
    uint tail = (words & ~3u) + gl_GlobalInvocationID.x;
    if (tail < words) {
        if (outward != 0u) host_words[4u * host_start + tail] = slab_words[4u * slab_start + tail];
        else slab_words[4u * slab_start + tail] = host_words[4u * host_start + tail];
    }
}
