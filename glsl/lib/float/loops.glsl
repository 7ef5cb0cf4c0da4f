// The exact loops of the real floats that follow from the primitives.

#pragma types(T: f16 f32 f64)
#define fabs_T absolute_T
#define radians_T deg2rad_T
#define degrees_T rad2deg_T
#define modf1_T trunc_T

T ldexp_T_i64(T a, i64 n) {
    return ldexp_T_i32(a, cast_i64_i32(clip_i64(n, cast_i32_i64(-4096), cast_i32_i64(4096))));
}

#pragma types(T: f32 f64)
T maximum_T(T a, T b) { return any(bvec2(greater_T(a, b), isnan_T(a))) ? a : b; }
T minimum_T(T a, T b) { return any(bvec2(less_T(a, b), isnan_T(a))) ? a : b; }
T fmax_T(T a, T b) { return any(bvec2(greater_T(a, b), isnan_T(b))) ? a : b; }
T fmin_T(T a, T b) { return any(bvec2(less_T(a, b), isnan_T(b))) ? a : b; }
T reciprocal_T(T a) { return divide_T(constant_T(1.0), a); }
T deg2rad_T(T a) { return multiply_T(a, constant_T(0.017453292519943295)); }
#define fmod_T soft_fmod_T

T sign_T(T a) {
    T unit = copysign_T(constant_T(1.0), a);
    return isnan_T(a) ? a : cast_T_b8(a) ? unit : constant_T(0.0);
}

T heaviside_T(T a, T at_zero) { return isnan_T(a) ? a : cast_T_b8(a) ? cast_b8_T(!signbit_T(a)) : at_zero; }

T modf0_T(T a) {
    T fraction = subtract_T(a, trunc_T(a));
    return copysign_T(isinf_T(a) ? constant_T(0.0) : fraction, a);
}

T spacing_T(T a) {
    T start = cast_T_b8(a) ? a : absolute_T(a);
    return subtract_T(step_outward_T(start, int(isfinite_T(a))), start);
}

// Whether truncating division went one past the floor.
b8 overshoots_T(T rest, T b) { return all(bvec2(cast_T_b8(rest), signbit_T(rest) != signbit_T(b))); }

T remainder_T(T a, T b) {
    T rest = fmod_T(a, b);
    return copysign_T(overshoots_T(rest, b) ? add_T(rest, b) : rest, b);
}

// The quotient of what divides exactly, moved to the nearest whole number, with ties going down.
T floor_divide_T(T a, T b) {
    T rest = fmod_T(a, b);
    T quotient = divide_T(cast_T_b8(b) ? subtract_T(a, rest) : a, b);
    quotient = subtract_T(quotient, cast_b8_T(overshoots_T(rest, b)));
    T whole = floor_T(quotient);
    whole = add_T(whole, cast_b8_T(greater_T(subtract_T(quotient, whole), constant_T(0.5))));
    return cast_T_b8(whole) ? whole : from_top_word_T((top_word_T(a) ^ top_word_T(b)) & SIGN_BIT);
}

#pragma types()
#if FLOAT64 && FUSED_FMA && EXACT_DIVIDE64
// A quotient that float64 can count is right or one too large, and either way what it leaves is exact.
f64 fmod_f64(f64 a, f64 b) {
    f64 x = abs(a), y = abs(b), quotient = floor(x / y), rest = fma(-quotient, y, x);
    if (!(quotient < normal_power_of_two_f64(52) && isfinite_f64(b))) return soft_fmod_f64(a, b);
    return copysign_f64(rest < 0.0lf ? rest + y : rest, a);
}
#endif

// NumPy divides 180 by its float32 pi, which is not the nearest float32 to the true factor.
#pragma types(T,U: f32,57.2957763671875 f64,57.29577951308232)
T rad2deg_T(T a) { return multiply_T(a, constant_T(U)); }
