"""Ufuncs, reductions, creation and joining."""

UNARY = (
    "sqrt exp expm1 log log1p sin cos tan arcsin arctan sinh tanh cbrt abs sign floor rint isnan round angle"
)
BINARY = "add multiply divide power hypot arctan2 logaddexp maximum remainder floor_divide less"
REDUCTIONS = "sum prod min max mean var std any all argmin argmax ptp count_nonzero"

CASES = (
    {name: f"np.{name}(x)" for name in UNARY.split()}
    | {name: f"np.{name}(x, y)" for name in BINARY.split()}
    | {name: f"np.{name}(x)" for name in REDUCTIONS.split()}
    | {f"{name} by row": f"t.{name}(axis=1)" for name in ("sum", "argmax", "std")}
    | {f"{name} by column": f"t.{name}(axis=0)" for name in ("sum", "argmax", "std")}
    | {
        "where": "np.where(b, x, y)",
        "clip": "np.clip(x, 0.2, 0.8)",
        "astype": "x.astype('float32')",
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
    }
)
