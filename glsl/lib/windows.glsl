// The addresses of a convolution's windows jump at fixed periods of an index: see kernels/matmul/convolution.py.

#define window_jump(p, i) (divide_index(i, parameter(p), parameter(p + 1)) * parameter(p + 2))
// `axis` is 0 for the number of a line, and 1 for a place along it.
#define window_jumps(p, axis, i) (window_jump(p + 6 * axis, i) + window_jump(p + 6 * axis + 3, i))
