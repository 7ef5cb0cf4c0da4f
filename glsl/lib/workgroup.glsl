// Where an invocation is, and how the invocations of a workgroup exchange values.

// A grid may be two-dimensional only because one axis is too short, and may have groups to spare.
#define group_index() (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)
