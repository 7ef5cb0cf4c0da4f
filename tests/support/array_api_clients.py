"""SciPy and scikit-learn with their array API dispatch on. test_libraries.py runs this in its own process:
they read SCIPY_ARRAY_API when they are imported.
"""

import numpy
import pytest
import sklearn
from scipy import fft, special, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from support.counting import counting

import gpuarray

rng = numpy.random.default_rng(0)
LABELS = rng.integers(0, 3, 20_000)
X = rng.normal(size=(20_000, 6)) * numpy.arange(1, 7) + LABELS[:, None]
Y = X @ numpy.arange(6.0) + rng.normal(size=20_000)


def ridge(x, y, labels):
    return Ridge(solver="svd").fit(x, y).predict(x)


CASES = {
    "PCA": lambda x, y, labels: PCA(3, svd_solver="full").fit(x).transform(x),
    "PCA by covariance": lambda x, y, labels: PCA(3).fit_transform(x),
    "Ridge": ridge,
    "StandardScaler": lambda x, y, labels: StandardScaler().fit_transform(x),
    "LinearDiscriminantAnalysis": lambda x, y, labels: (
        LinearDiscriminantAnalysis().fit(x, labels).predict_proba(x)
    ),
    "zscore": lambda x, y, labels: stats.zscore(x),
    "skew": lambda x, y, labels: stats.skew(x),
    "ttest_ind": lambda x, y, labels: stats.ttest_ind(x[::2], x[1::2]).pvalue,
    "pearsonr": lambda x, y, labels: stats.pearsonr(x[:, 0], y).statistic,
    "rfft": lambda x, y, labels: fft.irfft(fft.rfft(y[:16384]) * 2),
    "logsumexp": lambda x, y, labels: special.logsumexp(x, axis=1),
}


@pytest.mark.parametrize("name", CASES)
def test_computes_on_the_device(name):
    want = CASES[name](X, Y, LABELS)
    # The default: the samples are on the device, and what is fitted to them may be on the host.
    with gpuarray.settings(min_size=16384), sklearn.config_context(array_api_dispatch=True):
        arrays = [gpuarray.asarray(host) for host in (X, Y, LABELS)]
        with counting() as counts:
            got = CASES[name](*arrays)
    assert type(got) is gpuarray.GPUArray
    assert counts.launches > 0 and counts.download_bytes < Y.nbytes / 4, counts
    numpy.testing.assert_allclose(gpuarray.asnumpy(got), want, 1e-9, 1e-9, strict=True)
