"""GPUArrays in other libraries, with no conversion call."""

# ruff: noqa: F401 (the cases are text, and use these imports)

import io
from pathlib import Path

import h5py
import numpy
import pandas
import pytest
import scipy.integrate
import scipy.io
import scipy.linalg
import scipy.ndimage
import scipy.optimize
import scipy.sparse.linalg
import sklearn.linear_model
import sklearn.model_selection
import xarray
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LightSource
from matplotlib.figure import Figure
from PIL import Image
from sklearn.feature_extraction.image import img_to_graph
from support.counting import counting
from support.processes import run_process

import gpuarray

pytestmark = [
    pytest.mark.one_backend,
    pytest.mark.filterwarnings("error::DeprecationWarning", "ignore:the matrix subclass"),
]

HOSTS = {
    "v": numpy.arange(1.0, 7),
    "m": numpy.arange(18.0).reshape(6, 3) % 7,
    "k": numpy.arange(6) % 3,
    "b": numpy.arange(6) % 2 == 0,
}


def both(source, **makers):
    """What the source leaves in `result`, for pending GPUArrays and for NumPy's arrays."""
    results = []
    for np in (gpuarray, numpy):
        names = {name: make() for name, make in makers.items()}
        with counting() as counts, gpuarray.settings(fallback="allow"):
            names |= {name: np.maximum(host, host) for name, host in HOSTS.items()}
            *statements, expression = source.split("; ")
            scope = globals() | names | {"np": np}
            exec("\n".join(statements), scope)
            results.append(eval(expression, scope))
        assert (counts.launches > 0) == (np is gpuarray)
    return results


def cases(text):
    return pytest.mark.parametrize("source", [line.strip() for line in text.strip().splitlines()])


def pixels(axes):
    canvas = FigureCanvasAgg(axes.figure)
    axes.set_axis_off()
    canvas.draw()
    return numpy.array(canvas.buffer_rgba())


@cases("""
    axes.plot(v, m); axes.errorbar(v, v, m.T[:2]); axes.fill_between(v, v, 0, where=~b | (v > 3))
    axes.scatter(v, v, v * 9, k); axes.bar(v, v); axes.quiver(m, m)
    axes.imshow(m); axes.contour(m, levels=v)
    axes.pcolormesh(m); axes.hist(m, v)
    axes.boxplot(m)
    axes.imshow(LightSource().shade(m.astype("float32"), colormaps["hot"]))
""")
def test_matplotlib(source):
    got, want = both(f"{source}; pixels(axes)", axes=lambda: Figure((2, 2), 50).add_subplot())
    assert numpy.array_equal(got, want) and want.min() < 255


@cases("""
    pandas.DataFrame(m, index=v)
    pandas.DataFrame({"v": v, "k": k, "name": np.array(list("abcdef"))})
    pandas.DataFrame(np.array([(1, 2.5)], [("a", int), ("b", float)]))
    pandas.DataFrame.from_records(m)
    pandas.Series(v, pandas.MultiIndex.from_arrays([k, b]))
    pandas.cut(v, 2).codes
    pandas.crosstab(k, b)
    frame[b]
    frame.iloc[k]
    frame["z"] = v; frame
    frame[b] = 0; frame
    frame[m > 3] = 0; frame
    frame.loc[b, "a"] = v[b]; frame
    frame.iloc[k[:2], k[:2]] = m[:2, :2] + 9; frame
    frame + m
    m - frame
    frame @ m.T
    frame.where(frame > 3, m * 2)
    frame.groupby(k).sum()
    frame.pivot_table("a", k, b)
    frame.set_index(v)
    frame.a.isin(v)
    frame.apply(np.negative)
    np.maximum(v, frame.a)
    series = pandas.Series(v); v += 1; series.iloc[0] = 9; series
""")
def test_pandas(source):
    got, want = map(
        pandas.DataFrame, both(source, frame=lambda: pandas.DataFrame(HOSTS["m"], None, [*"abc"]))
    )
    pandas.testing.assert_frame_equal(got, want)
    assert gpuarray.GPUArray not in {type(block.values) for block in got._mgr.blocks}


