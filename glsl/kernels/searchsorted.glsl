// For each value, how many elements of its sorted row are less than it or, from the right, not greater.
layout(local_size_x = 256) in;

#define SORTED 0
#define VALUES 1
#define RESULT 2

void main() {
    uint e = group_index() * 256u + gl_LocalInvocationID.x, row = e / parameter(6);
    if (row >= parameter(0)) return;
    U bits = LOAD(VALUES, parameter(7) + row * parameter(8) + e % parameter(6) * parameter(9));
    U key = sort_key_T(bits);
    bool from_right = parameter(10) != 0u;
    uint base = parameter(2) + row * parameter(3), low = 0u, high = parameter(1);
    while (low < high) {
        uint middle = (low + high) / 2u;
        bits = LOAD(SORTED, base + middle * parameter(4));
        U other = sort_key_T(bits);
        if (key_less_U(other, key) || (from_right && other == key)) low = middle + 1u;
        else high = middle;
    }
    store64(RESULT, e, uvec2(low, 0u));
}
