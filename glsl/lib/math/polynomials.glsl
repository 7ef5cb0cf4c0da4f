// numpy.interp between two points.
f64 interpolate(f64 x, f64 x0, f64 x1, f64 f0, f64 f1) {
    f64 slope = divide_f64(subtract_f64(f1, f0), subtract_f64(x1, x0));
    f64 value = add_f64(multiply_f64(slope, subtract_f64(x, x0)), f0);
    // Next to an infinity, one end may give a number where the other gives NaN.
    if (isnan_f64(value)) value = add_f64(multiply_f64(slope, subtract_f64(x, x1)), f1);
    return equal_f64(x, x1) ? f1 : equal_f64(x, x0) || isnan_f64(value) && equal_f64(f0, f1) ? f0 : value;
}

// An element of a Vandermonde matrix, rounded as a running product is.
#pragma types(T: i64 f64 c128)
T running_power_T(T x, int exponent) {
    T power = exponent > 0 ? x : cast_u32_T(1u);
    for (int k = 1; k < exponent; k++) power = multiply_T(power, x);
    return power;
}