def through_hdf5(array):
    with h5py.File(io.BytesIO(), "w") as file:
        file["first"] = array
        file.create_dataset("second", array.shape, array.dtype)[1:] = array[1:]
        return file["first"][...] + file["second"][...]


def through_matlab(array):
    scipy.io.savemat(file := io.BytesIO(), {"x": array})
    return scipy.io.loadmat(file)["x"]


@cases("""
    scipy.linalg.lstsq(m, v)[0]
    scipy.ndimage.gaussian_filter(m, 1)
    out = np.zeros((6, 3)); scipy.ndimage.sobel(m, output=out); out + 1
    out = np.zeros((2, 6, 3), "i"); scipy.ndimage.distance_transform_edt(m, None, 0, 1, indices=out); out
    scipy.optimize.minimize(lambda x: ((x - v) ** 2).sum(), v * 0, jac=lambda x: 2 * (x - v)).x
    scipy.integrate.solve_ivp(lambda t, y: -v * y, (0, 0.1), v).y
    scipy.sparse.csr_array(m) @ v[:3]
    scipy.sparse.linalg.aslinearoperator(m).matvec(v[:3])
    through_matlab(m)
    sklearn.linear_model.Ridge().fit(m, v).predict(m)
    sklearn.linear_model.lars_path(m, v)[2]
    sklearn.model_selection.train_test_split(m, random_state=0)[0]
    sklearn.model_selection.GridSearchCV(sklearn.linear_model.Ridge(), {"alpha": v}, cv=2).fit(m, v).best_score_
    img_to_graph(m, mask=m > 0).toarray()
    through_hdf5(m)
    Image.fromarray((m * 9).astype("uint8").T)
    np.polynomial.polynomial.polyval(v, m)
    numpy.asmatrix(HOSTS["m"][:3]) * m[:3, :1]
    m[:1] * numpy.asmatrix(HOSTS["m"][:3])
""")
def test_host_libraries(source):
    got, want = map(numpy.array, both(source))
    numpy.testing.assert_allclose(got, want, 1e-12, 1e-12, strict=True)


@pytest.mark.parametrize("name", ["equal", "array_equal", "allclose", "almost_equal", "array_almost_equal"])
def test_numpy_testing(name):
    check, host = getattr(numpy.testing, f"assert_{name}"), HOSTS["m"]
    with counting() as counts:
        check(gpuarray.asarray(host) + 1, host + 1)
        check(host, gpuarray.asarray(host))
        with pytest.raises(AssertionError, match="Mismatched elements"):
            check(gpuarray.asarray(host) + 1, host)
    assert counts.launches > 0


@cases("""
    np.sqrt(a * 2 + a.isel(y=0))
    a - a.mean("x")
    a.where(a > 2).sum("y")
    a.sel(x=[50, 10]).T
    xarray.dot(a, a, dim="x")
    xarray.concat([a, a], "y")
""")
def test_xarray_computes_on_the_device(source):
    def compute(np):
        a = xarray.DataArray(np.asarray(HOSTS["m"]), {"x": range(0, 60, 10)}, ("x", "y"))
        return eval(source, {"np": numpy, "xarray": xarray, "a": a})

    with counting() as counts:
        got = compute(gpuarray)
    assert type(got.data) is gpuarray.GPUArray
    assert counts.launches > 0 and counts.download_bytes <= 16  # an index array's range
    xarray.testing.assert_allclose(got.as_numpy(), compute(numpy), rtol=1e-14, atol=1e-14)


def test_scipy_and_scikit_learn_compute_on_the_device():
    clients = Path(__file__).parents[1] / "support/array_api_clients.py"
    result = run_process("-m", "pytest", "-q", "-p", "no:cacheprovider", clients, SCIPY_ARRAY_API=1)
    assert result.returncode == 0, result.stdout


def test_unique_values_of_a_small_array_are_sorted():
    with gpuarray.settings(min_size=100):
        assert gpuarray.unique_values(gpuarray.array([0, 1, 2, 2])).tolist() == [0, 1, 2]
