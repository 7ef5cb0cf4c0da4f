// Narrows eigenvalues of symmetric tridiagonal matrices down to a sixteenth. Each of 16 invocations counts the
// eigenvalues below its own point, by the signs of the pivots. A link has an element of the diagonal and the
// square of the one beside it, and an eigenvalue lies between its entry in LOWER and 16 steps above that.
layout(local_size_x = 256) in;

#define CHAIN 0
#define LOWER 1
#define AHEAD 8u

shared uint passed[16];

void main() {
    uint wanted = parameter(1), links = parameter(2), thread = gl_LocalInvocationID.x, point = thread % 16u;
    uint number = group_index() * 16u + thread / 16u, own = min(number, parameter(0) * wanted - 1u);
    f64 step = two_to_f64(int(parameter(3))), lower = load_f64(LOWER, own);
    // At first the range is all above 0, for the upper half of the eigenvalues, or else around it.
    if (parameter(4) != 0u) lower = wanted < links ? ZERO_f64 : times_f64(step, constant_f64(-8.0));
    f64 x = mad_f64(cast_u32_f64(point), step, lower), taken = ZERO_f64;
    if (point == 0u) passed[thread / 16u] = 0u;
    barrier();
    uint count = 0u;
    for (uint done = 0u; done < links; done += AHEAD) {
        c128 link[AHEAD];
        UNROLLED(k, AHEAD) link[k] = load_c128(CHAIN, own / wanted * links + min(done + k, links - 1u));
        UNROLLED(k, AHEAD) {
            f64 pivot = minus_f64(minus_f64(link[k].re, x), taken);
            if (below_f64(pivot, two_to_f64(-400))) pivot = two_to_f64(-400);
            count += uint(signbit_f64(pivot) && done + k < links);
            taken = over_f64(link[k].im, pivot);
        }
    }
    if (count <= links - wanted + own % wanted) atomicMax(passed[thread / 16u], point);
    barrier();
    if (number == own && point == passed[thread / 16u]) store_f64(LOWER, own, x);
}
