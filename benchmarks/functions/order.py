"""Sorting, selection and sets."""

import numpy

CASES = {
    "sort float32": "np.sort(f)",
    "sort float64": "np.sort(x)",
    "sort small integers": "np.sort(i)",
    "sort rows": "np.sort(m)",
    "sort short rows": "np.sort(t)",
    "sort columns": "np.sort(t, axis=0)",
    "argsort float32": "np.argsort(f)",
    "argsort float64": "np.argsort(x)",
    "argsort short rows": "np.argsort(t)",
    "lexsort": "np.lexsort(np.stack([x, i]))",
    "sort_complex": "np.sort_complex(z)",
    "searchsorted": "np.searchsorted(np.arange(n) / n, x)",
    "digitize": "np.digitize(x, np.linspace(0, 1, 100))",
    "partition": "np.partition(x, n // 3)",
    "argpartition": "np.argpartition(x, 100)",
    "argpartition rows": "np.argpartition(m, 10, axis=1)",
    "median": "np.median(x)",
    "median short rows": "np.median(t, axis=1)",
    "percentile": "np.percentile(t, [25, 50, 75], axis=0)",
    "quantile": "np.quantile(x, 0.9)",
    "nanmedian": "np.nanmedian(m, axis=1)",
    "nanpercentile": "np.nanpercentile(x, 90)",
    "nanquantile": "np.nanquantile(x, 0.9)",
    "unique": "np.unique(i)",
    "unique_all": "np.unique_all(i)",
    "unique_counts": "np.unique_counts(i)",
    "unique_inverse": "np.unique_inverse(x)",
    "unique_values": "np.unique_values(x)",
    "isin": "np.isin(p, i[:1000])",
    "intersect1d": "np.intersect1d(x, y)",
    "union1d": "np.union1d(x, y)",
    "setdiff1d": "np.setdiff1d(x, y[:100])",
    "setxor1d": "np.setxor1d(x, y)",
    "ediff1d": "np.ediff1d(x)",
}
if hasattr(numpy, "top_k"):
    CASES["top_k"] = "np.top_k(m, 10)"
