// Bare float instructions on three rows of operands. runtime/compiler/probe.py lists the rows of results, in order.

layout(local_size_x = 128) in;

#define at(row) ((row) * gl_NumWorkGroups.x * 128u + gl_GlobalInvocationID.x)
#define put(row, x) store_T(0, at(3u + (row)), T(x))

void main() {
    T a = load_T(0, at(0u)), b = load_T(0, at(1u)), c = load_T(0, at(2u));
    put(0u, fma(c, c, -(c * c)));
    put(1u, a / b);
    put(2u, sqrt(a));
    put(3u, sqrt(c));
    #if WIDTH == 32
    put(4u, a + b);
    put(5u, a - b);
    put(6u, a * b);
    put(7u, floor(a));
    put(8u, ceil(a));
    put(9u, a < b);
    put(10u, a == b);
    #if FLOAT64
    put(11u, double(c) * 1e-40LF);
    put(12u, double(a) * 1e30LF);
    #endif
    #endif
}
