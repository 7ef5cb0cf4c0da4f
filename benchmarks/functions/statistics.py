"""Statistics, calculus, comparisons, polynomials and special functions."""

import numpy

CASES = {
    "nansum": "np.nansum(x)",
    "nanprod": "np.nanprod(t, axis=1)",
    "nancumsum": "np.nancumsum(x)",
    "nancumprod": "np.nancumprod(t, axis=1)",
    "nanmin": "np.nanmin(x)",
    "nanmax": "np.nanmax(t, axis=0)",
    "nanargmin": "np.nanargmin(x)",
    "nanargmax": "np.nanargmax(t, axis=1)",
    "nanmean": "np.nanmean(x)",
    "nanvar": "np.nanvar(x)",
    "nanstd": "np.nanstd(t, axis=0)",
    "average": "np.average(x, weights=y)",
    "cov": "np.cov(t, rowvar=False)",
    "corrcoef": "np.corrcoef(x, y)",
    "gradient": "np.gradient(m)",
    "trapezoid": "np.trapezoid(y, x)",
    "interp": "np.interp(x, np.linspace(0, 1, 1000), y[:1000])",
    "unwrap": "np.unwrap(x * 10)",
    "convolve short": "np.convolve(x, y[:5])",
    "convolve long": "np.convolve(x, y[:1000], 'same')",
    "correlate": "np.correlate(x, y[:64])",
    "isclose": "np.isclose(x, y)",
    "allclose": "np.allclose(x, y)",
    "array_equal": "np.array_equal(x, y)",
    "array_equiv": "np.array_equiv(x, y)",
    "nan_to_num": "np.nan_to_num(x)",
    "isposinf": "np.isposinf(x)",
    "isneginf": "np.isneginf(x)",
    "isreal": "np.isreal(z)",
    "iscomplex": "np.iscomplex(z)",
    "real_if_close": "np.real_if_close(z)",
    "fix": "np.fix(x)",
    "sinc": "np.sinc(x)",
    "i0": "np.i0(x)",
    "logspace": "np.logspace(0, 3, n)",
    "geomspace": "np.geomspace(1, 1000, n)",
    "polyval": "np.polyval(y[:6], x)",
    "polyval2d": "np.polynomial.polynomial.polyval2d(x, y, s[0])",
    "polygrid2d": "np.polynomial.polynomial.polygrid2d(m[0], m[1], s[0])",
    "polyadd": "np.polyadd(x, y[1:])",
    "polysub": "np.polysub(x, y)",
    "polymul": "np.polymul(x, y[:10])",
    "polyder": "np.polyder(x)",
    "polyint": "np.polyint(x)",
    "bartlett": "np.bartlett(n)",
    "blackman": "np.blackman(n)",
    "hamming": "np.hamming(n)",
    "hanning": "np.hanning(n)",
    "kaiser": "np.kaiser(n, 8.6)",
    **{
        f"emath.{name}": f"np.emath.{name}(x)" for name in "sqrt log log2 log10 arccos arcsin arctanh".split()
    },
    "emath.logn": "np.emath.logn(3, x)",
    "emath.power": "np.emath.power(x, y)",
}
if hasattr(numpy, "minmax"):
    CASES["minmax"] = "np.minmax(x)"
if hasattr(numpy.polynomial.polynomial, "polyvalnd"):
    CASES["polyvalnd"] = "np.polynomial.polynomial.polyvalnd((x, y), s[0])"
