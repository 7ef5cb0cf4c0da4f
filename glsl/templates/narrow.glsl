// The indices of a fused kernel. Its first parameters are its loop's extents.
#define INDEX uint
#define extent(k) parameter(k)
