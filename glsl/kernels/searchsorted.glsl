// For each value, how many elements of a sorted vector are less than it or, from the right, not greater.
layout(local_size_x = 256) in;

#define SORTED 0
#define VALUES 1
#define RESULT 2

void main() {
    uint e = group_index() * 256u + gl_LocalInvocationID.x;
    if (e >= parameter(0)) return;
    U bits = LOAD(VALUES, parameter(1) + e * parameter(2));
    U key = sort_key_T(bits);
    bool from_right = parameter(6) != 0u;
    uint low = 0u, high = parameter(3);
    while (low < high) {
        uint middle = (low + high) / 2u;
        bits = LOAD(SORTED, parameter(4) + middle * parameter(5));
        U other = sort_key_T(bits);
        if (key_less_U(other, key) || (from_right && other == key)) low = middle + 1u;
        else high = middle;
    }
    store64(RESULT, e, uvec2(low, 0u));
}
