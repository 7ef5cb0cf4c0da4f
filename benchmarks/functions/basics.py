"""Ufuncs, reductions, creation and joining."""

import numpy

UNARY = (
    "negative positive conjugate square reciprocal sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan "
    "arcsin arccos arctan sinh cosh tanh arcsinh arctanh deg2rad radians rad2deg degrees abs fabs sign signbit "
    "floor ceil trunc rint round around modf frexp spacing isnan isinf isfinite logical_not angle"
)
BINARY = (
    "add subtract multiply divide floor_divide remainder fmod divmod power float_power hypot arctan2 logaddexp "
    "logaddexp2 maximum minimum fmax fmin copysign nextafter heaviside equal not_equal less less_equal greater "
    "greater_equal logical_and logical_or logical_xor"
)
INTEGER = "bitwise_and bitwise_or bitwise_xor gcd lcm"
REDUCTIONS = "sum prod min max amin amax mean var std any all argmin argmax ptp count_nonzero"

CASES = (
    {name: f"np.{name}(x)" for name in UNARY.split()}
    | {name: f"np.{name}(x, y)" for name in BINARY.split()}
    | {name: f"np.{name}(p, i)" for name in INTEGER.split()}
    | {name: f"np.{name}(x)" for name in REDUCTIONS.split()}
    | {f"{name} by row": f"t.{name}(axis=1)" for name in ("sum", "argmax", "std")}
    | {f"{name} by column": f"t.{name}(axis=0)" for name in ("sum", "argmax", "std")}
    | {
        "arccosh": "np.arccosh(i)",
        "invert": "np.invert(i)",
        "bitwise_count": "np.bitwise_count(p)",
        "left_shift": "np.left_shift(p, 3)",
        "right_shift": "np.right_shift(p, 3)",
        "ldexp": "np.ldexp(x, i)",
        "add.reduce": "np.add.reduce(m)",
        "add.outer": "np.add.outer(m[0], m[1])",
        "where": "np.where(b, x, y)",
        "clip": "np.clip(x, 0.2, 0.8)",
        "astype": "np.astype(x, 'float32')",
        "diff": "np.diff(x)",
        "triu": "np.triu(m)",
        "roll": "np.roll(m, 3, axis=1)",
        "concatenate": "np.concatenate([x, y])",
        "stack": "np.stack([x, y], axis=1)",
        "ascontiguousarray": "np.ascontiguousarray(m.T)",
        "zeros": "np.zeros(n)",
        "arange": "np.arange(n)",
        "linspace": "np.linspace(0, 1, n)",
        "eye": "np.eye(len(m))",
        "identity": "np.identity(len(m))",
        "tri": "np.tri(len(m))",
        "tril": "np.tril(m)",
        "append": "np.append(x, y)",
        **{name: f"np.{name}([x, y])" for name in ("hstack", "vstack", "dstack", "column_stack")},
        **{name: f"np.{name}(x, 'float32')" for name in ("array", "asarray", "asanyarray", "require")},
        "asarray_chkfinite": "np.asarray_chkfinite(x)",
        "asfortranarray": "np.asfortranarray(m)",
        "copy": "np.copy(m, 'F')",
        "copyto": "np.copyto(x, f)",
        "from_dlpack": "c = np.from_dlpack(x, copy=True); c[::2] = 1",
        "ones": "np.ones(n)",
        "full": "np.full(n, 2.5)",
        "empty": "np.empty(n)",
        **{name: f"np.{name}(x)" for name in ("empty_like", "zeros_like", "ones_like")},
        "full_like": "np.full_like(x, 2.5)",
    }
)
if hasattr(numpy, "row_stack"):
    CASES["row_stack"] = "np.row_stack([x, y])"
