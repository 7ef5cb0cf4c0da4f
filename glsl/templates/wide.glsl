// The same for arrays too large for 32-bit indices. An extent takes two parameters.
#define INDEX uint64_t
#define extent(k) packUint2x32(uvec2(parameter(2 * (k)), parameter(2 * (k) + 1)))
