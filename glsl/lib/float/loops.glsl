// Exact loops of the real floats.

#pragma types(T: f32 f64)
T quick_add_T(T a, T b) { return a + b; }
T quick_subtract_T(T a, T b) { return a - b; }
T quick_multiply_T(T a, T b) { return a * b; }
T quick_divide_T(T a, T b) { return a / b; }
T quick_sqrt_T(T a) { return sqrt(a); }
T multiply_add_T(T a, T b, T c) { return fma(a, b, c); }
T add_T(T a, T b) { return a + b; }
T subtract_T(T a, T b) { return a - b; }
T multiply_T(T a, T b) { return a * b; }
T divide_T(T a, T b) { return a / b; }
T sqrt_T(T a) { return sqrt(a); }
T ldexp_T_i32(T a, int n) { return ldexp(ldexp(a, n / 2), n - n / 2); }

#pragma types(T,U: f32,4097.0 f64,134217729.0)
T product_error_T(T a, T b, T p) {
    T x = a * constant_T(U), y = b * constant_T(U);
    x -= x - a;
    y -= y - b;
    return x * y - p + x * (b - y) + (a - x) * y + (a - x) * (b - y);
}
T fma_T(T a, T b, T c) {
    T p = a * b, s = p + c, t = s - p;
    return isinf(s) || isnan(s) ? s : s + ((p - (s - t)) + (c - t) + product_error_T(a, b, p));
}

#pragma types(T: add subtract multiply divide)
f16 T_f16(f16 a, f16 b) { return cast_f32_f16(T_f32(a, b)); }
#pragma types()
f16 sqrt_f16(f16 a) { return cast_f32_f16(sqrt_f32(a)); }
f16 multiply_add_f16(f16 a, f16 b, f16 c) { return cast_f32_f16(fma(a, b, c)); }

#pragma types(T: f16 f32)
b8 signbit_T(T a) { return floatBitsToInt(a) < 0; }
#pragma types()
b8 signbit_f64(f64 a) { return int(to_bits_f64(a).y) < 0; }

#pragma types(T: f16 f32 f64)
T negative_T(T a) { return -a; }
T absolute_T(T a) { return abs(a); }
b8 isnan_T(T a) { return isnan(a); }
b8 isinf_T(T a) { return isinf(a); }
b8 isfinite_T(T a) { return !isnan(a) && !isinf(a); }
T copysign_T(T a, T b) { return signbit_T(b) ? -abs(a) : abs(a); }
T maximum_T(T a, T b) { return a > b || isnan(a) ? a : b; }
T minimum_T(T a, T b) { return a < b || isnan(a) ? a : b; }
T floor_T(T a) { return floor(a); }
T trunc_T(T a) { return trunc(a); }
T rint_T(T a) { return roundEven(a); }
