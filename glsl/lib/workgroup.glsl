// Where an invocation is, and how the invocations of a workgroup exchange values.

// A grid may be two-dimensional only because one axis is too short, and may have groups to spare.
// A long kernel is launched in pieces, so workgroups may not count on running together.
#define group_index() (first_group() + gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)

// Subgroups need not follow gl_LocalInvocationID, so where they shuffle, the index follows them.
#if SUBGROUP_SIZE
#define local_index() (gl_SubgroupID * uint(SUBGROUP_SIZE) + gl_SubgroupInvocationID)
#else
#define local_index() gl_LocalInvocationID.x
#endif

#pragma types(T: uint uvec2 uvec4)
shared T exchanged_T[256];

// The bits held by the invocation at local_index() ^ mask. The whole workgroup must call it together.
T exchange_bits_T(T bits, uint mask) {
    #if SUBGROUP_SIZE
    if (mask < uint(SUBGROUP_SIZE)) return subgroupShuffleXor(bits, mask);
    #endif
    barrier();
    exchanged_T[local_index()] = bits;
    barrier();
    return exchanged_T[local_index() ^ mask];
}

#pragma types(T,U: b8,uint i8,uint u8,uint i16,uint u16,uint f16,uint i32,uint u32,uint f32,uint \
    i64,uvec2 u64,uvec2 f64,uvec2 c64,uvec2 c128,uvec4)
#define exchange_T(x, mask) from_bits_T(exchange_bits_U(to_bits_T(x), mask))
#define shuffle_T(x, lane) from_bits_T(subgroupShuffle(to_bits_T(x), lane))
