// What generated loops need beyond the ufuncs.

// n / d for n < 2^31 and d > 1, where shift = ceil(log2(d)) - 1 and multiplier = ceil(2^(32 + shift) / d).
uint divide_index(uint n, uint multiplier, uint shift) {
    uint high, low;
    umulExtended(n, multiplier, high, low);
    return high >> shift;
}

// The same for n under 2^63. NVIDIA's compiler (580) gets some kernels' 64-bit divisions wrong.
#if INT64
u64 divide_wide_index(u64 n, u64 multiplier, u64 shift) { return multiply_high_u64(n, multiplier) >> uint(shift); }
#endif

// Kahan's step: `lost` is what earlier additions rounded away. It means nothing once the sum is not finite.
#pragma types(T: f32 f64)
void accumulate_T(inout T total, inout T lost, T x) {
    T term = add_T(x, lost);
    T next = add_T(total, term);
    lost = quick_subtract_T(term, quick_subtract_T(next, total));
    if (!isfinite_T(lost)) lost = constant_T(0.0);
    total = next;
}

#pragma types(T,U: c64,f32 c128,f64)
void accumulate_T(inout T total, inout T lost, T x) {
    accumulate_U(total.re, lost.re, x.re);
    accumulate_U(total.im, lost.im, x.im);
}
