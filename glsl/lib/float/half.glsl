// float16 loops. As in NumPy, they work in float32 and round once. Every float16 is a normal float32.

#pragma types(T: negative absolute copysign signbit isnan isinf isfinite floor ceil trunc rint sign \
    heaviside modf0 frexp0 frexp1)
#define T_f16 T_f32

#pragma types(T: add subtract multiply)
f16 T_f16(f16 a, f16 b) { return cast_f32_f16(quick_T_f32(a, b)); }

#pragma types(T: divide fmod remainder floor_divide)
f16 T_f16(f16 a, f16 b) { return cast_f32_f16(T_f32(a, b)); }

#pragma types(T: sqrt reciprocal deg2rad rad2deg)
f16 T_f16(f16 a) { return cast_f32_f16(T_f32(a)); }

#pragma types()
f16 multiply_add_f16(f16 a, f16 b, f16 c) { return cast_f32_f16(multiply_add_f32(a, b, c)); }
f16 ldexp_f16_i32(f16 a, int n) { return cast_f32_f16(a * normal_power_of_two_f32(clamp(n, -64, 64))); }

// Unlike the wider types, these give the first of two equal zeros.
f16 maximum_f16(f16 a, f16 b) { return a >= b || isnan(a) ? a : b; }
f16 minimum_f16(f16 a, f16 b) { return a <= b || isnan(a) ? a : b; }
f16 fmax_f16(f16 a, f16 b) { return a >= b || isnan(b) ? a : b; }
f16 fmin_f16(f16 a, f16 b) { return a <= b || isnan(b) ? a : b; }

// Unlike the wider types, this measures towards +inf.
f16 spacing_f16(f16 a) {
    return nextafter_f16(a, from_bits_f32(isinf(a) ? NAN_WORD_f32 : INFINITY_WORD_f32)) - a;
}
