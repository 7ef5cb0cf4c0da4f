// The float16 loops, which NumPy too computes in float32 and then rounds.

#pragma types(T: exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan arcsin arccos arctan sinh cosh tanh \
    arcsinh arccosh arctanh)
f16 T_f16(f16 x) { return cast_f32_f16(T_f32(x)); }

#pragma types(T: logaddexp logaddexp2 hypot power arctan2)
f16 T_f16(f16 a, f16 b) { return cast_f32_f16(T_f32(a, b)); }

#pragma types(T: whole_power half_power)
f16 T_f16(f16 x, int n) { return cast_f32_f16(T_f32(x, n)); }
